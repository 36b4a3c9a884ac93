"""Users and approval, on the call and through each framework's own pause."""

import asyncio

import agents
import pydantic_ai
import pytest
import scripted
from google.adk import Agent as AdkAgent
from google.adk.runners import InMemoryRunner
from google.genai import types
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from scripted import Script
from support import examples, registry_in, run_example

import toolcrib_host.pydantic_ai
from toolcrib_host import BusyError, Context, NotAllowedError, User, adk, langchain, openai_agents, tool

agents.set_trace_processors([])

CONFIG = {
    "users": {"ada": {"roles": ["staff"]}},
    "roles": {
        "staff": {"tools": ["remember", "recall", "forget", "me"]},
        "guest": {"tools": ["recall"], "limits": {"rate": "1/day"}},
    },
    "plugins": {"notes": {"tools": {"forget": {"approval": True}}}},
}
THREAD = {"configurable": {"thread_id": "1", "user": "ada"}}
FORGET = ("forget", {"title": 12})
WRAPPED = ("call_tool", {"name": "forget", "arguments": {"title": 12}})


@pytest.fixture
def registry(tmp_path):
    with registry_in(tmp_path, "notes", "calculator", config=CONFIG) as registry:
        registry.call("remember", {"title": "12", "text": "Text."}, user="ada")
        yield registry


def note_count(registry):
    return registry.call("recall", user="ada").data["count"]


def test_a_user_has_the_tools_state_and_limits_of_their_own(registry):
    @tool
    def me(context: Context) -> str | None:
        """Names the user."""
        return context.user

    registry.register(me)
    guest = registry.for_user(User("bob", roles=["guest"]))
    assert [each.name for each in guest.tools()] == ["recall"]
    assert guest.call("recall").data["count"] == 0
    with pytest.raises(BusyError) as refusal:
        guest.call("recall")
    assert 80_000 < refusal.value.retry_after <= 86_400
    with pytest.raises(TypeError, match="another user"):
        guest.for_user("ada")
    assert asyncio.run(registry.acall("me", user="ada")).message == "ada"
    for options in [{}, {"user": "bob"}]:
        with pytest.raises(NotAllowedError):
            registry.call("me", **options)
    for wrong in [
        None,
        7,
        {"id": "a", "role": "staff"},
        User("a", roles="staff"),
        User("a", secrets="s3cret"),
    ]:
        with pytest.raises(TypeError) as error:
            registry.for_user(wrong)
        assert "s3cret" not in str(error.value)


def test_claims_secrets_and_sessions_come_with_the_user(tmp_path):
    secret = {"from_user": "api", "host": "api.example.com", "header": "X-Key"}
    plugin = {"secrets": [secret], "tools": {"echo": {"from_user": {"text": "claims.note"}}}}
    with registry_in(tmp_path, "conformance", config={"plugins": {"conformance": plugin}}) as registry:
        ada = User("ada", claims={"note": "key: s3cret"}, secrets={"api": "s3cret"})
        assert registry.call("echo", user=ada).message == "key: [redacted]"
        assert "s3cret" not in repr(ada)
        place = {"scope": "session", "key": "k"}
        for user in ["ada", "bob"]:
            registry.call("put", {**place, "value": user}, user=user, session="chat")
        registry.delete_session("chat", user="ada")
        stored = [
            registry.call("get", place, user=user, session="chat").data["value"] for user in ["ada", "bob"]
        ]
        assert stored == [None, "bob"]


def test_only_the_calls_own_approver_lets_it_run(registry):
    async def grant(call):
        assert (call.user, call.arguments, call.approval) == ("ada", {"title": "12"}, "pending")
        return "`forget`" in call.question

    ada = registry.for_user("ada")
    registry.require_approval(lambda _: True)
    for approve, cause in [
        (None, "nobody"),
        (lambda _: "not today", "not today"),
        (lambda _: None, "must return"),
    ]:
        with pytest.raises(NotAllowedError, match=cause):
            ada.call(*FORGET, approve=approve)
    assert ada.with_search().needs_approval(*WRAPPED) and not ada.needs_approval("recall")
    assert note_count(registry) == 1
    asyncio.run(ada.acall(*FORGET, approve=grant))
    assert note_count(registry) == 0


def test_the_manuals_example_runs(tmp_path, capsys):
    config = {"roles": {"admin": {"tools": ["*"]}}, "approval": {"tools": ["forget"]}}
    with registry_in(tmp_path, "notes", config=config) as registry:
        registry.call("remember", {"title": "Plans", "text": "Lunch"}, user=User("ada", roles=["admin"]))
        [source] = examples("users.md")
        run_example(
            source, {"registry": registry, "github_token": "t", "confirm": lambda text: "Plans" in text}
        )
    assert "forget" in capsys.readouterr().out


