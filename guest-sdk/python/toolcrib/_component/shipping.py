"""Puts into the snapshot the files and the bytecode that a call may need."""

import os
import sys
from collections.abc import Collection, Iterator

from . import bytecode
from .errors import warn
from .files import layer, packing, paths, selection
from .files.stores import Archive, Folder
from .late_imports import module_files
from .mounts import DEPENDENCIES, MOUNTS, PROJECT, SDK, STANDARD_LIBRARY, display_path, visible_path

# Parts of the standard library that need a screen, a process or native code. `_pyrepl` stays,
# because `pydoc`, `pdb` and `doctest` import it.
_UNUSABLE = (
    "ctypes",
    "curses",
    "ensurepip",
    "idlelib",
    "pydoc_data",
    "tkinter",
    "turtle",
    "turtledemo",
)
# The maximum size of the dependencies' source that is compiled in case a call imports it. It bounds the
# time of the first build, and the plugin's growth. A call compiles any other module that it imports.
_MAX_COMPILED_AHEAD = 3 << 20

_folders: dict[str, Folder] = {}


def pack_interpreter() -> None:
    _folders[STANDARD_LIBRARY] = packing.pack_modules(MOUNTS[STANDARD_LIBRARY], skip=_UNUSABLE)
    _folders[SDK] = {"toolcrib": packing.pack_modules(f"{MOUNTS[SDK]}/toolcrib")}


def ship(reimported: Collection[str], late: Collection[str] | None = None) -> None:
    """From now on, the plugin's files come from memory.

    A call might import the packages `reimported` again, and the files `late` for the first time. The
    default for those is a guess.
    """
    files = module_files()
    imported = set(files.values())
    own = [file for file in imported if file.startswith(f"{PROJECT}/") and file.endswith((".py", ".so"))]
    _folders[PROJECT], _folders[DEPENDENCIES] = packing.pack_project(own), packing.pack_dependencies()

    likely = list(_likely_late_imports(imported) if late is None else late)
    bytecode.compile_ahead(likely)
    bytecode.store()
    again = [file for name, file in files.items() if name.partition(".")[0] in reimported]
    bytecode.keep_only({*own, *likely, *again}.__contains__)

    archive = Archive(_folders)
    for path in sorted(layer.mounted.read_from_project):
        if not (reason := archive.reason_left_out(path)):
            continue
        if selection.holds_variables(path):
            warn(
                f"the top level read {display_path(path)}, so anyone who has the plugin can read its values; "
                "to prevent that, list it in `exclude` under [tool.toolcrib] in pyproject.toml, and set "
                "the variables under `env` in the configuration"
            )
        else:
            warn(
                f"the top level read {display_path(path)}, which is left out of the plugin because {reason}; "
                "whatever it kept from that file is in the plugin"
            )
    # The top level may have generated files.
    paths.project_names.update(_folders[PROJECT])
    # During a call, a path such as that of a mount could lead into a granted directory.
    sys.path[:] = filter(None, (paths.locate(visible_path(str(folder)) or ".") for folder in sys.path))
    layer.use_archive(archive)


def _likely_late_imports(imported: set[str]) -> Iterator[str]:
    """Yields the other modules of the dependencies that are in use, those nearest the top first."""
    candidates = []
    for name, node in _folders[DEPENDENCIES].items():
        if isinstance(node, dict) and name in sys.modules:
            for file, (size, _) in packing.files_in(node, f"{DEPENDENCIES}/{name}"):
                if file.endswith(".py") and file not in imported:
                    candidates.append((file.count(os.sep), size, file))
    total = 0
    for _, size, file in sorted(candidates):
        total += size
        if total > _MAX_COMPILED_AHEAD:
            return
        yield file
