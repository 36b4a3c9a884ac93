"""Lets NumPy's `tofile` and `fromfile`, and so `save` and `load`, work without `dup`, which WASI lacks.

Their C code gets a descriptor from `os.dup`, and passes it to `fdopen` and then `fclose`. So it gets the same
descriptor with a mark, which tells those two, in the builder's `libc.wat`, to leave it open.
"""

import os
import sys
from types import ModuleType

_BORROWED = 1 << 30


def adapt(_numpy: ModuleType) -> None:
    original = os.dup

    def dup(descriptor: int, /) -> int:
        # Python code could not use a marked descriptor, so it gets the usual error.
        is_from_python = "dup" in sys._getframe(1).f_code.co_names
        return original(descriptor) if is_from_python else descriptor | _BORROWED

    vars(os)["dup"] = dup
