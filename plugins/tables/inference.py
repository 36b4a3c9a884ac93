"""Decides whether a column holds numbers, and says so when that is in doubt."""

import itertools
import math
import re
import string
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numerals
from columns import Column
from numerals import Mark, Notation, Numeral
from table import Number, Table, excerpt

# SQLite's integers have 64 bits.
_MAX_DIGITS = 18
_BLANK = re.compile(r"[\s\0]*+")
_LOCAL_DATE = re.compile(
    r"[\s\0]*+([0-9]{1,2}([./-])(?:[0-9]{1,2}|[A-Za-z]{3})\2(?:[0-9]{4}|[0-9]{2}))(?![^\s\0])"
)


@dataclass
class Kind:
    """What a column holds.

    Attributes:
        notation: How its numbers are written, if it is a column of numbers.
        doubt: Why it is text although it looks like numbers, with an example.
        note: What a reader of its numbers should know.
        mark: Its decimal mark, or None if its numbers could have either and that changes their values.
    """

    name: Literal["empty", "boolean", "integer", "number", "text"]
    notation: Notation | None = None
    doubt: str | None = None
    note: str | None = None
    mark: Mark | None = "."

    def remarks(self) -> list[str]:
        if self.doubt:
            return [f"Warning: {self.doubt}. It is read as text."]
        return [self.note] if self.note else []


@dataclass
class _Survey:
    """The shapes of a column's numbers and missing values, and how many cells are neither."""

    numerals: dict[str, Numeral]
    missing: set[str]
    words: int

    def marks(self) -> set[Mark]:
        """Returns the decimal marks that make sense of every number."""
        both: set[Mark] = {".", ","}
        return both.intersection(*(numeral.readings for numeral in self.numerals.values()))


def infer(column: Column, table: Table) -> Kind:
    if column.types == {bool}:
        return Kind("boolean")
    if not any(digit in chunk for chunk in column.chunks for digit in string.digits):
        is_blank = not column.types and all(map(_BLANK.fullmatch, column.chunks))
        return Kind("empty" if is_blank else "text")
    if not (survey := _survey(column)) or not survey.numerals:
        return Kind("text", note=_date_note(column))
    if column.types != {Number} and _are_codes(survey.numerals):
        return Kind("text")

    marks = survey.marks() - ({","} if column.has_decimal_point else set())
    ambiguous = [shape for shape, numeral in survey.numerals.items() if numeral.is_ambiguous]
    note = None
    if len(marks) > 1 and ambiguous:
        marks, note = _settle(column, table, survey)
    mark: Mark | None = None if len(marks) > 1 and ambiguous else max(marks, default=".")
    if doubt := _doubt(column, survey, marks, ambiguous):
        return Kind("text", doubt=f"column `{column.name}` {doubt}", mark=mark)

    assert mark
    notation = Notation(survey.numerals, mark, survey.missing)
    if not _fits(column, survey, notation, mark):
        return Kind("text")
    if notation.unit == "%":
        note = f"{note or ''} Column `{column.name}` has percentages, read as fractions: 5% is 0.05.".lstrip()
    return Kind("integer" if notation.is_integer else "number", notation, note=note, mark=mark)


def _date_note(column: Column) -> str | None:
    if not (date := _LOCAL_DATE.match(column.chunks[0])):
        return None
    return (
        f"Warning: column `{column.name}` has dates such as `{date[1]}`, which are read as text, so they "
        "do not sort or compare as dates. In SQL, rearrange them as YYYY-MM-DD first."
    )


def _survey(column: Column) -> _Survey | None:
    """Returns None if the column has more than two words for each number."""
    survey, numbers = _Survey({}, set(), 0), 0
    for chunk in column.chunks:
        shapes = numerals.shapes(chunk)
        distinct = set(shapes)
        candidates = sorted(filter(numerals.CANDIDATE.fullmatch, distinct))
        found = {shape: numeral for shape in candidates if (numeral := numerals.parse(shape))}
        missing = set(filter(numerals.MISSING.fullmatch, distinct))
        survey.numerals |= found
        survey.missing |= missing
        numbers += _count(shapes, distinct, set(found))
        survey.words += _count(shapes, distinct, distinct.difference(found, missing))
        if survey.words * 3 > column.rows * 2:
            return None
    return survey if survey.words <= numbers * 2 else None


