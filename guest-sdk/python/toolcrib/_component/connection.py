"""The `Connection` to the real host, through the bindings that componentize-py generates."""

import json
import math
from collections.abc import Awaitable, Callable
from typing import TypeVar, TypeVarTuple

from componentize_py_types import Err
from wit_world.imports import context, http, state, tools

from .. import _coerce
from .._calls import CallError, Definition, Reply
from .._host import Context, FailureKind, HostError, Scope
from ..http import Request, Response

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")

_SCOPES = {"session": state.Scope.SESSION, "plugin": state.Scope.PLUGIN}
# From `logging`'s DEBUG (10) to its ERROR (40).
_LEVELS = [context.Level.DEBUG, context.Level.INFO, context.Level.WARN, context.Level.ERROR]
_FAILURE_KINDS: dict[http.FailureKind, FailureKind] = {
    http.FailureKind.DENIED: "denied",
    http.FailureKind.TIMEOUT: "timeout",
    http.FailureKind.FAILED: "failed",
}
_MAX_MILLISECONDS = 2**32 - 1


class HostConnection:
    def context(self) -> Context:
        call = context.current()
        return Context(id=call.id, session=call.session, turn=call.turn, metadata=json.loads(call.metadata))

    def emit(self, event: str) -> None:
        context.emit(_coerce.text(event))

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        context.progress(done, total, _coerce.optional_text(message, "message"))

    def send(self, request: Request) -> Response:
        finished = self.wait([self.start(request)], None)
        assert finished, "a wait without a timeout ends only with an outcome"
        _, outcome = finished
        if isinstance(outcome, HostError):
            raise outcome
        return outcome

    def start(self, request: Request) -> int:
        text = _coerce.text
        headers = request.headers
        pairs = [(text(name), text(value)) for name in headers for value in headers.get_all(name)]
        message = http.Request(text(request.method), text(request.url), pairs, request.body)
        connect, read = _milliseconds(request._connect_timeout), _milliseconds(request.timeout)
        return http.start(message, http.Options(connect, read, bool(request.follow_redirects)))

    def wait(self, ids: list[int], timeout: float | None) -> tuple[int, Response | HostError] | None:
        finished = http.wait(ids, _milliseconds(timeout))
        if finished is None:
            return None
        outcome = finished.outcome.value
        if isinstance(outcome, http.Failure):
            return finished.id, HostError(outcome.message, kind=_FAILURE_KINDS[outcome.kind])
        return finished.id, Response(outcome.status, outcome.body, headers=outcome.headers)

    def cancel(self, id: int) -> None:
        http.cancel(id)

    def get(self, scope: Scope, key: str) -> bytes | None:
        return _call_host(state.get, _SCOPES[scope], key)

    def set(self, scope: Scope, key: str, value: bytes) -> None:
        _call_host(state.set, _SCOPES[scope], key, value)

    def delete(self, scope: Scope, key: str) -> None:
        _call_host(state.delete, _SCOPES[scope], key)

    def keys(self, scope: Scope, prefix: str) -> list[str]:
        return _call_host(state.keys, _SCOPES[scope], prefix)

    def tool_names(self) -> list[str]:
        return tools.names()

    def search_tools(self, query: str, limit: int) -> list[str]:
        return tools.search(query, limit)

    def describe_tool(self, name: str) -> Definition | None:
        if (found := tools.describe(name)) is None:
            return None
        schema, traits = json.loads(found.schema), json.loads(found.metadata or "{}")
        return Definition(name=found.name, description=found.description, schema=schema, traits=traits)

    def call_tool(self, name: str, arguments: str) -> Reply:
        try:
            return tools.call(name, arguments)
        except Err as error:
            raise _call_error(error.value) from None

    def call_tool_async(self, name: str, arguments: str) -> Awaitable[Reply]:
        from .adapters import event_loop  # imported here because only plugins with async tools have asyncio

        return event_loop.call_tool(name, arguments)

    def start_call(self, name: str, arguments: str) -> int:
        return tools.start(name, arguments)

    def wait_for_call(self, ids: list[int], timeout: float | None) -> tuple[int, Reply | CallError] | None:
        if (finished := tools.wait(ids, _milliseconds(timeout))) is None:
            return None
        outcome = finished.outcome.value
        return finished.id, _call_error(outcome) if isinstance(outcome, tools.Failure) else outcome

    def cancel_call(self, id: int) -> None:
        tools.cancel(id)


def log(level: int, message: str) -> None:
    """Sends a message at one of `logging`'s levels."""
    context.log(_LEVELS[min(max(level // 10, 1), 4) - 1], _coerce.text(message))


def _call_error(failure: tools.Failure) -> CallError:
    return CallError(failure.message, kind=failure.kind, data=json.loads(failure.data or "null"))


def _milliseconds(seconds: float | None) -> int | None:
    return None if seconds is None else math.ceil(min(max(seconds * 1000, 0), _MAX_MILLISECONDS))


def _call_host(function: Callable[[*_Arguments], _T], *arguments: *_Arguments) -> _T:
    """Calls a host function, and raises its error as a `HostError`."""
    try:
        return function(*arguments)
    except Err as error:
        raise HostError(error.value) from None
