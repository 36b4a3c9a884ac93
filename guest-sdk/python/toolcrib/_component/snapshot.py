"""Loads the project, and readies the interpreter for calls that each start from a copy of it."""

import encodings
import gc
import importlib.machinery
import inspect
import os
import sys
import traceback

from .. import _tools
from .._shapes import DefinitionError
from . import connection
from .late_imports import Archive

# Where componentize-py mounts the standard library, and the folders that `toolcrib build` names.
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
# What the standard library loads late most often. Compiling one in a call takes milliseconds.
_COMMONLY_LATE = ("_strptime", "unicodedata")
_COMMON_CODECS = ("ascii", "cp1252", "idna", "latin-1", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")


def load() -> dict[str, _tools.Tool]:
    """Returns the project's tools. If it cannot, it leaves the reason for `toolcrib build` to show."""
    sys.dont_write_bytecode = True
    # In Python's usual order, and without the componentizer's own environment.
    sys.path[:] = [_PROJECT, _STANDARD_LIBRARY, _SDK, _DEPENDENCIES]
    try:
        tools = _tools.find(importlib.import_module("tools"))
        _gather_imports(tools)
    except BaseException as error:
        with open(f"{_WORK}/error.txt", "w", encoding="utf-8") as report:
            report.write(_explain(error))
        raise
    return tools


def freeze() -> None:
    """Keeps the collector off the snapshot's objects, since a call copies each page that it touches."""
    gc.collect()
    gc.freeze()


def locate(file: str) -> str:
    """A file's name as the plugin's author knows it."""
    for folder in (_PROJECT, _DEPENDENCIES, _STANDARD_LIBRARY, _SDK):
        file = file.removeprefix(f"{folder}/")
    return file


def _gather_imports(tools: dict[str, _tools.Tool]) -> None:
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

    # Of the project, only packages in use: its scripts and tests are not for shipping.
    for name in os.listdir(_PROJECT):
        if f"{_PROJECT}/{name}" in getattr(sys.modules.get(name), "__path__", ()):
            archive.add(f"{_PROJECT}/{name}", package=name, skip=["tests"])
    archive.add(f"{_SDK}/toolcrib", package="toolcrib")
    archive.add(_STANDARD_LIBRARY, skip=_UNUSABLE)
    archive.add(_DEPENDENCIES, skip=["tests"])
    sys.meta_path.append(archive)
    # In a call these paths would lead to whatever directory had been granted under the same name.
    sys.path.clear()
    sys.path_importer_cache.clear()
    sys.meta_path.remove(importlib.machinery.PathFinder)


def _adapt(name: str) -> None:
    """Fits a standard module to the sandbox once it is in use."""
    if name == "logging":
        from . import log_handler

        log_handler.install(connection.log)
    elif name == "asyncio":
        from . import event_loop

        event_loop.install()
    elif name == "urllib.request":
        from . import url_opener

        url_opener.install()


def _explain(error: BaseException) -> str:
    if isinstance(error, DefinitionError):
        return "\n".join(map(locate, str(error).splitlines()))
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
