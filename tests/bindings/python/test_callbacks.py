"""Functions as tools, approval hooks and observers."""

import asyncio
import contextvars
import dataclasses
import datetime
import functools
import threading
from typing import Annotated

import pydantic
import pytest
from langchain.tools import ToolRuntime
from langchain_core.tools import InjectedToolArg, ToolException
from langchain_core.tools import tool as langchain_tool

import toolcrib
import toolcrib_host as host
from toolcrib_host import Context, Observer, Problem, ToolCall


@dataclasses.dataclass
class Stay:
    arrival: datetime.date


class Guest(pydantic.BaseModel):
    name: str


class Recorder(Observer):
    def __init__(self):
        self.seen = []

    def start(self, call):
        self.seen.append(("start", call.tool.name, call.arguments, call.session))

    async def complete(self, call, result):
        await asyncio.sleep(0)
        self.seen.append(("complete", result.message))

    def error(self, call, error):
        self.seen.append(("error", error.kind))

    def refused(self, name, error):
        self.seen.append(("refused", name, error.kind))


def boom(*_):
    raise ValueError("boom")


def test_a_typed_function_gets_repaired_arguments_of_its_own_types(registry, run):
    def book(stay: Stay, guest: Guest, nights: int = 1) -> Stay:
        """Books a room.

        Args:
            nights: How long.
        """
        assert guest == Guest(name="Ada")
        return Stay(stay.arrival + datetime.timedelta(nights))

    registry.register(book)
    listed = registry.get("book")
    assert (listed.sandboxed, listed.schema["properties"]["nights"]["description"]) == (False, "How long.")
    arguments = {"stay": {"arrival": "2026-01-01"}, "guest": {"name": "Ada"}, "nights": "2"}
    assert run(registry, "call", "book", arguments).data == {"arrival": "2026-01-03"}


@pytest.mark.parametrize("sdk", [host, toolcrib])
def test_a_function_may_be_written_with_either_package(registry, run, sdk):
    @sdk.tool(name="orders", prompt_instruction="Ask first.")
    async def list_orders(user: sdk.Hidden[int], context: sdk.Context, fail: bool = False) -> object:
        """Lists orders."""
        context.progress(1, 2)
        context.emit({"user": user})
        if fail:
            raise sdk.ToolError("none", data={"user": user})
        return sdk.Output(context.session, attachments=[sdk.Attachment("image/png", b"\xff", name="a")])

    registry.register(list_orders)
    assert list(registry.get("orders").schema["properties"]) == ["fail"]
    assert "Ask first." in registry.prompt() and registry.prompt("RULES").startswith("RULES")

    events = []
    result = run(registry, "call", "orders", hidden={"user": 42}, session="s", on_event=events.append)
    assert (result.message, result.attachments) == ("s", (host.Attachment("image/png", b"\xff", name="a"),))
    assert (events[0].done, events[1].data) == (1, {"user": 42})
    with pytest.raises(host.ToolError, match="orders: none") as raised:
        run(registry, "call", "orders", {"fail": True}, hidden={"user": 42})
    assert raised.value.result.data == {"user": 42}
    with pytest.raises(host.InvalidArgumentsError):
        run(registry, "call", "orders", {"user": 1}, hidden={"user": 42})


def test_a_function_hides_a_plugins_tool_until_it_is_removed(registry):
    class Shop:
        def __init__(self, answer):
            self.answer = answer

        def echo(self, text: str) -> str:
            """Does not echo."""
            return self.answer

    for answer in ("first", "second"):
        registry.register(Shop(answer).echo)
        assert registry.call("echo", {"text": "a"}).message == answer
    assert (registry.unregister("echo"), registry.unregister("nope")) == (True, False)
    assert registry.call("echo", {"text": "a"}).message == "a"


def test_an_invalid_function_is_refused_with_the_others_of_its_group(registry):
    def good() -> None:
        """Does nothing."""

    def untyped(text):
        """Has no hints."""

    @host.tool(name="a" * 300)
    def long_name() -> None:
        """Only the host refuses this one."""

    for bad, cause in [
        (untyped, "`text` needs a type hint"),
        (long_name, "longer than"),
        (lambda: 1, "docstring, which tells the model what it does$"),
    ]:
        with pytest.raises(Problem, match=cause):
            registry.register(good, bad)
    with pytest.raises(TypeError, match="must be a function"):
        registry.register([good])
    with pytest.raises(TypeError, match="call it from a function"):
        registry.register(functools.update_wrapper(functools.partial(good), good))
    assert "good" not in registry


