"""Runs threads in turn.

A started thread is queued, and runs when other code waits: inside that wait, on the same stack. So it
cannot be paused. If it waits in turn for code that is below it on the stack, it has to be stopped.
"""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

# How many seconds a thread may go on waiting and sleeping after the code below it could have continued.
# Without a limit, `while not stopped: sleep(1)` would run until the call's deadline.
_MAX_DELAY = 5
_MAX_DAEMON_DELAY = 1
_WHY = "a plugin has one thread, so other threads run in turn and cannot be paused"

_sleep = time.sleep


class Stopped(BaseException):
    """Unwinds a thread that cannot go on. It is no `Exception`, so that the thread does not catch it."""


@dataclass(eq=False, slots=True)
class Turn:
    name: str
    run: Callable[[], None]
    is_daemon: bool
    # On the monotonic clock. Only a `Timer` has a time of its own.
    due: float = -math.inf
    is_done: bool = False
    is_stopped: bool = False


@dataclass(slots=True)
class _Wait:
    is_over: Callable[[], bool]
    deadline: float
    # When a thread that runs inside this wait first found that it was over.
    over_since: float | None = None


queue: list[Turn] = []
# The threads that are running, innermost last, each with the wait that it runs inside.
_running: list[tuple[Turn, _Wait]] = []


def wait(is_over: Callable[[], bool], timeout: float | None, what: str, first: Turn | None = None) -> bool:
    """Runs queued threads until `is_over()`, or returns False after `timeout` seconds.

    Raises:
        RuntimeError: The wait could never end. `what` describes it.
    """
    this = _Wait(is_over, math.inf if timeout is None else time.monotonic() + timeout)
    while not is_over():
        if turn := _next_turn(first):
            _run(turn, this)
        elif time.monotonic() >= this.deadline:
            return False
        elif (until := min([this.deadline, *(it.due for it in queue)])) < math.inf:
            _sleep_until(until)
        elif _running:
            raise Stopped
        else:
            problem = f"deadlock: {what}, and nothing can end that; {_WHY}"
            print(problem, file=sys.stderr)  # a pool keeps the error in a future, which may never be read
            raise RuntimeError(problem)
        if time.monotonic() >= this.deadline:
            return is_over()
    return True


def adapt_time(module: Any) -> None:
    # Like a built-in function, a static method gets no `self` when a class keeps it as an attribute.
    module.sleep = staticmethod(sleep)


def sleep(seconds: float) -> None:
    if not (queue or _running) or not seconds >= 0:
        _sleep(seconds)
    elif _running:
        # No other thread starts here, because it could need a lock that this one holds while it sleeps.
        _sleep_until(time.monotonic() + seconds)
    else:
        wait(lambda: False, seconds, "the tool sleeps forever")


def finish() -> None:
    """Runs the threads that Python would wait for at exit, except for timers."""
    while turn := next((it for it in queue if not it.is_daemon and it.due == -math.inf), None):
        _run(turn, _Wait(lambda: False, math.inf))


def _next_turn(first: Turn | None) -> Turn | None:
    now = time.monotonic()
    ready = [turn for turn in queue if turn.due <= now]
    if first in ready:
        return first
    # Daemons come last, and the oldest last of all, as it is the likeliest to loop forever.
    return next((turn for turn in ready if not turn.is_daemon), ready[-1] if ready else None)


def _run(turn: Turn, inside: _Wait) -> None:
    queue.remove(turn)
    _running.append((turn, inside))
    try:
        with outside_event_loop():
            turn.run()
    except Stopped:
        turn.is_stopped = True
        if not turn.is_daemon:
            raise RuntimeError(
                f"the thread {turn.name} waits for code that cannot run until it ends; {_WHY}"
            ) from None
        print(f"the daemon thread {turn.name} was stopped; {_WHY}", file=sys.stderr)
    else:
        turn.is_done = True
    finally:
        _running.pop()


def _sleep_until(until: float) -> None:
    """Sleeps, but stops the running thread instead if it has kept the code below it waiting too long."""
    now = time.monotonic()
    if _running:
        turn, below = _running[-1]
        if below.over_since is None and below.is_over():
            below.over_since = now
        over_since = min(below.deadline, math.inf if below.over_since is None else below.over_since)
        if now > over_since + _MAX_DELAY or (turn.is_daemon and until > over_since + _MAX_DAEMON_DELAY):
            raise Stopped
    _sleep(max(until - now, 0))


@contextlib.contextmanager
def outside_event_loop() -> Iterator[None]:
    """Hides the running event loop, as another thread would, so that the block can call `asyncio.run`."""
    asyncio: Any = sys.modules.get("asyncio")
    loop = asyncio and asyncio._get_running_loop()
    with contextlib.ExitStack() as undo:
        if loop:
            if task := asyncio.current_task():
                asyncio._leave_task(loop, task)
                undo.callback(asyncio._enter_task, loop, task)
            asyncio._set_running_loop(None)
            undo.callback(asyncio._set_running_loop, loop)
        yield
