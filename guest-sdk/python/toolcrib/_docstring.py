"""Google-style docstrings."""

import inspect
import re
from typing import NamedTuple

_HEADINGS = {"Args:", "Arguments:", "Parameters:", "Keyword Args:", "Attributes:"}
_ENTRY = re.compile(r"(\w+)\s*(?:\(.*?\))?\s*:\s*(.*)")


class Docstring(NamedTuple):
    description: str
    """All but the block that describes the arguments."""
    entries: dict[str, str]


def parse(text: str | None) -> Docstring:
    prose: list[str] = []
    entries: dict[str, list[str]] = {}
    entry: list[str] = []
    # The indents of the open block's heading, and of its entries.
    heading: int | None = None
    column: int | None = None

    for line in inspect.cleandoc(text or "").splitlines():
        words = line.strip()
        indent = len(line) - len(line.lstrip())
        if words in _HEADINGS:
            heading, column, entry = indent, None, []
        elif heading is None or (words and indent <= heading):
            heading = None
            prose.append(line.rstrip())
        elif words:
            column = indent if column is None else column
            if indent <= column and (match := _ENTRY.fullmatch(words)):
                entry = entries[match[1]] = [match[2]]
            else:
                entry.append(words)

    return Docstring(
        "\n".join(prose).strip(), {name: " ".join(lines).strip() for name, lines in entries.items()}
    )
