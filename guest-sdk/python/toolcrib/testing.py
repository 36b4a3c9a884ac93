"""Unit tests with no sandbox.

A tool is an ordinary function, so a test can just call it. One that uses the context, state or
HTTP needs a stand-in for the host:

    with Host(tools) as host:
        assert host.call("greet", name="Ada").message == "Hello, Ada!"

Logs go through `logging`, so `assertLogs` and pytest's `caplog` see them.
"""

import json
from collections.abc import Callable
from types import ModuleType
from typing import Any, Self

from . import _host, _json, _tools, _validate, _wire
from ._context import Context
from ._host import HostError, Scope
from ._output import Output, ToolError, failure
from .http import Request, Response

__all__ = ["Host"]


class Host:
    """An in-memory host with empty state. Inside `with`, tools that are called directly reach it too.

    Args:
        tools: The plugin's module. A function that `toolcrib build` would refuse raises `TypeError`.
        context: What tools see. The default has the session `test`.
        http: Answers the tools' requests. Without it, each fails.

    Attributes:
        context: Assign to it to change the session or the turn.
        http: Assign to it to change the server.
        events: What tools have emitted.
        progress: Each report's `(done, total, message)`.
    """

    def __init__(
        self,
        tools: ModuleType,
        *,
        context: Context | None = None,
        http: Callable[[Request], Response] | None = None,
    ) -> None:
        self.context = context or Context(id="test", session="test")
        self.http = http
        self.events: list[dict[str, Any]] = []
        self.progress: list[tuple[float, float | None, str | None]] = []
        self._tools = _tools.find(tools)
        self._connection = _StandIn(self)
        self._outer: list[_host.Connection | None] = []

    def __enter__(self) -> Self:
        self._outer.append(_host.connect(self._connection))
        return self

    def __exit__(self, *_: object) -> None:
        _host.connect(self._outer.pop())

    @property
    def definitions(self) -> dict[str, dict[str, Any]]:
        """Each tool's `{name, description, schema, metadata}`, by name."""
        definitions = {
            name: {
                "name": name,
                "description": tool.description,
                "schema": tool.schema,
                "metadata": tool.traits,
            }
            for name, tool in self._tools.items()
        }
        return dict(json.loads(_json.dumps(definitions)))

    def call(self, tool: str, /, **arguments: object) -> Output:
        """Calls a tool as a model would: the arguments and the result's data pass through JSON.

        Names and types are checked here. Bounds and patterns are checked only by a real host.

        Raises:
            ToolError: The call failed, and its writes to state were undone. `__cause__` is the
                tool's own exception.
        """
        if tool not in self._tools:
            raise LookupError(f"there is no tool named `{tool}`; there are: {', '.join(self._tools)}")
        text, schema = _json.dumps(arguments), self._tools[tool].schema
        if problems := list(_validate.problems(json.loads(text), schema, schema.get("$defs", {}))):
            raise ToolError(f"invalid arguments: {'; '.join(problems)}")

        before = self._connection.values.copy()
        with self:
            try:
                return _wire.decode(_wire.encode(self._tools[tool].call(text)))
            except Exception as error:
                self._connection.values = before
                read = _wire.decode(_wire.encode(failure(error)))
                raise ToolError(
                    str(read.message),
                    data=read.data,
                    attachments=read.attachments,
                    instruction=read.instruction,
                ) from error


class _StandIn:
    def __init__(self, host: Host) -> None:
        self._host = host
        # By session and key, with None as the session for the plugin's scope.
        self.values: dict[tuple[str | None, str], bytes] = {}

    def context(self) -> Context:
        return self._host.context

    def emit(self, event: str) -> None:
        self._host.events.append(json.loads(event))

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        self._host.progress.append((done, total, _wire.optional_text(message, "message")))

    def send(self, request: Request) -> Response:
        if self._host.http is None:
            raise HostError("a test has no network: answer requests with Host(tools, http=...)")
        return self._host.http(request)

    def get(self, scope: Scope, key: str) -> bytes | None:
        return self.values.get((self._owner(scope), key))

    def set(self, scope: Scope, key: str, value: bytes) -> None:
        self.values[self._owner(scope), key] = value

    def delete(self, scope: Scope, key: str) -> None:
        self.values.pop((self._owner(scope), key), None)

    def keys(self, scope: Scope, prefix: str) -> list[str]:
        wanted = self._owner(scope)
        return sorted(key for owner, key in self.values if owner == wanted and key.startswith(prefix))

    def _owner(self, scope: Scope) -> str | None:
        if scope == "plugin":
            return None
        if self._host.context.session is None:
            raise HostError("this call has no session")
        return self._host.context.session
