"""The SDK's interface to whatever runs it: the real host, or the fake one in `testing`.

`Context` is defined beside `Connection` because each uses the other.
"""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

from . import _json
from ._calls import CallError, Definition, Reply
from ._http_messages import Request, Response

Scope: TypeAlias = Literal["session", "plugin"]
FailureKind: TypeAlias = Literal["denied", "timeout", "failed"]


class HostError(Exception):
    """The host refused or failed a request, such as one to a server that was not granted.

    Attributes:
        kind: `"denied"` if the plugin's grants do not allow an HTTP request, `"timeout"` if the
            request's own timeout passed, and `"failed"` for any other cause.
    """

    def __init__(self, *args: object, kind: FailureKind = "failed") -> None:
        super().__init__(*args)
        self.kind = kind


@dataclass(frozen=True, kw_only=True, slots=True)
class Context:
    """The call in progress. A tool receives it through a parameter of this type.

        def import_rows(rows: list[str], context: Context) -> str:
            '''Imports rows.'''
            context.progress(0, len(rows), "starting")
            ...

    Attributes:
        id: The call's id.
        session: The conversation that the call belongs to, or None.
        turn: The conversation's turn.
        metadata: Values from the program that embeds the host.
    """

    id: str = ""
    session: str | None = None
    turn: int = 0
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def current() -> "Context":
        """Returns the context of the call in progress.

        Raises:
            HostError: No call is in progress, as when the module is being imported.
        """
        return current().context()

    def emit(self, event: Mapping[str, object]) -> None:
        """Sends a JSON object to the client's interface. The model does not see it.

        Raises:
            TypeError: `event` is not a mapping, or contains a value that has no JSON form.
            ValueError: `event` contains NaN or an infinity.
            HostError: No call is in progress.
        """
        if not isinstance(event, Mapping):
            raise TypeError(f"an event must be a dict, not {type(event).__name__}")
        current().emit(_json.dumps(event))

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Reports that `done` of `total` units of work are complete. Omit `total` if it is unknown.

        Raises:
            TypeError: `message` is not a string.
            HostError: No call is in progress.
        """
        current().progress(float(done), None if total is None else float(total), message)


class Connection(Protocol):
    """The functions that the host provides: the WIT's `context`, `http`, `state` and `tools`."""

    def context(self) -> Context: ...
    def emit(self, event: str) -> None: ...
    def progress(self, done: float, total: float | None, message: str | None) -> None: ...
    def send(self, request: Request) -> Response: ...
    def get(self, scope: Scope, key: str) -> bytes | None: ...
    def set(self, scope: Scope, key: str, value: bytes) -> None: ...
    def delete(self, scope: Scope, key: str) -> None: ...
    def keys(self, scope: Scope, prefix: str) -> Sequence[str]: ...
    def tool_names(self) -> list[str]: ...
    def search_tools(self, query: str, limit: int) -> list[str]: ...
    def describe_tool(self, name: str) -> Definition | None: ...
    def call_tool(self, name: str, arguments: str) -> Reply: ...
    def call_tool_async(self, name: str, arguments: str) -> Awaitable[Reply]: ...


class ConcurrentConnection(Connection, Protocol):
    """What the real host adds, so that the event loop can run several requests and calls at once."""

    def start(self, request: Request) -> int: ...
    def wait(self, ids: list[int], timeout: float | None) -> tuple[int, Response | HostError] | None: ...
    def cancel(self, id: int) -> None: ...
    def start_call(self, name: str, arguments: str) -> int: ...
    def wait_for_call(
        self, ids: list[int], timeout: float | None
    ) -> tuple[int, Reply | CallError] | None: ...
    def cancel_call(self, id: int) -> None: ...


_connection: Connection | None = None


def connect(connection: Connection | None) -> Connection | None:
    """Makes `connection` the current one, and returns the previous one."""
    global _connection
    previous, _connection = _connection, connection
    return previous


def current() -> Connection:
    """Returns the current connection, or raises `HostError` if there is none."""
    if _connection is None:
        raise HostError(
            "no host is available: use the context, state and HTTP inside a tool, not at import time; "
            "in a test, use them inside `with toolcrib.testing.Host(tools):`"
        )
    return _connection
