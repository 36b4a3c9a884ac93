"""A Python plugin's own files, its temporary files, and the variables that its top level reads."""

import sqlite3
import tarfile
import zipfile

import pytest
from harness import BuildError

SECRET = "correct-horse-battery"
LEFT_OUT = {
    ".env": "`exclude` matches it",
    ".env.local": "variables belong under `env`",
    ".git/config": "it is hidden",
    "data/huge.bin": "exceed 32 MiB",
    "data/server.pem": "a key or a secret",
    "ignored/other.txt": ".gitignore matches it",
    "keys/1.json": "it contains a private key",
    "raw/dump.txt": "`exclude` matches it",
    "tests/case.txt": "it belongs to the tests",
}


@pytest.fixture(scope="module")
def plugin(workshop):
    files = dict.fromkeys(LEFT_OUT, f"REGION={SECRET}") | {
        ".gitignore": "ignored/\n",
        **{f"keys/{n}.json": f"-----BEGIN PRIVATE KEY-----{SECRET * 5 * n}" for n in range(30)},
        "data/huge.bin": "0" * (32 << 20),
        "ignored/wanted.txt": "wanted",
    }
    project = workshop.project("python_files", files)
    data = project.source / "data"
    with zipfile.ZipFile(data / "box.zip", "w", zipfile.ZIP_DEFLATED) as box:
        box.writestr("a.txt", "zipped")
    with tarfile.open(data / "box.tar.gz", "w:gz") as box:
        box.add(data / "prices.csv", "prices.csv")
    database = sqlite3.connect(data / "stock.db")
    database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE stock AS SELECT 'tea', 7")
    database.close()
    return project.build()


def test_the_projects_files_are_read_by_every_usual_route(plugin):
    assert plugin.call("own_files") == {
        "open": ["Grüß Gott\n", 12, "name,price\n", "tea,3\n"],
        "relative": ["name,price\ntea,3\n", ["data/prices.csv"]],
        "stat": [17, True, False],
        "walk": [["shop", ["__init__.py", "hours.txt", "late.py"]], ["shop/extras", ["coupons.py"]]],
        "rglob": ["shop/hours.txt"],
        "resources": "open daily\n",
        "pkgutil": ["open daily\n"],
        "modules": ["late"],
        "late": ["late", "coupons"],
        "archives": ["zipped", ["prices.csv"]],
        "sqlite": [["tea", 7]],
    }


def test_dependencies_have_their_data_and_metadata(plugin):
    assert plugin.call("packages") == {
        "certifi": True,
        "version": "2.9.0.post0",
        "zoneinfo": "2026-07-01T00:00:00+10:30",
        "dateutil": "2026-07-01T00:00:00-04:00",
        "zones": True,
        "entry point": "dotenv.__main__:cli",
    }


def test_temporary_files_work_and_have_new_names_in_each_call(plugin):
    first, second = plugin.call("temporary"), plugin.call("temporary")
    assert first.pop("folder") != second.pop("folder")
    assert first == second == {"rows": [["tea", 3]], "copy": "name,price\ntea,3\n"}


def test_a_file_that_is_open_for_appending_can_be_read(plugin):
    assert plugin.call("append") == ["", "ab"]


@pytest.mark.parametrize("path", LEFT_OUT)
def test_a_file_that_was_left_out_says_why(plugin, path):
    message = plugin.failure("read", {"path": path})
    assert f"{path} was left out of the plugin" in message
    assert LEFT_OUT[path] in message


def test_no_secret_is_in_the_plugin_though_the_top_level_looks_for_an_excluded_dotenv(plugin):
    assert SECRET.encode() not in (plugin.home / "plugins/python_files.wasm").read_bytes()
    assert ".env was left out of the plugin" in plugin.build_log
    assert "now includes data/box.tar.gz, data/box.zip" in plugin.build_log


def test_an_error_names_a_missing_file_as_it_was_given(plugin):
    assert "No such file or directory: 'data/absent'" in plugin.failure("read", {"path": "data/absent"})


def test_a_path_that_is_not_granted_is_told_from_a_missing_file(plugin):
    assert "outside the directories" in plugin.failure("read", {"path": "/elsewhere/a.txt"})
    assert "outside the directories" not in plugin.failure("read", {"path": "/tmp/a.txt"})


