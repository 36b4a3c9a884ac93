"""Calls, batches, views and the providers' formats."""

import collections
import dataclasses
import datetime
import json
import pickle

import anthropic.types
import openai.types.chat
import openai.types.responses
import pydantic
import pytest
from google.genai import types as gemini
from support import REPOSITORY, registry_in

import toolcrib_host as host
from toolcrib_host import Attachment, CallError, ClientEvent, Problem, Progress, ToolCall

REPLIES = json.loads((REPOSITORY / "tests/bindings/replies.json").read_text())


@pytest.mark.parametrize("arguments", [{"text": "a b"}, '{"text": "a b"}', collections.UserDict(text="a b")])
def test_arguments_are_a_mapping_or_json_text(registry, run, arguments):
    result = run(registry, "call", "word_count", arguments)
    assert (result.status, result.data["words"]) == ("success", 2)
    assert result.usage.fuel > 0 and 0 < result.usage.seconds < 60


def test_the_plugin_gets_the_callers_context(registry, run):
    result = run(registry, "call", "whoami", session="chat-7", turn=3, metadata={"a": [1]}, call_id="c1")
    assert result.data == {"id": "c1", "session": "chat-7", "turn": 3, "metadata": {"a": [1]}}


def test_every_part_of_a_result_arrives(registry, run):
    assert dataclasses.replace(run(registry, "call", "rich"), usage=None) == host.Result(
        status="queued",
        message="made",
        data={"n": 1},
        instruction="Be brief.",
        attachments=(Attachment("image/png", b"\0\1\xff", name="dot.png"),),
        client_event={"type": "done"},
        audio_url="https://example.com/a.mp3",
    )


def test_values_keep_their_types_and_others_are_written_as_json(registry):
    @dataclasses.dataclass
    class Point:
        x: int

    plain = {"none": None, "flag": True, "big": 2**64 - 1, "low": -(2**63), "float": 1.0, "text": "é😀"}
    others = {"day": datetime.date(2026, 1, 2), "point": Point(1), "tuple": (1,), "keys": {1: 2}}
    back = registry.call("whoami", metadata=plain | others).data["metadata"]
    assert repr(back) == repr(
        plain | {"day": "2026-01-02", "point": {"x": 1}, "tuple": [1], "keys": {"1": 2}}
    )


def test_half_a_surrogate_pair_is_replaced(registry):
    assert registry.call("echo", {"text": "a\ud83db"}).message.replace("\ufffd", "") == "ab"


def test_a_value_with_no_json_form_is_refused_with_the_cause(registry, run):
    endless = []
    endless.append(endless)
    for value, error, cause in [
        (object(), TypeError, "type object"),
        (float("nan"), ValueError, "Out of range"),
        (endless, ValueError, "contains itself"),
    ]:
        with pytest.raises(error, match=cause):
            run(registry, "call", "echo", {"text": value})


@pytest.mark.parametrize(
    "options",
    [{"sesion": "a"}, {"session": 7}, {"timeout": -1}, {"timeout": "5s"}, {"turn": -1}, {"callbacks": {}}],
)
def test_a_wrong_option_is_named(registry, run, options):
    with pytest.raises(TypeError, match=next(iter(options))):
        run(registry, "call", "whoami", **options)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "kind"),
    [
        ("word_cont", {}, host.UnknownToolError, "unknown-tool"),
        ("word_count", '{"text": ', host.InvalidArgumentsError, "invalid-arguments"),
        ("fail", {"message": "no"}, host.ToolFailedError, "tool-error"),
        ("crash", {"message": "no"}, host.TrapError, "trap"),
        ("spin", {}, host.OutOfFuelError, "out-of-fuel"),
        ("hog", {}, host.OutOfMemoryError, "out-of-memory"),
        ("echo", {"text": "a" * 2000}, host.LimitExceededError, "limit-exceeded"),
    ],
)
def test_a_failure_is_an_exception_of_its_kind(tmp_path, run, name, arguments, error, kind):
    config = {"limits": {"fuel": 10**8, "memory": "4MiB", "arguments": 1000}}
    with (
        registry_in(tmp_path, "text", "conformance", config=config) as registry,
        pytest.raises(error) as raised,
    ):
        run(registry, "call", name, arguments)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), copy.kind, str(copy).split(":")[0]) == (error, kind, name)


def test_a_calls_own_timeout_is_in_seconds(tmp_path, run):
    with registry_in(tmp_path, "misbehaving") as registry, pytest.raises(host.CallTimeoutError, match="50ms"):
        run(registry, "call", "long_sleep", timeout=0.05)


def test_events_and_progress_arrive_in_order_before_the_result(registry, run):
    events = []
    run(registry, "call", "report", on_event=events.append, call_id="c")
    assert events == [
        ClientEvent(call_id="c", data={"type": "step"}),
        Progress(call_id="c", done=1, total=2, message="half"),
    ]


@pytest.mark.parametrize("call", [("echo", {"text": "a"}), {"name": "echo"}, "echo"])
def test_a_batch_takes_only_tool_calls(registry, run, call):
    with pytest.raises(TypeError, match="must be a `ToolCall"):
        run(registry, "batch", [call])


