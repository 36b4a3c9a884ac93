"""The markdown plugin's files, which only the real sandbox can grant."""

import json

import pytest

DOCUMENT = "---\r\ntitle: Menu\r\n---\r\n# Café ~~£5~~\r\n\r\n- [x] “Tea” &amp; 10<sup>2</sup> €\r\n"


@pytest.fixture
def plugin(standard):
    return standard("markdown")


@pytest.fixture
def grant(tmp_path):
    return f"dirs = [{{ host = '{tmp_path}', guest = '/files' }}]"


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"), ("", "cp1252")],
)
def test_each_encoding_gives_the_same_text(plugin, grant, tmp_path, mark, encoding):
    (tmp_path / "a.md").write_bytes((mark + DOCUMENT).encode(encoding))
    tasks = plugin.call("markdown_extract", {"file": "a.md", "kind": "tasks"}, grant)
    assert tasks == {"tasks": [{"text": "“Tea” & 10<sup>2</sup> €", "done": True}]}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("markdown_outline", {}), ("markdown_section", {"heading": 4}), ("markdown_to_html", {})],
)
def test_a_file_gives_what_its_text_gives_without_a_grant(plugin, grant, tmp_path, tool, arguments):
    (tmp_path / "a.md").write_bytes(DOCUMENT.encode())
    from_file = plugin.call(tool, {"file": "/files/a.md", **arguments}, grant)
    assert from_file == plugin.call(tool, {"markdown": DOCUMENT, **arguments})
    assert "Café" in str(from_file)


def test_a_file_that_cannot_be_read_says_why(plugin, grant, tmp_path):
    (tmp_path / "large.md").write_bytes(b" " * (2 * 2**20 + 1))
    (tmp_path / "a.docx").write_bytes(b"PK\3\4\0")
    for file, cause in [
        ("absent.md", "no such file"),
        (".", "it is a folder"),
        ("/a.md", "outside the accessible folders"),
        ("../a.md", "outside the accessible folders"),
        ("large.md", "larger than 2 MiB"),
        ("a.docx", "binary data"),
    ]:
        assert cause in plugin.failure("markdown_outline", {"file": file}, grant)
    assert "/files is not granted" in plugin.failure("markdown_outline", {"file": "a.md"})


def test_every_tool_asks_for_a_folder_and_is_not_cached(plugin):
    tools = json.loads(plugin.run("list", "--format", "json").stdout)
    assert [
        (tool["metadata"]["no_cache"], tool["metadata"]["needs"]["dirs"][0]["guest"]) for tool in tools
    ] == [(True, "/files")] * 4
