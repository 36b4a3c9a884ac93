"""Turns the embedder's own functions, and LangChain's tools, into tools of a registry."""

import dataclasses
import functools
import inspect
import json
import sys
from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from ._errors import CallError, Problem, ToolFailedError
from ._sdk import Attachment, Context, Output, ToolError, _output, _tools
from ._sdk import _wire as sdk_wire
from ._sdk._schema.model import DefinitionError
from ._types import Result
from ._waiting import Waiting
from ._wire import Wire

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool


@dataclass(frozen=True, kw_only=True, slots=True)
class FunctionContext(Context):
    """The `Context` of a function that runs in this process."""

    user: str | None = None
    _send: Callable[[Wire], None] = field(repr=False, compare=False)

    def emit(self, event: Mapping[str, object]) -> None:
        if not isinstance(event, Mapping):
            raise TypeError(f"an event must be a dict, not {type(event).__name__}")
        self._send({"kind": "client", "call_id": self.id, "data": event})

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        self._send({"kind": "progress", "call_id": self.id, "done": done, "total": total, "message": message})


class Function(Protocol):
    definition: Wire

    async def run(self, arguments: Wire, context: Context, waiting: Waiting) -> object:
        """Returns what the tool returned."""


def function_of(source: object) -> Function:
    langchain = sys.modules.get("langchain_core.tools")
    if langchain and isinstance(source, langchain.BaseTool):
        return _LangChainTool(source)
    # A model could replace the keywords that a `partial` has bound.
    if callable(source) and hasattr(source, "__name__") and not isinstance(source, type | functools.partial):
        return _Plain(source)
    advice = "; call it from a function that has type hints and a docstring" if callable(source) else ""
    raise TypeError(f"a tool must be a function or a LangChain tool, not {source!r}{advice}")


class _Plain:
    def __init__(self, function: Callable[..., object]) -> None:
        try:
            self._tool = tool = _tools.Tool(function.__name__, function)
        except DefinitionError as error:
            cause = str(error).removesuffix(_tools.HOW_TO_SKIP)
            raise Problem(f"`{function.__name__}` cannot be a tool: {cause}", "definition") from None
        self.definition = _definition(tool.name, tool.description, tool.schema, tool.traits)
        self._is_async = inspect.iscoroutinefunction(function)

    async def run(self, arguments: Wire, context: Context, waiting: Waiting) -> object:
        keywords = self._tool.keywords(arguments, lambda: context)
        return await waiting.call(lambda: self._tool.function(**keywords), is_async=self._is_async)


class _LangChainTool:
    def __init__(self, tool: "BaseTool") -> None:
        from langchain_core.utils.function_calling import convert_to_openai_tool

        self._tool = tool
        declared = convert_to_openai_tool(tool)["function"]
        offered = schema = {"type": "object", "properties": {}, **declared.get("parameters", {})}
        # What LangChain leaves out of the model's schema, as it does an `InjectedToolArg`, is hidden here.
        fields = getattr(tool.args_schema, "model_fields", {})
        if any(getattr(field.annotation, "__name__", "") == "ToolRuntime" for field in fields.values()):
            message = f"`{tool.name}` takes a ToolRuntime, which only LangGraph can give it"
            raise Problem(message, "definition", "give it to the agent itself, beside the registry's tools")
        injected: Wire = {name: {} for name in fields if name not in offered["properties"]}
        if injected:
            schema = offered | {"properties": offered["properties"] | injected}
        traits = {"model_schema": offered} if injected else {}
        self.definition = _definition(tool.name, tool.description, schema, traits)

    async def run(self, arguments: Wire, context: Context, waiting: Waiting) -> object:
        call = {"type": "tool_call", "id": context.id, "name": self._tool.name, "args": arguments}
        has_only_coroutine = getattr(self._tool, "func", True) is None
        invoke = self._tool.ainvoke if waiting.is_async or has_only_coroutine else self._tool.invoke
        message = await waiting.resolve(invoke(call))
        if not hasattr(message, "content_blocks"):
            raise ToolError(f"it returned a {type(message).__name__}, which only LangGraph can apply")
        if message.status == "error":
            raise ToolError(message.text)
        return _read_blocks(message.content_blocks)


def _definition(name: str, description: str, schema: object, traits: object) -> Wire:
    return {"name": name, "description": description, "schema": schema, "metadata": traits}


def _read_blocks(blocks: list[Wire]) -> Output:
    texts, attachments = [], []
    for block in blocks:
        if "base64" in block or "url" in block:
            kind = block.get("mime_type") or "application/octet-stream"
            attachments.append(Attachment(kind, b64decode(block.get("base64", "")), uri=block.get("url")))
        else:
            texts.append(block["text"] if "text" in block else json.dumps(block.get("value", block)))
    text = "\n".join(texts)
    # LangChain has written a dict or a list as JSON text.
    try:
        data = json.loads(text, parse_constant=str) if text.startswith(("{", "[")) else None
    except ValueError:
        data = None
    return Output(text if data is None and text else None, data=data, attachments=attachments)


def result_of(value: Any) -> Result:
    """Converts a tool's return value as a plugin would. It may use the `toolcrib` package's classes."""
    if isinstance(value, Result):
        # Another call's result, whose event has been sent.
        return dataclasses.replace(value, client_event=None)
    if _tools.is_same_class(type(value), Attachment):
        value = Output(attachments=[value])
    elif _tools.is_same_class(type(value), Output):
        value = Output(**{part.name: getattr(value, part.name) for part in dataclasses.fields(Output)})
    output = sdk_wire.decode(sdk_wire.encode(value))
    parts = {part.name: getattr(output, part.name) for part in dataclasses.fields(Output)}
    return Result(**{name: part for name, part in parts.items() if part is not None})


def is_expected(error: BaseException | None) -> bool:
    """Returns whether `error` is a failure that a tool raised on purpose."""
    return any(_tools.is_same_class(cls, ToolError) for cls in type(error).__mro__)


def error_of(error: Any) -> CallError:
    output = error.output if is_expected(error) else _output.failure(error)
    try:
        result = result_of(dataclasses.replace(output, message=None))
    except (TypeError, ValueError) as cause:
        return ToolFailedError(f"{output.message} (its other parts could not be encoded: {cause})")
    return ToolFailedError(str(output.message), result)
