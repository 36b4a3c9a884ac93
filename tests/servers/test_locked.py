"""`toolcrib add` locks a server's dependencies, and `sync` builds it from exactly those."""

import json
import shutil
from functools import partial
from types import SimpleNamespace

import pytest
from plugin import OWN, Plugin
from registries import Npm, PyPI

KEY = "planted-key-77c1e0"


@pytest.fixture
def pypi(web):
    index = PyPI(web)
    files = {
        "locked_server.py": (OWN / "locked/server.py").read_text(),
        "INFO/entry_points.txt": "[console_scripts]\nlocked-server = locked_server:main\n",
    }

    def publish(version, says):
        index.publish("locked_server", version, files, ["locked-dependency", "mcp==1.30.0"])
        index.publish("locked_dependency", version, {"locked_dependency.py": f"VERSION = {says!r}"})

    return SimpleNamespace(
        source="pypi:locked-server", publish=publish, env=index.env, refusal="Hash mismatch"
    )


@pytest.fixture
def npm(web, tmp_path):
    registry = Npm(web, tmp_path)
    server = {"name": "@locked/server", "bin": "server.cjs", "dependencies": {"@locked/dependency": "*"}}

    def publish(version, says):
        registry.publish(
            server | {"version": version}, {"server.cjs": (OWN / "locked/server.cjs").read_text()}
        )
        dependency = {"name": "@locked/dependency", "version": version}
        registry.publish(dependency, {"index.js": f"module.exports = {says!r}"})
        shutil.rmtree(tmp_path / "npm-cache", ignore_errors=True)

    env = {"npm_config_userconfig": str(registry.settings), "npm_config_cache": str(tmp_path / "npm-cache")}
    return SimpleNamespace(source="npm:@locked/server", publish=publish, env=env, refusal="EINTEGRITY")


def command(registry, machine, *arguments, status=0):
    done = machine.run(*arguments, env=registry.env)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def description(machine):
    return json.loads(machine.run("list", "--format", "json").stdout)[0]["description"]


@pytest.mark.parametrize("kind", ["pypi", "npm"])
def test_another_machine_builds_the_locked_versions(request, kind, web, tmp_path):
    registry = request.getfixturevalue(kind)
    first, second = Plugin(tmp_path / "first" / "locked"), Plugin(tmp_path / "second" / "locked")
    lock = second.file.with_name("toolcrib.lock")
    run = partial(command, registry)

    registry.publish("1.0.0", "one")
    run(
        first,
        "add",
        registry.source,
        "--name",
        "locked",
        "--env",
        "A=b",
        "--",
        "--zone",
        "utc",
        "--api-key",
        KEY,
    )
    locked = first.file.with_name("toolcrib.lock").read_text()
    assert KEY not in locked
    assert web.url not in locked
    lock.parent.mkdir()
    lock.write_text(locked)

    assert "up to date" in run(first, "update")
    registry.publish("2.0.0", "two")
    run(second, "sync")
    assert description(second).startswith("one")
    assert "utc" in description(second)
    assert description(second) == description(first)
    assert lock.read_text() == locked
    web.requests.clear()
    assert run(second, "sync").startswith("1 plugin")
    assert not web.requests

    first.file.write_bytes(second.file.read_bytes())
    assert "does not match toolcrib.lock" in run(first, "check", status=1)
    registry.publish("1.0.0", "tampered")
    assert registry.refusal in run(first, "sync", status=1)


def test_a_new_version_is_started_as_the_old_one_was(npm, tmp_path):
    machine = Plugin(tmp_path / "locked")
    npm.publish("1.0.0", "one")
    command(npm, machine, "add", npm.source, "--", "utc")
    npm.publish("2.0.0", "two")
    assert "dependency 1.0.0 -> 2.0.0" in command(npm, machine, "update")
    assert description(machine) == "two utc"

    assert "server 2.0.0 -> 1.0.0" in command(npm, machine, "add", f"{npm.source}@1.0.0")
    assert description(machine) == "two utc"
    assert '- arguments: ["utc"]' in command(npm, machine, "add", npm.source, "--replace")


def test_an_imported_server_is_built_and_one_that_fails_is_not_mounted(npm, tmp_path):
    machine = Plugin(tmp_path / "locked")
    npm.publish("1.0.0", "one")
    arguments = ["/c", "npx", "-y", "@locked/server", "${ZONE:-utc}", "--api-key", KEY]
    servers = {
        "Locked": {"command": "cmd", "args": arguments, "env": {"UPSTREAM": f"https://a:{KEY}@a.test"}},
        "absent": {"command": "npx", "args": ["@locked/absent"]},
    }
    (tmp_path / "list.json").write_text(json.dumps({"mcpServers": servers}))

    shown = command(npm, machine, "import", tmp_path / "list.json", status=1)
    assert "locked  sandboxed" in shown
    assert "absent  failed" in shown
    assert description(machine).startswith("one utc")
    assert KEY not in shown
    assert not [
        file for file in machine.home.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()
    ]
    assert "[mcp." not in (machine.home / "toolcrib.toml").read_text()
    assert "a plugin already" in command(npm, machine, "import", tmp_path / "list.json", "--only", "locked")
