"""An asyncio loop for a sandbox with one thread and no sockets."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")


class _SleepSelector:
    """A stub selector that only sleeps. There is no I/O to wait for, so only a timer can wake a task."""

    def select(self, timeout: float | None) -> list[object]:
        if timeout is None:
            raise RuntimeError("deadlock: every task is waiting, and nothing can wake one")
        if timeout > 0:
            time.sleep(timeout)
        return []


class EventLoop(asyncio.BaseEventLoop):
    """Replaces asyncio's default loop, which needs a socket pair that WASI does not have."""

    _selector = _SleepSelector()

    def _process_events(self, events: object) -> None:
        """There is no I/O to report."""

    def _write_to_self(self) -> None:
        """There is no other thread to wake the loop from."""

    def run_in_executor(
        self, executor: Any, func: Callable[[*_Arguments], _T], *args: *_Arguments
    ) -> asyncio.Future[_T]:
        """Runs `func` synchronously, so that `asyncio.to_thread` works."""
        future: asyncio.Future[_T] = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future


def install() -> None:
    asyncio.new_event_loop = asyncio.events.new_event_loop = EventLoop