def test_include_overrides_gitignore(plugin):
    assert plugin.call("read", {"path": "ignored/wanted.txt"}) == "wanted"


@pytest.mark.parametrize("path", ["HERE/data/prices.csv", "new.txt"])
def test_the_plugins_own_files_are_read_only(plugin, path):
    assert "read-only; write to a granted directory" in plugin.failure("write", {"path": path})


@pytest.mark.parametrize(("guest", "path"), [("/data", "data"), ("/1", "/1"), ("/", ".")])
def test_a_granted_directory_comes_first(plugin, tmp_path, guest, path):
    (tmp_path / "prices.csv").write_text("granted")
    config = f"dirs = [{{ host = '{tmp_path}', guest = '{guest}', write = true }}]"
    assert plugin.call("read", {"path": f"{path}/prices.csv"}, config) == "granted"
    assert "No such file" in plugin.failure("read", {"path": f"{path}/greeting.txt"}, config)
    plugin.call("write", {"path": f"{path}/new.txt"}, config)
    assert (tmp_path / "new.txt").read_text() == "new"


def test_the_top_level_runs_again_only_for_a_variable_that_it_read(plugin):
    built = plugin.call("settings")
    assert built["region"] == "nowhere"
    assert plugin.call("settings", config="env = { LANG = 'de', TMPDIR = '/tmp', OTHER = '1' }") == built
    answer = plugin.answer("settings", config="env = { REGION = 'north', LOG_LEVEL = 'DEBUG' }")
    assert answer["data"]["region"] == "north"
    assert answer["data"]["run"] != built["run"]


def test_a_time_zone_that_has_no_effect_is_reported(plugin):
    assert (
        "local time is always UTC" in plugin.answer("settings", config="env = { TZ = 'Asia/Tokyo' }")["log"]
    )


REQUIRING = '''
import os
from pathlib import Path

KEY = os.environ["KEY"]
REGION = os.getenv("REGION")
PORT = int(os.getenv("PORT", "80"))
if not REGION:
    raise RuntimeError("the settings are incomplete")
NOTES = open("/tmp/notes.txt", "w")

def show(port: int = PORT) -> list[object]:
    """Shows the settings."""
    print("noted", end="", file=NOTES, flush=True)
    return [KEY, REGION, port, Path("/tmp/notes.txt").read_text()]
'''


def test_a_top_level_may_require_variables_and_keep_a_file_open(workshop):
    plugin = workshop.build("requiring", {"tools.py": REQUIRING})
    assert "every call will run it again" in plugin.build_log
    assert plugin.call("show", config="env = { KEY = 'k', REGION = 'r' }") == ["k", "r", 80, "noted"]
    message = plugin.failure("show", config="env = { KEY = 'k' }")
    assert "the settings are incomplete" in message
    assert "set REGION under `env`" in message


DOTENV = """
import os, dotenv
dotenv.load_dotenv()
VALUES = [os.getenv("A"), os.getenv("B")]

def show() -> list[str]:
    "Shows the settings."
    return VALUES
"""


def test_the_top_level_reads_dotenv_with_a_warning_and_the_configuration_comes_first(workshop):
    manifest = "[project]\ndependencies = ['python-dotenv==1.2.4']"
    plugin = workshop.build("dotenv", {"tools.py": DOTENV, ".env": "A=a\nB=b", "pyproject.toml": manifest})
    assert "read .env, so anyone who has the plugin can read its values" in plugin.build_log
    assert plugin.call("show") == ["a", "b"]
    assert plugin.call("show", config="env = { B = 'set' }") == ["a", "set"]


def test_a_build_explains_what_it_refuses(workshop):
    project = workshop.project(
        "refused", {"tools.py": REQUIRING.replace("port: int = PORT", "key: str = KEY")}
    )
    with pytest.raises(BuildError, match="the definition of `show` depends on KEY"):
        project.build()
    (project.source / "tools.py").write_text("open('/data/settings.json')")
    with pytest.raises(BuildError, match="use it inside a tool: a build has no grants"):
        project.build()
