"""Statistics of a table's columns."""

import itertools
import json
import math
import operator
from collections import Counter
from typing import Any

import columns
from columns import EMPTY_STRING, Column
from inference import Kind, infer
from table import Cell, Table, as_json, as_text
from writing import json_number

_FIRST_ROWS = 3


def describe(table: Table) -> dict[str, Any]:
    """Adds what is doubtful to the table's notes."""
    loaded = columns.load(table, table.columns)
    first_batch = next(table.batches(), [[]] * len(loaded))
    summaries, first_cells = [], []
    for column, cells in zip(loaded, first_batch, strict=True):
        kind = infer(column, table)
        table.notes += kind.remarks()
        summaries.append(_summary(column, kind))
        first_cells.append([_value(cell, kind, table) for cell in cells[:_FIRST_ROWS]])
        column.chunks.clear()
    first_rows = [list(row) for row in zip(*first_cells, strict=True)]
    description = {"rows": loaded[0].rows, "columns": summaries, "first_rows": first_rows}
    return description | ({"other_sheets": table.other_sheets} if table.other_sheets else {})


def _summary(column: Column, kind: Kind) -> dict[str, Any]:
    if kind.notation:
        cells = filter(None, column.cells(kind.notation.plain))
        numbers: list[float] = sorted(map(int if kind.name == "integer" else float, cells))
        present, distinct = (
            len(numbers),
            1 + sum(map(operator.ne, numbers, itertools.islice(numbers, 1, None))),
        )
        details = _statistics(numbers) | ({"unit": kind.notation.unit} if kind.notation.unit else {})
    else:
        counts = Counter(filter(None, column.cells()) if kind.name != "empty" else ())
        present, distinct = counts.total(), len(counts)
        details = {"commonest": {"" if it == EMPTY_STRING else it: n for it, n in counts.most_common(5)}}
        details |= {"warning": kind.doubt} if kind.doubt else {}
    return {
        "name": column.name,
        "type": kind.name,
        "empty": column.rows - present,
        "distinct": distinct,
    } | details


def _statistics(ordered: list[float]) -> dict[str, Any]:
    count = len(ordered)
    try:
        mean = math.fsum(ordered) / count
    except OverflowError:
        mean = math.fsum(number / count for number in ordered)
    median = ordered[count // 2] if count % 2 else ordered[count // 2 - 1] / 2 + ordered[count // 2] / 2
    return {"min": ordered[0], "max": ordered[-1], "mean": mean, "median": median}


def _value(cell: Cell, kind: Kind, table: Table) -> Cell:
    if kind.notation:
        plain = kind.notation.plain(as_text(cell))
        return json.loads(json_number(plain))
    if table.has_types:
        # A number in a column of text may be too long for the receiver's JSON parser.
        return str(cell) if isinstance(cell, str) else json.loads(as_json(cell), parse_float=_finite)
    return cell if cell and kind.name != "empty" else None


def _finite(text: str) -> float | str:
    return number if math.isfinite(number := float(text)) else text
