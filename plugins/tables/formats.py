"""Reading a table from text, in any of the formats."""

import io
import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TextIO

import delimited
from table import BATCH_ROWS, Batch, Format, Number, Table, from_rows, unique

MAX_JSON_DEPTH = 64
"""In the sandbox, deep recursion overflows the stack before Python would raise an error."""

_ALL_BUT_BRACKETS = re.compile(r'(?:[^][{}"]++|"(?:[^"\\]++|\\.)*+"?)++')
_DEPTH_STEPS = {"[": 1, "{": 1, "]": -1, "}": -1}
_FENCE = re.compile(r"\A(?:\s*+```\w*+\n)++")
_MARKDOWN_RULE = re.compile(r"\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)*\|?")
_MARKDOWN_BAR = re.compile(r"(?<!\\)\|")

_decode_json = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None).decode


def read(open_text: Callable[[], TextIO], format: Format | None) -> Table:
    """`open_text` opens the text anew for each pass, with every line ending as `\\n`."""
    with open_text() as stream:
        start = stream.read(64 << 10)
    if "\0" in start:
        raise ValueError(
            "this is binary data, or UTF-16 with no byte order mark. Save the table as CSV UTF-8"
        )
    if not start.strip():
        raise ValueError("the table is empty")
    if _FENCE.match(start):
        with open_text() as stream:
            inside = _FENCE.sub("", stream.read()).rstrip().removesuffix("```")
        return read(lambda: io.StringIO(inside), format)
    match format or _detect(start.lstrip()):
        case "json":
            with open_text() as stream:
                records = _parse(stream.read(), first_line=1)
            return _from_records(lambda: iter(records if isinstance(records, list) else []))
        case "jsonl":
            return _from_records(lambda: _json_lines(open_text))
        case "markdown":
            with open_text() as stream:
                rows = [_markdown_cells(line) for line in stream if line.strip()]
            return from_rows(rows[:1] + rows[2:])
        case name:
            return delimited.read(open_text, "\t" if name == "tsv" else None)


def _detect(start: str) -> Format:
    if re.match(r"\[\s*[\[{\]]", start):
        return "json"
    if start.startswith("{"):
        return "jsonl"
    second = start.partition("\n")[2].partition("\n")[0].strip()
    return "markdown" if "|" in second and _MARKDOWN_RULE.fullmatch(second) else "csv"


def _parse(text: str, first_line: int) -> Any:
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH:
        steps = map(_DEPTH_STEPS.__getitem__, _ALL_BUT_BRACKETS.sub("", text))
        if max(itertools.accumulate(steps), default=0) > MAX_JSON_DEPTH:
            raise ValueError(f"the JSON is nested too deeply: the maximum is {MAX_JSON_DEPTH} levels")
    try:
        return _decode_json(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise ValueError(f"invalid JSON at line {line}, column {error.colno}: {error.msg}") from error


def _json_lines(open_text: Callable[[], TextIO]) -> Iterator[Any]:
    with open_text() as stream:
        for number, line in enumerate(stream, start=1):
            if record := line.rstrip():
                yield _parse(record, number)


def _from_records(records: Callable[[], Iterator[Any]]) -> Table:
    def groups() -> Iterator[list[Any]]:
        remaining = records()
        return iter(lambda: list(itertools.islice(remaining, BATCH_ROWS)), [])

    def batches() -> Iterator[Batch]:
        for group in groups():
            yield [list(map(dict.get, group, itertools.repeat(name))) for name in names]

    kinds: set[type] = set()
    names: dict[str, None] = {}
    for group in groups():
        kinds.update(map(type, group))
        if kinds == {dict}:
            names |= dict.fromkeys(itertools.chain.from_iterable(group))
    if kinds == {list}:
        table = from_rows(list(records()), has_types=True)
    else:
        table = Table(unique(list(names)), batches, has_types=True)
    if len(kinds) != 1 or not table.columns:
        raise ValueError("a JSON table is a list of objects or a list of rows, with at least one")
    table.is_json = table.prefers_point = True
    return table


def _markdown_cells(line: str) -> list[str]:
    cells = _MARKDOWN_BAR.split(line.strip().removeprefix("|"))
    if not cells[-1]:
        cells.pop()
    return [cell.strip().replace("\\|", "|").replace("<br>", "\n") for cell in cells]
