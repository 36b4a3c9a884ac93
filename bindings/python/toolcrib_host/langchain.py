"""Gives a registry's tools to LangChain and LangGraph.

    agent = create_agent(model, middleware=[ToolcribMiddleware(registry)])

The session is the `thread_id`, or else the agent's run. A function that is given as an option gets the
call's `RunnableConfig`. Events also go to LangGraph's "custom" stream. A call that needs approval
interrupts the run, as `HumanInTheLoopMiddleware` does, and an approval hook may call `interrupt` too.
"""

import dataclasses
import uuid
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import PrivateStateAttr, ToolCallRequest
from langchain_core.messages import AIMessage, SystemMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.config import get_config, get_stream_writer
from langgraph.errors import GraphBubbleUp
from langgraph.types import interrupt
from pydantic import PrivateAttr

from ._bridge import Answer, Bridge, Declaration, Options, Request
from ._errors import CallError
from ._hooks import NoAnswer
from ._types import Call, ClientEvent, Event
from ._view import View

__all__ = ["ToolcribMiddleware", "tools"]


def tools(view: View, **options: Unpack[Options]) -> list[BaseTool]:
    """Returns the tools as they are now, for a graph of your own. Add `view.prompt()` to its system prompt.

    Each call runs the tool's latest version. With no `thread_id`, a call has no session.
    """
    bridge = Bridge(view, (GraphBubbleUp,), **options)
    return [_Tool.of(bridge, declared) for declared in bridge.declarations(None)]


class _Tool(BaseTool):
    _bridge: Bridge = PrivateAttr()
    _run_session: str | None = PrivateAttr()

    @classmethod
    def of(cls, bridge: Bridge, declared: Declaration, run_session: str | None = None) -> "_Tool":
        tool = cls(name=declared.name, description=declared.description, args_schema=declared.parameters)
        tool._bridge, tool._run_session = bridge, run_session
        return tool

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[Any, dict[str, Any]]:
        # As keywords, an argument named `config` would be replaced by LangChain's own.
        return (tool_input, tool_call_id), {}

    def _run(self, arguments: object, call_id: str | None, config: RunnableConfig) -> object:
        return self._message(self._bridge.call(self._request(arguments, call_id, config)), call_id)

    async def _arun(self, arguments: object, call_id: str | None, config: RunnableConfig) -> object:
        return self._message(await self._bridge.acall(self._request(arguments, call_id, config)), call_id)

    def _request(self, arguments: object, call_id: str | None, config: RunnableConfig) -> Request:
        thread = config.get("configurable", {}).get("thread_id")
        session = self._run_session if thread is None else str(thread)
        return Request(
            self.name, arguments, call_id, config, session, _stream(), partial(_pause, self._bridge, config)
        )

    def _message(self, answer: Answer, call_id: str | None) -> object:
        blocks: list[Any] = [{"type": "text", "text": answer.text}]
        for media in answer.media:
            block = {"type": "image"} if media.is_image else {"type": "file", "filename": media.file_name}
            blocks.append(block | {"base64": media.data, "mime_type": media.mime_type})
        content = blocks if answer.media else answer.text
        if call_id is None:
            return content
        status = "error" if isinstance(answer.outcome, CallError) else "success"
        return ToolMessage(content, tool_call_id=call_id, name=self.name, status=status)


def _stream() -> Callable[[Event], None] | None:
    try:
        write = get_stream_writer()
    except (KeyError, RuntimeError):
        # The tool was called outside a graph.
        return None
    return lambda event: write(
        {"kind": "client" if isinstance(event, ClientEvent) else "progress", **dataclasses.asdict(event)}
    )


