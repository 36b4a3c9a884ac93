"""Tables in CSV, TSV, JSON, JSON Lines or Markdown: describe, query, convert and compare them."""

import statistics
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import database
import formats
from formats import Cell, Format, Table

from toolcrib import Output, tool

Limit = Annotated[int, {"minimum": 1, "maximum": 10_000}]


@dataclass
class Source:
    """A table whose first row names its columns. Give `text` or `path`.

    Attributes:
        text: The table itself.
        path: The path of a file that contains the table.
        format: Detected when left out. csv accepts commas, semicolons or pipes as the delimiter.
    """

    text: str | None = None
    path: str | None = None
    format: Format | None = None

    def read(self) -> Table:
        if self.text is not None and self.path is None:
            return formats.read(self.text, self.format)
        if self.path is not None and self.text is None:
            return formats.read(formats.decode(Path(self.path).read_bytes()), self.format)
        raise ValueError("give a table's `text` or its `path`, and not both")


@dataclass
class NamedSource(Source):
    """A table whose first row names its columns. Give `text` or `path`.

    Attributes:
        name: The table's name in the query.
    """

    name: str = "t"


@tool(read_only=True, capabilities=["data"], routing_hint="Use first, to learn a CSV file's columns.")
def describe_table(table: Source) -> dict[str, Any]:
    """Summarises a table: its size, its first rows, and each column's type, gaps, range and commonest values.

    Args:
        table: The table to summarise.
    """
    columns, rows = table.read().typed()
    return {
        "rows": len(rows),
        "columns": [_summary(name, [row[index] for row in rows]) for index, name in enumerate(columns)],
        "first_rows": rows[:3],
    }


@tool(read_only=True, capabilities=["data"], routing_hint="Filter, sort, group, total or join CSV data.")
def query_tables(
    sql: str, tables: Annotated[list[NamedSource], {"minItems": 1}], limit: Limit = 100
) -> Output:
    """Runs one SQLite SELECT over tables, to filter, sort, group or join them. Empty cells are NULL.

    Args:
        sql: The query, such as `SELECT city, sum("unit price") FROM t GROUP BY city`.
        tables: The tables that the query names.
        limit: The maximum number of rows to return.
    """
    columns, rows = database.select(
        sql, [(source.name, source.read().typed()) for source in tables], limit + 1
    )
    truncated = len(rows) > limit
    return Output(
        f"Only the first {limit} rows are shown." if truncated else None,
        data={"columns": columns, "rows": rows[:limit], "truncated": truncated},
    )


@tool(read_only=True, capabilities=["data"])
def convert_table(table: Source, to: Format) -> str:
    """Rewrites a table in another format.

    Args:
        table: The table to convert.
        to: The format to write.
    """
    return formats.write(table.read(), to)


@tool(read_only=True, capabilities=["data"])
def compare_tables(
    before: Source, after: Source, key: Annotated[list[str], {"minItems": 1}], limit: Limit = 100
) -> dict[str, Any]:
    """Finds the rows that were added, removed or changed between two versions of a table.

    Args:
        before: The older version.
        after: The newer version.
        key: The columns that identify a row.
        limit: The maximum number of rows to list of each kind. The counts are always complete.
    """
    older, newer = before.read(), after.read()
    old, new = _by_key(older, key, "before"), _by_key(newer, key, "after")
    shared = [name for name in older.columns if name in newer.columns]
    changed = []
    for identity, was in old.items():
        now = new.get(identity, was)
        if cells := {name: {"from": was[name], "to": now[name]} for name in shared if was[name] != now[name]}:
            changed.append({"key": dict(zip(key, identity, strict=True)), "cells": cells})
    found: dict[str, list[Any]] = {
        "added": [row for identity, row in new.items() if identity not in old],
        "removed": [row for identity, row in old.items() if identity not in new],
        "changed": changed,
    }
    return {
        "counts": {kind: len(rows) for kind, rows in found.items()},
        "added_columns": [name for name in newer.columns if name not in shared],
        "removed_columns": [name for name in older.columns if name not in shared],
        **{kind: rows[:limit] for kind, rows in found.items()},
    }


def _summary(name: str, cells: list[Cell]) -> dict[str, Any]:
    present = [cell for cell in cells if cell is not None]
    counts = Counter(map(formats.as_text, present))
    summary = {
        "name": name,
        "type": _type(present),
        "empty": len(cells) - len(present),
        "distinct": len(counts),
    }
    if summary["type"] in ("integer", "number"):
        middle = {"mean": statistics.fmean(present), "median": statistics.median(present)}
        return summary | {"min": min(present), "max": max(present)} | middle
    return summary | {"commonest": dict(counts.most_common(5))}


def _type(cells: list[Cell]) -> str:
    types = set(map(type, cells))
    if not types:
        return "empty"
    if types <= {int, float}:
        return "number" if float in types else "integer"
    return "boolean" if types == {bool} else "text"


def _by_key(table: Table, key: list[str], side: str) -> dict[tuple[str, ...], dict[str, str]]:
    """Indexes the rows by key. Cells are text, so that a column's inferred type cannot affect comparison."""
    if missing := [name for name in key if name not in table.columns]:
        raise ValueError(f"`{side}` has no column `{missing[0]}`; it has {', '.join(table.columns)}")
    rows = {}
    for cells in table.rows:
        row = dict(zip(table.columns, map(formats.as_text, cells), strict=True))
        identity = tuple(row[name] for name in key)
        if identity in rows:
            raise ValueError(
                f"`{side}` has two rows with the key {', '.join(identity)}; add a column to `key`"
            )
        rows[identity] = row
    return rows
