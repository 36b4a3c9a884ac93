"""Writing a table as text."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

import columns
import limits
from columns import Column
from inference import Kind, infer
from table import Format, Table, as_json, as_text

_ADVICE = "Use query_tables to select a part of the table"


def write(table: Table, format: Format) -> str:
    """Text formats keep each cell as written. JSON gets numbers, and the table a note for each doubt."""
    budget = limits.Budget(_ADVICE)
    if format in ("json", "jsonl"):
        separator = ",\n " if format == "json" else "\n"
        text = "".join(budget.spend(record + separator) for record in _records(table)).removesuffix(separator)
        return f"[{text}]" if format == "json" else text
    header = [table.columns, ["---"] * len(table.columns)] if format == "markdown" else [table.columns]
    bodies = (
        zip(*(map(as_text, cells) if table.has_types else cells for cells in batch), strict=True)
        for batch in table.batches()
    )
    text = "".join(budget.spend(_lines(rows, format)) for rows in itertools.chain([header], bodies))
    return text.removesuffix("\n") if format == "markdown" else text


def json_number(plain: str) -> str:
    """Writes a number in JSON's form, with every digit that matters."""
    if not plain:
        return "null"
    if plain.lstrip("-").isdigit():
        return str(int(plain))
    exact, short = Decimal(plain), repr(float(plain))
    return short if Decimal(short) == exact else str(exact)


def _lines(rows: Iterable[Sequence[str]], format: Format) -> str:
    if format == "markdown":
        return "".join(f"| {' | '.join(map(_markdown_cell, row))} |\n" for row in rows)
    out = io.StringIO()
    csv.writer(out, delimiter="\t" if format == "tsv" else ",", lineterminator="\n").writerows(rows)
    return out.getvalue()


def _markdown_cell(text: str) -> str:
    return text.replace("|", "\\|").replace("\r\n", "\n").replace("\n", "<br>")


def _records(table: Table) -> Iterator[str]:
    labels = [f"{as_json(name)}: " for name in table.columns]
    rows: Iterable[Iterable[str]]
    if table.is_json:
        rows = (map(as_json, row) for batch in table.batches() for row in zip(*batch, strict=True))
    else:
        loaded = columns.load(table, table.columns)
        # The names alone may be too much, and then there is no need to convert any cell.
        limits.Budget(_ADVICE).check_size(loaded[0].rows * len("".join(labels)))
        kinds = [infer(column, table) for column in loaded]
        table.notes += (remark for kind in kinds for remark in kind.remarks())
        rows = zip(*map(_json_cells, loaded, kinds), strict=True)
    return ("{" + ", ".join(map(str.__add__, labels, row)) + "}" for row in rows)


def _json_cells(column: Column, kind: Kind) -> Iterator[str]:
    if kind.notation:
        return map(json_number, column.cells(kind.notation.plain))
    if kind.name == "boolean":
        return (cell or "null" for cell in column.cells())
    return (as_json(cell) if cell and kind.name == "text" else "null" for cell in column.cells())
