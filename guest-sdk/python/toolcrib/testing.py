"""Runs tools in unit tests.

A tool is an ordinary function, so a test can just call it. One that uses the context, state or
HTTP needs a fake host:

    with Host(tools) as host:
        assert host.call("greet", name="Ada").message == "Hello, Ada!"

Logs go through `logging`, so `assertLogs` and pytest's `caplog` see them.

Under `toolcrib test`, `Host.call` runs the built plugin in the real sandbox instead.
"""

import json
import os
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, Self

from . import _coerce, _host, _json, _tools, _wire
from ._fake_tools import FakeTools
from ._host import Context, HostError, Scope
from ._output import Output, ToolError, failure
from ._schema import validate
from .http import Request, Response

__all__ = ["Host"]


class Host:
    """An in-memory host with empty state. Inside `with`, directly called tools use it too.

    Args:
        tools: The plugin's module.
        context: The context that tools receive. The default has the id and the session `test`.
        http: Answers the tools' HTTP requests. Without it, every request fails, unless `toolcrib test`
            runs with a configuration that grants it. Requests from other clients than `toolcrib.http`,
            such as requests and httpx, reach this function only under `toolcrib test`.
        calls: The tools that `toolcrib.tools` can call, as functions by name. Each gets its arguments as
            keywords, and returns or raises what a tool would. One with a docstring and type hints also
            has a schema. A `Host` that has any runs natively, even under `toolcrib test`.

    Attributes:
        context: Assign to it to change the session or the turn.
        http: Assign to it to change the HTTP handler.
        events: The events that tools have emitted.
        progress: The `(done, total, message)` of each progress report.

    Raises:
        TypeError: The module has no tools, or has a function that `toolcrib build` would reject.
    """

    def __init__(
        self,
        tools: ModuleType,
        *,
        context: Context | None = None,
        http: Callable[[Request], Response] | None = None,
        calls: Mapping[str, Callable[..., object]] | None = None,
    ) -> None:
        self.context = context or Context(id="test", session="test")
        self.http = http
        self.events: list[dict[str, Any]] = []
        self.progress: list[tuple[float, float | None, str | None]] = []
        self._tools = _tools.find(tools)
        self._connection = _FakeConnection(self, calls or {})
        self._previous_connections: list[_host.Connection | None] = []

    def __enter__(self) -> Self:
        self._previous_connections.append(_host.connect(self._connection))
        return self

    def __exit__(self, *_: object) -> None:
        _host.connect(self._previous_connections.pop())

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

        The arguments' names and types are validated. Bounds and patterns that pydantic does not check
        are validated only by a real host, as under `toolcrib test`.

        Raises:
            ToolError: The arguments are invalid, or the tool failed. In the second case its writes to
                state are undone, and `__cause__` is the tool's own exception, unless it ran in the sandbox.
            LookupError: There is no tool with this name.
            TypeError: An argument has no JSON form.
        """
        if tool not in self._tools:
            raise LookupError(f"there is no tool named `{tool}`; the tools are: {', '.join(self._tools)}")
        text = _json.dumps(arguments)
        schema = self._tools[tool].schema
        if problems := list(validate.problems(json.loads(text), schema, schema.get("$defs", {}))):
            raise ToolError(f"invalid arguments: {'; '.join(problems)}")

        # The sandbox cannot reach fake tools.
        if (address := os.environ.get("TOOLCRIB_TEST_HOST")) and not self._connection.tool_names():
            return self._call_in_sandbox(address, tool, json.loads(text))
        before = self._connection.values.copy()
        with self:
            try:
                return _wire.decode(_wire.encode(self._tools[tool].call(text)))
            except Exception as error:
                self._connection.values = before
                raise _as_error(_wire.decode(_wire.encode(failure(error)))) from error

    def _call_in_sandbox(self, address: str, tool: str, arguments: dict[str, object]) -> Output:
        from . import _sandbox_call  # imported here because it needs sockets

        outcome = _sandbox_call.call(
            address, tool, arguments, context=self.context, values=self._connection.values, http=self.http
        )
        self.events += outcome.events
        self.progress += outcome.progress
        self._connection.values = outcome.values
        if outcome.failed:
            raise _as_error(outcome.output) from outcome.http_error
        return outcome.output


def _as_error(output: Output) -> ToolError:
    return ToolError(
        str(output.message), data=output.data, attachments=output.attachments, instruction=output.instruction
    )


class _FakeConnection(FakeTools):
    """The `Connection` through which tools use a `Host`."""

    def __init__(self, host: Host, calls: Mapping[str, Callable[..., object]]) -> None:
        super().__init__(calls)
        self._host = host
        # Keyed by `(session, key)`. The session is None for the plugin scope.
        self.values: dict[tuple[str | None, str], bytes] = {}

    def context(self) -> Context:
        return self._host.context

    def emit(self, event: str) -> None:
        self._host.events.append(json.loads(event))

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        self._host.progress.append((done, total, _coerce.optional_text(message, "message")))

    def send(self, request: Request) -> Response:
        if self._host.http is None:
            raise HostError("a test has no network: answer requests with Host(tools, http=...)")
        return self._host.http(request)

    def get(self, scope: Scope, key: str) -> bytes | None:
        return self.values.get((self._session_of(scope), key))

    def set(self, scope: Scope, key: str, value: bytes) -> None:
        self.values[self._session_of(scope), key] = value

    def delete(self, scope: Scope, key: str) -> None:
        self.values.pop((self._session_of(scope), key), None)

    def keys(self, scope: Scope, prefix: str) -> list[str]:
        wanted = self._session_of(scope)
        return sorted(key for session, key in self.values if session == wanted and key.startswith(prefix))

    def _session_of(self, scope: Scope) -> str | None:
        if scope == "plugin":
            return None
        if self._host.context.session is None:
            raise HostError("this call has no session")
        return self._host.context.session
