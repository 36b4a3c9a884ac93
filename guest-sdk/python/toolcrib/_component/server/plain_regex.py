"""Serves the native `regex` package with `re`, for the patterns that mean the same in both."""

import re
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

_FUNCTIONS = ("compile", "findall", "finditer", "fullmatch", "match", "search", "split", "sub", "subn")
_FLAGS = ("A", "ASCII", "DOTALL", "I", "IGNORECASE", "M", "MULTILINE", "S", "U", "UNICODE", "VERBOSE", "X")
# `re` would take POSIX classes and fuzzy matching for plain characters. It rejects the other extensions.
_EXTENSION = re.compile(r"\[:\^?\w+:\]|\{[^{}]*[deis][^{}]*\}")


def fill(module: ModuleType) -> None:
    def forward(name: str) -> Callable[..., Any]:
        refuse = getattr(module, name)

        def function(pattern: Any, *arguments: Any, **options: Any) -> Any:
            is_plain = _is_plain(pattern) and options.keys() <= {
                "count",
                "flags",
                "maxsplit",
                "repl",
                "string",
            }
            return (getattr(re, name) if is_plain else refuse)(pattern, *arguments, **options)

        return function

    vars(module).update({name: forward(name) for name in _FUNCTIONS})
    vars(module).update(
        {name: getattr(re, name) for name in (*_FLAGS, "error", "escape", "Match", "Pattern")}
    )


def _is_plain(pattern: Any) -> bool:
    if not isinstance(pattern, str | bytes):
        return isinstance(pattern, re.Pattern)
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, Warning):
        return False
    return not _EXTENSION.search(pattern if isinstance(pattern, str) else pattern.decode("latin-1"))
