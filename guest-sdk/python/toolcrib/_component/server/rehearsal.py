"""Does before the snapshot what every call would otherwise do first.

The SDK imports modules, builds validators and fills caches during its first call. Calling one of the
server's tools could change its state, so the calls go to a small server of the same kind.
"""

import contextlib
import importlib
import logging
import sys
from collections.abc import Iterable
from typing import Any, cast

from ... import _host
from . import launch, loop, network, output
from .client import Client

# Python specialises a function's bytecode during its first runs.
_CALLS = 12
_KINDS = (("fastmcp", "FastMCP"), ("mcp.server.mcpserver", "MCPServer"), ("mcp.server.fastmcp", "FastMCP"))
# What each of these libraries imports only when it is first used.
_LATE_PARTS = {
    "anyio": ("anyio._backends._asyncio",),
    "html5lib": ("html5lib.treebuilders.etree",),
    "httpx": ("certifi", "h11", "httpcore"),
    "httpx2": ("h11", "httpcore2", "truststore"),
    "requests": ("netrc",),
}


def import_ahead(imports: Iterable[tuple[str, list[str]]]) -> None:
    """Imports the libraries that the server's functions import, and the late parts of all libraries."""
    for name, members in imports:
        # The import may be optional or never run. A call that runs it gets the same error.
        with contextlib.suppress(Exception):
            importlib.__import__(name, fromlist=members)
    for name in [part for library, parts in _LATE_PARTS.items() if library in sys.modules for part in parts]:
        with contextlib.suppress(Exception):
            importlib.import_module(name)


def rehearse() -> Client | None:
    """Returns the small server, which must not be collected, or None if this SDK does not run it."""
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    _host.connect(cast(Any, network.Rehearsed()))
    try:
        with output.captured():
            client = Client(lambda: launch.serve(_small_server()))
            for _ in range(_CALLS):
                client.call("plain", '{"text": "a"}')
                client.call("awaited", '{"text": "a"}')
                client.settle()
            client.call("request", "{}")
            client.settle()
            return client
    except Exception:
        return None
    finally:
        loop.end_start()
        # Making a server configures logging.
        root.handlers[:] = handlers
        root.setLevel(level)


def _small_server() -> Any:
    kind = next(vars(sys.modules[it])[name] for it, name in _KINDS if name in dir(sys.modules.get(it)))
    server = kind("rehearsal")

    def plain(text: str) -> dict[str, str]:
        return {"text": text}

    async def awaited(text: str) -> str:
        return text

    async def request() -> None:
        url = "https://rehearsal.invalid/"
        for httpx in filter(None, map(sys.modules.get, ("httpx", "httpx2"))):
            async with httpx.AsyncClient() as client:
                assert (await client.post(url, json={})).text
        if requests := sys.modules.get("requests"):
            assert requests.post(url, json={}).text

    for tool in (plain, awaited, request):
        server.tool()(tool)
    return server
