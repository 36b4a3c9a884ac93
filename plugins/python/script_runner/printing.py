"""Collects what a script prints."""

import contextlib
import io
import sys
from typing import Any

from . import source

MAX_BYTES = 4 << 20


def show_warning(message: object, category: type, file: str, line: int, *_: object) -> None:
    """Replaces `warnings.showwarning`, which would name the runner's files."""
    place = f" (line {line})" if file == source.FILE else ""
    print(f"{category.__name__}: {message}{place}", file=sys.stderr)


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self.kept = bytearray()
        self.total = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        self.kept += view[: MAX_BYTES - len(self.kept)]
        self.total += len(view)
        return len(view)

    def close(self) -> None:
        """Stays open, since a script's own wrapper would close it when it is collected."""


class Printed:
    """Stands in for both standard output and standard error, which keeps their order."""

    def __init__(self) -> None:
        self._sink = _Sink()
        # The wrapper gathers small writes in C, so few of them reach the sink.
        self.stream = io.TextIOWrapper(self._sink, "utf-8", "backslashreplace", "\n")  # type: ignore[type-var]

    def text(self) -> str:
        for stream in (self.stream, sys.stdout, sys.stderr):
            # The script may have detached or replaced a stream.
            with contextlib.suppress(AttributeError, ValueError):
                stream.flush()
        text = self._sink.kept.decode(errors="replace").removesuffix("\n")
        if dropped := self._sink.total - len(self._sink.kept):
            text += f"\n[{dropped} more bytes were dropped: a script may print {MAX_BYTES >> 20} MiB]"
        return text
