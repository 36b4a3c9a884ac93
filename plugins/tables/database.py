"""Runs one read-only query over tables, in a temporary in-memory SQLite database."""

import contextlib
import itertools
import math
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

import cautions
import columns
import limits
import numerals
from cautions import quoted
from columns import EMPTY_STRING, Column
from inference import Kind, infer
from table import Cell, Rows, Table

_READ_ACTIONS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
# A declared type converts text to numbers, and makes `id = '7'` and `zip = 12345` match.
_AFFINITY = {"empty": "INTEGER", "boolean": "INTEGER", "integer": "INTEGER", "number": "REAL", "text": "TEXT"}
_CELLS_PER_INSERT = 256


@dataclass
class Result:
    columns: list[str]
    rows: Rows
    warnings: list[str]
    notes: list[str]


def select(sql: str, tables: list[tuple[str, Table]], limit: int) -> Result:
    """Returns up to `limit` rows. Only the columns that the query reads are loaded."""
    if len({name.lower() for name, _ in tables}) < len(tables):
        raise ValueError("two tables have the same `name`; give each its own")
    try:
        used = _used_columns(sql, tables)
        with _connect() as database:
            warnings: list[str] = []
            notes: list[str] = []
            for name, table in tables:
                # With no column, there would be no rows for `count(*)`.
                loaded = columns.load(table, used[name] or table.columns[:1])
                kinds = {column.name: infer(column, table) for column in loaded}
                for column in filter(used[name].__contains__, kinds):
                    warnings += cautions.check(sql, column, kinds[column])
                    notes += filter(None, [kinds[column].note])
                notes += table.notes
                _create(database, name, table, kinds)
                _insert(database, name, loaded, kinds)
            _restrict(database, set())
            cursor = database.execute(sql)
            names = [column[0] for column in cursor.description or ()]
            return Result(names, _fetch(cursor, limit), warnings, notes)
    except sqlite3.Error as error:
        reason = "only SELECT is allowed" if "authoriz" in str(error) else error
        layout = "; ".join(f"{name}({', '.join(map(quoted, table.columns))})" for name, table in tables)
        raise ValueError(f"{reason}. The tables are: {layout}") from error


@contextlib.contextmanager
def _connect() -> Iterator[sqlite3.Connection]:
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        # A sort that spilled to /tmp would be slower, and could exceed the limit on written bytes.
        database.execute("PRAGMA temp_store = MEMORY")
        database.execute("PRAGMA journal_mode = OFF")
        database.create_function("number", 2, numerals.number, deterministic=True)
        yield database


def _restrict(database: sqlite3.Connection, reads: set[tuple[str | None, str | None]]) -> None:
    """Allows only reading, since ATTACH could write to a granted directory. Records each column read."""

    def authorize(action: int, table: str | None, column: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_READ:
            reads.add((table, column))
        return sqlite3.SQLITE_OK if action in _READ_ACTIONS else sqlite3.SQLITE_DENY

    database.set_authorizer(authorize)


def _used_columns(sql: str, tables: list[tuple[str, Table]]) -> dict[str, set[str]]:
    """Compiles the query against empty tables, which also finds a mistake before any row is read."""
    reads: set[tuple[str | None, str | None]] = set()
    with _connect() as database:
        for name, table in tables:
            _create(database, name, table, {})
        _restrict(database, reads)
        database.execute(sql if re.match(r"\s*explain\b", sql, re.IGNORECASE) else f"EXPLAIN {sql}")

    # SQLite does not ask the authorizer about the columns that NATURAL and USING compare.
    words = set(re.findall(r"\w+", sql.lower()))

    def may_be_joined(column: str) -> bool:
        return "natural" in words or (
            "using" in words and words.issuperset(re.findall(r"\w+", column.lower()))
        )

    return {
        name: {column for column in table.columns if (name, column) in reads or may_be_joined(column)}
        for name, table in tables
    }


def _create(database: sqlite3.Connection, name: str, table: Table, kinds: dict[str, Kind]) -> None:
    declared = [f"{quoted(it)} {_AFFINITY[kinds[it].name] if it in kinds else ''}" for it in table.columns]
    database.execute(f"CREATE TABLE {quoted(name)} ({', '.join(declared)})")


def _insert(database: sqlite3.Connection, name: str, loaded: list[Column], kinds: dict[str, Kind]) -> None:
    """Moves the columns into the database, and frees each chunk as it goes."""
    width = len(loaded)
    row = f"({', '.join('?' * width)})"
    insert_one = f"INSERT INTO {quoted(name)} ({', '.join(quoted(it.name) for it in loaded)}) VALUES {row}"
    rows_per_insert = max(1, _CELLS_PER_INSERT // width)
    insert_many = insert_one + f", {row}" * (rows_per_insert - 1)
    step = rows_per_insert * width
    cells: list[Cell] = []
    while loaded[0].chunks:
        batch = [_values(column.chunks.pop(0), kinds[column.name]) for column in loaded]
        left_over = len(cells)
        cells += [None] * (len(batch[0]) * width)
        for index, values in enumerate(batch):
            cells[left_over + index :: width] = values
        end = len(cells) - len(cells) % step
        database.executemany(insert_many, (cells[start : start + step] for start in range(0, end, step)))
        del cells[:end]
    database.executemany(insert_one, (cells[start : start + width] for start in range(0, len(cells), width)))


def _values(chunk: str, kind: Kind) -> list[Cell]:
    cells = (kind.notation.plain(chunk) if kind.notation else chunk).split(numerals.SEPARATOR)
    if kind.name in ("boolean", "empty"):
        return list(map({"true": 1, "false": 0}.get, cells))
    if all(cells) and EMPTY_STRING not in chunk:
        return cells
    return list(map({"": None, EMPTY_STRING: ""}.get, cells, cells))


def _fetch(cursor: sqlite3.Cursor, limit: int) -> Rows:
    budget = limits.Budget("Select fewer columns, or lower `limit`")
    return [budget.spend(list(map(_from_sqlite, row))) for row in itertools.islice(cursor, limit)]


def _from_sqlite(cell: Cell) -> Cell:
    return str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell
