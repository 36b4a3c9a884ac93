"""Reading CSV and its relatives, with no Python code that runs for each row of a regular file."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TextIO

import numerals
from table import HEADER_SEARCH_ROWS, Batch, Rows, Table, find_header, fit, with_header

_BATCH_CHARACTERS = 128 << 10
_EXCEL_DECLARATION = re.compile(r'"?sep=([^"\n])"?[,;\t]*\n', re.IGNORECASE)
# Follows the last line. If it ends up inside a cell, that cell's quote was never closed.
_END = "\0"

csv.field_size_limit(2**31 - 1)


@dataclass
class _Layout:
    """Where a file's rows start and how they are split.

    Attributes:
        is_spaced: Whether a space follows each delimiter, as people type it.
        top: The header, and the rows above it.
        is_even: Whether the first rows are as wide as the header.
    """

    delimiter: str
    is_spaced: bool
    top: Rows
    is_even: bool

    @property
    def width(self) -> int:
        return len(self.top[-1])

    def reader(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.is_spaced)


def read(open_text: Callable[[], TextIO], delimiter: str | None) -> Table:
    with open_text() as stream:
        start = stream.read(_BATCH_CHARACTERS) + stream.readline()
    if declaration := _EXCEL_DECLARATION.match(start):
        delimiter, start = declaration[1], start[declaration.end() :]
    layout = _layout(start, delimiter) if delimiter else _detect(start)

    def batches() -> Iterator[Batch]:
        with open_text() as stream:
            if declaration:
                stream.readline()
            yield from _batches(stream, layout)

    table = with_header(layout.top, batches)
    table.prefers_point = layout.delimiter == ","
    return table


def _layout(start: str, delimiter: str) -> _Layout:
    rows = list(itertools.islice(csv.reader(io.StringIO(start), delimiter=delimiter), HEADER_SEARCH_ROWS))
    position = find_header(rows)
    header = rows[position]
    is_spaced = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    if is_spaced:
        reader = csv.reader(io.StringIO(start), delimiter=delimiter, skipinitialspace=True)
        rows = list(itertools.islice(reader, HEADER_SEARCH_ROWS))
    widths = set(map(len, filter(None, rows[position:])))
    return _Layout(delimiter, is_spaced, rows[: position + 1], len(widths) == 1)


def _detect(start: str) -> _Layout:
    """Prefers the delimiter that splits the first rows evenly, then the one that finds the most columns."""
    # A comma loses a tie, since it is the likeliest to be part of a cell.
    layouts = {delimiter: _layout(start, delimiter) for delimiter in "\t;,|"}
    best = max(
        layouts.values(),
        key=lambda it: (it.width > 1 and it.is_even, -len(it.top) * (it.width > 1), it.width),
    )
    if best.width > 1:
        return best
    # A single column of numbers such as `10,50` has no delimiter to show that its commas are none.
    with_commas = [line for line in start.split("\n")[:HEADER_SEARCH_ROWS] if "," in line]
    return layouts[";" if with_commas and all(map(numerals.parse, with_commas)) else ","]


def _batches(stream: TextIO, layout: _Layout) -> Iterator[Batch]:
    rows_read = len(list(itertools.islice(layout.reader(stream), len(layout.top))))
    while text := stream.read(_BATCH_CHARACTERS) + stream.readline():
        if batch := _split(text, layout):
            rows_read += len(batch[0])
            yield batch
            continue
        # A quoted cell may span lines, so the reader may go on into the stream.
        lines = io.StringIO(text).readlines()
        rows = list(itertools.islice(layout.reader(itertools.chain(lines, stream, [_END])), len(lines)))
        if rows[-1] == [_END]:
            rows.pop()
        elif rows[-1] and rows[-1][-1].endswith(_END):
            raise ValueError(f"row {rows_read + len(rows)} opens a quote that is never closed")
        first_number, rows_read = rows_read + 1, rows_read + len(rows)
        if batch := _transpose(rows, layout.width, first_number):
            yield batch


def _split(text: str, layout: _Layout) -> Batch | None:
    """Splits lines faster than `csv` does. Returns None unless they are unquoted, even and not blank."""
    if '"' in text or layout.is_spaced:
        return None
    delimiter, width = layout.delimiter, layout.width
    text = text if text.endswith("\n") else text + "\n"
    # Each line's end becomes a cell, which shows whether every line has the same number of cells.
    marked = text.replace("\n", f"{delimiter}\n{delimiter}")
    lines = (len(marked) - len(text)) // 2
    cells = marked.split(delimiter)
    cells.pop()
    stride = len(cells) // lines
    if stride <= width or cells[stride - 1 :: stride] != ["\n"] * lines:
        return None
    columns = [cells[index::stride] for index in range(stride - 1)]
    has_blank_row = not all(columns[0]) and not all(map(any, zip(*columns, strict=True)))
    return None if has_blank_row or any(map(any, columns[width:])) else columns[:width]


def _transpose(rows: Rows, width: int, first_number: int) -> Batch:
    """Turns rows into columns, without the blank rows. In a single column, `""` is an empty cell."""
    is_kept = list(map(bool, rows) if width == 1 else map(str.strip, map("".join, rows)))
    fit(rows, width, first_number)
    return list(zip(*itertools.compress(rows, is_kept), strict=True))
