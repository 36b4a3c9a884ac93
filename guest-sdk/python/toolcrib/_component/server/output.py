"""Stands in for standard output and standard error, so that a failed start can quote the server."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any

# The maximum number of bytes that are kept. They are the last ones.
_MAX_KEPT = 2048
_STANDARD_ERROR = 2

_kept = bytearray()
_is_capturing = False


class _Sink(io.RawIOBase):
    name = "<stderr>"

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return _STANDARD_ERROR

    def write(self, data: Any) -> int:
        if not _is_capturing:
            return os.write(_STANDARD_ERROR, data)
        _kept.extend(data)
        del _kept[:-_MAX_KEPT]
        return len(data)

    def close(self) -> None:
        """Servers wrap `sys.stdout.buffer` anew, and the old wrapper closes it when it is collected."""


class _Buffer(io.BufferedWriter):
    def close(self) -> None:
        self.flush()


def install() -> None:
    """Runs before each start, since the one before may have replaced or detached the streams."""
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(_Buffer(_Sink()), "utf-8", "backslashreplace", line_buffering=True) for _ in range(2)
    )


@contextlib.contextmanager
def captured() -> Iterator[None]:
    """Keeps what the block prints for `last_words`, and out of the log."""
    global _is_capturing
    _kept.clear()
    _is_capturing = True
    try:
        yield
    finally:
        flush()
        _is_capturing = False


def last_words() -> str:
    return _kept.decode(errors="replace").strip()


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(ValueError, AttributeError):  # the server closed or removed it
            stream.flush()
