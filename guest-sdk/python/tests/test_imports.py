"""The SDK's modules must not import each other in a cycle."""

import ast
import graphlib
from collections.abc import Iterator, Mapping
from importlib.util import resolve_name
from pathlib import Path

import pytest

SDK = Path(__file__).parents[1]


def find_cycle(sources: Mapping[str, str]) -> list[str]:
    """Returns modules that each import the next, or an empty list. `sources` has each file's text by path."""
    trees: dict[str, ast.Module] = {}
    packages: dict[str, str] = {}
    for path, source in sources.items():
        name = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        trees[name] = ast.parse(source, path)
        packages[name] = path.rpartition("/")[0].replace("/", ".")
    graph = {name: sorted(imported_modules(name, packages[name], trees)) for name in trees}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


def imported_modules(importer: str, package: str, trees: Mapping[str, ast.Module]) -> Iterator[str]:
    """Yields what `importer` imports anywhere, including inside functions and under `TYPE_CHECKING`."""
    for node in ast.walk(trees[importer]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{source}.{alias.name}"
                if submodule not in trees:
                    yield source
                    continue
                yield submodule
                # A submodule that `__init__.py` re-exports also counts as one of that file's names.
                if source != importer and alias.name in imported_names(trees[source]):
                    yield source


def imported_names(tree: ast.Module) -> set[str]:
    return {node.asname or node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}


def test_the_sdk_has_no_import_cycle() -> None:
    sources = {
        path.relative_to(SDK).as_posix(): path.read_text("utf-8") for path in SDK.glob("toolcrib/**/*.py")
    }
    assert "toolcrib/__init__.py" in sources
    cycle = find_cycle(sources)
    assert not cycle, f"import cycle: {' -> '.join(cycle)}"


@pytest.mark.parametrize(
    ("source", "is_cycle"),
    [
        ("from ..a import A", True),
        ("import p.a", True),
        ("from p import a", True),
        ("def f():\n from .. import a", True),
        ("if TYPE_CHECKING:\n from ..a import A", True),
        ("from .. import DEFINED", True),
        ("from .. import A", True),
        ("from .. import exported", True),
        ("from .. import private", False),
        ("from ..exported import X\nimport json", False),
    ],
)
def test_every_form_of_import_counts(source: str, is_cycle: bool) -> None:
    sources = {
        "p/__init__.py": "from . import exported\nfrom .a import A\nDEFINED = 1",
        "p/a.py": "from .sub import b",
        "p/exported.py": "",
        "p/private.py": "",
        "p/sub/__init__.py": "",
        "p/sub/b.py": source,
    }
    assert bool(find_cycle(sources)) == is_cycle
