"""Opens a file in the mode `a+`.

With `O_APPEND`, WASI's C library moves to the end whenever it is asked for the position, so `seek(0)` and
`read()` would give nothing. The file is opened without that flag, and each write moves to the end.
"""

import functools
import io
import os
from collections.abc import Callable
from typing import Any


def open_with(open_file: Callable[..., Any]) -> Any:
    """`open_file` is `open` with every argument but the opener."""
    stream = open_file(lambda path, flags: os.open(path, flags & ~os.O_APPEND, 0o666))
    buffer = getattr(stream, "buffer", stream)
    raw = getattr(buffer, "raw", buffer)
    raw.write = functools.partial(_append, raw)
    return stream


def _append(raw: io.FileIO, content: bytes) -> int:
    raw.seek(0, os.SEEK_END)
    return io.FileIO.write(raw, content)