def test_register_works_as_a_decorator(registry):
    @registry.register
    def double(number: int) -> int:
        """Doubles."""
        return number * 2

    assert double(2) == registry.call("double", {"number": 2}).data == 4


def test_stop_iteration_in_a_function_or_a_hook_is_that_calls_error(registry, run):
    def first() -> int:
        """Takes from an empty iterator."""
        return next(iter([]))

    registry.register(first)
    with pytest.raises(host.ToolFailedError, match="StopIteration"):
        run(registry, "call", "first")
    registry.require_approval(lambda _: first())
    with pytest.raises(host.NotAllowedError, match="StopIteration"):
        run(registry, "call", "rich")


def test_an_exception_in_a_function_is_that_calls_error(registry, run):
    def explode() -> None:
        """Raises."""
        boom()

    def unencodable() -> object:
        """Returns what has no JSON form."""
        return object()

    async def gives_up() -> None:
        """Is cancelled by something of its own."""
        raise asyncio.CancelledError

    registry.register(explode, unencodable, gives_up)
    with pytest.raises(host.ToolFailedError, match="explode: boom") as raised:
        run(registry, "call", "explode")
    assert isinstance(raised.value.__cause__, ValueError)
    calls = [ToolCall(name) for name in ("explode", "unencodable", "gives_up", "rich")]
    exploded, unencoded, gave_up, fine = run(registry, "batch", calls)
    assert isinstance(exploded.__cause__, ValueError) and "type object" in unencoded.message
    assert (gave_up.kind, fine.message) == ("tool-error", "made")


def test_dispatch_logs_the_traceback_that_only_the_model_hears_of(registry, run, caplog):
    registry.require_approval(boom)
    [result] = run(registry, "dispatch", "portable", [{"name": "rich", "arguments": {}}])
    assert result["is_error"] and "in boom" in caplog.text


def test_a_function_can_call_the_registry_and_sees_the_callers_variables(registry, run):
    variable = contextvars.ContextVar("variable")

    def relay() -> host.Result:
        """Calls a plugin."""
        return registry.call("echo", {"text": variable.get()})

    registry.register(relay)
    variable.set("mine")
    assert run(registry, "call", "relay").message == "mine"
    assert [result.message for result in run(registry, "batch", [ToolCall("relay")] * 2)] == ["mine"] * 2


def test_a_single_sync_call_runs_its_function_on_the_calling_thread(registry):
    def thread() -> int:
        """Returns its thread's id."""
        return threading.get_ident()

    registry.register(thread)
    assert registry.call("thread").data == threading.get_ident()


def test_blocking_functions_in_a_batch_overlap(registry, run):
    together = threading.Barrier(3)

    def meet() -> int:
        """Returns only if the others run at the same time."""
        return together.wait()

    registry.register(meet)
    assert {result.data for result in run(registry, "batch", [ToolCall("meet")] * 3)} == {0, 1, 2}


def test_a_blocked_function_does_not_hold_up_the_timeout(registry):
    release = threading.Event()

    def stuck() -> bool:
        """Waits."""
        return release.wait()

    registry.register(stuck)
    with pytest.raises(host.CallTimeoutError):
        registry.call("stuck", timeout=0.01)
    release.set()


def test_a_sync_call_inside_a_running_loop_can_use_an_async_function(registry):
    async def later() -> str:
        """Yields once."""
        await asyncio.sleep(0)
        return "done"

    async def notebook_cell():
        return registry.call("later").message

    registry.register(later)
    assert asyncio.run(notebook_cell()) == "done"


def test_a_langchain_tool_is_registered_as_it_is(registry, run):
    @langchain_tool
    def add(a: int, b: int, user: Annotated[str, InjectedToolArg]) -> dict:
        """Adds."""
        return {"sum": a + b, "user": user}

    @langchain_tool
    async def draw() -> list:
        """Draws."""
        return [
            {"type": "text", "text": "[a]"},
            {"type": "image", "base64": "/w==", "mime_type": "image/png"},
        ]

    @langchain_tool
    def refuse() -> str:
        """Refuses."""
        raise ToolException("not today")

    refuse.handle_tool_error = True
    registry.register(add, draw, refuse)
    assert list(registry.get("add").schema["properties"]) == ["a", "b"]
    assert run(registry, "call", "add", {"a": 1, "b": "2"}, hidden={"user": "u"}).data == {
        "sum": 3,
        "user": "u",
    }
    drawn = run(registry, "call", "draw")
    assert (drawn.message, drawn.attachments[0].content) == ("[a]", b"\xff")
    with pytest.raises(host.ToolFailedError, match="not today"):
        run(registry, "call", "refuse")


