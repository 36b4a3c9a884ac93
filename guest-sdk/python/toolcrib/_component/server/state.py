"""Finds the variables in which a server's tools keep something from one call to the next.

It looks for a variable that outlives a call, and that a tool changes, directly or through functions that
it names. Caches and values that are made on first use are left out, since losing those changes no result.
"""

import ast
import gc
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FunctionType

from .own import is_own

_Function = ast.FunctionDef | ast.AsyncFunctionDef

_CONTAINERS = ("Counter", "OrderedDict", "defaultdict", "deque", "dict", "list", "set")
_MUTATORS = ("add", "append", "appendleft", "extend", "insert", "pop", "remove", "setdefault", "update")
_REGISTRATION = re.compile(r"tool|(add|call|on_call|register)_tool")
_HARMLESS = re.compile(r"cache|client|memo(?!r)|lock|pool|limit|request_times", re.IGNORECASE)


@dataclass
class _Body:
    """All functions of one name."""

    mentions: set[str] = field(default_factory=set)
    # Each variable that they change, with its file, and the class if it is an attribute.
    changes: set[tuple[str, str, str]] = field(default_factory=set)


class State:
    def __init__(self) -> None:
        self._functions: dict[str, _Body] = {}
        self._tools: set[str] = set()

    def add(self, file: str, tree: ast.Module, nodes: list[ast.AST]) -> None:
        for node in nodes:
            if isinstance(node, ast.Call):
                self._note_registration(node)
        self._visit(file, tree, "", set(), "", set())

    def kept_variables(self) -> list[tuple[str, str]]:
        """Returns each variable's name and file."""
        reached, remaining = set(), list(self._tools)
        while remaining:
            if (name := remaining.pop()) in self._functions and name not in reached:
                reached.add(name)
                remaining += self._functions[name].mentions
        functions, classes = _alive()
        changes = {change for name in reached & functions for change in self._functions[name].changes}
        named = {(f"{kind}.{name}".lstrip("."), file) for name, file, kind in changes if kind in classes}
        return sorted(it for it in named if not _HARMLESS.search(it[0]))

    def _note_registration(self, call: ast.Call) -> None:
        if _REGISTRATION.fullmatch(_name(call.func)):
            self._tools.update(map(_name, call.args))
        self._tools.update(_name(it.value) for it in call.keywords if _REGISTRATION.fullmatch(it.arg or ""))

    def _visit(
        self, file: str, scope: ast.AST, name: str, outer: set[str], kind: str, attributes: set[str]
    ) -> None:
        """`outer` has the containers of the scopes around this one, and `attributes` those of its class."""
        nodes = list(_own_nodes(scope))
        shared = {it for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for it in node.names}
        local = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)} - shared
        if isinstance(scope, _Function):
            local.update(it.arg for it in ast.walk(scope.args) if isinstance(it, ast.arg))
            if any(_REGISTRATION.fullmatch(_name(it)) for it in scope.decorator_list):
                self._tools.add(name)
            body = self._functions.setdefault(name, _Body())
            body.mentions.update(_name(it) for it in nodes if isinstance(it, ast.Name | ast.Attribute))
            body.changes.update((it, file, "") for it in _reassigned(nodes, shared))
            for changed in filter(None, map(_changed_container, nodes)):
                if isinstance(changed, ast.Name) and changed.id in outer - local:
                    body.changes.add((changed.id, file, ""))
                elif _is_of_self(changed) and _name(changed) in attributes:
                    body.changes.add((_name(changed), file, kind))
        made = {it.id for it in _containers(nodes) if isinstance(it, ast.Name)}
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                members = {_name(it) for it in _containers(list(ast.walk(node))) if _is_of_self(it)}
                for method in (it for it in node.body if isinstance(it, _Function)):
                    self._visit(file, method, method.name, outer | made, node.name, members)
            elif isinstance(node, _Function):
                self._visit(file, node, node.name, (outer - local) | made, kind, attributes)


def _alive() -> tuple[set[str], set[str]]:
    """Names the functions, and the classes with instances, that exist while the server waits for a call."""
    gc.collect()
    objects = gc.get_objects()
    kinds = {base for kind in set(map(type, objects)) for base in kind.__mro__}
    classes = {kind.__name__ for kind in kinds if any(map(_is_own_function, vars(kind).values()))}
    return {it.__code__.co_name for it in filter(_is_own_function, objects)}, {"", *classes}


def _is_own_function(value: object) -> bool:
    return type(value) is FunctionType and is_own(value.__code__.co_filename)


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Yields the nodes in a scope, without going into the functions and classes that it defines."""
    remaining = list(ast.iter_child_nodes(scope))
    while remaining:
        yield (node := remaining.pop())
        if not isinstance(node, _Function | ast.ClassDef):
            remaining += ast.iter_child_nodes(node)


def _name(node: ast.AST) -> str:
    if isinstance(node, ast.Call):
        return _name(node.func)
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _is_of_self(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and _name(node.value) == "self"


def _containers(nodes: list[ast.AST]) -> Iterator[ast.expr]:
    """Yields each target to which a new container is assigned."""
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            is_literal = isinstance(node.value, ast.Dict | ast.List | ast.Set)
            if is_literal or (isinstance(node.value, ast.Call) and _name(node.value) in _CONTAINERS):
                yield from node.targets if isinstance(node, ast.Assign) else [node.target]


def _changed_container(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _MUTATORS:
        container = node.func.value
    elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
        container = node.value
    else:
        return None
    while isinstance(container, ast.Subscript):
        container = container.value
    return container


def _reassigned(nodes: list[ast.AST], shared: set[str]) -> set[str]:
    """The `shared` variables that get a new value, unless a test suggests that this happens only once."""
    if not shared:
        return set()
    tested = {_name(it) for node in nodes if isinstance(node, ast.If) for it in ast.walk(node.test)}
    stored = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    counted = {_name(node.target) for node in nodes if isinstance(node, ast.AugAssign)}
    return shared & (counted if tested & shared else stored)
