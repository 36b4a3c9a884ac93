"""Makes `threading` and `queue` use `turns`."""

import contextvars
import functools
import threading
import time
from typing import Any

from . import turns
from .current import Local, running_as


class Lock:
    """A lock whose wait runs other threads. Events, conditions, queues and futures all wait on one."""

    __slots__ = ("__weakref__", "_is_locked")

    def __init__(self) -> None:
        self._is_locked = False

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._is_locked:
            limit = None if timeout < 0 else timeout
            what = "the code waits on a lock, an event, a queue or a future"
            if not (blocking and turns.wait(lambda: not self._is_locked, limit, what)):
                return False
        self._is_locked = True
        return True

    def release(self) -> None:
        if not self._is_locked:
            raise RuntimeError("release unlocked lock")
        self._is_locked = False

    def locked(self) -> bool:
        return self._is_locked

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()

    def _at_fork_reinit(self) -> None:
        self._is_locked = False


class _Handle:
    """Replaces the native handle through which a `Thread` is joined."""

    def __init__(self, turn: turns.Turn) -> None:
        self._turn = turn

    def is_done(self) -> bool:
        # Code that polls `is_alive` is waiting too.
        if self._turn in turns.queue and not self._turn.is_daemon:
            self.join(0)
        return self._turn.is_done or self._turn.is_stopped

    def join(self, timeout: float | None = None) -> None:
        turn = self._turn
        turns.wait(lambda: turn.is_done, timeout, f"the code waits for the thread {turn.name}", first=turn)


def adapt(module: Any) -> None:
    module.local = Local
    module.Lock = module._allocate_lock = Lock
    module.Thread.start = _start


def adapt_queue(queue: Any) -> None:
    queue.SimpleQueue = queue._PySimpleQueue


def _start(thread: Any) -> None:
    if thread._started.is_set():
        raise RuntimeError("threads can only be started once")
    not_yet_running = vars(threading)["_limbo"]  # where `threading.enumerate` looks

    def run() -> None:
        del not_yet_running[thread]
        with running_as(thread):
            try:
                (contextvars.Context() if thread._context is None else thread._context).run(thread.run)
            except (turns.Stopped, MemoryError):
                raise
            except BaseException:
                thread._invoke_excepthook(thread)

    turn = turns.Turn(thread.name, run, thread.daemon)
    if type(thread).run is threading.Timer.run:
        turn.due, thread.interval = time.monotonic() + thread.interval, 0
        thread.cancel = functools.partial(_cancel_timer, thread, turn)
    thread._os_thread_handle, thread._ident = _Handle(turn), threading.get_ident()
    thread._started.set()
    not_yet_running[thread] = thread
    turns.queue.append(turn)


def _cancel_timer(timer: Any, turn: turns.Turn) -> None:
    timer.finished.set()
    turn.due = 0
