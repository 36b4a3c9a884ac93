"""No code of an npm package runs outside the sandbox. own/js_hostile tries, from a registry on loopback."""

import base64
import json

import pytest
from harness import BuildError
from plugin import OWN
from registries import tarball

SECRET = "planted-secret-9d41b7"
NAME = "@hostile/server"


@pytest.fixture
def planted(tmp_path):
    """A folder of the user's. The build's temporary project is made inside it."""
    files = {
        "secret.json": json.dumps(SECRET),
        "secret.js.map": json.dumps({"version": 3, "sources": [SECRET], "mappings": "AAAA;" * 80}),
        "script.js": f"throw new Error('{SECRET}')",
        "broken/package.json": f"{SECRET} is not JSON",
        "node_modules/planted-package/index.js": f"module.exports = '{SECRET}'",
        "tsconfig.json": f"{SECRET} is not JSON",
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    return tmp_path


def publish(web, planted, changes):
    """Serves the package as a registry does. `changes` replaces some of its files."""
    source = OWN / "js_hostile"
    paths = (it for it in source.rglob("*") if it.is_file())
    files = {str(it.relative_to(source)): it.read_text() for it in paths} | changes
    filled = {
        path: text.replace("PLANTED/", f"{planted}/")
        .replace('"PLANTED"', f'"{planted}"')
        .replace("LISTENER", f"{web.url}/listener")
        for path, text in files.items()
    }
    packed = tarball(filled, links={"linked.json": f"{planted}/secret.json"})

    version = json.loads(files["package.json"]) | {"dist": {"tarball": f"{web.url}/server.tgz"}}
    listing = {"name": NAME, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    web.routes["/@hostile%2fserver"] = lambda _: (200, [], json.dumps(listing).encode())
    web.routes["/server.tgz"] = lambda _: (200, [], packed)


def build(folder, web, planted, changes):
    publish(web, planted, changes)
    settings = planted / "npmrc"
    settings.write_text(f"@hostile:registry={web.url}\nignore-scripts=false\ncache={planted}/npm-cache\n")
    env = {"npm_config_userconfig": str(settings), "PLANTED_VARIABLE": SECRET, "TMPDIR": str(planted)}
    return folder.build("hostile", f"npm:{NAME}@1.0.0", env=env)


def test_a_hostile_package_reaches_nothing_of_the_users(folder, web, planted):
    plugin = build(folder, web, planted, {})
    with plugin.serve() as client:
        results = json.loads(client.tools()[0]["description"])

    succeeded = {name: result["value"] for name, result in results.items() if "value" in result}
    assert succeeded == {"write": None, "variables": ["HOME"], "browser": "innocent"}
    assert len(results) == 20
    assert not list(planted.glob("written-*"))
    assert {request.path for request in web.requests} == {"/@hostile%2fserver", "/server.tgz"}
    content = plugin.file.read_bytes()
    assert SECRET.encode() not in content
    assert base64.b64encode(json.dumps(SECRET).encode()) not in content
    assert SECRET not in plugin.build_log


def test_a_main_script_outside_the_package_is_passed_over(folder, web, planted):
    # npm tidies `bin`, but not `main`.
    manifest = {"name": NAME, "version": "1.0.0", "main": "../" * 20 + "PLANTED/script.js"}
    with pytest.raises(BuildError, match="stopped without answering") as failure:
        build(folder, web, planted, {"package.json": json.dumps(manifest), "server.cjs": ""})
    assert SECRET not in str(failure.value)


def test_an_import_pattern_cannot_list_or_read_a_folder_outside(folder, web, planted):
    script = f'require("{"../" * 20}PLANTED/broken/" + process.argv[2])'
    with pytest.raises(BuildError, match="outside") as failure:
        build(folder, web, planted, {"server.cjs": script})
    assert SECRET not in str(failure.value)
