"""Watches the files that the server uses. It is a layer on top of `files.layer`.

In a build, no directory is granted, so what the server writes goes to a stand-in for the root directory.
In a call, a path that no grant covers is recorded, so that the operator learns what to grant. A server may
also write beside its own code, if a directory is granted at that path.
"""

import errno
import functools
import inspect
import io
import os
import stat
from collections.abc import Callable
from typing import Any

from ..files import layer, paths, system
from ..mounts import MOUNTS, ROOT, WORK
from .uses import Kind, Uses

_Function = Callable[..., Any]

_STAND_IN_ROOT = f"{WORK}/root"
# These exist in the build, and are none of the server's business.
_UNWATCHED = tuple(f"{folder}/" for folder in ("/tmp", WORK, *MOUNTS.values()))
_NOT_ALLOWED = (errno.EACCES, errno.EPERM, errno.EROFS)
_READING: dict[str, Kind] = {
    "access": "check",
    "chdir": "list",
    "listdir": "list",
    "lstat": "resolve",
    "readlink": "resolve",
    "scandir": "list",
    "stat": "check",
}

uses = Uses()
_named: list[str] = []
_is_building = True
# The number of the current start in the build. Each has an empty stand-in of its own.
_attempt = 0


def install(named: list[str]) -> None:
    """`named` has the directories that the server is told to use. In a build, they exist and are empty."""
    _named.extend(named)
    wrappers: dict[str, _Function] = {name: functools.partial(_read, kind) for name, kind in _READING.items()}
    for name, positions in layer.CHANGING.items():
        wrappers[name] = functools.partial(_change, "make" if name == "mkdir" else "write", positions)
    wrappers.update(open=_open_descriptor, makedirs=_make_directories)
    layer.wrap(_open, wrappers)


def reset() -> None:
    """Starts a new record."""
    global uses, _attempt
    uses = Uses()
    if _is_building:
        _attempt += 1
        for folder in _named:
            os.makedirs(_stand_in(folder), exist_ok=True)


def end_build() -> None:
    global _is_building
    _is_building = False


def exists(path: str) -> bool:
    """Whether a granted directory has `path`."""
    return _mode(path) != 0


def _mode(path: str) -> int:
    try:
        return system.stat(path).st_mode
    except (OSError, ValueError):
        return 0


def _stand_in(path: str) -> str:
    return f"{_STAND_IN_ROOT}-{_attempt}{path}"


def _absolute(path: Any) -> str | None:
    """Returns None for what is not watched."""
    if path is None or isinstance(path, int) or not (text := os.fsdecode(path)):
        return None
    if text[0] != "/":
        text = f"{paths.working_directory or system.getcwd()}/{text}"
    full = os.path.normpath("/" + text.lstrip("/"))
    if not f"{full}/".startswith(_UNWATCHED if _is_building else "/tmp/"):
        return full
    is_named = any(f"{full}/".startswith(f"{folder}/") for folder in _named)
    return full if is_named and not full.startswith(_STAND_IN_ROOT) else None


def _read(kind: Kind, original: _Function, path: Any = None, *rest: Any, **options: Any) -> Any:
    full = _absolute(path) if options.get("dir_fd") is None else None
    if full is None:
        return original(path, *rest, **options)
    real = _stand_in(full) if _is_building else full
    if own := paths.locate(full):
        # A file that was written beside the code takes the place of the one that was shipped.
        mode = _mode(real) if uses.has_writes or not _is_building else 0
        if mode and (stat.S_ISREG(mode) or not _is_shipped(own)):
            return inspect.unwrap(original)(real, *rest, **options)
        if _is_building and not _is_shipped(own):
            uses.add(full, "resolve", was_found=False)
        return original(path, *rest, **options)
    if _is_building:
        uses.add(full, kind, was_found=exists(real))
        return _naming(path, original, real if exists(real) else path, *rest, **options)
    if kind != "resolve" and not _is_granted(full):
        uses.add(full, kind, was_found=False)
    return _naming(path, original, path, *rest, **options)


def _is_granted(path: str) -> bool:
    """A named directory may be inside /tmp, which exists without a grant."""
    return paths.is_granted(path) and all(exists(it) for it in _named if f"{path}/".startswith(f"{it}/"))


def _is_shipped(own: str) -> bool:
    try:
        layer.store.status(own)
    except OSError:
        return False
    return True


def _change(kind: Kind, positions: tuple[int, ...], original: _Function, *given: Any, **options: Any) -> Any:
    if any(value is not None for key, value in options.items() if key.endswith("dir_fd")):
        return original(*given, **options)
    changed = {n: full for n, it in enumerate(given) if n in positions and (full := _absolute(it))}
    if not changed:
        return original(*given, **options)
    arguments = list(given)
    for position, full in changed.items():
        if kind == "make" and (own := paths.locate(full)) and _is_shipped(own):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), full)
        if _is_building:
            uses.add(full, kind, was_found=exists(_stand_in(full)))
            os.makedirs(os.path.dirname(_stand_in(full)), exist_ok=True)
            arguments[position] = _stand_in(full)
        elif paths.working_directory:
            arguments[position] = full
    try:
        return _naming(given[positions[0]], inspect.unwrap(original), *arguments, **options)
    except OSError as error:
        for full in () if _is_building else changed.values():
            if error.errno in _NOT_ALLOWED or not _is_granted(full):
                uses.add(full, kind, was_found=False)
        raise


def _naming(path: Any, function: _Function, *arguments: Any, **options: Any) -> Any:
    """Makes an error name the path as it was given, and say if it is outside the grants."""
    try:
        return function(*arguments, **options)
    except OSError as error:
        if isinstance(error.filename, str):
            error.filename = os.fspath(path)
            if not (_is_building or error.filename.startswith(ROOT)):
                paths.explain(error)
        raise


def _open(original: _Function, file: Any, mode: str = "r", *rest: Any, **options: Any) -> Any:
    if file == os.devnull:  # WASI has none
        return io.BytesIO() if "b" in mode else io.StringIO()
    if options.get("opener"):
        return original(file, mode, *rest, **options)
    if not mode.strip("rbt"):
        return _read("read", original, file, mode, *rest, **options)
    return _change("write", (0,), original, file, mode, *rest, **options)


def _open_descriptor(original: _Function, path: Any, flags: int, *rest: Any, **options: Any) -> Any:
    if flags & layer.WRITING_FLAGS & ~os.O_RDONLY:
        return _change("write", (0,), original, path, flags, *rest, **options)
    return _read("read", original, path, flags, *rest, **options)


def _make_directories(original: _Function, name: Any, mode: int = 0o777, exist_ok: bool = False) -> None:
    """The directories above a granted one do not exist, and `makedirs` would fail to make them."""
    if _is_building or not (exist_ok and stat.S_ISDIR(_mode(os.fspath(name)))):
        original(name, mode, exist_ok)