def _count(shapes: list[str], distinct: set[str], wanted: set[str]) -> int:
    """Counts the wanted shapes, with no pass over them in the usual cases of all and none."""
    if len(wanted) == len(distinct):
        return len(shapes)
    return sum(map(wanted.__contains__, shapes)) if wanted else 0


def _are_codes(found: dict[str, Numeral]) -> bool:
    """Recognises postcodes, padded ids and international telephone numbers."""
    are_telephones = all(
        shape.startswith("+") and shape[1:].replace(" ", "").isdigit() and len(shape) > 8 for shape in found
    )
    return are_telephones or any(numeral.has_leading_zero for numeral in found.values())


def _settle(column: Column, table: Table, survey: _Survey) -> tuple[set[Mark], str | None]:
    """Looks outside the column for its decimal mark. Returns both marks if the doubt remains."""
    if table.decimal:
        return {table.decimal}, None
    witnesses: dict[Mark, str] = {}
    for name, cells in zip(table.columns, next(table.batches()), strict=True):
        sample = Column(name)
        sample.extend(cells, table.has_types)
        # A declared number says nothing about how people wrote the text beside it.
        other = _survey(sample) if Number not in sample.types else None
        if other and not other.words and len(marks := other.marks()) == 1 and not _are_codes(other.numerals):
            witnesses.setdefault(marks.pop(), name)
    is_plain = all(
        "," not in shape and numeral.unit in ("", "%") for shape, numeral in survey.numerals.items()
    )
    if table.prefers_point and is_plain:
        return ({".", ","} if set(witnesses) == {","} else {"."}), None
    if len(witnesses) != 1:
        return {".", ","}, None
    [(mark, name)] = witnesses.items()
    return {mark}, f"Column `{column.name}` is read with the decimal mark `{mark}`, as in column `{name}`."


def _doubt(column: Column, survey: _Survey, marks: set[Mark], ambiguous: list[str]) -> str | None:
    found = survey.numerals
    if len(marks) > 1 and ambiguous:
        return (
            f"has numbers such as {_example(column, ambiguous)}, which may be thousands or decimals. "
            'Set the table\'s `decimal` to "." or ","'
        )
    if survey.words:
        word = _example(column, {*found, *survey.missing}, inside=False)
        return f"mixes numbers with text such as {word}"
    if not marks:
        not_point = [shape for shape, numeral in found.items() if "." not in numeral.readings]
        return f"mixes decimal points with decimal commas, as in {_example(column, not_point)}"
    by_unit = {numeral.unit: shape for shape, numeral in found.items()}
    if "%" not in by_unit:
        by_unit.pop("", None)
    if len(by_unit) > 1:
        first, second, *_ = (_example(column, [shape]) for shape in by_unit.values())
        return f"mixes currencies or units, as in {first} and {second}"
    return None


def _example(column: Column, shapes: Collection[str], *, inside: bool = True) -> str:
    """Quotes the first cell whose shape is among `shapes`, or the first whose shape is not."""
    found = itertools.chain.from_iterable(map(numerals.shapes, column.chunks))
    is_wanted = map(inside.__eq__, map(set(shapes).__contains__, found))
    return excerpt(next(itertools.compress(column.cells(), is_wanted)))


def _fits(column: Column, survey: _Survey, notation: Notation, mark: Mark) -> bool:
    """Whether SQLite can hold the numbers. Longer integers are ids, which must not be rounded."""
    digits = max(numeral.readings[mark].whole_digits for numeral in survey.numerals.values())
    cells = filter(None, column.cells(notation.plain))
    if digits > _MAX_DIGITS:
        is_declared = column.types == {Number}
        if notation.is_integer or not is_declared:
            return is_declared and digits == _MAX_DIGITS + 1 and max(map(abs, map(int, cells))) < 2**63
    elif all(len(numeral.exponent.lstrip("eE+-")) < 3 for numeral in survey.numerals.values()):
        return True
    return all(map(math.isfinite, map(float, cells)))
