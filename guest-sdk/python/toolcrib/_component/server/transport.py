"""Replaces the two files through which the SDK's `stdio_server` reads and writes lines of JSON."""

import asyncio
import collections
import functools
from typing import Any, Self, cast

from .loop import ServerLoop


class Pipe:
    """Both files. The server's loop is parked when the server first waits for a line."""

    def __init__(self) -> None:
        self.loop: ServerLoop | None = None
        self.written: collections.deque[str] = collections.deque()
        self._unread: collections.deque[str] = collections.deque()
        self._arrival: asyncio.Future[None] | None = None

    def send(self, line: str) -> None:
        self._unread.append(line)
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        if self.loop is None:
            self.loop = cast(ServerLoop, asyncio.get_running_loop())
            self.loop.park_soon()
        while not self._unread:
            self._arrival = self.loop.create_future()
            await self._arrival
        return self._unread.popleft()

    async def write(self, line: str) -> None:
        self.written.append(line)

    async def flush(self) -> None:
        """`write` has no buffer."""


_next = Pipe()


def new_pipe() -> Pipe:
    """Returns the pipe that the next server to start will use."""
    global _next
    _next = Pipe()
    return _next


def adapt(stdio: Any) -> None:
    original = stdio.stdio_server

    @functools.wraps(original)
    def stdio_server(*_: object, **__: object) -> Any:
        return original(_next, _next)

    stdio.stdio_server = stdio_server