def _pause(bridge: Bridge, config: RunnableConfig, call: Call) -> bool | str | NoAnswer:
    path = config.get("metadata", {}).get("langgraph_path")
    if not path:
        return NoAnswer(unanswered="there is no graph to interrupt")
    step = _calls_in_step(config)
    # LangGraph resumes a task from its start, so a task with several calls could run one twice.
    # A `Send` has a task to itself.
    if path[0] != "__pregel_push" and len(step) != 1:
        return NoAnswer(unanswered="it can be asked only for a step's only call; call this tool by itself")
    # An answer does not say which call it is for, so a step asks only once.
    asking = (each["id"] for each in step if bridge.needs_pause(each["name"], each["args"], config))
    if next(asking, call.id) != call.id:
        return NoAnswer(unanswered="only one call in a step can ask for it; make this call again")
    request = {"name": call.tool.name, "args": call.arguments, "description": call.question}
    review = {"action_name": call.tool.name, "allowed_decisions": ["approve", "reject"]}
    match interrupt({"action_requests": [request], "review_configs": [review]}):
        case True | {"decisions": [{"type": "approve"}]}:
            return True
        case {"decisions": [{"message": str(reason)}]}:
            return reason
        case _:
            return False


def _calls_in_step(config: RunnableConfig) -> list[ToolCall]:
    try:
        messages = config["configurable"]["__pregel_read"]("messages")
        return next(each for each in reversed(messages) if isinstance(each, AIMessage)).tool_calls
    except (LookupError, StopIteration, TypeError):
        return []


class _UnknownTool(_Tool):
    """Takes a name that no view has to a registry, whose error suggests the nearest ones."""


class _State(AgentState[Any]):
    toolcrib_run: NotRequired[Annotated[str, PrivateStateAttr]]


class ToolcribMiddleware(AgentMiddleware[_State, Any, Any]):
    """Offers a view's current tools at each step of `create_agent`, and adds their rules to the prompt.

    If an agent has several, LangChain needs each to have its own `name`. With `unwrap`, a model's
    `call_tool` is rewritten as a call to the inner tool, so that other middleware sees that tool's name.
    """

    state_schema = _State

    def __init__(
        self, view: View, *, name: str = "toolcrib", unwrap: bool = False, **options: Unpack[Options]
    ) -> None:
        self._bridge = Bridge(view, (GraphBubbleUp,), **options)
        self._name = name
        self._unwraps = unwrap

    @property
    def name(self) -> str:
        return self._name

    def before_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        return {"toolcrib_run": uuid.uuid4().hex}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return self._unwrapped(request, handler(self._with_tools(request)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return self._unwrapped(request, await handler(self._with_tools(request)))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return handler(self._with_tool(request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        return await handler(self._with_tool(request))

    def _with_tools(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        # The agent's own tool keeps its name, whatever a plugin calls itself.
        taken = {tool.name for tool in request.tools if isinstance(tool, BaseTool)}
        config = get_config()
        added = [
            _Tool.of(self._bridge, tool)
            for tool in self._bridge.declarations(config)
            if tool.name not in taken
        ]
        request = request.override(tools=[*request.tools, *added])
        if not (rules := self._bridge.view(config).prompt()):
            return request
        system = request.system_message or SystemMessage("")
        # A list of blocks may carry marks for the provider's cache, so it is extended and not flattened.
        is_text = isinstance(system.content, str)
        content = (
            self._bridge.add_prompt(system.text, config) if is_text else [*system.content, _text_block(rules)]
        )
        return request.override(system_message=system.model_copy(update={"content": content}))

    def _unwrapped(self, request: ModelRequest[Any], response: ModelResponse[Any]) -> ModelResponse[Any]:
        if not self._unwraps:
            return response
        # A call that is rewritten must still reach the registry, and not a tool of the agent's own.
        taken, view = (
            {tool.name for tool in request.tools if isinstance(tool, BaseTool)},
            self._bridge.view(get_config()),
        )
        for message in response.result:
            for call in message.tool_calls if isinstance(message, AIMessage) else ():
                name, arguments = self._bridge.unwrap(call["name"], call["args"])
                if all(each in view and each not in taken for each in (call["name"], name)):
                    call["name"], call["args"] = name, arguments
        return response

    def _with_tool(self, request: ToolCallRequest) -> ToolCallRequest:
        if request.tool is not None and not isinstance(request.tool, _UnknownTool):
            return request
        declared = Declaration(request.tool_call["name"], {"type": "object", "properties": {}})
        kind = _Tool if self._bridge.offers(declared.name, get_config()) else _UnknownTool
        return request.override(tool=kind.of(self._bridge, declared, request.state.get("toolcrib_run")))


def _text_block(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
