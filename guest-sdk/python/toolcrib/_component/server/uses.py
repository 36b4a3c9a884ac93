"""What the server did with paths that it may need a grant for."""

import os
import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

from ..mounts import MOUNTS, ROOT
from .settings import HOME

# To `resolve` is to look for a link, as `realpath` does in every directory above its path.
Kind: TypeAlias = Literal["resolve", "check", "read", "list", "make", "write"]

# The maximum number of paths that are recorded. A tool that walks a tree could try any number.
_MAX_PATHS = 256
# Libraries look for these wherever they run, and do without them.
_PROBE = re.compile(
    r"/(Modules|System|bin|dev|etc|lib|proc|run|sbin|sys|usr|var/(db|run))(/.*)?"
    r"|.*/(\.env[^/]*|[._]netrc|\.dockerenv|\.git|pyproject\.toml|<.*>)"
)
# The importer, `importlib.metadata` and tracebacks look for these where the plugin's own files are or were.
_CODE_FOLDERS = tuple(f"{folder}/" for folder in (ROOT, *MOUNTS.values()))
_CODE = re.compile(r".*(\.(py|pyc|so|egg|zip)|\.(dist|egg)-info(/.*)?)")


class Uses:
    def __init__(self) -> None:
        self._kinds: dict[str, set[Kind]] = {}
        # The paths that did not exist when they were first used, and those that did.
        self.missing: set[str] = set()
        self.found: set[str] = set()
        self.has_writes = False
        # The arguments of the call, as JSON. A path that they name is no library's probe.
        self.arguments = ""

    def add(self, path: str, kind: Kind, *, was_found: bool) -> None:
        is_write = kind in ("make", "write")
        is_probe = _PROBE.fullmatch(path) or (path.startswith(_CODE_FOLDERS) and _CODE.fullmatch(path))
        if is_probe and not is_write and path not in self.arguments:
            return
        self.has_writes |= is_write
        if path not in self._kinds and len(self._kinds) < _MAX_PATHS:
            self._kinds[path] = set()
            (self.found if was_found else self.missing).add(path)
        self._kinds.get(path, set()).add(kind)

    def has_used_contents(self) -> bool:
        """Whether the server wrote, or read what was there. A snapshot would keep the stand-in's contents."""
        return self.has_writes or any(self._kinds[path] & {"read", "list"} for path in self.found)

    def directories(self, *, with_checked: bool) -> dict[str, bool]:
        """Returns the directories to grant, and for each whether it must be writable."""
        wanted: list[tuple[str, bool]] = []
        for path, kinds in self._kinds.items():
            if kinds - {"resolve", "check"} or (with_checked and "check" in kinds):
                is_folder = kinds & {"list", "make"} or not (
                    kinds & {"read", "write"} or looks_like_file(path)
                )
                wanted.append((path if is_folder else os.path.dirname(path), bool(kinds & {"make", "write"})))
        return outermost(wanted)


def looks_like_file(path: str) -> bool:
    return bool(os.path.splitext(path)[1])


def outermost(directories: Iterable[tuple[str, bool]]) -> dict[str, bool]:
    """Leaves out each directory that is inside another, which then needs its right to write."""
    kept: dict[str, bool] = {}
    for path, write in sorted(directories):
        # One grant then covers the caches, logs and settings that a server keeps there.
        path = HOME if path.startswith(f"{HOME}/.") else path
        outer = next((it for it in kept if f"{path}/".startswith(f"{it}/")), path)
        kept[outer] = kept.get(outer, False) or write
    return kept
