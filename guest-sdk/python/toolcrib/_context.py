"""The call in progress."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from . import _host, _json


@dataclass(frozen=True, kw_only=True, slots=True)
class Context:
    """The call in progress. A tool receives it through a parameter of this type.

    Attributes:
        id: The call's id.
        session: The conversation that the call belongs to.
        turn: The conversation's turn.
        metadata: Values from the program that embeds the host.
    """

    id: str = ""
    session: str | None = None
    turn: int = 0
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def current() -> "Context":
        """Returns the context of the call in progress."""
        return _host.current().context()

    def emit(self, event: Mapping[str, object]) -> None:
        """Sends a JSON object to the client's interface. The model does not see it."""
        if not isinstance(event, Mapping):
            raise TypeError(f"an event is a dict, not {type(event).__name__}")
        _host.current().emit(_json.dumps(event))

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Says how far the work has come."""
        _host.current().progress(float(done), None if total is None else float(total), message)
