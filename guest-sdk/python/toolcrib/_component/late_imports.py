"""Supports imports during a call, when the source files of the build are not available.

The `import` statements inside the project's functions are run before the snapshot, so they add no
time to a call. Other late imports (codecs, `importlib.import_module`, a library's own lazy imports)
cannot be predicted, so the snapshot includes compressed source for them.
"""

import ast
import importlib.util
import os
import sys
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

# Maps a module's name to its file and its compressed source.
Sources = dict[str, tuple[str, bytes]]


def compress(folder: str, *, skip: Collection[str] = (), package: str = "") -> Sources:
    """Returns the modules under `folder`. As in Python, a package wins over a module of the same name."""
    sources: Sources = {}
    for entry in sorted(os.listdir(folder)):
        path, stem = os.path.join(folder, entry), entry.removesuffix(".py")
        name = f"{package}.{stem}" if package else stem
        if not stem.isidentifier() or stem in skip or stem in ("__init__", "__main__", "__pycache__"):
            continue
        if os.path.isdir(path):
            sources[name] = _compress_file(os.path.join(path, "__init__.py"))
            sources |= compress(path, skip=skip, package=name)
        elif stem != entry and name not in sources:
            sources[name] = _compress_file(path)
    return sources


def _compress_file(file: str) -> tuple[str, bytes]:
    source = b""  # a namespace package has no file
    if os.path.exists(file):
        with open(file, "rb") as stream:
            source = stream.read()
    return file, zlib.compress(source)


class Archive:
    """An importer for source that is held in memory."""

    def __init__(self, on_import: Callable[[str], None]) -> None:
        self._on_import = on_import
        self._sources: Sources = {}
        self._failures: dict[str, str] = {}

    def add(self, sources: Sources) -> None:
        """Stores the modules that are not imported yet. The first with a given name wins."""
        self._sources = {name: it for name, it in sources.items() if name not in sys.modules} | self._sources

    def import_ahead(self, is_project_file: Callable[[str], bool]) -> None:
        """Runs the imports inside the functions of the project's modules, including newly imported ones."""
        seen: set[str] = set()
        while files := {
            file: module
            for module in list(sys.modules.values())
            if (file := getattr(module, "__file__", None)) and file not in seen and is_project_file(file)
        }:
            seen.update(files)
            for file, module in files.items():
                for name, members in _imports_in_functions(file):
                    try:
                        name = importlib.util.resolve_name(name, module.__package__)
                        __import__(name, fromlist=members)
                    except ImportError as error:
                        # The import may be optional or never run, so the build goes on. If the cause
                        # is another module, save the message for a call that runs this import.
                        if error.name != name:
                            self._failures[name] = str(error)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._sources:
            file = self._sources[name][0]
            spec = ModuleSpec(name, self, origin=file, is_package=file.endswith("__init__.py"))  # type: ignore[arg-type]
            spec.has_location = True
            return spec
        if name in self._failures and name not in sys.modules:
            raise ImportError(self._failures[name], name=name)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Returns None, so that Python creates the module in the default way."""

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        file, compressed = self._sources[name]
        exec(compile(zlib.decompress(compressed), file, "exec", dont_inherit=True), vars(module))
        self._on_import(name)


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
