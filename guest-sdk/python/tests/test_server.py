"""The parts of `toolcrib._component.server` that can run outside a WebAssembly component."""

import ast
import re

import pytest

from toolcrib._component.errors import BuildError
from toolcrib._component.mounts import PROJECT
from toolcrib._component.server import entry_point, plain_regex, stand_in
from toolcrib._component.server.settings import Settings
from toolcrib._component.server.state import State
from toolcrib._component.server.uses import Uses

FILE = f"{PROJECT}/server.py"
STORE = "class Store:\n def __init__(self): self.items = []\n def put(self): self.items.append(1)\n"


@pytest.mark.parametrize(
    ("source", "kept"),
    [
        ("notes = {}\n@tool\ndef f(k): notes[k] = 1", ["notes"]),
        ("n = 0\ndef count():\n global n\n n += 1\n@tool\ndef f(): count()", ["n"]),
        ("def make():\n seen = set()\n @tool\n def f(): seen.add(1)\n return f\nf = make()", ["seen"]),
        (f"{STORE}store = Store()\n@tool\ndef f(): store.put()", ["Store.items"]),
        (f"{STORE}@tool\ndef f(): Store().put()", []),
        ("names = []\ndef register(): names.append(1)\n@tool\ndef f(): return names", []),
        ("rows = []\n@tool\ndef f():\n rows = []\n rows.append(1)", []),
        ("@tool\ndef f():\n rows = []\n def add(): rows.append(1)\n add()", []),
        ("api = None\n@tool\ndef f():\n global api\n if api is None: api = 1", []),
        ("page_cache = {}\n@tool\ndef f(k): page_cache[k] = 1", []),
    ],
)
def test_only_state_that_tools_keep_is_found(source, kept):
    tree, state, names = ast.parse(source), State(), {"tool": lambda function: function}
    exec(compile(tree, FILE, "exec"), names)
    state.add(FILE, tree, list(ast.walk(tree)))
    assert state.kept_variables() == [(name, FILE) for name in kept]


def test_regex_is_served_by_re_only_where_both_agree():
    regex = stand_in.module("regex", "a native add-on (regex)")
    plain_regex.fill(regex)
    assert regex.sub(r"\s+", " ", "a \n b") == "a b"
    for pattern in (r"\p{L}", "[[:alpha:]]", "(?:word){e<=1}"):
        with pytest.raises(ImportError, match=re.escape("needs a native add-on (regex)")):
            regex.search(pattern, "a")


def test_the_directories_to_grant_leave_out_probes_and_inner_ones():
    uses = Uses()
    uses.arguments = '{"path": "/etc/app/a.conf"}'
    for path in ("/etc/timezone", "/srv/.env", "/etc/app/a.conf", "/data/a.json"):
        uses.add(path, "read", was_found=False)
    for path in ("/data/out/b", "/home/.cache/app/c"):
        uses.add(path, "write", was_found=False)
    assert uses.directories(with_checked=True) == {"/data": True, "/etc/app": False, "/home": True}


@pytest.fixture
def find(tmp_path, monkeypatch):
    """Finds the entry point of a folder that has the given files and scripts."""
    for name in ("PROJECT", "WORK", "DEPENDENCIES"):
        monkeypatch.setattr(entry_point, name, str(tmp_path))
    monkeypatch.setattr(entry_point.own, "PROJECT", str(tmp_path))
    monkeypatch.setattr("sys.path", [])

    def find(files, scripts=(), entry=None):
        for file in files:
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).touch()
        table = "".join(f'{script} = "app:{script.replace("-", "_")}"\n' for script in scripts)
        (tmp_path / "pyproject.toml").write_text(f'[project]\nname = "My.App"\n[project.scripts]\n{table}')
        found = entry_point.find(Settings("app", None, entry, [], {}, "", []))
        return found.target.removeprefix(f"{tmp_path}/"), found.attribute

    return find


@pytest.mark.parametrize(
    ("files", "scripts", "entry", "expected"),
    [
        (["app.py"], ["app-mcp", "my-app"], None, ("app", "my_app")),
        (["app.py"], ["admin", "app-mcp"], None, ("app", "app_mcp")),
        (["app.py"], ["admin", "app-mcp"], "admin", ("app", "admin")),
        (["a.py", "main.py", "server.py"], [], None, ("server.py", "")),
        (["src/app/__main__.py"], [], None, ("app.__main__", "")),
        (["a.py", "setup.py", "test_a.py"], [], None, ("a.py", "")),
        (["sub/a.py"], [], "sub/a.py:mcp", ("a", "mcp")),
    ],
)
def test_the_entry_point_is_found(find, files, scripts, entry, expected):
    assert find(files, scripts, entry) == expected


@pytest.mark.parametrize(
    ("scripts", "entry", "problem"),
    [(["a", "b"], None, "several scripts: a, b"), ([], "../b.py", "no file"), ([], "b", "no script, module")],
)
def test_an_unclear_or_wrong_entry_point_is_an_error(find, scripts, entry, problem):
    with pytest.raises(BuildError, match=problem):
        find(["app.py"], scripts, entry)
