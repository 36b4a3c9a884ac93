"""Runs each framework's real agent loop, as the recipes in docs/frameworks.md set it up."""

import asyncio
import re

import agents
import pytest
import scripted
from langchain.agents import create_agent
from langchain_core.tools import tool as langchain_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from scripted import Script
from support import examples, install, registry_in, run_example

from toolcrib_host import Hidden, Output, Registry, langchain, openai_agents, tool

# Otherwise the SDK would send its traces to OpenAI.
agents.set_trace_processors([])

# Each recipe's heading, its model, and the session that its thread "chat-7" becomes.
RECIPES = {
    "LangChain": (scripted.for_langchain, "chat-7"),
    "LangGraph": (scripted.for_langchain, "chat-7"),
    "OpenAI Agents SDK for Python": (scripted.for_openai_agents, "chat-7"),
    "pydantic-ai": (scripted.for_pydantic_ai, "chat-7"),
    "Google's ADK": (scripted.for_adk, "shop/ada/chat-7"),
}
every_recipe = pytest.mark.parametrize("heading", RECIPES)


@pytest.fixture
def registry(tmp_path):
    config = {
        "plugins": {"conformance": {"tools": {"echo": {"traits": {"prompt_instruction": "Echo twice."}}}}}
    }
    with registry_in(tmp_path, "conformance", config=config) as registry:
        yield registry


def play(heading, registry, *entries, edit=lambda source: source, **names):
    """Runs a recipe with a model that follows `entries`, and returns what it was given at each step."""
    script = Script(*entries)
    [source] = examples("frameworks.md", heading)
    run_example(edit(source), {"registry": registry, "model": RECIPES[heading][0](script), **names})
    assert script.entries == []
    return script.steps


def with_options(source):
    edited, count = re.subn(r"(registry)\)", r"\1, **options)", source)
    assert count == 1
    return edited


@every_recipe
def test_the_model_gets_repairs_attachments_instructions_and_errors(registry, heading):
    shapes = {"at": {"x": 1, "y": 2}, "tags": '["a"]', "unit": "feet", "count": "3"}
    first, session, repaired, rich, failed = play(
        heading, registry, ("whoami", {}), ("shapes", shapes), ("rich", {}), ("fail", {"message": "no"})
    )
    assert "Be brief." in first.instructions and "Echo twice." in first.instructions
    assert failed.instructions == first.instructions
    assert "count" not in first.tools["shapes"]["required"]
    assert session.result["data"]["session"] == RECIPES[heading][1]
    assert (repaired.result["data"]["count"], repaired.result["data"]["tags"]) == (3, ["a"])
    assert (rich.result["instruction"], rich.result["data"], rich.images) == (
        "Be brief.",
        {"n": 1},
        [b"\0\1\xff"],
    )
    assert failed.result["error"] == {"kind": "tool-error", "message": "fail: no"}


@pytest.mark.parametrize("heading", [heading for heading in RECIPES if heading != "LangGraph"])
def test_a_plugin_that_arrives_during_a_run_is_offered_at_the_next_step(registry, tmp_path, heading):
    def add_plugin():
        install(tmp_path, "text")
        registry.reload()

    before, after, called = play(heading, registry, add_plugin, ("rich", {}), ("word_count", {"text": "a b"}))
    assert ("word_count" in before.tools, "word_count" in after.tools) == (False, True)
    assert called.result["data"]["words"] == 2


@every_recipe
def test_views_hidden_arguments_approval_events_and_odd_names_work(registry, heading):
    @tool(name="orders.list")
    def orders(user: Hidden[int], config: str, self: int) -> Output:
        """Has a name that providers forbid, and arguments whose names frameworks use."""
        return Output(data=[user, config, self], client_event={"shown": True})

    registry.register(orders)
    registry.require_approval(lambda call: call.tool.name != "echo" or "ask Ada")
    view, events = registry.view(only=["orders.list", "echo", "rich"]), []
    [alias] = [each["name"] for each in view.declarations("portable") if "orders" in each["name"]]
    options = {"hidden": lambda context: {"user": context and 42}, "on_event": events.append, "media": False}
    calls = (alias, {"config": "c", "self": 1}), ("echo", {"text": "a"}), ("rich", {})
    first, listed, refused, rich = play(heading, view, *calls, edit=with_options, options=options)
    assert (set(first.tools), list(first.tools[alias]["properties"])) == (
        {alias, "echo", "rich"},
        ["config", "self"],
    )
    assert (listed.result["data"], events[0].data) == ([42, "c", 1], {"shown": True})
    assert "ask Ada" in refused.result["error"]["message"]
    assert (rich.images, rich.result["attachments"][0]["name"]) == ([], "dot.png")


@pytest.mark.parametrize(
    ("heading", "thread"),
    [
        ("LangChain", ', {"configurable": {"thread_id": "chat-7"}}'),
        ("OpenAI Agents SDK for Python", 'group_id="chat-7"'),
        ("pydantic-ai", ', conversation_id="chat-7"'),
    ],
)
def test_with_no_thread_each_run_is_a_session_of_its_own(registry, heading, thread):
    def sessions():
        steps = play(heading, registry, *[("whoami", {})] * 2, edit=lambda source: source.replace(thread, ""))
        return {step.result["data"]["session"] for step in steps[1:]}

    first, second = sessions(), sessions()
    assert len(first) == len(second) == 1
    assert len(first | second | {None, "chat-7"}) == 4


