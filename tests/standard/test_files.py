"""The `files` plugin in the sandbox. Its unit tests cover what does not depend on the host."""

import json
import os
import re
import resource
import signal
import stat
import subprocess

import pytest
from harness import CACHE, COMMAND

THOUSAND_LINES = "".join(f"line {number:04} {'x' * 90}\n" for number in range(1000))


class Granted:
    """The plugin with one folder, which it sees as /files."""

    def __init__(self, plugin, folder):
        self.plugin, self.folder = plugin, folder
        self.grant()

    def grant(self, options="write = true", others=""):
        self.config = f'dirs = [{{ host = "{self.folder}", guest = "/files", {options} }}, {others}]'

    def add(self, name, content=""):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def names(self):
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*"))

    def call(self, tool, **arguments):
        return self.plugin.call(tool, arguments, self.config)

    def failure(self, tool, **arguments):
        return self.plugin.failure(tool, arguments, self.config)

    def with_fuel(self, fuel, tool, **arguments):
        command = ["--fuel", str(fuel), "call", "--json", tool, json.dumps(arguments)]
        return json.loads(self.plugin.run(*command, config=self.config).stdout)

    def on_full_disk(self, tool, **arguments):
        """Calls a tool in a process that cannot make a file larger than 110,000 bytes."""

        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (110_000, 110_000))

        self.call("list_files")  # compiles the plugin and writes the configuration, without the limit
        home = self.plugin.home
        places = ["--dir", home / "plugins", "--data-dir", home / "data", "--cache-dir", CACHE]
        command = [COMMAND, *places, "--config", home / "toolcrib.toml", "call", "--json", tool]
        command.append(json.dumps(arguments))
        return json.loads(subprocess.run(command, capture_output=True, preexec_fn=limit, check=False).stdout)


@pytest.fixture
def files(standard, tmp_path):
    (tmp_path / "files").mkdir()
    return Granted(standard("files"), tmp_path / "files")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("edit_file", {"old": "line", "new": "a much longer line", "all": True}),
        ("write_file", {"text": "x" * 120_000}),
        ("write_file", {"text": "x" * 20_000, "append": True}),
    ],
)
def test_a_full_disk_leaves_the_file_as_it_was(files, tool, arguments):
    file = files.add("a.txt", THOUSAND_LINES)
    error = files.on_full_disk(tool, path="a.txt", **arguments)["error"]["message"]
    assert re.search("was not changed: .*the disk is full", error)
    assert (file.read_text(), files.names()) == (THOUSAND_LINES, ["a.txt"])


@pytest.mark.parametrize("append", [False, True])
def test_a_write_that_runs_out_of_fuel_leaves_the_old_text_or_the_new(files, append):
    new = "old" * append + THOUSAND_LINES
    # The search closes in on the least fuel that succeeds, so its last failures come late in the call.
    too_little, enough = 0, 1 << 24
    while enough - too_little > 500:
        file, fuel = files.add("a.txt", "old"), (too_little + enough) // 2
        answer = files.with_fuel(fuel, "write_file", path="a.txt", text=THOUSAND_LINES, append=append)
        assert files.names() == ["a.txt"]
        if file.read_text() == new:
            enough = fuel
        else:
            assert (answer["status"], file.read_text()) == ("error", "old")
            too_little = fuel
    assert 0 < too_little < enough < 1 << 24


def test_a_write_keeps_permissions_and_links(files):
    script = files.add("bin/run.sh", "echo a\n")
    script.chmod(0o750)
    (files.folder / "sub").mkdir()
    (files.folder / "sub/link").symlink_to("../bin/run.sh")
    files.call("edit_file", path=r"sub\link", old="a", new="b")
    assert files.call("search_files", pattern="echo", path="sub/link") == "/files/sub/link:1: echo b"
    files.call("write_file", path="sub/link", text="echo c\n")
    assert (script.read_text(), stat.S_IMODE(script.stat().st_mode)) == ("echo c\n", 0o750)
    assert (files.folder / "sub/link").is_symlink()
    assert files.names() == ["bin", "bin/run.sh", "sub", "sub/link"]


def test_a_file_is_written_only_if_its_permissions_allow_it(files):
    file = files.add("a.txt", "old")
    file.chmod(0o444)
    files.plugin.answer("write_file", {"path": "a.txt", "text": "new"}, files.config)
    # Root may write to any file.
    assert file.read_text() == ("new" if os.access(file, os.W_OK) else "old")


def test_a_read_only_grant_says_so_and_refuses_changes(files):
    files.add("sub/a.txt", "old")
    assert " writable\n" in files.call("list_files", depth=0, details=True)
    files.grant("write = false")
    assert " read-only\n" in files.call("list_files", depth=0, details=True)
    assert "read-only" in files.failure("write_file", path="sub/a.txt", text="new")
    assert "Nothing was deleted" in files.failure("delete_file", path="sub", recursive=True)
    assert files.call("read_file", path="sub/a.txt") == "old"


