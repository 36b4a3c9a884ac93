"""Listing and calling tools, which a registry and its views have in common."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

from . import _background, _functions, _wire
from ._driver import Driver, logger
from ._errors import CallError
from ._hooks import CurrentHooks, Subscription
from ._native import Handle, Job, Refusal
from ._types import CallOptions, Change, Format, Result, Tool, ToolCall, User
from ._waiting import BLOCKING, Waiting, finish, on_this_loop

Arguments = Mapping[str, Any] | str | None
OnResult = Callable[[int, Result | CallError], object]

# The options that go to the native module as they are.
_PLAIN_OPTIONS = CallOptions.__optional_keys__ - {"approve", "on_event", "timeout"}


def native(method: Callable[..., Any], *arguments: object) -> Any:
    """Calls a method of the native module, and raises its refusal as the public exception."""
    try:
        return method(*arguments)
    except Refusal as refusal:
        raise _wire.failure(*refusal.args) from None


class View:
    """The tools that one agent or one run may use. A `Registry` is the view of all its tools.

    A view sees later changes. It is safe to use from any number of threads and event loops. Each method
    that may wait has an async twin, whose name starts with `a`.
    """

    def __init__(self, handle: Handle, current: CurrentHooks) -> None:
        self._handle = handle
        self._current = current

    def view(
        self,
        *,
        only: Iterable[str] | None = None,
        capabilities: Iterable[str] | None = None,
        exclude_capabilities: Iterable[str] | None = None,
    ) -> "View":
        """Returns a view of the tools that meet every condition that is given.

        Args:
            only: Their names.
            capabilities: Capabilities, of which a tool needs at least one. A plugin declares its own.
            exclude_capabilities: Capabilities that a tool must not have.
        """
        conditions = {
            "only": only,
            "capabilities": capabilities,
            "exclude_capabilities": exclude_capabilities,
        }
        return View(native(self._handle.view, conditions), self._current)

    def with_search(self) -> "View":
        """Returns a view that lists only the core tools, with `find_tools` and `call_tool` for the rest."""
        return View(native(self._handle.view, {"search": True}), self._current)

    def with_scripts(self) -> "View":
        """Returns a view that lists only the core tools, `find_tools`, and tools such as `run_python`.

        It also lists `call_tool` while some tool needs approval, or is not granted to a script's plugin.
        """
        return View(native(self._handle.view, {"scripts": True}), self._current)

    def for_user(self, user: User | str) -> "View":
        """Returns a view that lists only the tools of the user's roles, and makes every call as that user."""
        if user is None:
            raise TypeError("`for_user` needs a `User` or an id, not None")
        return View(native(self._handle.view, {"user": user}), self._current)

    def needs_approval(self, name: str, arguments: Arguments = None) -> bool:
        """Returns whether a person must approve this call. For `call_tool`, its inner tool decides."""
        return bool(self._query({"needs_approval": {"name": name, "arguments": arguments}}))

    def tools(self) -> list[Tool]:
        """Returns the tools to offer a model."""
        return [Tool(**tool) for tool in self._query("tools")]

    def get(self, name: str) -> Tool | None:
        """Returns the tool that a call to `name` would run."""
        tool = self._query({"get": name})
        return Tool(**tool) if tool else None

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def search(self, query: str, limit: int = 10) -> list[Tool]:
        """Returns the tools that suit a task, the best first."""
        return [Tool(**tool) for tool in self._query({"search": {"query": query, "limit": limit}})]

    def prompt(self, header: str | None = None) -> str:
        """Returns the tools' rules, for a system prompt. It is empty if no tool has any."""
        prompt: str = self._query({"prompt": header})
        return prompt

    def on_change(self, callback: Callable[[Change], object]) -> Subscription:
        """Reports later changes in the listed tools. `callback` may be async.

        It runs on the current event loop, for as long as that does. If there is none, it runs in a thread.
        """
        return _background.follow_changes(native(self._handle.start, "changes"), callback)

    def call(self, name: str, arguments: Arguments = None, **options: Unpack[CallOptions]) -> Result:
        """Runs one tool. `arguments` is a mapping, or JSON text as a model wrote it.

        It releases the GIL, and Ctrl-C stops a plugin.

        Raises:
            CallError: The call failed. Each kind of failure has a subclass.
        """
        hooks = self._current.hooks
        # Most calls need no driver, and making one would show in a small call's time.
        is_plain = options.keys() <= _PLAIN_OPTIONS and not (hooks.observers or hooks.approvals)
        driver, wire = (None, options) if is_plain else self._prepare(options)
        outcome = native(self._handle.call_here, name, arguments, wire)
        if type(outcome) is Job:
            driver = driver or Driver(self._current, hooks)
            outcome = finish(driver.run(outcome, BLOCKING))
        return _result(outcome, driver)

    async def acall(self, name: str, arguments: Arguments = None, **options: Unpack[CallOptions]) -> Result:
        """Like `call`, without blocking the event loop. Cancelling the task stops the tool."""
        driver, wire = self._prepare(options)
        job = native(self._handle.call, name, arguments, wire)
        return _result(await driver.run(job, on_this_loop()), driver)

    def batch(
        self, calls: Iterable[ToolCall], *, on_result: OnResult | None = None, **options: Unpack[CallOptions]
    ) -> list[Result | CallError]:
        """Runs calls in parallel, as far as their tools' traits allow. Returns their outcomes in order.

        Args:
            on_result: Receives each call's index and outcome as soon as it has one. It may be async.
        """
        return finish(self._batch(calls, on_result, options, BLOCKING))

    async def abatch(
        self, calls: Iterable[ToolCall], *, on_result: OnResult | None = None, **options: Unpack[CallOptions]
    ) -> list[Result | CallError]:
        """Like `batch`, without blocking the event loop."""
        return await self._batch(calls, on_result, options, on_this_loop())

    def declarations(self, format: Format, *, strict: bool = False) -> list[Any]:
        """Returns the `tools` of a provider's request. One that it cannot express is left out, and logged."""
        tools: list[Any] = self._query({"declarations": {"format": format, "strict": strict}})
        _background.flush_log()
        return tools

    def dispatch(self, format: Format, reply: object, **options: Unpack[CallOptions]) -> Any:
        """Runs the calls in a model's reply as a batch, and returns what to send back to it.

        `reply` is the whole response, its message or its list of calls: the SDK's own object, or plain JSON.
        A call that fails is reported to the model, and raises nothing.

        Raises:
            Problem: `reply` is not in this format, or is the provider's error.
        """
        return finish(self._dispatch(format, reply, options, BLOCKING))

    async def adispatch(self, format: Format, reply: object, **options: Unpack[CallOptions]) -> Any:
        """Like `dispatch`, without blocking the event loop."""
        return await self._dispatch(format, reply, options, on_this_loop())

    def calls(self, format: Format, reply: object) -> list[ToolCall]:
        """Reads the calls in a reply. `dispatch` is this, then `batch`, then `results`."""
        return [ToolCall(**call) for call in self._query({"calls": {"format": format, "reply": reply}})]

    def results(
        self, format: Format, calls: Sequence[ToolCall], outcomes: Sequence[Result | CallError]
    ) -> Any:
        """Writes each call's outcome, as what to send back to the model."""
        pairs = [
            [_wire.write_call(call) | {"arguments": None}, _wire.write_outcome(outcome)]
            for call, outcome in zip(calls, outcomes, strict=True)
        ]
        return self._query({"results": {"format": format, "results": pairs}})

    def _query(self, query: object) -> Any:
        return native(self._handle.query, query)

    def _prepare(self, options: CallOptions, on_result: OnResult | None = None) -> tuple[Driver, object]:
        check_options(options, CallOptions)
        on_event, approve = options.pop("on_event", None), options.pop("approve", None)
        hooks = self._current.hooks
        driver = Driver(self._current, hooks, on_event, on_result, approve)
        if on_event or on_result or approve or hooks.observers or hooks.approvals:
            return driver, {**options, "callbacks": driver.callbacks()}
        return driver, options

    async def _batch(
        self, calls: Iterable[ToolCall], on_result: OnResult | None, options: CallOptions, waiting: Waiting
    ) -> list[Result | CallError]:
        driver, wire = self._prepare(options, on_result)
        listed = [_wire.write_call(call) for call in calls]
        job = native(self._handle.start, {"batch": {"calls": listed, "options": wire}})
        outcomes = await driver.run(job, waiting)
        return [_wire.read_outcome(outcome, driver.causes.get(call_id)) for call_id, outcome in outcomes]

    async def _dispatch(self, format: Format, reply: object, options: CallOptions, waiting: Waiting) -> Any:
        driver, wire = self._prepare(options)
        job = native(self._handle.start, {"dispatch": {"format": format, "reply": reply, "options": wire}})
        answer = await driver.run(job, waiting)
        for cause in driver.causes.values():
            log_cause(cause)
        return answer


def check_options(options: Mapping[str, object], known: type) -> None:
    """Checks keywords against the `TypedDict` that lists them."""
    if unknown := options.keys() - known.__annotations__:
        raise TypeError(f"there is no option `{min(unknown)}`; use {', '.join(known.__annotations__)}")
    if not (options.get("approve") is None or callable(options["approve"])):
        raise TypeError("`approve` must be a function that gets the call, and returns whether it may run")
    timeout = options.get("timeout")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 <= timeout < math.inf):
        raise TypeError(f"`timeout` must be a number of seconds or None, not {timeout!r}")


def log_cause(cause: BaseException | None) -> None:
    """Logs the traceback of a failure that only a model is told about."""
    if cause and not _functions.is_expected(cause):
        logger.warning("a call failed in this program's own code", exc_info=cause)


def _result(wire: _wire.Wire, driver: Driver | None) -> Result:
    outcome = _wire.read_outcome(wire)
    if isinstance(outcome, CallError):
        raise outcome from next(iter(driver.causes.values() if driver else ()), None)
    return outcome
