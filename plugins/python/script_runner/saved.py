"""`saved`: JSON values that a session's scripts share."""

import json
from collections.abc import Iterator, MutableMapping
from typing import Any

from toolcrib import Context, state

_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


class Saved(MutableMapping[str, Any]):
    """Keeps each value that the script has read, and writes it at the end, so changes in place count."""

    __slots__ = ("_as_read", "_has_session", "_values")  # so that `saved.key = 1` is an error

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._as_read: dict[str, bytes] = {}
        self._has_session = False

    def __getitem__(self, key: str) -> Any:
        if key not in self._values:
            stored = self._store().get_bytes(key)
            if stored is None:
                raise KeyError(key)
            self._values[key], self._as_read[key] = json.loads(stored), stored
        return self._values[key]

    def __setitem__(self, key: str, value: object) -> None:
        # Written now too, so that an error has the script's line. The host discards it if the script fails.
        self._store().set_bytes(key, stored := _to_json(key, value))
        self._values[key], self._as_read[key] = value, stored

    def __delitem__(self, key: str) -> None:
        del self._store()[key]
        self._values.pop(key, None)

    def __iter__(self) -> Iterator[str]:
        return iter(self._store())

    def __len__(self) -> int:
        return len(self._store())

    def __repr__(self) -> str:
        return repr(dict(self))

    def write_changes(self) -> None:
        for key, value in self._values.items():
            if (stored := _to_json(key, value)) != self._as_read[key]:
                state.session.set_bytes(key, stored)

    def _store(self) -> state.Store:
        if not self._has_session:
            if Context.current().session is None:
                raise RuntimeError("`saved` needs a session, and this call has none")
            self._has_session = True
        return state.session


def _to_json(key: str, value: object) -> bytes:
    """Refuses what a later script would read back as something else. Only a tuple may become a list."""
    try:
        text = _encode(value)
        if json.loads(text) != value:
            _check_keys(value)
    except (TypeError, ValueError) as error:
        raise TypeError(f"saved[{key!r}] must be JSON: {error}") from None
    return text.encode()


def _check_keys(value: object) -> None:
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                raise TypeError(f"a key must be a str, not {key!r}")
            _check_keys(item)
    elif isinstance(value, list | tuple):
        for item in value:
            _check_keys(item)
