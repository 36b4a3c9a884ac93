"""Each version and style of the TypeScript SDK gives what it gives natively, and a bad start is explained."""

import json
import os
import shutil
import subprocess

import pytest
from client import Client
from harness import BuildError
from plugin import OWN

# toolcrib adds facts of its own to `_meta`, and has no tasks.
IGNORED = {"_meta": None, "execution": None}
BANNER = "import { createRequire } from 'module'; const require = createRequire(import.meta.url);"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A copy of own/js_sdks that Node can run."""
    copy = shutil.copytree(OWN / "js_sdks", tmp_path_factory.mktemp("native") / "sdks")
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error"]
    subprocess.run(["npm", "install", *flags], cwd=copy, check=True)
    return copy


def alone(folder, script, sdk, **manifest):
    """Makes a project of one of the scripts, which depends only on its own SDK."""
    versions = json.loads((OWN / "js_sdks/package.json").read_text())["dependencies"]
    shutil.copy(OWN / "js_sdks" / script, folder)
    (folder / "package.json").write_text(json.dumps({"dependencies": {sdk: versions[sdk]}, **manifest}))
    return folder


def observe(client):
    with client:
        tools = {it["name"]: it | IGNORED for it in client.tools()}
        results = [client.call("shout", {"text": "héllo"}), client.call("fail")]
    return tools, *({"isError": False} | result | IGNORED for result in results)


def check_against_native(plugin, script, team=None):
    native = Client(["node", script], env=os.environ | ({"TEAM_ID": team} if team else {}))
    sandboxed = plugin.serve(f'env.TEAM_ID = "{team}"' if team else "")
    assert native.server["instructions"] in sandboxed.server["instructions"]
    expected = observe(native)
    assert expected[1]["content"][0]["text"] == "HÉLLO"
    return expected, observe(sandboxed)


def test_version_2_with_server(folder, installed, tmp_path):
    project = alone(tmp_path, "low2.mjs", "@modelcontextprotocol/server", scripts={"start": "node low2.mjs"})
    plugin = folder.build("low2", project)
    expected, found = check_against_native(plugin, installed / "low2.mjs")
    assert found == expected
    assert "state in memory" not in plugin.build_log


def test_version_2_with_mcp_server_in_a_minified_bundle(folder, installed, tmp_path):
    script = tmp_path / "bin/cli.mjs"
    flags = ["--bundle", "--minify", "--format=esm", "--platform=node", "--external:node:*"]
    esbuild = [installed / "node_modules/.bin/esbuild", installed / "high2.mjs", *flags]
    subprocess.run([*esbuild, f"--banner:js={BANNER}", f"--outfile={script}"], check=True)
    manifest = {"name": "bundled-mcp", "version": "4.5.6", "bin": "bin/cli.mjs"}
    (tmp_path / "package.json").write_text(json.dumps(manifest))
    expected, found = check_against_native(folder.build("high2", tmp_path), script)
    assert found == expected


def test_version_1_with_server_in_commonjs_and_a_required_variable(folder, installed, tmp_path):
    project = alone(tmp_path, "low1.cjs", "@modelcontextprotocol/sdk")
    plugin = folder.build("low1", project, "--entry", "low1.cjs")
    assert "--env TEAM_ID=VALUE" in plugin.build_log
    assert "`calls` (low1.cjs)" in plugin.build_log

    (tools, shouted, _), found = check_against_native(plugin, installed / "low1.cjs", team="blue")
    assert found[:2] == (tools, shouted)
    assert found[2]["content"][0]["text"] == "call 1 of blue failed"

    with plugin.serve() as client:
        assert "does not start" in client.call("fail")["content"][0]["text"]
    assert "TEAM_ID = " in client.log()


@pytest.mark.parametrize(
    ("script", "commands", "phrases"),
    [
        ("require('http').createServer().listen(0)", ["a"], ["listening on a socket", "after `--`"]),
        ("require('child_process').spawn('true')", ["a"], ["needs a subprocess to start", "[mcp.broken]"]),
        ("(async () => { throw new Error('no ink') })()", ["a"], ["does not start", "no ink"]),
        ("let a = ;", ["a"], ["a.js", "line 1"]),
        ("", ["a", "b"], ["several commands: a, b", "--entry"]),
    ],
)
def test_a_server_that_cannot_start_fails_the_build_with_the_cause(
    folder, tmp_path, script, commands, phrases
):
    manifest = {"name": "broken-mcp", "bin": {name: f"{name}.js" for name in commands}}
    (tmp_path / "package.json").write_text(json.dumps(manifest))
    (tmp_path / "a.js").write_text(script)
    with pytest.raises(BuildError) as failure:
        folder.build("broken", tmp_path, "--", "--quiet")
    for phrase in phrases:
        assert phrase in str(failure.value)
    assert not list(folder.path.glob("broken/plugins/*.wasm"))
