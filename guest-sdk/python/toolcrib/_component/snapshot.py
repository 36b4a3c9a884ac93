"""Loads the project, and prepares the interpreter for the snapshot that every call starts from."""

import encodings
import gc
import importlib.machinery
import inspect
import os
import sys
import traceback

from .. import _tools
from .._schema.model import DefinitionError
from . import connection
from .late_imports import Archive

# Where componentize-py mounts the standard library, and the `--python-path` folders of `toolcrib build`.
_STANDARD_LIBRARY, _SDK, _PROJECT, _WORK, _DEPENDENCIES = "/python", "/0", "/1", "/2", "/3"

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


def load() -> dict[str, _tools.Tool]:
    """Returns the project's tools. On failure, writes the reason to a file for `toolcrib build` to show."""
    sys.dont_write_bytecode = True
    # Python's usual search order, without componentize-py's own virtual environment.
    sys.path[:] = [_PROJECT, _STANDARD_LIBRARY, _SDK, _DEPENDENCIES]
    try:
        tools = _tools.find(importlib.import_module("tools"))
        _prepare_imports(tools)
    except BaseException as error:
        with open(f"{_WORK}/error.txt", "w", encoding="utf-8") as report:
            report.write(_describe_failure(error))
        raise
    return tools


def freeze() -> None:
    """Exempts the snapshot's objects from garbage collection, since a call copies each page it writes to."""
    gc.collect()
    gc.freeze()


def display_path(file: str) -> str:
    """Removes the mount point from a path, so that the plugin's author recognises it."""
    for folder in (_PROJECT, _DEPENDENCIES, _STANDARD_LIBRARY, _SDK):
        file = file.removeprefix(f"{folder}/")
    return file


def _prepare_imports(tools: dict[str, _tools.Tool]) -> None:
    archive = Archive(on_import=_adapt)
    archive.import_ahead(lambda file: file.startswith(f"{_PROJECT}/"))
    for name in _COMMONLY_LATE:
        importlib.import_module(name)
    for codec in _COMMON_CODECS:
        encodings.search_function(codec)
    functions = [tool.function for tool in tools.values()]
    if any(map(inspect.iscoroutinefunction, [*functions, *map(inspect.unwrap, functions)])):
        importlib.import_module("asyncio")
    for name in list(sys.modules):
        _adapt(name)

    # From the project, archive only the imported packages, so that its scripts and tests are not shipped.
    for name in os.listdir(_PROJECT):
        if f"{_PROJECT}/{name}" in getattr(sys.modules.get(name), "__path__", ()):
            archive.add(f"{_PROJECT}/{name}", package=name, skip=["tests"])
    archive.add(f"{_SDK}/toolcrib", package="toolcrib")
    archive.add(_STANDARD_LIBRARY, skip=_UNUSABLE)
    archive.add(_DEPENDENCIES, skip=["tests"])
    sys.meta_path.append(archive)
    # During a call, these paths could resolve to a granted directory that is mounted under the same name.
    sys.path.clear()
    sys.path_importer_cache.clear()
    sys.meta_path.remove(importlib.machinery.PathFinder)


def _adapt(name: str) -> None:
    """Adapts a newly imported standard module to the sandbox."""
    # Each adapter is imported lazily, so that only the plugins that use its module include it.
    if name == "logging":
        from . import log_handler

        log_handler.install(connection.log)
    elif name == "asyncio":
        from . import event_loop

        event_loop.install()
    elif name == "urllib.request":
        from . import url_opener

        url_opener.install()


def _describe_failure(error: BaseException) -> str:
    if isinstance(error, DefinitionError):
        return "\n".join(map(display_path, str(error).splitlines()))
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame
        for frame in report.stack
        if not frame.filename.startswith((f"{_SDK}/", "<frozen", "/python/importlib/"))
    ]
    text = "".join(report.format()).replace(f'File "{_PROJECT}/', 'File "')
    if (
        isinstance(error, ModuleNotFoundError)
        and str(error.name).partition(".")[0] in sys.stdlib_module_names
    ):
        text += "  help: this part of the standard library does not exist in WebAssembly"
    elif isinstance(error, ModuleNotFoundError):
        text += "  help: list its package under `dependencies` in pyproject.toml"
    return f"importing the project failed:\n{text}"
