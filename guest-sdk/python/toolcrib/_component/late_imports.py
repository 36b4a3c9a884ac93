"""Supports imports during a call.

The `import` statements inside the project's functions are run before the snapshot, so they add no
time to a call. Other late imports (codecs, `importlib.import_module`, a library's own lazy imports)
cannot be predicted. Python's usual importer finds those among the plugin's `files`.
"""

import ast
import contextlib
import copy
import importlib.util
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType
from typing import Any

from .files import paths
from .mounts import mounted_path


def install() -> None:
    create_native, make_finder = ExtensionFileLoader.create_module, sys.path_hooks[-1]

    def create_module(self: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
        # A native module is part of the interpreter, and `dlopen` knows it by its path in the build.
        linked = copy.copy(spec)
        linked.origin = mounted_path(self.path)
        module = create_native(self, linked)
        module.__file__ = self.path
        return module

    def find_in_own_folder(folder: str) -> Any:
        # After `sys.path.insert(0, "src")`, its modules must still be recognised as the project's.
        return make_finder(paths.locate(folder or ".") or folder)

    sys.path_hooks[-1] = find_in_own_folder
    ExtensionFileLoader.create_module = create_module  # type: ignore[method-assign]


def module_files() -> dict[str, str]:
    """Returns the file of each imported module, or the folder of a namespace package."""
    files = {}
    for name, module in list(sys.modules.items()):
        # Reading an attribute would run a lazy module's import.
        with contextlib.suppress(AttributeError):
            names = object.__getattribute__(module, "__dict__")
            file = names.get("__file__") or next(iter(names.get("__path__") or ()), None)
            if isinstance(file, str):
                files[name] = file
    return files


def import_ahead(is_project_file: Callable[[str], bool]) -> None:
    """Runs the imports inside the functions of the project's modules, including newly imported ones."""
    seen: set[str] = set()
    while files := {
        file: name for name, file in module_files().items() if file not in seen and is_project_file(file)
    }:
        seen.update(files)
        for file, importer in files.items():
            package = sys.modules[importer].__package__
            for name, members in _imports_in_functions(file):
                # The import may be optional or never run. A call that runs it gets the same error.
                with contextlib.suppress(ImportError):
                    __import__(importlib.util.resolve_name(name, package), fromlist=members)


def _imports_in_functions(file: str) -> Iterator[tuple[str, list[str]]]:
    """Yields the module and the `from` names of each import statement inside a function."""
    with open(file, "rb") as stream:
        tree = ast.parse(stream.read())
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            for node in ast.walk(function):
                if isinstance(node, ast.Import):
                    yield from ((alias.name, []) for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    yield "." * node.level + (node.module or ""), [alias.name for alias in node.names]
