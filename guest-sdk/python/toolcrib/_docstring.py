"""Parses Google-style docstrings."""

import inspect
import re
from typing import NamedTuple

_HEADINGS = {"Args:", "Arguments:", "Parameters:", "Keyword Args:", "Attributes:"}
_ENTRY = re.compile(r"(\w+)\s*(?:\(.*?\))?\s*:\s*(.*)")


class Docstring(NamedTuple):
    description: str
    """The text without its `Args:` or `Attributes:` block."""
    entries: dict[str, str]
    """The description of each argument or attribute, by name."""


def parse(text: str | None) -> Docstring:
    prose: list[str] = []
    entries: dict[str, list[str]] = {}
    entry: list[str] = []
    # None outside an `Args:` or `Attributes:` block.
    heading_indent: int | None = None
    entry_indent: int | None = None

    for line in inspect.cleandoc(text or "").splitlines():
        stripped = line.strip()
        indent = len(line) - len(line.lstrip())
        if stripped in _HEADINGS:
            heading_indent = indent
            entry_indent = None
            entry = []
        elif heading_indent is None or (stripped and indent <= heading_indent):
            heading_indent = None
            prose.append(line.rstrip())
        elif stripped:
            entry_indent = indent if entry_indent is None else entry_indent
            if indent <= entry_indent and (match := _ENTRY.fullmatch(stripped)):
                entry = entries[match[1]] = [match[2]]
            else:
                entry.append(stripped)

    return Docstring(
        "\n".join(prose).strip(), {name: " ".join(lines).strip() for name, lines in entries.items()}
    )