@every_recipe
def test_a_given_session_replaces_the_frameworks(registry, heading):
    async def look_up(_):
        await asyncio.sleep(0)
        return "mine"

    for session in ("mine", look_up):
        steps = play(heading, registry, ("whoami", {}), edit=with_options, options={"session": session})
        assert steps[-1].result["data"]["session"] == "mine"


def test_langchain_streams_events_and_keeps_the_agents_own_tool(registry):
    @langchain_tool
    def echo(text: str) -> dict:
        """The agent's own."""
        return {"own": True}

    async def main():
        return [event async for event in agent.astream({"messages": "Hi"}, stream_mode="custom")]

    script = Script(("report", {}), ("echo", {"text": "a"}), ("reprot", {}))
    agent = create_agent(
        scripted.for_langchain(script), [echo], middleware=[langchain.ToolcribMiddleware(registry)]
    )
    assert [event["kind"] for event in asyncio.run(main())] == ["client", "progress"]
    assert script.steps[2].result == {"own": True}
    assert "`report`" in script.steps[3].result["error"]["message"]


def test_an_approval_hook_can_interrupt_a_langgraph_run(registry):
    registry.require_approval(lambda call: interrupt(f"Run {call.tool.name}?"))
    script, thread = Script(("rich", {})), {"configurable": {"thread_id": "1"}}
    middleware = [langchain.ToolcribMiddleware(registry)]
    agent = create_agent(scripted.for_langchain(script), middleware=middleware, checkpointer=InMemorySaver())
    assert agent.invoke({"messages": "Hi"}, thread)["__interrupt__"][0].value == "Run rich?"
    agent.invoke(Command(resume=True), thread)
    assert script.steps[-1].result["message"] == "made"


def test_a_langchain_tool_can_be_invoked_outside_a_graph(registry):
    [echo] = langchain.tools(registry.view(only=["echo"]))
    assert echo.invoke({"text": "a"}) == '{"status":"success","message":"a"}'


def test_a_clone_of_an_openai_agent_keeps_the_tools(registry):
    script = Script(("whoami", {}))
    agent = openai_agents.with_tools(agents.Agent(name="a"), registry).clone(
        model=scripted.for_openai_agents(script)
    )
    with agents.trace("chat", group_id="chat-8"):
        asyncio.run(agents.Runner.run(agent, "Hi"))
    assert script.steps[-1].result["data"]["session"] == "chat-8"


def test_an_openai_agent_is_the_base_for_each_users_view(registry, tmp_path):
    def offered(agent):
        script = Script()
        asyncio.run(agents.Runner.run(agent.clone(model=scripted.for_openai_agents(script)), "Hi"))
        return set(script.steps[0].tools)

    base = agents.Agent(name="a")
    first, second = (openai_agents.with_tools(base, registry.view(only=[name])) for name in ("echo", "rich"))
    assert [offered(base), offered(first), offered(second)] == [set(), {"echo"}, {"rich"}]
    with pytest.raises(TypeError, match="already has tools from this registry"):
        openai_agents.with_tools(first.clone(), registry.view(only=[]))
    with pytest.raises(TypeError, match="must be an Agent"):
        openai_agents.with_tools(registry, base)
    (tmp_path / "other").mkdir()
    with registry_in(tmp_path / "other", "text") as other:
        assert offered(openai_agents.with_tools(first, other)) > {"echo", "word_count"}


def test_a_langchain_agent_can_have_several_views(registry):
    script = Script(("whoami", {}), ("rich", {}), ("nope", {}))
    middleware = [
        langchain.ToolcribMiddleware(registry.view(only=[name]), name=name) for name in ("whoami", "rich")
    ]
    create_agent(scripted.for_langchain(script), middleware=middleware).invoke({"messages": "Hi"})
    assert [step.result["status"] for step in script.steps[1:]] == ["success", "queued", "error"]


@pytest.mark.parametrize("tools", ["[echo, ToolcribToolset(registry)]", "[ToolcribToolset(registry), echo]"])
def test_an_adk_agent_keeps_its_own_tool(registry, caplog, tools):
    def echo(text: str) -> dict:
        """The agent's own."""
        return {"own": True}

    def edit(source):
        return source.replace("[ToolcribToolset(registry)]", tools)

    assert play("Google's ADK", registry, ("echo", {"text": "a"}), edit=edit, echo=echo)[-1].result == {
        "own": True
    }
    assert "Duplicate" not in caplog.text


def test_adk_can_prefix_the_names(registry):
    steps = play(
        "Google's ADK", registry, ("my_rich", {}), edit=with_options, options={"tool_name_prefix": "my"}
    )
    assert steps[-1].result["message"] == "made"


def test_an_adapter_names_a_wrong_argument(registry):
    opening = Registry.open()
    with pytest.raises(TypeError, match="await it first"):
        langchain.tools(opening)
    opening.close()
    with pytest.raises(TypeError, match="no option `sesion`; use session"):
        langchain.tools(registry, sesion="a")


def test_adk_gets_no_key_that_gemini_refuses(registry):
    def schema() -> dict[str, object]:
        """Returns a reference."""
        return {"items": [{"$ref": "#"}]}

    registry.register(schema)
    assert play("Google's ADK", registry, ("schema", {}))[-1].result["data"] == {"items": [{"_ref": "#"}]}
