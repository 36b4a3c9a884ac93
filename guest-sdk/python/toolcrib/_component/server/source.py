"""Reads the server's own source for what it imports and uses. It runs none of it."""

import ast
import importlib.util
import sys
from dataclasses import dataclass, field

from ..adapters import refusals
from ..late_imports import module_files
from .own import is_own
from .state import State

# The maximum size of the source that is read. A server that is generated from an API can be huge.
_MAX_SIZE = 2 << 20
_NEEDS_OF_MODULES = {
    **dict.fromkeys(("pexpect", "subprocess"), refusals.SUBPROCESS),
    **dict.fromkeys(("ftplib", "imaplib", "smtplib", "socketserver", "websockets"), refusals.SOCKET),
}
# By the end of the name of a function that is called.
_NEEDS_OF_CALLS = {
    **dict.fromkeys(("create_subprocess_exec", "create_subprocess_shell", "os.system"), refusals.SUBPROCESS),
    **dict.fromkeys(("open_connection", "socket.create_connection", "socket.socket"), refusals.SOCKET),
    **dict.fromkeys(("session.create_message", "ctx.sample", "context.sample"), "sampling"),
    **dict.fromkeys(("ctx.elicit", "context.elicit", "session.elicit"), "elicitation"),
}


@dataclass
class Source:
    # The first file that seems to have each need.
    needs: dict[str, str] = field(default_factory=dict)
    # The libraries that functions import, each with its `from` names.
    late_imports: list[tuple[str, list[str]]] = field(default_factory=list)
    state: State = field(default_factory=State)


def read() -> Source:
    """Reads the modules that the server has imported."""
    source, total = Source(), 0
    own = {file: name for name, file in module_files().items() if is_own(file) and file.endswith(".py")}
    packages = {name.partition(".")[0] for name in own.values()}
    for file in sorted(own):
        with open(file, "rb") as stream:
            text = stream.read()
        if (total := total + len(text)) > _MAX_SIZE:
            break
        tree = ast.parse(text)
        nodes = list(ast.walk(tree))
        source.state.add(file, tree, nodes)
        for node in nodes:
            for name, members in _imports(node):
                package = name.partition(".")[0]
                if package in _NEEDS_OF_MODULES:
                    source.needs.setdefault(_NEEDS_OF_MODULES[package], file)
                # Importing one of the server's own modules could change the server.
                if name not in sys.modules and package not in packages and not _is_local(package):
                    source.late_imports.append((name, members))
            if isinstance(node, ast.Call) and (need := _need_of_call(node.func)):
                source.needs.setdefault(need, file)
    return source


def _imports(node: ast.AST) -> list[tuple[str, list[str]]]:
    if isinstance(node, ast.Import):
        return [(alias.name, []) for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module and not node.level:
        return [(node.module, [alias.name for alias in node.names])]
    return []


def _is_local(package: str) -> bool:
    spec = None if package in sys.modules else importlib.util.find_spec(package)
    return bool(spec and is_own(spec.origin or next(iter(spec.submodule_search_locations or ()), "") + "/"))


def _need_of_call(function: ast.expr) -> str | None:
    if not isinstance(function, ast.Attribute):
        return None
    owner = getattr(function.value, "id", None) or getattr(function.value, "attr", "")
    return _NEEDS_OF_CALLS.get(function.attr) or _NEEDS_OF_CALLS.get(f"{owner}.{function.attr}")
