"""The seam between the SDK and whatever runs it: the real host, or a test's stand-in."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

if TYPE_CHECKING:
    from ._context import Context
    from .http import Request, Response

Scope: TypeAlias = Literal["session", "plugin"]


class HostError(Exception):
    """The host refused or failed a request, such as one to a server that was not granted."""


class Connection(Protocol):
    """The host's imports, as the rest of the SDK uses them."""

    def context(self) -> "Context": ...
    def emit(self, event: str) -> None: ...
    def progress(self, done: float, total: float | None, message: str | None) -> None: ...
    def send(self, request: "Request") -> "Response": ...
    def get(self, scope: Scope, key: str) -> bytes | None: ...
    def set(self, scope: Scope, key: str, value: bytes) -> None: ...
    def delete(self, scope: Scope, key: str) -> None: ...
    def keys(self, scope: Scope, prefix: str) -> Sequence[str]: ...


_connection: Connection | None = None


def connect(connection: Connection | None) -> Connection | None:
    """Routes requests to `connection`, and returns the one that had them."""
    global _connection
    previous, _connection = _connection, connection
    return previous


def current() -> Connection:
    if _connection is None:
        raise HostError(
            "there is no host here: use it inside a tool, not on import, "
            "and in a test inside `with toolcrib.testing.Host(tools):`"
        )
    return _connection


def as_bytes(value: bytes | bytearray | memoryview) -> bytes:
    """Exactly `bytes`, since the bindings trap on anything else. `bytes(5)` would hide a mistake."""
    if not isinstance(value, bytes | bytearray | memoryview):
        raise TypeError(f"expected bytes, not {type(value).__name__}")
    return bytes(value)
