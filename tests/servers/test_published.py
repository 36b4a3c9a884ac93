"""Runs one server from each registry as `scripts/check-servers` does, and shows that the check can fail."""

import socket
import sys
from dataclasses import replace

import pytest
from plugin import Plugin
from published import cases, report
from published.cases import Call, Case, KnownDifference
from published.mock import Mock
from published.runs import Result, Verdict, compare
from published.sides import KEY, Stage

CASES = {case.name: case for case in cases.load()}
MEMORY = CASES["memory"]

# Each of these is a server that answers `initialize` with what its attempts to connect gave.
NODE_PROBE = """
const seen = await (await fetch("https://api.test/a?b=c", { method: "POST", body: "d" })).json();
console.log(JSON.stringify({ id: 1, result: { seen } }));
process.stdin.resume();
"""
PYTHON_PROBE = """
import json, socket, sys, urllib.request
seen = json.load(urllib.request.urlopen("https://api.test/a?b=c", b"d"))
refused = None
try:
    socket.create_connection(("127.0.0.1", int(sys.argv[1])))
except OSError as error:
    refused = str(error)
print(json.dumps({"id": 1, "result": {"seen": seen, "refused": refused}}), flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def memory(folder):
    """The memory server's result, and its plugin's bytes."""
    result = compare(MEMORY, folder.path)
    assert result.verdict is not Verdict.FAILS, result.detail
    return result, Plugin(folder.path / "memory").file.read_bytes()


@pytest.fixture
def compare_built(folder, monkeypatch):
    """Compares a variant of the memory case with a plugin that is given, to save a build."""

    def run(case, content):
        def build(stage):
            plugin = Plugin(stage.home)
            plugin.file.parent.mkdir()
            plugin.file.write_bytes(content)
            plugin.build_log = ""
            return plugin

        monkeypatch.setattr(Stage, "build", build)
        return compare(case, folder.path)

    return run


def test_the_time_server_from_pypi_agrees(folder):
    result = compare(CASES["time"], folder.path)
    assert result.verdict is Verdict.AGREES, result.detail


def test_the_memory_server_from_npm_agrees(memory):
    result, _ = memory
    assert result.verdict is Verdict.AGREES, result.detail
    assert "| 9 | 5 | agrees |" in report.table([result])


def test_a_difference_fails_the_check_unless_it_shows_the_recorded_cause(memory, compare_built):
    result = compare_built(replace(MEMORY, files=None), memory[1])
    assert result.verdict is Verdict.DIFFERS
    assert '+    "isError": true' in result.detail
    assert "no cause is recorded" in result.problem
    assert "| DIFFERS UNEXPLAINED |" in report.table([result])

    known = KnownDifference(cause="its directory is not granted", shows=['- "files": {', "memory.jsonl"])
    explained = replace(result, case=replace(MEMORY, known_difference=known))
    assert explained.problem is None
    assert "| differs: its directory is not granted |" in report.table([explained])
    assert "does not show" in replace(explained, detail="trap").problem
    assert "remove its known difference" in replace(explained, verdict=Verdict.AGREES).problem


def test_a_plugin_that_holds_the_key_fails_the_check(compare_built):
    result = compare_built(MEMORY, b"\0asm" + KEY.encode())
    assert result.problem.startswith("holds the key")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"calls": [Call("no_such_tool")]}, "`no_such_tool` should work"),
        ({"calls": [Call("read_graph", says="Zoë")]}, "say 'Zoë'"),
        ({"secrets": [{"from_env": "API_KEY"}]}, "the key did not reach the mock"),
    ],
)
def test_a_case_that_the_native_server_does_not_bear_out_fails_the_check(folder, change, complaint):
    result = compare(replace(MEMORY, **change), folder.path)
    assert result.verdict is Verdict.BROKEN
    assert complaint in result.problem


@pytest.mark.parametrize("registry", ["npm", "pypi"])
def test_a_native_server_reaches_only_the_mock(tmp_path, registry):
    case = Case("probe", f"{registry}:probe@1", replies={"POST /a": {"json": "the mock's reply"}})
    with Mock(["api.test"], tmp_path) as mock, socket.create_server(("127.0.0.1", 0)) as other:
        commands = {
            "npm": ["node", "--input-type=module", "--eval", NODE_PROBE],
            "pypi": [sys.executable, "-c", PYTHON_PROBE, str(other.getsockname()[1])],
        }
        with Stage(case, tmp_path, mock).start_native(commands[registry]) as probe:
            assert probe.server["seen"] == "the mock's reply"
            assert registry == "npm" or "is not the mock" in probe.server["refused"]
    seen = [(request["request"], request["query"], request["body"]) for request in mock.requests]
    assert seen == [("POST api.test/a", {"b": ["c"]}, "d")]


def test_sixteen_servers_must_agree_in_a_whole_run():
    agrees = Result(MEMORY, Verdict.AGREES)
    assert report.problems([agrees] * 16, is_whole_run=True) == []
    assert report.problems([agrees] * 15, is_whole_run=True) == ["fewer than 16 servers agree"]
    assert report.problems([agrees], is_whole_run=False) == []


def test_twenty_servers_have_a_pinned_case_with_several_calls():
    assert len({case.package for case in CASES.values()}) >= 20
    assert {"time", "fetch", "memory", "filesystem", "github", "slack", "notion"} <= CASES.keys()
    for case in CASES.values():
        assert len(case.calls) >= 2, case.name
        assert all(call.says for call in case.calls), case.name
