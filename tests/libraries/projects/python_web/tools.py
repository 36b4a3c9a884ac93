"""Tools that use HTTP clients, threads and modules that WASI lacks."""

import asyncio
import contextlib
import socket
import textwrap
from typing import Any

import clients

# Without the SDK's adapter, this leaves a handle in the snapshot, and a lookup in a call traps.
with contextlib.suppress(OSError):
    socket.getaddrinfo("localhost", 80)


def fetch(
    names: list[str], url: str, method: str = "GET", body: str | None = None, timeout: float | None = None
) -> dict[str, list[Any]]:
    """Sends a request with each client. Gives its status and text, or its error's type and text."""
    answers = {}
    for name in names:
        try:
            status, content = clients.send(name, method, url, body and body.encode(), timeout)
            answers[name] = [status, content.decode()]
        except Exception as error:
            answers[name] = [type(error).__name__, str(error)]
    return answers


async def fetch_together(name: str, url: str, count: int) -> list[int]:
    """Sends requests at the same time, and gives their statuses."""
    answers = await asyncio.gather(*(clients.ASYNC[name]("GET", url, None, None) for _ in range(count)))
    return [status for status, _ in answers]


def run(code: str, url: str = "") -> list[Any]:
    """Runs code as a module's top level, and gives the `result` that it sets."""
    variables = {"url": url}
    exec(textwrap.dedent(code), variables)
    return [variables["result"]]
