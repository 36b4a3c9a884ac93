"""Servers on the other Python SDKs, and starts that a snapshot cannot stand for."""

import shutil

import pytest
from harness import BuildError
from plugin import OWN

FASTMCP = ["4.2.12", *(pytest.param(older, marks=pytest.mark.wide) for older in ("3.*", "2.14.7"))]


@pytest.fixture(scope="module")
def low(folder):
    return folder.build("low", OWN / "python_low")


@pytest.fixture
def config(tmp_path):
    return f'dirs = [{{ host = "{tmp_path}", guest = "/home", write = true }}]\nenv.LOW_SITE = "example"\n'


def test_a_start_that_needs_a_variable_and_files_runs_in_every_call(low, config):
    assert "since its start uses files" in low.build_log
    assert "--env LOW_SITE=VALUE" in low.build_log
    with low.serve(config + 'env.LOW_RETRIES = "5"') as client:
        assert sorted(tool["name"] for tool in client.tools()) == ["about", "quit", "talk"]
        for starts in ("x", "xx"):
            assert client.call("about")["structuredContent"] == {
                "site": "example",
                "retries": 5,
                "starts": starts,
            }


def test_what_the_start_needs_is_reported(low):
    with low.serve() as client:
        assert "Field required" in client.call("about")["content"][0]["text"]
    for line in ("LOW_SITE = ", 'from_env = "LOW_TOKEN"', 'guest = "/home", host = "home", write = true'):
        assert line in low.build_log
    assert "LOW_SITE = " in client.log()


def test_logs_come_through_and_a_ping_is_answered(low, config):
    with low.serve(config) as client:
        client.ask("logging/setLevel", level="info")
        assert client.call("talk")["content"] == [{"type": "text", "text": "said"}]
    logs = [it["params"] for it in client.notifications if it["method"] == "notifications/message"]
    assert [(it["level"], it["data"]) for it in logs] == [("warning", "running low")]


def test_a_server_that_exits_fails_only_that_call(low, config):
    with low.serve(config) as client:
        assert "exited with status 3" in client.call("quit")["content"][0]["text"]
        assert not client.call("about").get("isError")


@pytest.mark.parametrize("version", FASTMCP)
def test_fastmcp(folder, tmp_path, version):
    source = shutil.copytree(OWN / "python_fastmcp", tmp_path / "source")
    (source / "requirements.txt").write_text(f"fastmcp=={version}")
    plugin = folder.build(f"fastmcp{version[0]}", source)
    assert "start the server again" not in plugin.build_log
    with plugin.serve() as client:
        assert "Use it for sums." in client.server["instructions"]
        assert client.call("divide", {"a": 1, "b": 4})["structuredContent"] == {"quotient": 0.25}
        assert client.call("divide", {"a": 1, "b": 0})["content"][0]["text"] == "b is zero"
    assert "notifications/progress" in [it["method"] for it in client.notifications]


@pytest.mark.wide
def test_the_low_level_api_of_sdk_2(folder):
    with folder.build("echo", OWN / "python_low2").serve() as client:
        assert client.call("echo", {"text": "\N{CRAB}"})["content"] == [{"type": "text", "text": "\N{CRAB}"}]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": "", "b.py": ""}, ["several files or modules: a.py, b.py", "--entry"]),
        ({"server.py": "print('usage')\nraise SystemExit(2)"}, ["exited with status 2", "usage"]),
        ({"server.py": "import uvicorn\nuvicorn.run(None)"}, ["serve HTTP", "-- --transport stdio"]),
        ({"server.py": "import subprocess\nsubprocess.run('git')"}, ["a subprocess", "mount"]),
    ],
)
def test_a_server_that_cannot_start_fails_the_build(folder, tmp_path, files, expected):
    # These end before they would import the SDK.
    for name, content in files.items():
        (tmp_path / name).write_text(f"{content}\nfrom mcp.server import Server\n")
    (tmp_path / "requirements.txt").write_text("mcp==2.4.1")
    with pytest.raises(BuildError) as failure:
        folder.build("broken", tmp_path)
    assert [text for text in expected if text not in str(failure.value)] == []
    assert not list(folder.path.glob("broken/plugins/*"))
