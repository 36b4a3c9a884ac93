"""Delivers what happens outside any call: the log, and changes to the tools."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from ._driver import logger
from ._hooks import Subscription
from ._native import Job, take_log
from ._types import Change
from ._waiting import BLOCKING, Waiting, finish, on_this_loop, running_loop

_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warn": logging.WARNING, "error": logging.ERROR}

_guest_logger = logging.getLogger("toolcrib.guest")
_log_lock = threading.RLock()


def flush_log() -> None:
    """Passes the lines that are waiting to `logging`."""
    # The lock keeps them in order. In a forked process it may be held for ever, by a thread that is gone.
    if not _log_lock.acquire(timeout=1):
        return
    try:
        for line in take_log():
            target = _guest_logger if line["is_from_guest"] else logger
            target.log(_LEVELS[line["level"]], "%s", line["message"])
    finally:
        _log_lock.release()


def follow_log(job: Job) -> None:
    _in_thread(job, lambda _: flush_log())


def follow_changes(job: Job, callback: Callable[[Change], object]) -> Subscription:
    is_removed = False

    def deliver(change: dict[str, Any]) -> object:
        return None if is_removed else callback(Change(**change))

    def remove() -> None:
        nonlocal is_removed
        is_removed = True
        job.cancel()

    if running_loop():
        waiting = on_this_loop()
        waiting.spawn(_follow(job, deliver, waiting))
    else:
        _in_thread(job, deliver)
    return Subscription(remove)


def _in_thread(job: Job, deliver: Callable[[dict[str, Any]], object]) -> None:
    work = _follow(job, deliver, BLOCKING)
    threading.Thread(target=finish, args=(work,), name="toolcrib", daemon=True).start()


async def _follow(job: Job, deliver: Callable[[dict[str, Any]], object], waiting: Waiting) -> None:
    try:
        while (message := await waiting.next(job))[0] in ("change", "log"):
            number = message[1].pop("number")
            try:
                await waiting.resolve(deliver(message[1]))
            except Exception:
                logger.exception("a callback for a %s failed", message[0])
            job.answer(number, None)
    finally:
        job.cancel()
