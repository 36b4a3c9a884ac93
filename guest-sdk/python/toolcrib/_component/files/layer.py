"""Wraps `open` and the functions of `os`, on which pathlib, glob, importlib and the rest are built.

Each wrapper takes the original function first, and calls it for a path that is not the plugin's own.
"""

import builtins
import errno
import functools
import io
import os
import stat
import sys
from collections.abc import Callable
from typing import Any, Self, TypeVar

from ..mounts import ROOT, mounted_path
from . import appending, objects, paths, system
from .stores import Archive, Mounted, Store, error

_T = TypeVar("_T")
_Function = Callable[..., Any]

_READ_ONLY = "a plugin's own files are read-only; write to a granted directory, or use tempfile"
WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# The functions that change files, and the positions of the paths that they change.
CHANGING: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("chmod", "mkdir", "remove", "rmdir", "truncate", "unlink", "utime"), (0,)),
    **dict.fromkeys(("link", "rename", "replace"), (0, 1)),
    "symlink": (1,),
}

mounted = Mounted()
store: Store = mounted


class _BuiltIn(functools.partial[Any]):
    """Like a built-in function, it is not bound when a class keeps it, and is pickled and copied by name."""

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        return self

    def __reduce__(self) -> Any:
        return vars(self)["__name__"]


def install() -> None:
    """Runs before libraries are imported, since many keep a function, as in `from os import stat`."""
    wrappers: dict[str, _Function] = {
        "access": _access,
        "chdir": _chdir,
        "getcwd": _getcwd,
        "listdir": _listdir,
        "lstat": _stat,
        "open": _open_descriptor,
        "readlink": _readlink,
        "scandir": _scandir,
        "stat": _stat,
    }
    for name, positions in CHANGING.items():
        wrappers[name] = functools.partial(_change, positions)
    wrap(_open, wrappers)


def wrap(for_open: _Function, for_os: dict[str, _Function]) -> None:
    """Replaces `open`, and the named functions of `os`, in every module that has them."""
    pairs = [(getattr(os, name), wrapper) for name, wrapper in for_os.items() if hasattr(os, name)]
    replacements = {}
    for original, wrapper in [(builtins.open, for_open), *pairs]:
        wrapped = functools.update_wrapper(_BuiltIn(wrapper, original), original)
        replacements[id(original)] = wrapped
        for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if original in functions:
                functions.add(wrapped)
    for name, module in list(sys.modules.items()):
        if name != f"{__package__}.system":
            names = vars(module)
            names.update({key: replacements[id(it)] for key, it in names.items() if id(it) in replacements})


def use_archive(archive: Archive) -> None:
    """Ends the use of the build's mounts."""
    global store
    store = archive


def path_to_change(path: Any) -> Any:
    """Returns what to pass to a function that writes, or raises if `path` is read-only."""
    own = paths.locate(path, may_be_new=True)
    if own is None:
        return path
    # The top level may generate files, if it names the project's folder.
    if store is mounted and (paths.working_directory or os.fsdecode(path).startswith(ROOT)):
        return mounted_path(own)
    raise PermissionError(errno.EROFS, _READ_ONLY, os.fspath(path))


def _locate(path: Any, options: dict[str, Any]) -> str | None:
    return paths.locate(path) if options.get("dir_fd") is None else None


def _serve(operation: Callable[[str], _T], own: str, given: Any) -> _T:
    """As in Python itself, an error names the path as it was given."""
    try:
        return operation(own)
    except OSError as failure:
        if failure.filename:
            failure.filename = os.fspath(given)
        raise


def _open(
    original: _Function,
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: _Function | None = None,
) -> Any:
    if opener is None and "a" in mode and "+" in mode and not isinstance(file, int):
        arguments = (file, mode, buffering, encoding, errors, newline, closefd)
        return appending.open_with(functools.partial(original, *arguments))
    if opener is None and mode not in ("r", "rb", "rt", "br", "tr"):
        file = path_to_change(file)
    elif opener is None and (own := paths.locate(file)):
        raw = objects.RawFile(_serve(store.read, own, file), os.fspath(file))
        if "b" in mode:
            return io.BufferedReader(raw) if buffering else raw
        text = io.TextIOWrapper(io.BufferedReader(raw), encoding, errors, newline)
        text.mode = mode  # type: ignore[misc]
        return text
    return original(file, mode, buffering, encoding, errors, newline, closefd, opener)


def _open_descriptor(original: _Function, path: Any, flags: int, mode: int = 0o777, **options: Any) -> Any:
    if options.get("dir_fd") is None:
        # In WASI, reading has a flag of its own, which is also part of O_RDWR.
        if flags & WRITING_FLAGS & ~os.O_RDONLY:
            path = path_to_change(path)
        elif own := paths.locate(path):
            return objects.copy_to_descriptor(_serve(store.read, own, path))
    return original(path, flags, mode, **options)


def _change(positions: tuple[int, ...], original: _Function, *arguments: Any, **options: Any) -> Any:
    if any(value is not None for key, value in options.items() if key.endswith("dir_fd")):
        return original(*arguments, **options)
    return original(
        *(path_to_change(it) if n in positions else it for n, it in enumerate(arguments)), **options
    )


def _stat(original: _Function, path: Any, **options: Any) -> Any:
    own = _locate(path, options)
    return _serve(store.status, own, path) if own else original(path, **options)


def _access(original: _Function, path: Any, mode: int, **options: Any) -> Any:
    if own := _locate(path, options):
        return os.path.exists(own) and not mode & os.W_OK
    return original(path, mode, **options)


def _readlink(original: _Function, path: Any, **options: Any) -> Any:
    if own := _locate(path, options):
        store.status(own)
        raise error(errno.EINVAL, own)
    return original(path, **options)


def _listdir(original: _Function, path: Any = None) -> Any:
    own = paths.locate("." if path is None else path)
    return _names(own, path) if own else original(path)


def _scandir(original: _Function, path: Any = None) -> Any:
    folder = "." if path is None else path
    own = paths.locate(folder)
    return objects.Entries(folder, _names(own, folder)) if own else original(path)


def _names(own: str, given: Any) -> list[str] | list[bytes]:
    names = _serve(store.names, own, given or ".")
    return list(map(os.fsencode, names)) if given and isinstance(os.fspath(given), bytes) else names


def _chdir(original: _Function, path: Any) -> None:
    own = paths.locate(path)
    if own is None:
        original(path)
    elif not stat.S_ISDIR(store.status(own).st_mode):
        raise error(errno.ENOTDIR, own)
    elif os.fsdecode(path) == "/":
        # The C library cannot go back to `/` when no grant serves it. `/` is also its first directory.
        own = None if system.getcwd() == "/" else own
    paths.working_directory = own


def _getcwd(original: _Function) -> Any:
    return paths.working_directory or original()
