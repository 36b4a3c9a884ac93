"""Each framework's scripted model, behind one interface.

A model makes the calls in its script, one for each step, and then says "Done.". A function in the script is
run before the call that follows it. `steps` records what the model was given each time.
"""

import json
from base64 import b64decode
from dataclasses import dataclass

from agents import testing as agents_testing
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic_ai import messages as pydantic_messages
from pydantic_ai.models.function import FunctionModel


@dataclass
class Step:
    """`result` and `images` are those of the last call, if there was one."""

    instructions: str
    tools: dict
    result: dict | None
    images: list


class Script:
    def __init__(self, *entries):
        self.entries = list(entries)
        self.steps = []

    def next_call(self, instructions, tools, text=None, images=()):
        """Returns a name, arguments and an id, or None at the end."""
        result = json.loads(text) if isinstance(text, str) else text
        self.steps.append(Step(instructions or "", tools, result, list(images)))
        while self.entries and callable(self.entries[0]):
            self.entries.pop(0)()
        return (*self.entries.pop(0), f"call-{len(self.steps)}") if self.entries else None


def for_langchain(script):
    class Model(GenericFakeChatModel):
        schemas: dict = {}  # noqa: RUF012 - pydantic copies it

        def bind_tools(self, tools, **_):
            self.schemas = {tool.name: tool.args_schema for tool in tools}
            return self

        def _generate(self, messages, *arguments, **keywords):
            system = messages[0].text if messages[0].type == "system" else ""
            blocks = messages[-1].content_blocks if messages[-1].type == "tool" else [{"text": None}]
            images = [b64decode(block["base64"]) for block in blocks[1:]]
            call = script.next_call(system, self.schemas, blocks[0]["text"], images)
            calls = [dict(zip(("name", "args", "id"), call, strict=True))] if call else []
            self.messages = iter([AIMessage("" if call else "Done.", tool_calls=calls)])
            return super()._generate(messages, *arguments, **keywords)

    return Model(messages=iter([]))


def for_openai_agents(script):
    class Model(agents_testing.ScriptedModel):
        async def get_response(self, system_instructions, input, model_settings, tools, *others, **keywords):
            output = input[-1].get("output")
            text, *images = output if isinstance(output, list) else [{"text": output}]
            images = [b64decode(image["image_url"].split(",")[1]) for image in images]
            schemas = {tool.name: tool.params_json_schema for tool in tools}
            call = script.next_call(system_instructions, schemas, text["text"], images)
            asked = call and agents_testing.function_call(call[0], call[1], call_id=call[2])
            self.enqueue([asked or agents_testing.assistant_message("Done.")])
            return await super().get_response(
                system_instructions, input, model_settings, tools, *others, **keywords
            )

    return Model()


def for_pydantic_ai(script):
    def respond(messages, info):
        last = messages[-1].parts[-1]
        content = last.content if last.part_kind == "tool-return" else None
        text, *images = content if isinstance(content, list) else [content]
        schemas = {tool.name: tool.parameters_json_schema for tool in info.function_tools}
        call = script.next_call(info.instructions, schemas, text, [image.data for image in images])
        part = pydantic_messages.ToolCallPart(*call) if call else pydantic_messages.TextPart("Done.")
        return pydantic_messages.ModelResponse([part])

    return FunctionModel(respond)


def for_adk(script):
    class Model(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            last = llm_request.contents[-1].parts[-1].function_response
            images = [part.inline_data.data for part in (last and last.parts) or []]
            declared = [
                each for tool in llm_request.config.tools or [] for each in tool.function_declarations
            ]
            schemas = {tool.name: tool.parameters_json_schema for tool in declared}
            call = script.next_call(
                llm_request.config.system_instruction, schemas, last and last.response, images
            )
            part = (
                types.Part.from_function_call(name=call[0], args=call[1])
                if call
                else types.Part(text="Done.")
            )
            yield LlmResponse(content=types.Content(role="model", parts=[part]))

    return Model(model="scripted")