# Each of these starts a run as ada, whom the run's own context names. It yields what it shows of the call
# when it pauses, and is sent the answer.


def in_langchain(view, script, is_async=False):
    middleware = langchain.ToolcribMiddleware(view, user=lambda config: config["configurable"]["user"])
    agent = create_agent(
        scripted.for_langchain(script), middleware=[middleware], checkpointer=InMemorySaver()
    )

    def run(given):
        return asyncio.run(agent.ainvoke(given, THREAD)) if is_async else agent.invoke(given, THREAD)

    [request] = run({"messages": "Hi"})["__interrupt__"][0].value["action_requests"]
    assert (request["name"], request["args"]) == ("forget", {"title": "12"})
    is_approved = yield request["description"]
    run(Command(resume={"decisions": [{"type": "approve" if is_approved else "reject"}]}))


def in_async_langchain(view, script):
    return in_langchain(view, script, is_async=True)


def in_openai_agents(view, script, **approval):
    base = agents.Agent(name="a", model=scripted.for_openai_agents(script))
    agent = openai_agents.with_tools(base, view, user=lambda run: run.context["user"])
    paused = asyncio.run(agents.Runner.run(agent, "Hi", context={"user": "ada"}))
    [item], state = paused.interruptions, paused.to_state()
    if (yield item.name + item.arguments):
        state.approve(item, **approval)
    else:
        state.reject(item, rejection_message='"no"')
    asyncio.run(agents.Runner.run(agent, state))


def in_pydantic_ai(view, script):
    toolset = toolcrib_host.pydantic_ai.ToolcribToolset(view, user=lambda run: run.deps)
    outputs = [str, pydantic_ai.DeferredToolRequests]
    agent = pydantic_ai.Agent(scripted.for_pydantic_ai(script), toolsets=[toolset], output_type=outputs)
    paused = asyncio.run(agent.run("Hi", deps="ada"))
    [call] = paused.output.approvals
    is_approved = yield paused.output.metadata[call.tool_call_id]["question"]
    answer = is_approved or pydantic_ai.ToolDenied('"no"')
    results = pydantic_ai.DeferredToolResults(approvals={call.tool_call_id: answer})
    asyncio.run(agent.run(deps="ada", message_history=paused.all_messages(), deferred_tool_results=results))


def in_adk(view, script):
    toolset = adk.ToolcribToolset(view, user=lambda context: context.user_id)
    runner = InMemoryRunner(
        AdkAgent(name="a", model=scripted.for_adk(script), tools=[toolset]), app_name="app"
    )
    asyncio.run(runner.session_service.create_session(app_name="app", user_id="ada", session_id="1"))

    async def send(part):
        message = types.Content(role="user", parts=[part])
        events = runner.run_async(user_id="ada", session_id="1", new_message=message)
        return [call async for event in events for call in event.get_function_calls()]

    *_, asked = asyncio.run(send(types.Part(text="Hi")))
    is_approved = yield asked.args["toolConfirmation"]["hint"]
    response = types.FunctionResponse(id=asked.id, name=asked.name, response={"confirmed": is_approved})
    asyncio.run(send(types.Part(function_response=response)))


@pytest.mark.parametrize("call", [FORGET, WRAPPED], ids=["directly", "through call_tool"])
@pytest.mark.parametrize(
    "framework", [in_langchain, in_async_langchain, in_openai_agents, in_pydantic_ai, in_adk]
)
def test_a_framework_offers_the_users_tools_and_pauses_for_approval(registry, framework, call):
    for is_approved in [False, True]:
        script = Script(call)
        run = framework(registry.with_search() if call is WRAPPED else registry, script)
        assert "forget" in next(run)
        assert (len(script.steps), note_count(registry)) == (1, 1)
        with pytest.raises(StopIteration):
            run.send(is_approved)
        assert (len(script.steps), note_count(registry)) == (2, 0 if is_approved else 1)
        offered = {"find_tools", "call_tool"} if call is WRAPPED else {"remember", "recall", "forget"}
        assert set(script.steps[0].tools) == offered


NESTED = ("steps", {"steps": [{"call": ["recall", {}]}, {"call": ["forget", {"title": 12}]}]})


@pytest.fixture
def nesting(tmp_path):
    config = {"approval": {"tools": ["steps", "forget"]}, "plugins": {"nesting": {"calls": ["*"]}}}
    with registry_in(tmp_path, "notes", "nesting", config=config) as registry:
        registry.call("remember", {"title": "12", "text": "Text."}, user="ada")
        yield registry


