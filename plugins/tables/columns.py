"""Columns in memory, in a form that takes little more room than the file does."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from numerals import SEPARATOR
from table import Cell, Number, Table, as_text

EMPTY_STRING = "\x1e"
"""Stands for JSON's `""`, because an empty cell stands for null. Regexes take it for a space."""

_TOTAL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)


@dataclass
class Column:
    """One column's cells, as text.

    Attributes:
        chunks: The cells of each batch, joined by `SEPARATOR`.
        types: The types that the cells had, if the format has types.
        has_decimal_point: Whether a cell that the format declares to be a number has one.
    """

    name: str
    rows: int = 0
    chunks: list[str] = field(default_factory=list)
    types: set[type] = field(default_factory=set)
    has_decimal_point: bool = False

    def extend(self, cells: Sequence[Cell], has_types: bool) -> None:
        if has_types:
            types = set(map(type, cells))
            self.types |= types - {type(None)}
            if Number in types and not self.has_decimal_point:
                self.has_decimal_point = "." in "".join(filter(Number.__instancecheck__, cells))
            if not types <= {str, Number} or "" in cells:
                cells = [EMPTY_STRING if cell == "" else as_text(cell) for cell in cells]
        chunk = SEPARATOR.join(cells)
        if chunk.count(SEPARATOR) >= len(cells):
            raise ValueError(f"column `{self.name}` contains a NUL character, which no cell may")
        self.chunks.append(chunk)
        self.rows += len(cells)

    def cells(self, rewrite: Callable[[str], str] = str) -> Iterator[str]:
        """Yields each cell, after `rewrite` has changed its chunk."""
        return itertools.chain.from_iterable(rewrite(chunk).split(SEPARATOR) for chunk in self.chunks)

    def pick(self, positions: list[int]) -> list[str]:
        """Returns the cells at these positions, and splits only the chunks that have one."""
        found, wanted, start = {}, sorted(positions, reverse=True), 0
        for chunk in itertools.takewhile(lambda _: wanted, self.chunks):
            end = start + chunk.count(SEPARATOR) + 1
            cells = chunk.split(SEPARATOR) if wanted[-1] < end else []
            while wanted and wanted[-1] < end:
                position = wanted.pop()
                found[position] = without_marker(cells[position - start])
            start = end
        return [found[position] for position in positions]


def without_marker(text: str) -> str:
    return text.replace(EMPTY_STRING, "")


def load(table: Table, names: Iterable[str]) -> list[Column]:
    """Reads the named columns, in the table's order. Adds a note if the last row looks like a total."""
    wanted = set(names)
    columns = {index: Column(name) for index, name in enumerate(table.columns) if name in wanted}
    label = ""
    for batch in table.batches():
        for index, column in columns.items():
            column.extend(batch[index], table.has_types)
        label = next(filter(None, (as_text(cells[-1]) for cells in batch)), "")
    if _TOTAL.fullmatch(label):
        table.notes.append(
            f"Warning: the last row, `{label.strip()}`, looks like a total, but counts as data."
        )
    return list(columns.values())
