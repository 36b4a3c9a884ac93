"""The tools that a test supplies for its plugin to call."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import CoroutineType

from . import _json, _tools, _wire
from ._calls import CallError, Definition, Reply
from ._host import Context
from ._output import failure
from ._schema import validate
from ._schema.model import DefinitionError


@dataclass
class _Attachment:
    mime_type: str
    bytes: bytes
    uri: str | None
    metadata: str | None


@dataclass
class _Reply:
    message: str | None
    data: str | None
    attachments: list[_Attachment]
    metadata: str | None


class FakeTools:
    """The part of a `Connection` that calls tools."""

    def __init__(self, functions: Mapping[str, Callable[..., object]]) -> None:
        self._functions = dict(functions)
        self._typed = {name: _as_tool(name, function) for name, function in functions.items()}

    def tool_names(self) -> list[str]:
        return sorted(self._functions)

    def search_tools(self, query: str, limit: int) -> list[str]:
        def score(name: str) -> int:
            text = f"{name} {self._definition(name).description}".lower()
            return sum(word in text for word in query.lower().split())

        return sorted(filter(score, self.tool_names()), key=score, reverse=True)[:limit]

    def describe_tool(self, name: str) -> Definition | None:
        return self._definition(name) if name in self._functions else None

    def call_tool(self, name: str, arguments: str) -> Reply:
        keywords = self._keywords(name, arguments)
        try:
            result = self._functions[name](**keywords)
            return _reply(_run(result) if isinstance(result, CoroutineType) else result)
        except Exception as error:
            raise _as_call_error(name, error) from error

    async def call_tool_async(self, name: str, arguments: str) -> Reply:
        keywords = self._keywords(name, arguments)
        try:
            result = self._functions[name](**keywords)
            return _reply(await result if isinstance(result, CoroutineType) else result)
        except Exception as error:
            raise _as_call_error(name, error) from error

    def _definition(self, name: str) -> Definition:
        if not (tool := self._typed[name]):
            return Definition(name=name, description="", schema={"type": "object"})
        schema, traits = json.loads(_json.dumps([tool.schema, tool.traits]))
        return Definition(name=name, description=tool.description, schema=schema, traits=traits)

    def _keywords(self, name: str, arguments: str) -> dict[str, object]:
        if not self._functions:
            raise CallError(f"{name}: a test supplies tools with Host(tools, calls=...)", kind="not-allowed")
        if name not in self._functions:
            known = ", ".join(self.tool_names())
            raise CallError(f"{name}: unknown tool; the tools are: {known}", kind="unknown-tool")
        values: dict[str, object] = json.loads(arguments)
        if not (tool := self._typed[name]):
            return values
        if problems := list(validate.problems(values, tool.schema, tool.schema.get("$defs", {}))):
            raise CallError(f"{name}: invalid arguments: {'; '.join(problems)}", kind="invalid-arguments")
        try:
            return tool.keywords(values, Context.current)
        except Exception as error:
            raise _as_call_error(name, error) from error


def _as_tool(name: str, function: Callable[..., object]) -> _tools.Tool | None:
    """Returns None for a function that has no schema, such as a lambda or a mock."""
    if not inspect.isfunction(inspect.unwrap(function)):
        return None
    try:
        return _tools.Tool(name, function)
    except DefinitionError:
        return None


def _run(coroutine: "CoroutineType[object, object, object]") -> object:
    # Imported here because they are large, and few tests have async fakes.
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    # The caller may be an async tool, whose loop is running on this thread.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


def _reply(result: object) -> Reply:
    message, data, attachments, metadata = _wire.encode(result)
    return _Reply(message, data, [_Attachment(*fields) for fields in attachments], metadata)


def _as_call_error(name: str, error: Exception) -> CallError:
    output = failure(error)
    kind = error.kind if isinstance(error, CallError) else "tool-error"
    return CallError(f"{name}: {output.message}", kind=kind, data=_json.round_trip(output.data))