@pytest.mark.parametrize("framework", [in_openai_agents, in_pydantic_ai, in_adk])
def test_a_frameworks_approval_of_a_script_approves_none_of_its_calls(nesting, framework):
    script = Script(NESTED)
    run = framework(nesting.with_scripts(), script)
    next(run)
    with pytest.raises(StopIteration):
        run.send(True)
    recalled, refused = script.steps[-1].result["data"]
    assert (recalled["data"]["count"], note_count(nesting)) == (1, 1)
    assert "call this tool directly" in refused["message"]
    assert set(script.steps[0].tools) == {"steps", "find_tools", "call_tool"}


def test_an_approver_is_asked_in_the_middle_of_a_script(nesting):
    asked = []

    def approve(call):
        asked.append((call.tool.name, call.parent_id))
        return True

    nesting.call(*NESTED, user="ada", call_id="outer", approve=approve)
    assert (asked, note_count(nesting)) == ([("steps", None), ("forget", "outer")], 0)


def test_a_standing_approval_of_call_tool_approves_nothing(registry):
    script = Script(WRAPPED)
    run = in_openai_agents(registry.with_search(), script, always_approve=True)
    next(run)
    with pytest.raises(StopIteration):
        run.send(True)
    assert "standing approval" in script.steps[-1].result["error"]["message"]


def test_an_adapters_own_approver_replaces_the_pause(registry):
    base = agents.Agent(name="a", model=scripted.for_openai_agents(Script(FORGET)))
    agent = openai_agents.with_tools(base, registry, user="ada", approve=lambda _: True)
    assert not asyncio.run(agents.Runner.run(agent, "Hi")).interruptions
    assert note_count(registry) == 0


def test_langchains_approval_by_name_sees_the_tool_that_is_unwrapped(registry):
    own = langchain.ToolcribMiddleware(registry.with_search(), user="ada", unwrap=True)
    script = Script(("call_tool", {"name": "remember", "arguments": {"title": "b", "text": "b"}}))
    middleware = [own, HumanInTheLoopMiddleware({"remember": True})]
    agent = create_agent(scripted.for_langchain(script), middleware=middleware, checkpointer=InMemorySaver())
    assert "__interrupt__" in agent.invoke({"messages": "Hi"}, THREAD) and note_count(registry) == 1
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert note_count(registry) == 2


def test_a_langchain_step_asks_about_one_call_so_that_the_answer_is_for_that_one(registry):
    registry.call("remember", {"title": "13", "text": "Text."}, user="ada")
    calls = [("recall", {}), ("forget", {"title": "12"}), ("forget", {"title": "13"})]
    step = [{"name": name, "args": args, "id": str(number)} for number, (name, args) in enumerate(calls)]

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    model = Model(messages=iter([AIMessage("", tool_calls=step), AIMessage("Done.")]))
    middleware = [langchain.ToolcribMiddleware(registry, user="ada")]
    agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
    [asked] = agent.invoke({"messages": "Hi"}, THREAD)["__interrupt__"]
    assert asked.value["action_requests"][0]["args"] == {"title": "12"}
    messages = agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)["messages"]
    assert "make this call again" in messages[-2].text
    assert [note["title"] for note in registry.call("recall", user="ada").data["notes"]] == ["13"]


def test_a_run_whose_user_is_not_found_fails_and_nobody_is_asked_about_a_tool_that_they_lack(registry):
    def run(user):
        base = agents.Agent(name="a", model=scripted.for_openai_agents(Script(WRAPPED)))
        agent = openai_agents.with_tools(base, registry.with_search(), user=lambda _: user)
        return asyncio.run(agents.Runner.run(agent, "Hi"))

    with pytest.raises(TypeError, match="not None"):
        run(None)
    assert not run(User("bob", roles=["guest"])).interruptions


def test_a_tool_node_pauses_only_for_a_steps_only_call(registry):
    node = ToolNode(langchain.tools(registry.for_user("ada")))
    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "tools").compile(InMemorySaver())

    def step(count):
        calls = [{"name": "forget", "args": {"title": "12"}, "id": str(number)} for number in range(count)]
        return graph.invoke({"messages": AIMessage("", tool_calls=calls)}, THREAD)

    assert all("by itself" in message.text for message in step(2)["messages"][-2:])
    assert "__interrupt__" in step(1) and note_count(registry) == 1
    graph.invoke(Command(resume=True), THREAD)
    assert note_count(registry) == 0
