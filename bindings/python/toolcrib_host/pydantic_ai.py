"""Gives a registry's tools to pydantic-ai.

    agent = Agent(model, toolsets=[ToolcribToolset(registry)])

The session is the run's `conversation_id`. A function that is given as an option gets the `RunContext`.
A call that needs approval is deferred, so the agent's output types must include `DeferredToolRequests`.
"""

from base64 import b64decode
from typing import Any, Unpack

from pydantic_ai import BinaryContent, RunContext, ToolDefinition
from pydantic_ai.exceptions import ApprovalRequired, ToolFailed
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from ._bridge import Bridge, Options, Request
from ._errors import CallError
from ._types import Call
from ._view import View

__all__ = ["ToolcribToolset"]

# The registry repairs and validates the arguments.
_ACCEPT_ANYTHING = SchemaValidator(core_schema.any_schema())


class ToolcribToolset(AbstractToolset[Any]):
    """Offers a view's current tools at each step, and adds their rules to the agent's instructions."""

    def __init__(self, view: View, *, id: str | None = None, **options: Unpack[Options]) -> None:
        self._bridge = Bridge(view, (ApprovalRequired,), **options)
        self._id = id

    @property
    def id(self) -> str | None:
        return self._id

    async def get_instructions(self, ctx: RunContext[Any]) -> str | None:
        return self._bridge.add_prompt(None, ctx)

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        definitions = (
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
            )
            for tool in self._bridge.declarations(ctx)
        )
        return {
            definition.name: ToolsetTool(
                toolset=self,
                tool_def=definition,
                max_retries=ctx.max_retries,
                args_validator=_ACCEPT_ANYTHING,
            )
            for definition in definitions
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        def pause(call: Call) -> bool:
            if not ctx.tool_call_approved:
                raise ApprovalRequired(
                    {"tool": call.tool.name, "arguments": call.arguments, "question": call.question}
                )
            return True

        session = ctx.conversation_id or ctx.run_id
        answer = await self._bridge.acall(
            Request(name, tool_args, ctx.tool_call_id, ctx, session, pause=pause)
        )
        if isinstance(answer.outcome, CallError):
            raise ToolFailed(answer.text)
        media = [BinaryContent(b64decode(media.data), media_type=media.mime_type) for media in answer.media]
        return [answer.text, *media] if media else answer.text
