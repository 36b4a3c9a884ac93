"""Tables in CSV, TSV, JSON, JSON Lines, Markdown or xlsx: describe, query, convert and compare them."""

from dataclasses import dataclass
from typing import Annotated

import comparison
import database
import limits
import summary
import writing
from sources import FOLDER, Source
from table import Format

from toolcrib import Output, tool

Limit = Annotated[int, {"minimum": 1, "maximum": 10_000}]

_NEEDS = {"dirs": [{"guest": FOLDER, "write": False}]}


@dataclass
class NamedSource(Source):
    """A table whose first row names its columns. Give `text` or `path`.

    Attributes:
        name: The table's name in the query.
    """

    name: str = "t"


@tool(
    read_only=True,
    capabilities=["data"],
    needs=_NEEDS,
    routing_hint="Use first, to learn the columns of a CSV file or an Excel sheet.",
)
def describe_table(table: Source) -> Output:
    """Summarises a table: its size, its first rows, and each column's type, gaps, range and commonest values.

    Args:
        table: The table to summarise.
    """
    content = table.read()
    data = limits.Budget("The table's cells are too long to show").spend(summary.describe(content))
    return Output(_message(content.notes), data=data)


@tool(
    read_only=True,
    capabilities=["data"],
    needs=_NEEDS,
    routing_hint="Filter, sort, group, total or join CSV or Excel data.",
)
def query_tables(
    sql: str, tables: Annotated[list[NamedSource], {"minItems": 1}], limit: Limit = 100
) -> Output:
    """Runs one SQLite SELECT over tables, to filter, sort, group or join them. Empty cells are NULL.

    Columns of numbers such as $1,234.50, 10,5 or 5% (0.05) are numeric, and N/A in them is NULL.

    Args:
        sql: The query, such as `SELECT city, sum("unit price") FROM t GROUP BY city`.
        tables: The tables that the query names.
        limit: The maximum number of rows to return.
    """
    result = database.select(sql, [(source.name, source.read()) for source in tables], limit + 1)
    truncated = len(result.rows) > limit
    notes = [f"Warning: {warning}." for warning in result.warnings] + result.notes
    if truncated:
        notes.append(f"Only the first {limit} rows are shown.")
    data = {"columns": result.columns, "rows": result.rows[:limit], "truncated": truncated}
    # A script receives only the data.
    warnings = [note for note in notes if note.startswith("Warning")]
    return Output(_message(notes), data=data | ({"warnings": warnings} if warnings else {}))


@tool(read_only=True, capabilities=["data"], needs=_NEEDS)
def convert_table(table: Source, to: Format) -> Output:
    """Rewrites a table in another format.

    Args:
        table: The table to convert.
        to: The format to write.
    """
    content = table.read()
    text = writing.write(content, to)
    # The message is the table itself, so the notes cannot go there.
    notes = _message(content.notes)
    return Output(text, instruction=notes and f"Tell the user what matters of this:\n{notes}")


@tool(read_only=True, capabilities=["data"], needs=_NEEDS)
def compare_tables(
    before: Source, after: Source, key: Annotated[list[str], {"minItems": 1}], limit: Limit = 100
) -> Output:
    """Finds the rows that were added, removed or changed between two versions of a table.

    Args:
        before: The older version.
        after: The newer version.
        key: The columns that identify a row.
        limit: The maximum number of rows to list of each kind. The counts are always complete.
    """
    older, newer = before.read(), after.read()
    data = limits.Budget("Lower `limit`").spend(comparison.compare(older, newer, key, limit))
    notes = [f"`before`: {note}" for note in older.notes] + [f"`after`: {note}" for note in newer.notes]
    return Output(_message(notes), data=data)


def _message(notes: list[str]) -> str | None:
    return "\n".join(notes) or None
