"""Records which environment variables are read while modules are imported, and by whom."""

import contextlib
import os
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from ..mounts import DEPENDENCIES, PROJECT, SDK, STANDARD_LIBRARY, visible_path

# Stands for every variable, when they were listed. No variable can have this name.
ALL = "="
# The modules that read a variable only on their caller's behalf.
_GO_BETWEENS = ("os", "posixpath", "collections.abc", "_collections_abc", __name__)


class Reads:
    def __init__(self) -> None:
        # What the project's top level read, directly or through a function that it called.
        self.by_project: set[str] = set()
        # What each dependency's own top level read, by the name of its package.
        self.by_library: dict[str, set[str]] = {}
        # The variables that were read while they were unset, in order.
        self.unset: list[str] = []
        # The variables that the project's own code set.
        self.written: set[str] = set()

    def forget_project(self) -> None:
        self.by_project.clear()
        self.unset.clear()
        for name in self.written:
            os.environ.pop(name, None)
        self.written.clear()

    def note(self, name: str, *, is_unset: bool = False, is_write: bool = False) -> None:
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_globals.get("__name__") in _GO_BETWEENS:
            frame = frame.f_back
        if frame is None or _is_ambient(frame):
            return
        if is_write and frame.f_code.co_filename.startswith(f"{PROJECT}/"):
            self.written.add(name)
        while frame and not _is_top_level(frame):
            frame = frame.f_back
        if frame is None:
            return
        if frame.f_code.co_filename.startswith(f"{PROJECT}/"):
            self.by_project.add(name)
        else:
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            self.by_library.setdefault(package, set()).add(name)
        if is_unset:
            self.unset.append(name)


@contextlib.contextmanager
def recording(reads: Reads) -> Iterator[None]:
    plain: Any = type(os.environ)

    class Environment(plain):  # type: ignore[misc]
        def __getitem__(self, key: Any) -> Any:
            reads.note(os.fsdecode(key), is_unset=self.encodekey(key) not in self._data)
            return plain.__getitem__(self, key)

        def __setitem__(self, key: Any, value: Any) -> None:
            # It must override the configured value, as it would natively.
            reads.note(os.fsdecode(key), is_write=True)
            plain.__setitem__(self, key, value)

        def __iter__(self) -> Any:
            reads.note(ALL)
            return plain.__iter__(self)

    # Changing the class also covers the references that `from os import environ` has made.
    os.environ.__class__ = os.environb.__class__ = Environment
    try:
        yield
    finally:
        os.environ.__class__ = os.environb.__class__ = plain


def _is_top_level(frame: FrameType) -> bool:
    code = frame.f_code
    return code.co_name == "<module>" and code.co_filename.startswith((f"{PROJECT}/", f"{DEPENDENCIES}/"))


def _is_ambient(frame: FrameType) -> bool:
    """Whether the standard library or the SDK went to the environment by itself, as for LANG or TMPDIR."""
    is_ours = visible_path(frame.f_code.co_filename).startswith((STANDARD_LIBRARY, SDK, "<frozen"))
    return is_ours and not {"environ", "getenv"}.isdisjoint(frame.f_code.co_names)
