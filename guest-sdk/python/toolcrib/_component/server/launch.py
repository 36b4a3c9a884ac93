"""Runs an entry point, as its script, `python -m` or `mcp run` would."""

import asyncio
import functools
import importlib.util
import inspect
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from ..errors import BuildError
from .entry_point import EntryPoint

# The names that `mcp run` and `fastmcp run` look for.
_USUAL_NAMES = ("mcp", "server", "app")
_SERVER_CLASSES = ("FastMCP", "MCPServer", "Server")


def launch(entry: EntryPoint) -> None:
    """Returns only if the server ends, or never serves."""
    found: Any
    if not entry.attribute:
        found = _server_in(_run_as_main(entry.target))
    else:
        module = importlib.import_module(entry.target)
        found = functools.reduce(getattr, entry.attribute.split("."), module)
        if not _is_server(found):
            found = found()
        if inspect.iscoroutine(found):
            found = asyncio.run(found)
    if _is_server(found):
        serve(found)
    elif isinstance(found, int | str):
        sys.exit(found)


def serve(server: Any) -> None:
    async def serve_low_level() -> None:
        async with importlib.import_module("mcp.server.stdio").stdio_server() as streams:
            await server.run(*streams, server.create_initialization_options())

    if hasattr(server, "create_initialization_options"):
        asyncio.run(serve_low_level())
    else:
        server.run()


def _run_as_main(target: str) -> ModuleType:
    """Unlike `runpy`, this leaves the module in `sys.modules`, where pydantic and pickle look for it."""
    module = ModuleType("__main__")
    if target.startswith("/"):
        name, file = "__main__", target
    else:
        spec = importlib.util.find_spec(target)
        if spec and spec.submodule_search_locations is not None:
            spec = importlib.util.find_spec(f"{target}.__main__")
        if not (spec and spec.origin):
            return importlib.import_module(target)
        name, file = spec.name, spec.origin
        module.__spec__, module.__package__ = spec, spec.parent
    module.__file__, sys.modules["__main__"] = file, module
    exec(SourceFileLoader(name, file).get_code(name) or "", vars(module))
    return module


def _server_in(module: ModuleType) -> Any:
    servers = {name: it for name, it in vars(module).items() if _is_server(it)}
    if name := next((name for name in _USUAL_NAMES if name in servers), None):
        return servers[name]
    if len(set(map(id, servers.values()))) > 1:
        raise BuildError(
            f"the module defines several servers: {', '.join(servers)}\n"
            "  help: pass `--entry` with MODULE:NAME or FILE:NAME"
        )
    return next(iter(servers.values()), None)


def _is_server(value: object) -> bool:
    return any(
        kind.__name__ in _SERVER_CLASSES and kind.__module__.startswith(("mcp.", "fastmcp."))
        for kind in type(value).__mro__
    )
