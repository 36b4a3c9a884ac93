"""The real host, through componentize-py's bindings."""

import json
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from componentize_py_types import Err
from wit_world.imports import context, http, state

from .. import _wire
from .._context import Context
from .._host import HostError, Scope
from ..http import Request, Response

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")

_SCOPES = {"session": state.Scope.SESSION, "plugin": state.Scope.PLUGIN}
# From `logging`'s DEBUG (10) to its ERROR (40).
_LEVELS = [context.Level.DEBUG, context.Level.INFO, context.Level.WARN, context.Level.ERROR]


class Bindings:
    def context(self) -> Context:
        call = context.current()
        return Context(id=call.id, session=call.session, turn=call.turn, metadata=json.loads(call.metadata))

    def emit(self, event: str) -> None:
        context.emit(_wire.text(event))

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        context.progress(done, total, _wire.optional_text(message, "message"))

    def send(self, request: Request) -> Response:
        text, headers = _wire.text, request.headers
        pairs = [(text(name), text(value)) for name in headers for value in headers.get_all(name)]
        response = _ask(http.send, http.Request(text(request.method), text(request.url), pairs, request.body))
        return Response(response.status, response.body, headers=response.headers)

    def get(self, scope: Scope, key: str) -> bytes | None:
        return _ask(state.get, _SCOPES[scope], key)

    def set(self, scope: Scope, key: str, value: bytes) -> None:
        _ask(state.set, _SCOPES[scope], key, value)

    def delete(self, scope: Scope, key: str) -> None:
        _ask(state.delete, _SCOPES[scope], key)

    def keys(self, scope: Scope, prefix: str) -> list[str]:
        return _ask(state.keys, _SCOPES[scope], prefix)


def log(level: int, message: str) -> None:
    """Sends a message at one of `logging`'s levels."""
    context.log(_LEVELS[min(max(level // 10, 1), 4) - 1], _wire.text(message))


def _ask(function: Callable[[*_Arguments], _T], *arguments: *_Arguments) -> _T:
    try:
        return function(*arguments)
    except Err as refusal:
        raise HostError(refusal.value) from None
