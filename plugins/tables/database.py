"""Runs one read-only query over tables, in a temporary in-memory SQLite database."""

import contextlib
import math
import sqlite3

from formats import Cell, Rows, as_text

_READ_ACTIONS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


def select(sql: str, tables: list[tuple[str, tuple[list[str], Rows]]], limit: int) -> tuple[list[str], Rows]:
    """Returns the result's columns and up to `limit` rows. Each table is `(name, (columns, rows))`."""
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        # There is no directory for a large sort to spill into.
        database.execute("PRAGMA temp_store = MEMORY")
        for name, (columns, rows) in tables:
            _create_table(database, name, columns, rows)
        # The tool claims to be read-only, and ATTACH could write to a granted directory.
        database.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in _READ_ACTIONS else sqlite3.SQLITE_DENY
        )
        try:
            cursor = database.execute(sql)
            found = cursor.fetchmany(limit)
        except sqlite3.Error as error:
            reason = "only SELECT is allowed" if "authoriz" in str(error) else error
            layout = "; ".join(f"{name}({', '.join(map(_quoted, columns))})" for name, (columns, _) in tables)
            raise ValueError(f"{reason}. The tables are: {layout}") from error
        names = [column[0] for column in cursor.description or ()]
        return names, [list(map(_from_sqlite, row)) for row in found]


def _create_table(database: sqlite3.Connection, name: str, columns: list[str], rows: Rows) -> None:
    # A declared type makes `id = '7'` and `zip = 12345` match, as a query's author expects.
    declared = [f"{_quoted(column)} {_affinity(rows, index)}" for index, column in enumerate(columns)]
    database.execute(f"CREATE TABLE {_quoted(name)} ({', '.join(declared)})")
    insert = f"INSERT INTO {_quoted(name)} VALUES ({', '.join('?' * len(columns))})"
    database.executemany(insert, (list(map(_to_sqlite, row)) for row in rows))


def _affinity(rows: Rows, index: int) -> str:
    types = {type(row[index]) for row in rows} - {type(None)}
    if types <= {int, bool}:
        return "INTEGER"
    return "REAL" if types <= {int, float} else "TEXT"


def _to_sqlite(cell: Cell) -> Cell:
    too_large = type(cell) is int and not -(2**63) <= cell < 2**63
    return as_text(cell) if too_large or isinstance(cell, (list, dict)) else cell


def _from_sqlite(cell: Cell) -> Cell:
    return str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
