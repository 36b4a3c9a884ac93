"""Values that outlive a call, as two dict-like stores of JSON.

    state.plugin["visits"] = state.plugin.get("visits", 0) + 1

A call's writes are committed together if it succeeds, and discarded if it fails.
"""

import json
from collections.abc import Iterator, MutableMapping
from typing import Any

from . import _coerce, _host, _json

__all__ = ["Store", "plugin", "session"]


class Store(MutableMapping[str, Any]):
    """The type of `plugin` and `session`.

    Reading gives a copy, as with `shelve`: after changing a list or a dict, assign it again.

        cities = state.session.get("cities", [])
        cities.append("Oslo")
        state.session["cities"] = cities

    Raises:
        HostError: From any operation, if no call is in progress or the host refuses or fails it.
        KeyError: `store[key]` or `del store[key]` names a key that has no value.
        TypeError: A key is not a string, or an assigned value has no JSON form.
        ValueError: A value that is read is not JSON, or an assigned one contains NaN or an infinity.
    """

    def __init__(self, scope: _host.Scope) -> None:
        self._scope: _host.Scope = scope

    def __getitem__(self, key: str) -> Any:
        stored = self.get_bytes(key)
        if stored is None:
            raise KeyError(key)
        try:
            return json.loads(stored)
        except ValueError as error:
            raise ValueError(f"the stored value `{key}` is not JSON; read it with get_bytes") from error

    def __setitem__(self, key: str, value: object) -> None:
        self.set_bytes(key, _json.dumps(value).encode())

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        _host.current().delete(self._scope, key)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and self.get_bytes(key) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys_with_prefix(""))

    def __len__(self) -> int:
        return len(self.keys_with_prefix(""))

    def __repr__(self) -> str:
        return f"toolcrib.state.{self._scope}"

    def clear(self) -> None:
        """Removes every value.

        Raises:
            HostError: The host refused or failed the operation.
        """
        # The inherited method parses each value, so it would fail on one that is not JSON.
        for key in self:
            _host.current().delete(self._scope, key)

    def keys_with_prefix(self, prefix: str) -> list[str]:
        """Returns the keys that start with `prefix`, sorted.

        Raises:
            HostError: The host refused or failed the operation.
            TypeError: `prefix` is not a string.
        """
        return list(_host.current().keys(self._scope, _validated_key(prefix)))

    def get_bytes(self, key: str) -> bytes | None:
        """Returns the stored bytes without parsing them, or None if the key has no value.

        Raises:
            HostError: The host refused or failed the operation.
            TypeError: `key` is not a string.
        """
        return _host.current().get(self._scope, _validated_key(key))

    def set_bytes(self, key: str, value: bytes) -> None:
        """Stores bytes without encoding them as JSON.

        Raises:
            HostError: The host refused or failed the operation.
            TypeError: `key` is not a string, or `value` is not bytes.
        """
        _host.current().set(self._scope, _validated_key(key), _coerce.as_bytes(value))


def _validated_key(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError(f"a key must be a str, not {type(key).__name__}")
    key.encode()  # raises on a lone surrogate, which would make the bindings trap
    return key


plugin = Store("plugin")
"""Shared by all of this plugin's calls."""

session = Store("session")
"""Shared by this plugin's calls in the same session. Raises `HostError` in a call without a session."""
