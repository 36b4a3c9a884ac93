"""Keeps libraries' bytecode between builds, because compiling is most of an import's time."""

import contextlib
import itertools
import sys
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from typing import Any

# The host limits how many files a call may create. A later build stores the rest.
_MAX_NEW_FILES = 400


@contextlib.contextmanager
def cached(folder: str, *, except_under: str) -> Iterator[None]:
    """Inside the block, imports read and write their bytecode under `folder`.

    Nothing is stored for the files under `except_under`, which are being edited. Python compares times
    in whole seconds, so it would miss a quick change that keeps a file's size.
    """
    original, written = SourceFileLoader.set_data, itertools.count()

    def set_data(self: SourceFileLoader, *arguments: Any, **options: Any) -> None:
        if not self.path.startswith(f"{except_under}/") and next(written) < _MAX_NEW_FILES:
            original(self, *arguments, **options)

    SourceFileLoader.set_data = set_data  # type: ignore[method-assign]
    sys.pycache_prefix, sys.dont_write_bytecode = folder, False
    try:
        yield
    finally:
        SourceFileLoader.set_data = original  # type: ignore[method-assign]
        sys.pycache_prefix, sys.dont_write_bytecode = None, True
