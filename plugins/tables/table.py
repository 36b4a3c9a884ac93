"""A table that is read in batches, and the rules for headers and rows that all formats share."""

import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numerals

Format: TypeAlias = Literal["csv", "tsv", "json", "jsonl", "markdown"]
Cell: TypeAlias = Any  # a JSON value, in which a number is a `Number`
Rows: TypeAlias = list[list[Cell]]
Batch: TypeAlias = Sequence[Sequence[Cell]]
"""Some rows, as one sequence of cells for each column."""

BATCH_ROWS = 4096
HEADER_SEARCH_ROWS = 30

_YEAR = re.compile(r"(19|20)[0-9]{2}")
_quote = json.JSONEncoder(ensure_ascii=False).encode


class Number(str):
    """A cell that its format declares to be a number. It is kept as written, so that nothing rounds it."""

    __slots__ = ()


@dataclass
class Table:
    """A table's header, and a way to read its rows.

    Attributes:
        batches: Reads the rows from the start. No batch is empty.
        has_types: False for formats in which every cell is text.
        is_json: Whether the cells are JSON values already, which a conversion to JSON leaves as they are.
        prefers_point: Whether the format implies that a plain `1.234` has a decimal point.
        decimal: The decimal mark that the caller gave.
        notes: What the caller should know about how the table was read.
    """

    columns: list[str]
    batches: Callable[[], Iterator[Batch]]
    has_types: bool = False
    is_json: bool = False
    prefers_point: bool = False
    decimal: numerals.Mark | None = None
    notes: list[str] = field(default_factory=list)
    other_sheets: list[str] = field(default_factory=list)


def as_text(cell: Cell) -> str:
    if cell is None:
        return ""
    return cell if isinstance(cell, str) else as_json(cell)


def as_json(cell: Cell) -> str:
    if isinstance(cell, Number):
        return cell
    if isinstance(cell, list):
        return "[" + ", ".join(map(as_json, cell)) + "]"
    if isinstance(cell, dict):
        return "{" + ", ".join([f"{_quote(name)}: {as_json(value)}" for name, value in cell.items()]) + "}"
    return _quote(cell)


def excerpt(text: str) -> str:
    """Quotes a cell for a message."""
    return f"`{text.strip()[:60]}`"


def find_header(rows: Rows) -> int:
    """Returns the position of the header, which is below any blank rows and any title."""
    filled = [[text for cell in row if (text := as_text(cell).strip())] for row in rows[:HEADER_SEARCH_ROWS]]
    if not any(filled):
        raise ValueError("the table is empty")
    first = next(position for position, cells in enumerate(filled) if cells)
    widest = max(map(len, filled))
    wide = next(position for position, cells in enumerate(filled) if len(cells) > min(2, widest // 2))
    are_comments = all(cells and cells[0].startswith("#") for cells in filled[first:wide])
    stands_out = len(filled[wide]) > 2 or not all(filled[first:wide]) or are_comments
    has_only_names = all(_YEAR.fullmatch(cell) or not numerals.parse(cell) for cell in filled[wide])
    return wide if stands_out and has_only_names and any(filled[wide + 1 :]) else first


def with_header(top: Rows, batches: Callable[[], Iterator[Batch]]) -> Table:
    """Makes a table whose header is the last row of `top`. Drops columns with neither a name nor a value."""
    names = [as_text(name).strip() for name in top[-1]]
    unused = {index for index, name in enumerate(names) if not name}
    remaining = batches()
    while unused and (batch := next(remaining, None)):
        unused = {index for index in unused if all(map(("", None).__contains__, batch[index]))}
    kept = [index for index in range(len(names)) if index not in unused]
    if not kept:
        raise ValueError("the table is empty")
    columns = unique([names[index] for index in kept])
    table = Table(columns, lambda: ([batch[index] for index in kept] for batch in batches()))
    if title := " ".join(filter(None, map(as_text, itertools.chain(*top[:-1])))).strip():
        table.notes.append(f"The header is row {len(top)}. The text above it was skipped: {excerpt(title)}.")
    return table


def from_rows(rows: Rows, header: int = 0, *, has_types: bool = False) -> Table:
    body = rows[header + 1 :]
    fit(body, len(rows[header]), header + 2, None if has_types else "")
    table = with_header(rows[: header + 1], lambda: in_batches(body))
    table.has_types = has_types
    return table


def in_batches(rows: Rows) -> Iterator[Batch]:
    for start in range(0, len(rows), BATCH_ROWS):
        yield list(zip(*rows[start : start + BATCH_ROWS], strict=True))


def fit(rows: Rows, width: int, first_number: int, filler: Cell = "") -> None:
    """Pads short rows, and trims empty cells from long ones."""
    for index in itertools.compress(itertools.count(), map(width.__ne__, map(len, rows))):
        row = rows[index]
        if "".join(map(as_text, row[width:])).strip():
            raise ValueError(
                f"row {first_number + index} has {len(row)} cells, but the header has {width}. "
                "Put quotes around a cell that contains the delimiter, and remove any text above the header"
            )
        rows[index] = row[:width] + [filler] * (width - len(row))


def unique(names: list[str]) -> list[str]:
    """Renames blank and duplicate columns. SQL ignores case, so `a` and `A` are duplicates."""
    taken: dict[str, str] = {}
    suffixes: dict[str, Iterator[int]] = {}
    for position, name in enumerate(names, start=1):
        chosen = base = name or f"column_{position}"
        while chosen.lower() in taken:
            chosen = f"{base}_{next(suffixes.setdefault(base, itertools.count(2)))}"
        taken[chosen.lower()] = chosen
    return list(taken.values())
