"""Values that outlive a call, as two dict-like stores of JSON.

    state.plugin["visits"] = state.plugin.get("visits", 0) + 1

A call's writes land together if it succeeds, and otherwise not at all.
"""

import json
from collections.abc import Iterator, MutableMapping
from typing import Any

from . import _host, _json

__all__ = ["Store", "plugin", "session"]


class Store(MutableMapping[str, Any]):
    """The type of `plugin` and `session`.

    Reading gives a copy, as with `shelve`: after changing a list or a dict, assign it again.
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
        """Removes every value."""
        # The inherited method would parse each value, and so fail on bytes.
        for key in self:
            _host.current().delete(self._scope, key)

    def keys_with_prefix(self, prefix: str) -> list[str]:
        """Returns the keys that start with `prefix`, in order."""
        return list(_host.current().keys(self._scope, _checked(prefix)))

    def get_bytes(self, key: str) -> bytes | None:
        """Reads a value as it is stored."""
        return _host.current().get(self._scope, _checked(key))

    def set_bytes(self, key: str, value: bytes) -> None:
        """Stores bytes as they are."""
        _host.current().set(self._scope, _checked(key), _host.as_bytes(value))


def _checked(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError(f"a key is a str, not {type(key).__name__}")
    key.encode()  # a lone surrogate raises here, where it would trap in the bindings
    return key


plugin = Store("plugin")
"""Seen by all of this plugin's calls."""

session = Store("session")
"""Seen by this plugin's calls in the same session. Raises `HostError` in a call that has none."""
