"""Follows one job to its end, and runs the callbacks that its messages ask for."""

import asyncio
import inspect
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from . import _functions, _wire
from ._errors import CallError, UnavailableError
from ._hooks import CurrentHooks, Hooks, NoAnswer
from ._native import Job
from ._sdk import _output
from ._types import Approval, Event, Result
from ._waiting import Waiting
from ._wire import Wire

_LAST_MESSAGES = ("done", "problem", "invalid", "cancelled")
# A function or a hook that is cancelled has a task of its own, so its caller goes on.
_ENDS_ONLY_THE_CALL = (Exception, asyncio.CancelledError)

logger = logging.getLogger("toolcrib")


class Driver:
    """One call's or one batch's callbacks.

    Attributes:
        causes: By call id, the first exception that one of the call's callbacks raised.
    """

    __slots__ = (
        "_approve",
        "_cancels",
        "_current",
        "_failures",
        "_has_ended",
        "_hooks",
        "_job",
        "_on_event",
        "_on_result",
        "_waiting",
        "causes",
    )

    def __init__(
        self,
        current: CurrentHooks,
        hooks: Hooks | None = None,
        on_event: Callable[[Event], object] | None = None,
        on_result: Callable[[int, Result | CallError], object] | None = None,
        approve: Approval | None = None,
    ) -> None:
        self._approve = approve
        self._current = current
        self._hooks = hooks or current.hooks
        self._on_event = on_event
        self._on_result = on_result
        self.causes: dict[str, BaseException] = {}
        # By call id, what to tell the caller about a notice's callback that failed.
        self._failures: dict[str, str] = {}
        # By question number, how to stop working on the answer.
        self._cancels: dict[int, Callable[[], object]] = {}
        self._has_ended = False

    def callbacks(self) -> dict[str, bool]:
        """Tells the job which messages to send."""
        return {
            "events": self._on_event is not None,
            "results": self._on_result is not None,
            "observers": bool(self._hooks.observers),
            "approval": bool(self._hooks.approvals),
            "approver": self._approve is not None,
        }

    async def run(self, job: Job, waiting: Waiting) -> Any:
        """Returns the job's value. Ctrl-C or a cancelled task stops the job, and waits until it has."""
        self._job, self._waiting = job, waiting
        try:
            kind, value = await self._follow(answers=True)
        except BaseException as interruption:
            job.cancel()
            # A coroutine that is being closed may not wait any more.
            if not self._has_ended and not isinstance(interruption, GeneratorExit):
                await self._follow(answers=False)
            raise
        finally:
            for cancel in self._cancels.values():
                cancel()
        if kind != "done":
            raise _wire.failure(kind, value)
        return value

    async def _follow(self, *, answers: bool) -> tuple[str, Any]:
        while True:
            kind, value = await self._waiting.next(self._job)
            if kind in _LAST_MESSAGES:
                self._has_ended = True
                return kind, value
            if kind == "withdraw":
                self._cancels.pop(value["number"], lambda: None)()
            elif "number" not in value:
                await self._notify(kind, value)
            elif answers:
                await self._answer(kind, value)

    async def _notify(self, kind: str, notice: Wire) -> None:
        arguments: list[object] = []
        if kind == "event":
            call_id, label, callbacks = notice["call_id"], "on_event", [self._on_event]
            arguments.append(_wire.read_event(notice))
        elif kind == "result":
            call_id, label, callbacks = notice["id"], "on_result", [self._on_result]  # type: ignore[list-item]
            arguments.append(notice["index"])
        else:
            call_id, label = notice.get("call", notice)["id"], "an observer"
            callbacks = [getattr(observer, kind, None) for observer in self._hooks.observers.values()]
            arguments.append(notice["name"] if kind == "refused" else _wire.read_call(notice["call"]))
        if "outcome" in notice:
            arguments.append(_wire.read_outcome(notice["outcome"], self.causes.get(call_id)))
        for callback in callbacks:
            try:
                if callback:
                    await self._waiting.resolve(callback(*arguments))  # type: ignore[arg-type]
            except Exception as error:
                self._failures.setdefault(call_id, self._record(call_id, label, error))

    def _record(self, call_id: str, label: str, error: BaseException) -> str:
        if self.causes.setdefault(call_id, error) is not error:
            logger.warning("%s failed too", label, exc_info=error)
        return f"{label} failed: {_output.failure(error).message}"

    async def _answer(self, kind: str, question: Wire) -> None:
        number = question["number"]
        if kind == "settle":
            # With no id, the job is a single call.
            own = [text for call_id, text in self._failures.items() if question["id"] in (None, call_id)]
            self._job.answer(number, own[0] if own else None)
        else:
            work = self._run_function(question) if kind == "run" else self._judge(question, kind == "ask")
            self._cancels[number] = await self._waiting.start(work, may_block=question.get("may_block", True))

    async def _run_function(self, question: Wire) -> None:
        number, key, arguments = question.pop("number"), question.pop("key"), question.pop("arguments")
        del question["may_block"]
        # It is in the first if it has been replaced since the job began, and in the second if it is newer.
        function = self._hooks.functions.get(key) or self._current.hooks.functions.get(key)
        if function is None:
            self._job.answer(number, _wire.write_outcome(UnavailableError("it has been removed")))
            return
        context = _functions.FunctionContext(**question, _send=self._job.add_event)
        try:
            returned = await function.run(arguments, context, self._waiting)
            self._job.answer(number, _wire.write_outcome(_functions.result_of(returned)))
        except BaseException as error:
            self._job.answer(number, self._fail_function(context.id, error))
            if not isinstance(error, _ENDS_ONLY_THE_CALL):
                raise

    def _fail_function(self, call_id: str, error: BaseException) -> Wire:
        if isinstance(error, Exception):
            self.causes.setdefault(call_id, error)
        return _wire.write_outcome(_functions.error_of(error))

    async def _judge(self, question: Wire, is_for_person: bool) -> None:
        hooks = [self._approve] if is_for_person and self._approve else self._hooks.approvals.values()
        call = _wire.read_call(question["call"])
        verdict: object = self._failures.get(call.id, True)
        try:
            for hook in hooks:
                if verdict is True:
                    is_async = inspect.iscoroutinefunction(hook)
                    verdict = await self._waiting.call(partial(hook, call), is_async=is_async)
            if not isinstance(verdict, bool | str | NoAnswer):
                raise TypeError(f"it must return True, False or a reason to refuse, not {verdict!r}")
        except BaseException as error:
            verdict = self._record(
                call.id, "asking for approval" if is_for_person else "an approval hook", error
            )
            if not isinstance(error, _ENDS_ONLY_THE_CALL):
                raise
        finally:
            self._job.answer(question["number"], verdict or "it was not approved")
