"""Reading and writing tables as text."""

import codecs
import csv
import io
import itertools
import json
import math
import re
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Format: TypeAlias = Literal["csv", "tsv", "json", "jsonl", "markdown"]
Cell: TypeAlias = Any  # a JSON value
Rows: TypeAlias = list[list[Cell]]

# No leading zeros and at most 18 digits, so that postcodes and long ids stay text.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_MARKDOWN_RULE = re.compile(r"\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)*\|?")
_MARKDOWN_BAR = re.compile(r"(?<!\\)\|")

csv.field_size_limit(2**31 - 1)


@dataclass
class Table:
    columns: list[str]
    rows: Rows
    has_types: bool = False
    """False for formats in which every cell is text."""

    def typed(self) -> tuple[list[str], Rows]:
        """Returns the columns and rows, with empty text as None and all-numeric columns as numbers."""
        if self.has_types:
            return self.columns, self.rows
        columns = map(_typed_column, zip(*self.rows, strict=True))
        return self.columns, [list(row) for row in zip(*columns, strict=True)]


def decode(content: bytes) -> str:
    """Decodes text in any of the encodings that spreadsheets export."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16")
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def read(text: str, format: Format | None = None) -> Table:
    text = text.removeprefix("\ufeff")
    if not text.strip():
        raise ValueError("the table is empty")
    match format or _detect(text):
        case "json":
            return _from_records(json.loads(text, parse_constant=lambda _: None))
        case "jsonl":
            lines = (line for line in text.split("\n") if line.strip())
            return _from_records([json.loads(line, parse_constant=lambda _: None) for line in lines])
        case "markdown":
            rows = [_markdown_cells(line) for line in text.split("\n") if line.strip()]
            return _from_rows(rows[:1] + rows[2:])
        case name:
            delimiter = "\t" if name == "tsv" else _delimiter(text)
            return _from_rows(
                [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) if row]
            )


def write(table: Table, format: Format) -> str:
    if format in ("json", "jsonl"):
        columns, rows = table.typed()
        records = [json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False) for row in rows]
        return "[" + ",\n ".join(records) + "]" if format == "json" else "\n".join(records)
    lines = [table.columns, *([as_text(cell) for cell in row] for row in table.rows)]
    if format == "markdown":
        lines.insert(1, ["---"] * len(table.columns))
        return "\n".join("| " + " | ".join(map(_markdown_cell, line)) + " |" for line in lines)
    out = io.StringIO()
    csv.writer(out, delimiter="\t" if format == "tsv" else ",", lineterminator="\n").writerows(lines)
    return out.getvalue()


def as_text(cell: Cell) -> str:
    if cell is None:
        return ""
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


def _detect(text: str) -> Format:
    start = text.lstrip()[:4096]
    if re.match(r"\[\s*[\[{\]]", start):
        return "json"
    if start.startswith("{"):
        return "jsonl"
    second = start.partition("\n")[2].partition("\n")[0].strip()
    return "markdown" if "|" in second and _MARKDOWN_RULE.fullmatch(second) else "csv"


def _delimiter(text: str) -> str:
    """Returns the delimiter that splits the first rows evenly, and the header into the most columns."""

    def score(delimiter: str) -> tuple[bool, int]:
        reader = csv.reader(io.StringIO(text[:65536], newline=""), delimiter=delimiter)
        widths = [len(row) for row in itertools.islice(filter(None, reader), 10)] or [1]
        return widths[0] > 1 and len(set(widths)) == 1, widths[0]

    return max(",\t;|", key=score)


def _from_rows(rows: Rows, *, has_types: bool = False) -> Table:
    columns = _unique([as_text(name).strip() for name in rows[0]])
    for number, row in enumerate(rows[1:], start=2):
        if len(row) != len(columns):
            if any(map(as_text, row[len(columns) :])):
                raise ValueError(f"row {number} has {len(row)} cells, but the header has {len(columns)}")
            row[:] = row[: len(columns)] + [None if has_types else ""] * (len(columns) - len(row))
    return Table(columns, rows[1:], has_types)


def _from_records(records: object) -> Table:
    if isinstance(records, list) and records:
        if all(isinstance(record, list) for record in records):
            return _from_rows(records, has_types=True)
        if all(isinstance(record, dict) for record in records):
            names = list(dict.fromkeys(name for record in records for name in record))
            return Table(_unique(names), [[record.get(name) for name in names] for record in records], True)
    raise ValueError("a JSON table is a list of objects or a list of rows, with at least one")


def _unique(names: list[str]) -> list[str]:
    """Renames blank and duplicate columns. SQL ignores case, so `a` and `A` are duplicates."""
    taken: dict[str, str] = {}
    for position, name in enumerate(names, start=1):
        base = name or f"column_{position}"
        candidates = itertools.chain([base], (f"{base}_{number}" for number in itertools.count(2)))
        chosen = next(candidate for candidate in candidates if candidate.lower() not in taken)
        taken[chosen.lower()] = chosen
    return list(taken.values())


def _typed_column(cells: tuple[str, ...]) -> list[Cell]:
    numbers: list[Cell] = []
    for cell in cells:
        if not (word := cell.strip()):
            numbers.append(None)
        elif (match := _NUMBER.fullmatch(word)) and match.lastindex == 1:
            numbers.append(int(word))
        elif match and math.isfinite(number := float(word)):
            numbers.append(number)
        else:
            return [cell or None for cell in cells]
    return numbers


def _markdown_cells(line: str) -> list[str]:
    cells = _MARKDOWN_BAR.split(line.strip().removeprefix("|"))
    if not cells[-1]:
        cells.pop()
    return [cell.strip().replace("\\|", "|").replace("<br>", "\n") for cell in cells]


def _markdown_cell(text: str) -> str:
    return text.replace("|", "\\|").replace("\r\n", "\n").replace("\n", "<br>")