def test_a_langchain_tool_that_needs_a_graph_is_refused(registry):
    @langchain_tool
    def bare(runtime: ToolRuntime) -> str:
        """Reads the graph's state."""

    @langchain_tool
    def typed(text: str, run: ToolRuntime[Stay]) -> str:
        """Reads the graph's context."""

    for needy in (bare, typed):
        with pytest.raises(Problem, match="only LangGraph"):
            registry.register(needy)


def test_an_observer_that_would_see_nothing_is_refused(registry):
    class Misspelt(Observer):
        def on_complete(self, call, result): ...

    for observer, advice in [
        (Recorder, r"pass `Recorder\(\)`"),
        (Misspelt(), "complete"),
        (print, "complete"),
    ]:
        with pytest.raises(TypeError, match=advice):
            registry.observe(observer)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("verdict", "reason"),
    [("ask Ada", "ask Ada"), (False, "not approved"), ("", "not approved"), (None, "True")],
)
def test_only_true_approves_and_a_hook_can_be_removed(registry, run, is_async, verdict, reason):
    def hook(call):
        return call.tool.name == "get" or verdict

    async def async_hook(call):
        return hook(call)

    place = {"scope": "plugin", "key": "k"}
    with (
        registry.require_approval(async_hook if is_async else hook),
        registry.require_approval(lambda _: True),
    ):
        with pytest.raises(host.NotAllowedError, match=reason):
            run(registry.view(only=["put"]), "call", "put", place | {"value": "refused"})
        assert run(registry, "call", "get", place).data["value"] is None
    assert run(registry, "call", "put", place | {"value": "approved"}).status == "success"


def test_an_observer_sees_each_call_until_it_is_removed(registry, run):
    subscription = registry.observe(recorder := Recorder())
    run(registry, "call", "echo", '{"text": "a"}', session="s")
    run(registry, "batch", [ToolCall("fail", {"message": "no"})])
    run(registry, "batch", [ToolCall("nope")])
    subscription.remove()
    run(registry, "call", "rich")
    assert recorder.seen == [
        ("start", "echo", {"text": "a"}, "s"),
        ("complete", "a"),
        ("start", "fail", {"message": "no"}, None),
        ("error", "tool-error"),
        ("refused", "nope", "unknown-tool"),
    ]


@pytest.mark.parametrize(("place", "ran"), [("approval", False), ("start", False), ("complete", True)])
def test_an_exception_in_a_hook_fails_only_its_own_call(registry, run, place, ran):
    def hook(call, *_):
        return boom() if call.tool.name == "put" else True

    if place == "approval":
        registry.require_approval(hook)
    else:
        registry.observe(type("Failing", (Observer,), {place: staticmethod(hook)})())
    key = {"scope": "plugin", "key": "k"}
    failed, fine = run(registry, "batch", [ToolCall("put", key | {"value": "v"}), ToolCall("rich")])
    assert (fine.message, "boom" in failed.message, "it ran" in failed.message) == ("made", True, ran)
    assert isinstance(failed.__cause__, ValueError)
    assert registry.call("get", key).data["value"] == ("v" if ran else None)


def test_an_exception_in_on_event_fails_the_call_and_keeps_its_result(registry, run):
    with pytest.raises(host.ToolFailedError, match="on_event failed: boom") as raised:
        run(registry, "call", "rich", on_event=boom)
    assert raised.value.result.data == {"n": 1}


def test_cancelling_a_task_cancels_its_function_and_tells_the_observers(registry):
    async def main():
        started, stopped = asyncio.Event(), asyncio.Event()

        async def wait(context: Context) -> None:
            """Waits for ever."""
            started.set()
            try:
                await asyncio.Future()
            finally:
                stopped.set()

        registry.register(wait)
        for work in (registry.acall("wait"), registry.abatch([ToolCall("wait")])):
            task = asyncio.create_task(work)
            await started.wait()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert recorder.seen.pop() == ("error", "cancelled")
            await stopped.wait()
            started.clear()
            stopped.clear()

    registry.observe(recorder := Recorder())
    asyncio.run(main())
