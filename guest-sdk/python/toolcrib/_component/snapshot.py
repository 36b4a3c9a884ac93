"""Prepares the interpreter for the snapshot that every call starts from. That has two stages.

`prepare_interpreter` runs once on each machine, and does whatever does not depend on a project.
`load_project` runs on every build, starting from a snapshot of the first stage.
"""

import encodings
import gc
import importlib.machinery
import inspect
import marshal
import os
import sys

from .. import _tools
from .._schema.model import DefinitionError
from . import adapters, bytecode, tracebacks
from .late_imports import Archive, Sources, compress
from .mounts import DEPENDENCIES, PROJECT, SDK, STANDARD_LIBRARY, WORK, display_path

# Parts of the standard library that need a screen, a process or native code.
_UNUSABLE = (
    "_pyrepl",
    "ctypes",
    "curses",
    "ensurepip",
    "idlelib",
    "pydoc_data",
    "tkinter",
    "turtle",
    "turtledemo",
)
# The modules and codecs that the standard library most often imports lazily. They are imported before
# the snapshot, because compiling one during a call takes milliseconds.
_COMMONLY_LATE = ("_strptime", "unicodedata")
_COMMON_CODECS = ("ascii", "cp1252", "idna", "latin-1", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")

_bundled: Sources = {}


def prepare_interpreter() -> None:
    sys.dont_write_bytecode = True
    _copy(STANDARD_LIBRARY, f"{WORK}/standard-library")
    _bundled.update(
        compress(STANDARD_LIBRARY, skip=_UNUSABLE) | compress(f"{SDK}/toolcrib", package="toolcrib")
    )
    tracebacks.warm_up()
    freeze()


def load_project() -> dict[str, _tools.Tool] | None:
    """Returns the project's tools. On failure, writes the reason to a file for `toolcrib build` to show."""
    # Python's usual search order, without componentize-py's own virtual environment.
    sys.path[:] = [PROJECT, STANDARD_LIBRARY, SDK, DEPENDENCIES]
    sys.path_importer_cache.clear()
    try:
        with bytecode.cached(f"{WORK}/bytecode", except_under=PROJECT):
            adapters.install()
            tools = _tools.find(importlib.import_module("tools"))
            _prepare_imports(tools)
    except BaseException as error:
        with open(f"{WORK}/error.txt", "w", encoding="utf-8") as report:
            report.write(_describe_failure(error))
        return None
    return tools


def freeze() -> None:
    """Exempts the snapshot's objects from garbage collection, since a call copies each page it writes to."""
    gc.collect()
    gc.freeze()


def _copy(source: str, destination: str) -> None:
    """Like `shutil.copytree`, which would add its module to every plugin."""
    if os.path.isdir(source):
        os.mkdir(destination)
        for name in os.listdir(source):
            _copy(f"{source}/{name}", f"{destination}/{name}")
    elif not source.endswith(".pyc"):
        with open(source, "rb") as original, open(destination, "wb") as copy:
            copy.write(original.read())


def _is_project_file(file: str) -> bool:
    return file.startswith(f"{PROJECT}/") and file.endswith(".py")


def _prepare_imports(tools: dict[str, _tools.Tool]) -> None:
    archive = Archive(on_import=adapters.adapt)
    archive.import_ahead(_is_project_file)
    for name in _COMMONLY_LATE:
        importlib.import_module(name)
    for codec in _COMMON_CODECS:
        encodings.search_function(codec)
    functions = [tool.function for tool in tools.values()]
    if any(map(inspect.iscoroutinefunction, [*functions, *map(inspect.unwrap, functions)])):
        importlib.import_module("asyncio")
    adapters.before_snapshot()
    files = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
    tracebacks.keep_source(file for file in files if file and _is_project_file(file))

    # From the project, archive only the imported packages, so that its scripts and tests are not shipped.
    for name in os.listdir(PROJECT):
        if f"{PROJECT}/{name}" in getattr(sys.modules.get(name), "__path__", ()):
            archive.add(compress(f"{PROJECT}/{name}", package=name, skip=["tests"]))
    archive.add(_bundled)
    archive.add(_compressed_dependencies())
    sys.meta_path.append(archive)
    # During a call, these paths could resolve to a granted directory that is mounted under the same name.
    sys.path.clear()
    sys.path_importer_cache.clear()
    sys.meta_path.remove(importlib.machinery.PathFinder)


def _compressed_dependencies() -> Sources:
    """Compresses them once. `toolcrib build` deletes the file when the dependencies change."""
    file = f"{WORK}/dependencies.marshal"
    sources: Sources
    try:
        with open(file, "rb") as stream:
            sources = marshal.load(stream)
    except (FileNotFoundError, EOFError):  # the second after a build was interrupted
        sources = compress(DEPENDENCIES, skip=["tests"])
        with open(file, "wb") as stream:
            marshal.dump(sources, stream)
    return sources


def _describe_failure(error: BaseException) -> str:
    if isinstance(error, DefinitionError):
        return "\n".join(map(display_path, str(error).splitlines()))
    text = tracebacks.describe(error)
    if (
        isinstance(error, ModuleNotFoundError)
        and str(error.name).partition(".")[0] in sys.stdlib_module_names
    ):
        text += "  help: this part of the standard library does not exist in WebAssembly"
    elif isinstance(error, ModuleNotFoundError):
        text += "  help: list its package under `dependencies` in pyproject.toml"
    return f"importing the project failed:\n{text}"
