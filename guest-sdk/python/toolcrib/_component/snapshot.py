"""Prepares the interpreter for the snapshot that every call starts from. That has two stages.

`prepare_interpreter` runs once on each machine, and does whatever does not depend on a project.
`load` runs on every build, starting from a snapshot of the first stage.
"""

import encodings
import gc
import importlib
import inspect
import os
import sys
from collections.abc import Callable

from .. import _json, _tools
from .._schema.model import DefinitionError
from . import adapters, bytecode, late_imports, shipping, tracebacks
from .errors import BuildError, warn
from .files import layer, paths
from .mounts import (
    DEPENDENCIES,
    MOUNTS,
    PROJECT,
    ROOT,
    SDK,
    STANDARD_LIBRARY,
    WORK,
    display_path,
    visible_path,
)
from .top_level import leftovers, modules, placeholders, reads
from .top_level.rerun import Rerun, definition

# The modules and codecs that the standard library most often imports lazily. They are imported before
# the snapshot, because compiling one during a call takes milliseconds.
_COMMONLY_LATE = ("_strptime", "unicodedata")
_COMMON_CODECS = ("ascii", "cp1252", "idna", "latin-1", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# The same, for modules that only some plugins import.
_LATE_PARTS = {
    "importlib.metadata": ("importlib.metadata._adapters",),
    "importlib.resources": ("importlib.readers", "importlib.resources._adapters"),
}
_NUMPY_DIFFERS = (
    "NumPy's default integer has 32 bits in WebAssembly and overflows silently, so pass dtype=np.int64 for "
    "large numbers. Division by zero and invalid operations on floats give inf or nan without a warning"
)

Tools = dict[str, _tools.Tool]


def prepare_interpreter() -> None:
    sys.dont_write_bytecode = True
    _copy(MOUNTS[STANDARD_LIBRARY], f"{WORK}/standard-library")
    shipping.pack_interpreter()
    tracebacks.warm_up()
    for part in (layer, bytecode, late_imports):
        part.install()
    freeze()


def load(load_code: Callable[[], None]) -> None:
    """Loads a project or a server. On failure, writes the reason to a file for `toolcrib build` to show."""
    _use_visible_paths()
    sys.argv[:] = ["tools.py"]  # argparse, among others, fails if it is empty
    bytecode.load()
    try:
        adapters.install()
        load_code()
    except BaseException as error:
        with open(f"{WORK}/error.txt", "w", encoding="utf-8") as report:
            report.write(_describe_failure(error))
        bytecode.store()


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


def _use_visible_paths() -> None:
    # Python's usual search order, without componentize-py's own virtual environment.
    sys.path[:] = [PROJECT, STANDARD_LIBRARY, SDK, DEPENDENCIES]
    sys.path_importer_cache.clear()
    for module in sys.modules.values():
        if isinstance(folders := vars(module).get("__path__"), list):
            folders[:] = map(visible_path, folders)
    paths.project_names.update(os.listdir(PROJECT))


def load_tools() -> tuple[Tools, Rerun]:
    recorded = reads.Reads()
    search = placeholders.Search(lambda names: _run_top_level(recorded, names), recorded)
    tools = search.run()
    _refuse_placeholders(tools, search.needed)
    _import_what_calls_need(tools)
    adapters.before_snapshot()
    if "numpy" in sys.modules:
        warn(_NUMPY_DIFFERS)

    has_leftovers = leftovers.close_files() | leftovers.has_temporary_files()
    if has_leftovers:
        warn("the top level leaves a file open or writes to /tmp, so every call will run it again")
    rerun = Rerun(recorded, search.needed, search.tried, always=has_leftovers)
    shipping.ship(reimported=rerun.packages())
    return tools, rerun


def _run_top_level(recorded: reads.Reads, with_placeholders: list[str]) -> Tools:
    if recorded.by_project or recorded.by_library:  # An earlier attempt has run.
        modules.unload(modules.of_project())
        recorded.forget_project()
    with placeholders.in_place(with_placeholders), reads.recording(recorded):
        tools = _tools.find(importlib.import_module("tools"))
        late_imports.import_ahead(lambda file: file.startswith(f"{PROJECT}/") and file.endswith(".py"))
    return tools


def _refuse_placeholders(tools: Tools, variables: list[str]) -> None:
    for tool in tools.values() if variables else ():
        if placeholders.MARK in _json.dumps(definition(tool)):
            raise BuildError(
                f"the definition of `{tool.name}` depends on {' or '.join(variables)}, which a build lacks\n"
                "  help: keep variables out of defaults, descriptions and traits, and use them inside a tool"
            )


def import_common_late_modules() -> None:
    parts = [part for name, parts in _LATE_PARTS.items() if name in sys.modules for part in parts]
    for name in (*_COMMONLY_LATE, *parts):
        importlib.import_module(name)
    for codec in _COMMON_CODECS:
        encodings.search_function(codec)


def _import_what_calls_need(tools: Tools) -> None:
    import_common_late_modules()
    functions = [tool.function for tool in tools.values()]
    if any(map(inspect.iscoroutinefunction, [*functions, *map(inspect.unwrap, functions)])):
        importlib.import_module("asyncio")


def _describe_failure(error: BaseException) -> str:
    if isinstance(error, DefinitionError | BuildError):
        return "\n".join(map(display_path, str(error).splitlines()))
    text = tracebacks.describe(error)
    if (
        isinstance(error, ModuleNotFoundError)
        and str(error.name).partition(".")[0] in sys.stdlib_module_names
    ):
        text += "  help: this part of the standard library does not exist in WebAssembly"
    elif isinstance(error, ModuleNotFoundError) and error.name:
        text += "  help: list its package under `dependencies` in pyproject.toml"
    elif isinstance(error, FileNotFoundError) and error.filename and not str(error.filename).startswith(ROOT):
        text += "  help: if the path is in a granted directory, use it inside a tool: a build has no grants"
    return f"importing the project failed:\n{text}"
