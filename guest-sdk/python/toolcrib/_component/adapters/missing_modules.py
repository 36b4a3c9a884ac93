"""Decides what importing a standard module that WASI lacks does.

Code that guards the import with `try` has a fallback, so it gets the `ImportError`. Code that does not
guard it would fail though it may never use the module, so it gets a stand-in that fails when used.
"""

import dis
import sys
from types import FrameType, ModuleType

_MISSING = ("bz2", "ctypes", "fcntl", "grp", "lzma", "mmap", "pwd", "resource", "syslog", "termios")


def stand_in(name: str, error: ImportError) -> ModuleType | None:
    """Returns a stand-in for the module `name`, or None if `error` should be raised."""
    package = name.partition(".")[0]
    is_missing = package in _MISSING and error.name in (name, package, f"_{package}")
    if not (is_missing and _is_unguarded_import(_importer())):
        return None
    from . import stand_ins

    return stand_ins.module(name)


def _importer() -> FrameType:
    """The innermost frame outside the SDK, whose own hooks may lie in between."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("toolcrib."):
        frame = frame.f_back
    return frame


def _is_unguarded_import(frame: FrameType) -> bool:
    """Whether the frame is running an `import` statement outside any `try` or `with` block."""
    code, position = frame.f_code, frame.f_lasti
    if code.co_code[position] != dis.opmap["IMPORT_NAME"]:
        return False
    blocks = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    return not any(block.start <= position < block.end for block in blocks)
