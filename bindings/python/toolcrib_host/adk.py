"""Gives a registry's tools to Google's Agent Development Kit.

    agent = Agent(name="assistant", model=model, tools=[ToolcribToolset(registry)])

The session is `APP/USER/SESSION`, each part percent-encoded, because two of the kit's users may have
sessions with the same id. A function that is given as an option gets the call's `ToolContext`. A call
that needs approval asks for the kit's tool confirmation.
"""

import json
from base64 import b64decode
from typing import Any, Unpack
from urllib.parse import quote

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from ._bridge import Bridge, Declaration, Options, Request
from ._hooks import NoAnswer
from ._types import Call
from ._view import View

__all__ = ["ToolcribToolset"]


class ToolcribToolset(BaseToolset):
    """Offers a view's current tools at each step, and adds their rules to the agent's instructions.

    `tool_name_prefix` is the kit's own option. Closing the toolset leaves the registry open.
    """

    def __init__(
        self, view: View, *, tool_name_prefix: str | None = None, **options: Unpack[Options]
    ) -> None:
        super().__init__(tool_name_prefix=tool_name_prefix, disable_invocation_cache=True)
        self._bridge = Bridge(view, **options)

    async def get_tools(self, readonly_context: ReadonlyContext | None = None) -> list[BaseTool]:
        return [_Tool(self._bridge, declared) for declared in self._bridge.declarations(readonly_context)]

    async def process_llm_request(self, *, tool_context: ToolContext, llm_request: LlmRequest) -> None:
        if rules := self._bridge.view(tool_context).prompt():
            llm_request.append_instructions([rules])


class _Tool(BaseTool):
    def __init__(self, bridge: Bridge, declared: Declaration) -> None:
        super().__init__(name=declared.name, description=declared.description)
        self._bridge = bridge
        self._declared = declared

    async def process_llm_request(self, *, tool_context: ToolContext, llm_request: LlmRequest) -> None:
        # The agent's own tool keeps its name, whatever a plugin calls itself and whichever is listed first.
        own = getattr(tool_context._invocation_context.agent, "tools", ())
        taken = {getattr(tool, "name", None) or getattr(tool, "__name__", None) for tool in own}
        if self.name not in taken and self.name not in llm_request.tools_dict:
            llm_request.append_tools([self])

    def _get_declaration(self) -> types.FunctionDeclaration:
        return types.FunctionDeclaration(
            name=self.name, description=self.description, parameters_json_schema=self._declared.parameters
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        def pause(call: Call) -> bool | NoAnswer:
            if tool_context.tool_confirmation:
                return tool_context.tool_confirmation.confirmed is True
            tool_context.request_confirmation(hint=call.question)
            tool_context.actions.skip_summarization = True
            return NoAnswer(pending=True)

        own = tool_context.session
        session = "/".join(quote(part, safe="") for part in (own.app_name, own.user_id, own.id))
        request = Request(
            self._declared.name, args, tool_context.function_call_id, tool_context, session, pause=pause
        )
        answer = await self._bridge.acall(request)
        response = json.loads(answer.text, object_hook=_without_references)
        if answer.media:
            # The kit moves these out of the response, and into its parts.
            response["media"] = [
                types.Part.from_bytes(data=b64decode(media.data), mime_type=media.mime_type)
                for media in answer.media
            ]
        return response


def _without_references(fields: dict[str, Any]) -> dict[str, Any]:
    """Gemini refuses a whole request if a result has a `$ref` key."""
    return {"_ref" if key == "$ref" else key: value for key, value in fields.items()}
