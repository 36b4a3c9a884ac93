"""Compresses the files that go into the snapshot."""

import os
import zlib
from collections.abc import Callable, Collection, Iterator

from .. import scratch
from ..errors import BuildError, note
from ..mounts import DEPENDENCIES, MOUNTS, PROJECT, display_path, visible_path
from . import selection, system
from .stores import File, Folder, report_left_out

# A plugin's file may have 128 MiB, and all of it counts towards a call's memory.
MAX_COMPRESSED_DEPENDENCIES = 64 << 20
_MAX_ANNOUNCED = 10

# componentize-py links these into the interpreter. An import needs only to find the name.
NATIVE_SUFFIX = ".cpython-314-wasm32-wasi.so"
_NOT_FOR_RUNNING = (
    *(".a", ".dll", ".dylib", ".exe", ".lib", ".o", ".pyc", ".pyd", ".so"),
    *(".c", ".cc", ".cpp", ".f", ".f90", ".h", ".hpp", ".pxd", ".pxi", ".pyi", ".pyx"),
)


def pack_modules(folder: str, skip: Collection[str] = ()) -> Folder:
    """Packs the Python files under `folder`, except the packages and modules named in `skip`."""

    def reason(name: str, is_folder: bool) -> str | None:
        is_wanted = (is_folder or name.endswith(".py")) and name.removesuffix(".py") not in skip
        return None if is_wanted else "it is of no use in WebAssembly"

    return _pack(folder, reason, {})


def pack_dependencies() -> Folder:
    def reason(name: str, is_folder: bool) -> str | None:
        if is_folder:
            return "it belongs to a dependency's tests" if name == "tests" else None
        is_unused = name.endswith(_NOT_FOR_RUNNING) and not name.endswith(NATIVE_SUFFIX)
        return "it is a type stub, or native code or its source" if is_unused else None

    packed: Folder | None = scratch.load("dependencies")
    if packed is None:
        packed = _pack(MOUNTS[DEPENDENCIES], reason, {})
        sizes = {name: sum(len(file[1]) for _, file in files_in({name: it})) for name, it in packed.items()}
        if sum(sizes.values()) > MAX_COMPRESSED_DEPENDENCIES:
            raise BuildError(
                f"the dependencies' files exceed {MAX_COMPRESSED_DEPENDENCIES >> 20} MiB when compressed; "
                f"the largest are {_largest(sizes)}\n  help: remove a dependency from pyproject.toml"
            )
        scratch.store("dependencies", packed)
    return packed


def pack_project(imported: Collection[str]) -> Folder:
    """`imported` has the files of the project's modules that are in use."""
    selected = selection.select(map(display_path, imported))
    previous: dict[tuple[str, int, int], File] = scratch.load("project") or {}
    current = {}

    def pack(path: str, it: os.stat_result | selection.Selection | str) -> File | Folder | str:
        if isinstance(it, str):
            if it == selection.TOO_LARGE:
                report_left_out(visible_path(path), it)
            return it
        if isinstance(it, dict):
            return {name: pack(f"{path}/{name}", child) for name, child in it.items()}
        # Source changes at every build, and storing it would mean writing all the data again.
        if path.endswith(".py"):
            return _pack_file(path, {})
        key = (path, it.st_mtime_ns, it.st_size)
        current[key] = previous.get(key) or _pack_file(path, {})
        return current[key]

    packed = {name: pack(f"{MOUNTS[PROJECT]}/{name}", it) for name, it in selected.items()}
    if current.keys() != previous.keys():
        scratch.store("project", current)
        _announce({key[0] for key in current} - {key[0] for key in previous})
    return packed


def _announce(added: set[str]) -> None:
    """Tells the author of each new data file, since whoever gets the plugin can read it."""
    if names := sorted(set(map(display_path, added)) - {"pyproject.toml"}):
        others = f" and {len(names) - _MAX_ANNOUNCED} more files" if len(names) > _MAX_ANNOUNCED else ""
        note(f"the plugin now includes {', '.join(names[:_MAX_ANNOUNCED])}{others}")


def files_in(folder: Folder, path: str = "") -> Iterator[tuple[str, File]]:
    for name, node in folder.items():
        if isinstance(node, dict):
            yield from files_in(node, f"{path}/{name}")
        elif isinstance(node, tuple):
            yield f"{path}/{name}", node


def _pack(folder: str, reason: Callable[[str, bool], str | None], known: dict[File, File]) -> Folder:
    with system.scandir(folder) as scan:
        entries = sorted((entry.name, entry.is_dir()) for entry in scan if entry.name != "__pycache__")
    packed: Folder = {}
    for name, is_folder in entries:
        path = f"{folder}/{name}"
        packed[name] = reason(name, is_folder) or (
            _pack(path, reason, known) if is_folder else _pack_file(path, known)
        )
    return packed


def _pack_file(path: str, known: dict[File, File]) -> File:
    """Equal files, such as a time zone's aliases, share their memory through `known`."""
    content = b"" if path.endswith(NATIVE_SUFFIX) else system.read_file(path)
    file = (len(content), zlib.compress(content))
    return known.setdefault(file, file)


def _largest(sizes: dict[str, int]) -> str:
    names = sorted(filter(sizes.get, sizes), key=sizes.__getitem__, reverse=True)[:3]
    return ", ".join(f"{name} ({sizes[name] / (1 << 20):.1f} MiB)" for name in names)
