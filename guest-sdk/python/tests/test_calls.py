"""Calling other tools: the fakes that a test supplies, and the event loop that a plugin runs."""

import asyncio
from datetime import date

import pytest

from toolcrib import Attachment, HostError, Output, ToolError, _host, http, tool, tools
from toolcrib._component.adapters import event_loop

FORWARD = '''
from toolcrib import tools

def forward(name: str) -> Output:
    """Calls a tool."""
    return tools.call(name, {"text": "a b"})
'''


@tool(read_only=True)
def word_count(text: str) -> dict[str, int]:
    """Counts the words in a text."""
    return {"words": len(text.split())}


def refuse(**_):
    raise ToolError("no", data={"code": 7})


def test_a_call_gives_every_part_of_the_output(plugin):
    file = Attachment("image/png", b"\0", name="dot.png", uri="dot:")
    rich = Output("made", data=[1], attachments=(file,), instruction="Be brief.", status="queued")
    host = plugin(FORWARD, calls={"rich": lambda text: rich, "word_count": word_count})
    assert host.call("forward", name="rich") == rich
    assert host.call("forward", name="word_count").data == {"words": 2}


def test_arguments_pass_through_json(plugin):
    with plugin(FORWARD, calls={"show": lambda **given: repr(given)}):
        assert tools.call("show", {"on": date(2020, 1, 2)}).message == "{'on': '2020-01-02'}"
        assert tools.call("show").message == "{}"
        with pytest.raises(TypeError, match="`arguments` must be a dict"):
            tools.call("show", [1])
        with pytest.raises(TypeError, match="`name` must be a str"):
            tools.call(None)


@pytest.mark.parametrize(
    ("calls", "kind", "data"),
    [
        ({}, "not-allowed", None),
        ({"other": refuse}, "unknown-tool", None),
        ({"it": word_count}, "invalid-arguments", None),
        ({"it": refuse}, "tool-error", {"code": 7}),
    ],
)
def test_a_failed_call_raises_with_its_kind(plugin, calls, kind, data):
    with plugin(FORWARD, calls=calls), pytest.raises(tools.CallError) as raised:
        tools.call("it", {"text": 1})
    assert (raised.value.kind, raised.value.data) == (kind, data)
    assert raised.value.message.startswith("it: ")


def test_an_uncaught_failure_fails_the_outer_tool(plugin):
    with pytest.raises(ToolError) as raised:
        plugin(FORWARD, calls={"refuse": refuse}).call("forward", name="refuse")
    assert (raised.value.output.message, raised.value.output.data) == ("refuse: no", {"code": 7})


def test_tools_are_listed_searched_and_described(plugin):
    with plugin(FORWARD, calls={"word_count": word_count, "refuse": refuse}):
        assert tools.names() == ["refuse", "word_count"]
        assert (tools.search("count words"), tools.search("count", 0)) == (["word_count"], [])
        found = tools.describe("word_count")
        assert (found.schema["required"], found.traits) == (["text"], {"read_only": True})
        assert (tools.describe("refuse").schema, tools.describe("other")) == ({"type": "object"}, None)
        with pytest.raises(ValueError, match="negative"):
            tools.search("count", -1)
    with pytest.raises(HostError):
        tools.names()


def test_async_fakes_run_at_once_and_can_be_called_without_await(plugin):
    barrier = asyncio.Barrier(2)

    async def meet(text):
        await barrier.wait()
        return text

    async def echo(text):
        return text

    async def main():
        outputs = await asyncio.gather(*(tools.call_async("meet", {"text": text}) for text in "ab"))
        return [output.message for output in (*outputs, tools.call("echo", {"text": "c"}))]

    with plugin(FORWARD, calls={"meet": meet, "echo": echo}):
        assert asyncio.run(asyncio.wait_for(main(), 10)) == ["a", "b", "c"]


class Recorder:
    """A host whose calls finish in reverse order, except that `endless` never does."""

    def __init__(self):
        self.log, self.names = [], []

    def call_tool(self, name, arguments):
        self.log.append(f"call {name}")
        return name

    def start_call(self, name, arguments):
        self.log.append(f"start {name}")
        self.names.append(name)
        return len(self.names) - 1

    def wait_for_call(self, ids, timeout):
        if self.names[ids[-1]] != "endless":
            return ids[-1], self.names[ids[-1]]
        assert timeout is not None, "this wait would never end"
        return None

    def cancel_call(self, id):
        self.log.append(f"cancel {self.names[id]}")

    def start(self, request):
        return 0

    def wait(self, ids, timeout):
        return 0, http.Response(204)


@pytest.fixture
def run(monkeypatch):
    """Runs a coroutine on the plugin's loop, and returns its result and what the host was asked."""
    monkeypatch.setattr(_host, "_connection", host := Recorder())
    with asyncio.Runner(loop_factory=event_loop.EventLoop) as runner:
        yield lambda coroutine: (runner.run(coroutine), host.log)


def test_only_a_call_that_delays_nothing_blocks(run):
    async def main():
        alone = await event_loop.call_tool("a", "{}")
        return [alone, *await asyncio.gather(*(event_loop.call_tool(name, "{}") for name in "bc"))]

    assert run(main()) == (["a", "b", "c"], ["call a", "start b", "start c"])


def test_a_response_arrives_while_a_call_runs_and_cancelling_reaches_the_host(run):
    async def main():
        call = asyncio.create_task(event_loop.call_tool("endless", "{}"))
        response = await event_loop.send(http.Request("GET", "http://127.0.0.1/"))
        call.cancel()
        await asyncio.wait([call])
        return response.status

    assert run(main()) == (204, ["start endless", "cancel endless"])
