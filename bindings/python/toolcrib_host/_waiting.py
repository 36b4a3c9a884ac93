"""The two ways to wait for a job: by blocking a thread, and on an asyncio event loop.

Both have async methods, so that one piece of code can drive a job either way. `Blocking`'s never
suspend, and `finish` runs a coroutine that awaits only those.
"""

import asyncio
import contextvars
import inspect
import itertools
import socket
import threading
import time
import weakref
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from ._native import Bell, Job

_T = TypeVar("_T")
Work = Coroutine[Any, Any, None]

# Waking a sleeping loop takes several times as long as a small call. So for this many seconds, a task looks
# for its message at each turn of the loop.
_POLLING_TIME = 100e-6


class Waiting(Protocol):
    is_async: bool

    async def next(self, job: Job) -> tuple[str, Any]:
        """Returns the job's next message."""

    async def resolve(self, value: object) -> Any:
        """Returns what a callback returned, after waiting for it if it is awaitable."""

    async def call(self, function: Callable[[], object], *, is_async: bool) -> Any:
        """Runs a callback that may take long."""

    async def start(self, work: Work, *, may_block: bool) -> Callable[[], object]:
        """Runs `work` beside the caller, or first if it `may_block`. Returns a function that cancels it."""


def finish(coroutine: Coroutine[Any, Any, _T]) -> _T:
    """Runs a coroutine that never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as stopped:
        result: _T = stopped.value
        return result
    raise AssertionError("a blocking wait suspended")


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


class Blocking:
    is_async = False

    async def next(self, job: Job) -> tuple[str, Any]:
        return job.wait()

    async def resolve(self, value: object) -> Any:
        if not inspect.isawaitable(value):
            return value
        if running_loop() is None:
            return _run_on_new_loop(value)
        # This thread's own loop is blocked by the call, as it is in a notebook.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(contextvars.copy_context().run, _run_on_new_loop, value).result()

    async def call(self, function: Callable[[], object], *, is_async: bool) -> Any:
        return await self.resolve(function())

    async def start(self, work: Work, *, may_block: bool) -> Callable[[], object]:
        if may_block:
            await work
        else:
            run = contextvars.copy_context().run
            threading.Thread(target=run, args=(finish, work), name="toolcrib", daemon=True).start()
        # A thread cannot be stopped.
        return lambda: None


def _run_on_new_loop(awaitable: Awaitable[_T]) -> _T:
    async def wait() -> _T:
        return await awaitable

    # Unlike `asyncio.run`, this leaves the thread's current loop as it was.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(wait())


class OnLoop:
    """Waits on one event loop. It must not refer to the loop, which could then never be collected."""

    is_async = True

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._socket, other_end = socket.socketpair()
        self._socket.setblocking(False)
        weakref.finalize(self, self._socket.close)
        self._bell = Bell(other_end)
        self._tickets = itertools.count()
        self._waiters: dict[int, asyncio.Future[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._reader: asyncio.Task[None] | None = None
        try:
            loop.add_reader(self._socket, self._on_readable)
            self._needs_reader = False
        except NotImplementedError:
            # The default loop on Windows.
            self._needs_reader = True

    def _on_readable(self) -> None:
        self._socket.recv(64)
        self._wake()

    async def _read(self) -> None:
        try:
            while self._waiters:
                await asyncio.get_running_loop().sock_recv(self._socket, 64)
                self._wake()
        finally:
            self._reader = None

    def _wake(self) -> None:
        for ticket in self._bell.take():
            waiter = self._waiters.pop(ticket, None)
            if waiter and not waiter.done():
                waiter.set_result(None)

    async def next(self, job: Job) -> tuple[str, Any]:
        deadline = time.perf_counter() + _POLLING_TIME
        while time.perf_counter() < deadline:
            await asyncio.sleep(0)
            if message := job.poll():
                return message
        ticket = next(self._tickets)
        while (message := job.take(self._bell, ticket)) is None:
            waiter = self._waiters[ticket] = asyncio.get_running_loop().create_future()
            if self._needs_reader and not self._reader:
                self._reader = asyncio.create_task(self._read())
            try:
                await waiter
            finally:
                self._waiters.pop(ticket, None)
        return message

    async def resolve(self, value: object) -> Any:
        return await value if inspect.isawaitable(value) else value

    async def call(self, function: Callable[[], object], *, is_async: bool) -> Any:
        async def run() -> object:
            return function()

        # A future given StopIteration would never finish. A coroutine turns it into a RuntimeError.
        return await self.resolve(function() if is_async else await asyncio.to_thread(lambda: finish(run())))

    async def start(self, work: Work, *, may_block: bool) -> Callable[[], object]:
        return self.spawn(work).cancel

    def spawn(self, work: Work) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        # The loop holds its tasks only weakly.
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


BLOCKING = Blocking()
_by_loop: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, OnLoop] = weakref.WeakKeyDictionary()


def on_this_loop() -> OnLoop:
    loop = asyncio.get_running_loop()
    if (waiting := _by_loop.get(loop)) is None:
        waiting = _by_loop[loop] = OnLoop(loop)
    return waiting
