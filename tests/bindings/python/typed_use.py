"""Only mypy reads this. It reports each `ignore` whose line is not in fact an error."""

from typing import assert_type

import anthropic
import openai

import toolcrib_host
from toolcrib_host import Call, CallError, Observer, Registry, Result, ToolCall


class Timer(Observer):
    async def complete(self, call: Call, result: Result) -> None:
        assert_type(call.elapsed, float)


async def use(claude: anthropic.Anthropic, gpt: openai.OpenAI) -> None:
    async with await Registry.open(dir="plugins", config={"journal": True}) as registry:
        assert_type((await registry.acall("a", {"b": 1}, session="s")).message, str | None)
        assert_type(registry.view(only=["a"]).batch([ToolCall("a")]), list[Result | CallError])
        registry.observe(Timer()).remove()
        assert_type(registry.register(str.upper)("a"), str)
        registry.require_approval(lambda call: call.tool.sandboxed or "no")
        claude.messages.create(model="m", max_tokens=1, messages=[], tools=registry.declarations("anthropic"))
        gpt.responses.create(model="m", input="", tools=registry.declarations("openai-responses"))

        registry.call("a", sesion="s")  # type: ignore[call-arg]
        registry.declarations("claude")  # type: ignore[arg-type]
        registry.require_approval(print)  # type: ignore[arg-type]
        registry.view().close()  # type: ignore[attr-defined]
        toolcrib_host.Output(7)  # type: ignore[arg-type]
