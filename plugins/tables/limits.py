"""A clear message for a result that is too large."""

import base64
import json
from typing import Any, TypeVar

_T = TypeVar("_T")

MAX_RESULT_BYTES = (16 << 20) - (64 << 10)
"""The host's default limit on output, less some room for what surrounds the rows."""
MAX_RESULT_VALUES = 1_900_000
"""A little below the host's limit on the JSON values in a result, which counts an array as four."""


class Budget:
    """Counts a result as it grows, to stop with advice where the host would only refuse it."""

    def __init__(self, advice: str) -> None:
        self._advice, self._bytes, self._values = advice, 0, 0

    def spend(self, part: _T) -> _T:
        text = part if isinstance(part, str) else json.dumps(part, ensure_ascii=False, default=_as_base64)
        self._bytes += len(text.encode())
        self._values += len(part) + 4 if isinstance(part, list | dict) else 0
        self.check_size(self._bytes)
        if self._values > MAX_RESULT_VALUES:
            raise ValueError(f"the result has more than {MAX_RESULT_VALUES:,} values. {self._advice}")
        return part

    def check_size(self, size: int) -> None:
        if size > MAX_RESULT_BYTES:
            raise ValueError(f"the result exceeds the output limit of 16 MiB. {self._advice}")


def _as_base64(blob: Any) -> str:
    return base64.b64encode(blob).decode()
