"""The two sources of a plugin's own files. Paths are normalised, and start with `mounts.ROOT`."""

import errno
import os
import stat
import zlib
from collections.abc import Callable
from typing import Protocol, TypeVar

from ..errors import warn
from ..mounts import MOUNTS, PROJECT, ROOT, display_path, mounted_path
from . import selection, system

_T = TypeVar("_T")

# A file's size and its compressed content.
File = tuple[int, bytes]
# A string stands for a file or folder that was left out, and gives the reason.
Folder = dict[str, "File | Folder | str"]

# Every archived file's time, in 2020. The ZIP format has no dates before 1980.
_TIME = 1_577_836_800

_reported: set[str] = set()


class Store(Protocol):
    def status(self, path: str) -> os.stat_result: ...

    def names(self, path: str) -> list[str]: ...

    def read(self, path: str) -> bytes: ...


def error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)


class Mounted:
    """Serves the folders that the build has mounted."""

    def __init__(self) -> None:
        self.read_from_project: set[str] = set()

    def status(self, path: str) -> os.stat_result:
        return _on_mount(system.stat, PROJECT if path == ROOT else path)

    def names(self, path: str) -> list[str]:
        if path == ROOT:
            return [os.path.basename(folder) for folder in MOUNTS]
        return _on_mount(system.listdir, path)

    def read(self, path: str) -> bytes:
        content = _on_mount(system.read_file, path)
        if path.startswith(f"{PROJECT}/"):
            self.read_from_project.add(path)
        return content


def _on_mount(function: Callable[[str], _T], path: str) -> _T:
    # This is how a project stops `load_dotenv()` from putting its keys in the snapshot.
    if path.startswith(f"{PROJECT}/") and selection.is_withheld(display_path(path)):
        raise _left_out(path, selection.EXCLUDED)
    return function(mounted_path(path))


class Archive:
    """Serves compressed files from memory."""

    def __init__(self, folders: dict[str, Folder]) -> None:
        """`folders` has the content of each folder directly under `ROOT`, by its path."""
        self._root: Folder = {os.path.basename(path): folder for path, folder in folders.items()}

    def status(self, path: str) -> os.stat_result:
        node = self._find(path)
        mode, size = (stat.S_IFDIR | 0o755, 0) if isinstance(node, dict) else (stat.S_IFREG | 0o644, node[0])
        times = {f"st_{kind}time_ns": _TIME * 10**9 for kind in "amc"}
        return os.stat_result((mode, abs(hash(path)), 0, 1, 0, 0, size, _TIME, _TIME, _TIME), times)

    def names(self, path: str) -> list[str]:
        node = self._find(path)
        if not isinstance(node, dict):
            raise error(errno.ENOTDIR, path)
        # The project's top folder nearly always has files that nobody expects in the plugin.
        if path.startswith(f"{PROJECT}/"):
            for name, child in node.items():
                if isinstance(child, str) and not name.startswith(".") and "test" not in name:
                    report_left_out(f"{path}/{name}", child)
        return [name for name, child in node.items() if not isinstance(child, str)]

    def read(self, path: str) -> bytes:
        node = self._find(path)
        if isinstance(node, dict):
            raise error(errno.EISDIR, path)
        return zlib.decompress(node[1], bufsize=max(node[0], 1))

    def reason_left_out(self, path: str) -> str | None:
        node = self._walk(path)
        return node if isinstance(node, str) else None

    def _walk(self, path: str) -> File | Folder | str | None:
        node: File | Folder | str | None = self._root
        for name in path[len(ROOT) :].split("/")[1:]:
            if not isinstance(node, dict):
                return node if isinstance(node, str) else None
            node = node.get(name)
        return node

    def _find(self, path: str) -> File | Folder:
        node = self._walk(path)
        if node is None:
            raise error(errno.ENOENT, path)
        if isinstance(node, str):
            raise _left_out(path, node)
        return node


def report_left_out(path: str, reason: str) -> None:
    """Logs the reason once, because `os.path.exists` and `glob` would only say that there is no such file."""
    if path.startswith(f"{PROJECT}/") and path not in _reported:
        _reported.add(path)
        warn(_describe(path, reason))


def _left_out(path: str, reason: str) -> OSError:
    report_left_out(path, reason)
    return FileNotFoundError(errno.ENOENT, _describe(path, reason))


def _describe(path: str, reason: str) -> str:
    text = f"{display_path(path)} was left out of the plugin, because {reason}"
    if path.startswith(f"{PROJECT}/") and reason != selection.TOO_LARGE:
        text += " (to ship it, add its path to `include` under [tool.toolcrib] in pyproject.toml)"
    return text
