"""Gives a registry's tools to the OpenAI Agents SDK.

    agent = with_tools(Agent(name="Assistant"), registry)

The session is the run's `group_id`, which the SDK uses for a chat thread, or else the run itself. A
function that is given as an option gets the call's `ToolContext`. A call that needs approval is one of the
run's `interruptions`.
"""

import uuid
import weakref
from typing import Any, TypeVar, Unpack, cast

from agents import (
    Agent,
    FunctionTool,
    RunContextWrapper,
    Tool,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
    get_current_trace,
)
from agents.tool_context import ToolContext

from ._bridge import CALL_TOOL, Bridge, Declaration, Options, Request
from ._hooks import NoAnswer
from ._view import View

__all__ = ["with_tools"]

_Agent = TypeVar("_Agent", bound=Agent[Any])
_run_sessions: weakref.WeakKeyDictionary[RunContextWrapper[Any], str] = weakref.WeakKeyDictionary()


def with_tools(agent: _Agent, view: View, **options: Unpack[Options]) -> _Agent:
    """Returns a clone of `agent` that offers a view's current tools at each turn, with their rules.

    `agent` is unchanged, so it can be the base for each user's view. Clones of the result keep the tools.
    """
    if not isinstance(agent, Agent):
        raise TypeError(f"the first argument must be an Agent, not a {type(agent).__name__}")
    bridge, base = Bridge(view, **options), type(agent)
    earlier = getattr(base, "_toolcrib_bridges", ())
    # A second view would add to the first, where its author means it to narrow the tools.
    if any(map(bridge.shares_registry, earlier)):
        raise TypeError("this agent already has tools from this registry; start from the agent without them")

    async def get_all_tools(self: _Agent, run_context: RunContextWrapper[Any]) -> list[Tool]:
        own = await base.get_all_tools(self, run_context)
        # The agent's own tool keeps its name, whatever a plugin calls itself.
        taken, run = {tool.name for tool in own}, _run_sessions.setdefault(run_context, uuid.uuid4().hex)
        return own + [
            _tool(bridge, tool, run) for tool in bridge.declarations(run_context) if tool.name not in taken
        ]

    async def get_system_prompt(self: _Agent, run_context: RunContextWrapper[Any]) -> str | None:
        return bridge.add_prompt(await base.get_system_prompt(self, run_context), run_context)

    # The SDK asks only these methods at each turn, and `clone` keeps an agent's class but not its attributes.
    methods = {"get_all_tools": get_all_tools, "get_system_prompt": get_system_prompt}
    clone = cast(_Agent, agent.clone())
    clone.__class__ = type(base.__name__, (base,), {**methods, "_toolcrib_bridges": (*earlier, bridge)})
    return clone


def _tool(bridge: Bridge, declared: Declaration, run: str) -> FunctionTool:
    async def invoke(context: ToolContext[Any], arguments: str) -> object:
        def pause(_: object) -> bool | NoAnswer:
            # The SDK would apply it to every tool that `call_tool` can reach.
            if declared.name == CALL_TOOL and context.is_tool_approved(CALL_TOOL, uuid.uuid4().hex):
                return NoAnswer(unanswered="a standing approval of call_tool does not count")
            is_approved = context.is_tool_approved(declared.name, context.tool_call_id)
            return is_approved or NoAnswer(unanswered="the run did not pause for it")

        group = context.run_config and context.run_config.group_id
        session = group or getattr(get_current_trace(), "group_id", None) or run
        request = Request(declared.name, arguments, context.tool_call_id, context, session, pause=pause)
        answer = await bridge.acall(request)
        media = [
            ToolOutputImage(image_url=media.url)
            if media.is_image
            else ToolOutputFileContent(file_data=media.url, filename=media.file_name)
            for media in answer.media
        ]
        return [ToolOutputText(text=answer.text), *media] if media else answer.text

    async def by_inner_tool(context: object, arguments: dict[str, Any], _: str) -> bool:
        return bridge.needs_pause(CALL_TOOL, arguments, context)

    # With a function, the SDK also pauses for arguments that are not JSON, so one is used only where needed.
    is_indirect = declared.name == CALL_TOOL and bridge.may_need_pause()
    return FunctionTool(
        declared.name,
        declared.description,
        declared.parameters,
        invoke,
        # The SDK's strict mode would make every optional argument required.
        strict_json_schema=False,
        needs_approval=by_inner_tool if is_indirect else bridge.needs_pause(declared.name, None, None),
    )
