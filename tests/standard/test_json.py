"""The json plugin: numbers on their way through the host, and files."""

import json

import pytest

NUMBERS = "[123456789012345678901,0.12345678901234567890123,1e400,1.10,-0,9007199254740993]"


@pytest.fixture
def plugin(standard):
    return standard("json")


@pytest.fixture
def grant(tmp_path):
    return f"dirs = [{{ host = '{tmp_path}', guest = '/files' }}]"


def test_numbers_reach_the_client_as_they_are_written(plugin):
    assert plugin.call("json_format", {"json": NUMBERS, "indent": 0}) == NUMBERS
    assert plugin.call("json_query", {"json": NUMBERS, "path": "$"})["matches"][0]["exact"] == NUMBERS
    patch = plugin.call("json_diff", {"old": "[]", "new": NUMBERS})["exact"]
    assert plugin.call("json_patch", {"json": "[]", "patch": patch}) == NUMBERS


def test_every_document_can_be_a_file(plugin, grant, tmp_path):
    old = '{\r\n  // Café\r\n  "a": 1.10,\r\n  "b": 2,\r\n}\r\n'
    (tmp_path / "old.json").write_bytes(old.encode("utf-16"))
    (tmp_path / "new.json").write_bytes('{"a": 1.1, "b": "é"}'.encode("cp1252"))
    (tmp_path / "patch.json").write_bytes('{"b": 3}'.encode("utf-8-sig"))

    assert plugin.call("json_format", {"file": "/files/new.json", "indent": 0}, grant) == '{"a":1.1,"b":"é"}'
    found = plugin.call("json_query", {"file": "old.json", "path": "b"}, grant)
    assert found == {"count": 1, "matches": [{"pointer": "/b", "value": 2}]}
    diff = plugin.call("json_diff", {"old_file": "old.json", "new_file": "new.json"}, grant)
    assert diff == {"equal": False, "patch": [{"op": "replace", "path": "/b", "value": "é"}]}
    assert plugin.call("json_patch", {"file": "old.json", "patch_file": "patch.json"}, grant) == old.replace(
        "2", "3"
    )
    assert (tmp_path / "old.json").read_bytes() == old.encode("utf-16")


def test_a_file_that_cannot_be_read_says_why(plugin, grant, tmp_path):
    (tmp_path / "large.json").write_bytes(b" " * (16 * 2**20 + 1))
    for file, cause in [
        ("absent", "no such file"),
        (".", "folder"),
        ("/a", "outside"),
        ("large.json", "16 MiB"),
    ]:
        assert cause in plugin.failure("json_format", {"file": file}, grant)
    assert "folder" in plugin.failure("json_format", {"file": "a.json"})


def test_every_tool_asks_for_a_folder_and_is_not_cached(plugin):
    tools = json.loads(plugin.run("list", "--format", "json").stdout)
    assert [
        (tool["metadata"]["no_cache"], tool["metadata"]["needs"]["dirs"][0]["guest"]) for tool in tools
    ] == [(True, "/files")] * 4