def test_a_batch_gives_each_calls_outcome_in_order_whatever_their_ids(registry, run):
    calls = [
        ToolCall("echo", {"text": "a"}, id="1"),
        ToolCall("nope", id="1"),
        ToolCall("echo", '{"text":"c"}'),
    ]
    early = {}
    first, second, third = outcomes = run(registry, "batch", calls, on_result=early.__setitem__)
    assert (first.message, second.kind, third.message) == ("a", "unknown-tool", "c")
    assert [early[index].message for index in range(3)] == [outcome.message for outcome in outcomes]
    assert [message["tool_call_id"] for message in registry.results("openai", calls, outcomes)] == [
        "1",
        "1",
        "",
    ]


def test_a_view_lists_and_runs_only_its_tools(registry, run):
    view = registry.view(capabilities=["text"]).view(only={"echo", "whoami"})
    assert [tool.name for tool in view.tools()] == ["echo"]
    assert ("echo" in view, "whoami" in view) == (True, False)
    assert "echo" not in registry.view(exclude_capabilities=["text"])
    with pytest.raises(host.NotAllowedError):
        run(view, "call", "whoami")
    with pytest.raises(TypeError, match="only"):
        registry.view(only="echo")


def test_search_finds_tools_for_the_program_and_for_the_model(registry):
    [found] = registry.search("count the words", limit=1)
    assert (found.name, found.provider, found.sandboxed) == ("word_count", "text", True)
    assert found.traits["read_only"] and found.schema["required"] == ["text"]
    searching = registry.with_search()
    assert [tool.name for tool in searching.tools()] == ["find_tools", "call_tool"]
    assert searching.call("call_tool", {"name": "echo", "arguments": {"text": "a"}}).message == "a"


def test_results_are_reused_within_a_session_once_the_cache_is_on(registry):
    registry.cache_results(max_bytes=1 << 20, lifetime=3600)
    cached = [registry.call("echo", {"text": "a"}, session=session).cached for session in "aab"]
    assert cached == [False, True, False]


@pytest.mark.parametrize(
    ("format", "reply_type", "tool_type", "answer_type"),
    [
        (
            "openai",
            openai.types.chat.ChatCompletion,
            openai.types.chat.ChatCompletionFunctionToolParam,
            list[openai.types.chat.ChatCompletionToolMessageParam],
        ),
        (
            "openai-responses",
            openai.types.responses.Response,
            openai.types.responses.FunctionToolParam,
            list[openai.types.responses.response_input_param.FunctionCallOutput],
        ),
        ("anthropic", anthropic.types.Message, anthropic.types.ToolParam, anthropic.types.MessageParam),
        ("gemini", gemini.GenerateContentResponse, gemini.Tool, gemini.Content),
        ("gemini-live", gemini.LiveServerMessage, gemini.Tool, gemini.LiveClientMessage),
    ],
)
def test_a_providers_own_objects_are_dispatched(registry, run, format, reply_type, tool_type, answer_type):
    assert pydantic.TypeAdapter(list[tool_type]).validate_python(registry.declarations(format))
    reply = reply_type.model_validate_json(json.dumps(REPLIES[format]))
    answer = run(registry, "dispatch", format, reply)
    pydantic.TypeAdapter(answer_type).validate_python(answer)
    assert '"words":2' in json.dumps(answer, separators=(",", ":")).replace("\\", "")

    calls = registry.calls(format, reply)
    assert registry.results(format, calls, registry.batch(calls)) == answer


def test_a_part_of_a_response_is_dispatched_too(registry):
    message = anthropic.types.Message.model_validate(REPLIES["anthropic"])
    assert registry.dispatch("anthropic", message.content) == registry.dispatch("anthropic", message)


def test_results_written_from_outcomes_equal_those_of_dispatch(registry):
    blocks = [
        {"type": "tool_use", "id": name, "name": name, "input": {}} for name in ("rich", "fail", "nope")
    ]
    calls = registry.calls("anthropic", blocks)
    outcomes = registry.batch(calls)
    assert [isinstance(outcome, CallError) for outcome in outcomes] == [False, True, True]
    assert registry.results("anthropic", calls, outcomes) == registry.dispatch("anthropic", blocks)


def test_a_wrong_format_is_named(registry, run):
    with pytest.raises(Problem, match="shape of OpenAI") as raised:
        run(registry, "dispatch", "anthropic", REPLIES["openai"])
    assert raised.value.kind == "format"
    with pytest.raises(TypeError, match=r"`claude`.*`anthropic`"):
        registry.declarations("claude")
    with pytest.raises(TypeError, match="strict"):
        registry.declarations("gemini", strict=True)
    assert registry.view(only=["echo"]).declarations("openai", strict=True)[0]["function"]["strict"] is True


def test_a_plugin_calls_a_function_and_loads_its_capped_result(tmp_path, run):
    config = {"results": {"max": "4KiB"}, "plugins": {"nesting": {"calls": ["*"]}}}
    with registry_in(tmp_path, "nesting", config=config) as registry:

        def numbers() -> list[int]:
            """Lists many numbers."""
            return list(range(5000))

        registry.register(numbers)
        page = run(registry, "call", "numbers", session="chat").data
        assert (page["items"], page["content"]) == (5000, list(range(page["next"])))
        steps = [{"call": ["numbers", {}]}, {"call": ["read_result", {"handle": page["handle"]}]}]
        both = run(registry, "call", "steps", {"steps": steps}, session="chat").data
        for path in ["/data/0/data", "/data/1/data"]:
            end = {"handle": both["handle"], "path": path, "offset": 4999}
            assert run(registry, "call", "read_result", end, session="chat").data["content"] == [4999]
