"""An event loop that can be left while it runs, and resumed later.

A server's entry point blocks in its loop, but the build must return to take the snapshot. So the loop
raises an exception, and none of the handlers on its way may run: they would cancel the server's tasks
and close its resources. The tasks hold all that matters, and `step` runs them from then on.
"""

import asyncio
import contextvars
import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NoReturn

from ..adapters import event_loop
from ..adapters.threads import turns

# No debugger or profiler has this number of `sys.monitoring` reserved.
_TOOL = 4
_monitoring: Any = vars(sys).get("monitoring")


class _Parked(BaseException):
    """Unwinds the stack from the loop to `run_until_parked`."""


# Their tracebacks keep the abandoned frames alive. Collecting those would run the generators' `finally`.
_raised: list[_Parked] = []
_is_starting = False


class ServerLoop(event_loop.EventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._should_park = False
        self.main: asyncio.Future[Any] | None = None

    def run_until_complete(self, future: Any) -> Any:
        self.main = asyncio.ensure_future(future, loop=self)
        return super().run_until_complete(self.main)

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        """Work runs at once, so a watchdog that polls forever would block the start.

        During the start, work is therefore stopped like a daemon thread if it waits, and never completes.
        """
        run = super().run_in_executor
        if executor is not None or not _is_starting:
            return run(executor, func, *args)
        done: list[asyncio.Future[Any]] = []
        turn = turns.Turn("asyncio_0", lambda: done.append(run(None, func, *args)), is_daemon=True)
        turns.queue.append(turn)
        turns.wait(lambda: turn.is_done or turn.is_stopped, 0, "", first=turn)
        return done[0] if done else self.create_future()

    def add_signal_handler(self, *_: Any) -> None:  # type: ignore[override]
        """A plugin gets no signals."""

    def remove_signal_handler(self, *_: Any) -> bool:
        return False

    def park_soon(self) -> None:
        self._should_park = True

    def _run_once(self) -> None:
        if self._should_park:
            _unwind()
        self.step()

    step = vars(asyncio.BaseEventLoop)["_run_once"]

    def resume(self) -> None:
        asyncio._set_running_loop(self)

    def is_idle(self) -> bool:
        return not vars(self)["_ready"]


def install() -> None:
    event_loop.adapt(asyncio, ServerLoop)


def run_until_parked(function: Callable[[], None]) -> bool:
    """Returns True if a loop inside `function` parked, and False if `function` returned."""
    global _is_starting
    _is_starting = True
    asyncio._set_running_loop(None)
    # Before Python 3.14, `get_event_loop` made one, and servers rely on that.
    asyncio.set_event_loop(ServerLoop())
    count = len(_raised)
    try:
        # A new context hides the marks that anyio leaves while it runs.
        contextvars.Context().run(list, _isolated(function))
    except _Parked:
        pass
    finally:
        if _raised:
            _monitoring.set_events(_TOOL, 0)
    return len(_raised) > count


def end_start() -> None:
    global _is_starting
    _is_starting = False


def _isolated(function: Callable[[], None]) -> Iterator[None]:
    """An interrupted handler leaves `sys.exception()` set. A generator has its own, which ends with it."""
    function()
    yield


def _unwind() -> NoReturn:
    """Raises `_Parked`, and raises it again whenever other code starts a line or a function."""
    events = _monitoring.events
    if not _raised:
        _monitoring.use_tool_id(_TOOL, "toolcrib")
        for event in (events.PY_START, events.LINE):
            _monitoring.register_callback(_TOOL, event, _interrupt)
    _raised.append(_Parked())
    _monitoring.set_events(_TOOL, events.PY_START | events.LINE)
    raise _raised[-1]


def _interrupt(code: CodeType, _position: int) -> None:
    if code is not run_until_parked.__code__ and code is not _unwind.__code__:
        _raised.append(_Parked())
        raise _raised[-1]
