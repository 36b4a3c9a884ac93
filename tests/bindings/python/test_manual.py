"""Runs the examples of docs/embedding-python.md in order, and checks the types that a user gets."""

import json
import re
import subprocess
import sys
from pathlib import Path

import anthropic
import pytest
from support import CACHE, REPOSITORY, examples, install, run_example

from toolcrib_host import Problem


@pytest.fixture
def example_folders(tmp_path, monkeypatch):
    """An example uses the working directory and the default folders, which must not be the user's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(CACHE / "home"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


def test_the_manuals_examples_run(tmp_path, example_folders, capsys):
    class Client:
        def __init__(self):
            self.messages = self

        def create(self, *, tools, messages, **_):
            reply = json.loads((REPOSITORY / "tests/bindings/replies.json").read_text())["anthropic"]
            assert "word_count" in [tool["name"] for tool in tools]
            return anthropic.types.Message.model_validate(reply)

    install(tmp_path, "text", "files")
    (tmp_path / "notes").mkdir()
    names = {"client": Client(), "messages": []}
    for source in examples("embedding-python.md"):
        run_example(source, names)
    assert "'words': 2" in capsys.readouterr().out
    assert names["messages"][-1]["content"][0]["type"] == "tool_result"
    names["registry"].close()
    with pytest.raises(Problem, match="closed"):
        names["registry"].tools()


@pytest.mark.parametrize("page", ["../README.md", "../bindings/python/README.md"])
def test_the_readmes_example_runs(page, tmp_path, example_folders, capsys):
    install(tmp_path, "text")
    [source] = [source for source in examples(page) if "toolcrib_host" in source]
    run_example(source, {})
    assert "'words': 2" in capsys.readouterr().out


def test_the_call_in_the_readmes_first_table_runs(tmp_path, example_folders):
    install(tmp_path, "conformance")
    [call] = re.findall(r"^\| \[Python\].*`(.+)` \|$", (REPOSITORY / "README.md").read_text(), re.MULTILINE)
    call = call.replace('"greet", {"name":', '"echo", {"text":')
    command = [sys.executable, "-c", f"from toolcrib_host import Registry; print({call})"]
    assert subprocess.check_output(command, text=True) == "Ada\n"


def test_mypy_accepts_right_uses_and_finds_wrong_ones(tmp_path):
    example = Path(__file__).with_name("typed_use.py")
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", CACHE.with_name("mypy"), example]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