def test_exclusions_are_named_as_the_cause(files, tmp_path):
    files.add("app/.env", "KEY=1")
    files.add("app/a.txt", "KEY=2")
    (tmp_path / "other").mkdir()
    other = f'{{ host = "{tmp_path}/other", guest = "/other", write = true }}'
    files.grant('write = true, exclude = [".env"]', other)
    assert files.call("search_files", pattern="KEY") == "/files/app/a.txt:1: KEY=2"
    assert "excluded" in files.failure("read_file", path="app/.env")
    assert "excluded" in files.failure("write_file", path="app/.env", text="")
    assert "exclusions" in files.failure("move_file", source="app", destination="/other/new/app")
    assert "set `recursive`" in files.failure("delete_file", path="app")
    assert "excluded" in files.failure("delete_file", path="app", recursive=True)
    assert "excluded" in files.failure("delete_file", path="app")
    assert (files.names(), list((tmp_path / "other").iterdir())) == (["app", "app/.env"], [])


def test_a_file_that_cannot_be_renamed_into_another_grant_is_copied(files):
    file = files.add("sub/a.txt", THOUSAND_LINES)
    modified = file.stat().st_mtime_ns
    inner = f'{{ host = "{files.folder}/sub", guest = "/sub", write = true, exclude = [".env"] }}'
    files.grant('write = true, exclude = [".env"]', inner)
    same = files.failure("move_file", source="sub/a.txt", destination="/sub/a.txt", overwrite=True)
    assert "the same file" in same
    files.call("move_file", source="/sub/a.txt", destination="b.txt")
    moved = files.folder / "b.txt"
    assert (moved.read_text(), moved.stat().st_mtime_ns) == (THOUSAND_LINES, modified)
    assert files.names() == ["b.txt", "sub"]


def test_deleting_spares_granted_folders_and_what_links_lead_to(files):
    files.add("outer/inner/a.txt")
    files.add("deep/" * 100 + "a.txt")
    (files.folder / "deep/link").symlink_to("../outer")
    files.grant(others=f'{{ host = "{files.folder}/outer/inner", guest = "/inner" }}')
    assert files.call("list_files", path="deep", glob="a.txt") == f"/files/{'deep/' * 100}a.txt (0)"
    for path in [".", "/files/deep/..", "outer/inner", "outer"]:
        assert "must stay" in files.failure("delete_file", path=path, recursive=True)
    files.call("delete_file", path="deep", recursive=True)
    assert files.names() == ["outer", "outer/inner", "outer/inner/a.txt"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("search_files", {"pattern": "caf. 7"}), ("list_files", {"glob": "*7.txt", "limit": 9999})],
)
def test_a_call_that_is_short_of_fuel_can_be_resumed_to_the_end(files, tool, arguments):
    for number in range(2000):
        files.add(f"{number % 3}/{number}.txt", f"café {number}\n" + "filler\n" * 50)
    files.add("1/large7.txt", ("filler\n" * 9000 + "café 7\n") * 20)
    arguments = arguments | {"limit": 9999}
    whole, lines, calls = files.call(tool, **arguments).splitlines(), [], 0
    while True:
        page = files.with_fuel(8_000_000, tool, **arguments)["message"]
        lines += [line for line in page.splitlines() if not line.startswith("[")]
        calls += 1
        if not (resume := re.search(r'with resume "(.+)"', page)):
            break
        arguments["resume"] = resume[1]
    assert lines == whole
    assert calls > 1


def test_a_walk_honours_gitignore_and_passes_what_it_cannot_read(files):
    files.add(".gitignore", "\ufeff*.log\r\n")
    files.add("sub/a.log", "5 €")
    files.add("sub/b.txt", "5 € “quoted”".encode("cp1252"))
    files.add(os.fsdecode(b"sub/\xff"), "5 €")
    os.mkfifo(files.folder / "sub/pipe")
    found = files.call("search_files", pattern="€", path="sub")
    assert found == "/files/sub/b.txt:1: 5 € “quoted”\n[Left out as unreadable or too large: 1.]"


def test_a_file_too_large_to_load_can_be_read_in_part(files):
    files.add("a.log", "first\n" + THOUSAND_LINES * 500 + "last\n")
    assert files.call("read_file", path="a.log", tail=1) == "last\n"
    assert files.call("read_file", path="a.log", max_lines=1).startswith("first\n[Lines 1 to 1. Continue")
    assert files.call("search_files", pattern="^last") == "/files/a.log:500002: last"
    assert "larger than 48 MiB" in files.failure("edit_file", path="a.log", old="last", new="end")
