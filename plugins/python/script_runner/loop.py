"""Runs a script's coroutines. The loop exists from the build, and turns only if one has to wait."""

import asyncio
import inspect
import sys
from collections.abc import Awaitable
from types import TracebackType
from typing import Any

from toolcrib._component.adapters.threads import turns

_loop: Any = asyncio.new_event_loop()
_asyncio_run = asyncio.run


def install() -> None:
    # Scripts still call `asyncio.get_event_loop()`, which no longer makes a loop.
    asyncio.set_event_loop(_loop)
    _loop.set_exception_handler(_print_unhandled)
    asyncio.run = _run_anywhere


def wait_for(awaitable: Awaitable[Any]) -> Any:
    global _loop
    if _loop.is_closed():
        _loop = asyncio.new_event_loop()
        install()
    coroutine = awaitable if inspect.iscoroutine(awaitable) else _as_coroutine(awaitable)
    # An eager task runs until it first has to wait. A tool call blocks instead, if there is no other work,
    # so most scripts end here. Unlike a bare coroutine, it looks to a library like any other task.
    _loop._run_forever_setup()
    try:
        task = asyncio.Task(coroutine, loop=_loop, eager_start=True)
    finally:
        _loop._run_forever_cleanup()
    if not task.done():
        try:
            _loop.run_until_complete(task)
        except RuntimeError:
            if task.done():
                raise
            # The loop itself failed, so the traceback does not say where the script is.
            error = RuntimeError("the script waits for something that can never happen")
            raise error.with_traceback(_where_it_waits(coroutine)) from None
    return task.result()


def finish() -> str:
    """Ends the work that the script left behind, as Python would, and returns a notice if any was cut off."""
    if turns.queue:
        turns.finish()
    if _loop.is_closed() or not _loop.has_other_work() or not (tasks := asyncio.all_tasks(_loop)):
        return ""
    for task in tasks:
        task.cancel()
    _loop.run_until_complete(asyncio.gather(*tasks, return_exceptions=True))
    return f"[the script ended without awaiting {len(tasks)} of its tasks, which were cancelled]"


async def _as_coroutine(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


def _run_anywhere(main: Any, **options: Any) -> Any:
    """`asyncio.run`, which also works in a script that awaits at its top level."""
    try:
        with turns.outside_event_loop():
            return _asyncio_run(main, **options)
    finally:
        asyncio.set_event_loop(_loop)


def _where_it_waits(coroutine: Any) -> TracebackType | None:
    if (frame := getattr(coroutine, "cr_frame", None)) is None:
        return None
    return TracebackType(_where_it_waits(coroutine.cr_await), frame, frame.f_lasti, frame.f_lineno)


def _print_unhandled(_: object, context: dict[str, Any]) -> None:
    """The default handler would print the runner's frames."""
    error = context.get("exception")
    print(context["message"] + (f": {type(error).__name__}: {error}" if error else ""), file=sys.stderr)
