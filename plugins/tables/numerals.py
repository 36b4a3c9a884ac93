"""Numbers as spreadsheets write them: `1,234.50`, `1.234,50 €`, `(12)`, `5%` and the like."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

Mark: TypeAlias = Literal[".", ","]
"""A decimal mark."""

SEPARATOR = "\0"
"""Joins cells, so that one pass of a regex or of a `str` method handles thousands of them."""

_MINUS_SIGNS = "\u2212\u2013"
_SPACE = r"[\s\u200e\u200f]"
_CURRENCY_CODES = (
    "AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW MXN MYR "
    "NGN NOK NZD PHP PKR PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR zł Kč Ft lei Rp RM"
)
# Letters that touch the digits after them are more often an id, such as `CAD100`.
_UNIT = (
    r"%|[A-Z]{0,2}[$¥]|[¢£฿\u20a0-\u20c0￥円元]"
    rf"|(?:{'|'.join(_CURRENCY_CODES.split())}|(?:kr|Kr|Fr|Rs|руб)\.?)(?!(?<!\.)[0-9])"
)
_AFFIX = rf"(?:{_SPACE}|[-+(){_MINUS_SIGNS}]|{_UNIT})*+"
_GROUPING = r"[ '\u2019\u00a0\u2009\u202f]"

CANDIDATE = re.compile(
    rf"({_AFFIX})((?:[.,]?[0-9]++)(?:(?:[.,]|{_GROUPING})[0-9]++)*+)([eE][-+]?[0-9]{{1,3}})?({_AFFIX})"
)
"""Matches every number and little else. `parse` decides."""

MISSING = re.compile(
    rf"{_SPACE}*+(?:n/?a|n\.[ad]\.?|n/d|<na>|null|\(null\)|none|nil|nan|missing|\\N|\?|\.{{1,3}}"
    r"|#(?:N/A|NV|N/D|DIV/0!|NAME\?|(?:VALUE|VALEUR|WERT|REF|BEZUG|NUM|ZAHL|NULL|SPILL|CALC|ERROR)!)"
    rf"|(?:(?:{_UNIT}){_SPACE}*+)?[-\u2014{_MINUS_SIGNS}]{{1,3}}(?:{_SPACE}*+(?:{_UNIT}))?|){_SPACE}*+",
    re.IGNORECASE,
)
"""What stands for no value in a column of numbers."""


def _digits(mark: Mark, other: Mark) -> re.Pattern[str]:
    thousands = rf"[1-9][0-9]{{0,2}}(?P<by>[{other}]|{_GROUPING})[0-9]{{3}}(?:(?P=by)[0-9]{{3}})*"
    indian = rf"[1-9][0-9]?(?:[{other}][0-9]{{2}})+[{other}][0-9]{{3}}"
    whole = f"[0-9]*|{thousands}|{indian}" if mark == "." else f"[0-9]*|{thousands}"
    return re.compile(rf"(?P<whole>{whole})(?P<fraction>[{mark}][0-9]+)?")


_DIGITS: dict[Mark, re.Pattern[str]] = {".": _digits(".", ","), ",": _digits(",", ".")}
_FIRST_ZERO = re.compile(rb"0(?<![0-9.,]0)")
_TO_NINES = bytes.maketrans(b"012345678\xff", b"9999999990")
_AFTER_LAST_DIGIT = re.compile(r"(?<=[0-9])(?![^\0])")
_TRAILING_MINUS = re.compile(r"\0([^\0]+)-(?![^\0])")


@dataclass(frozen=True)
class Reading:
    """What a number is, given one decimal mark."""

    whole_digits: int
    is_integer: bool


@dataclass(frozen=True)
class Numeral:
    """How a number is written.

    Attributes:
        readings: One for each decimal mark that makes sense of it. `1,234` has two that differ.
        unit: A currency, `%` or nothing.
        signs: What surrounds the digits, with `#` in their place.
    """

    readings: dict[Mark, Reading]
    unit: str
    signs: str
    exponent: str
    has_leading_zero: bool

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1


@functools.lru_cache(maxsize=4096)
def parse(text: str) -> Numeral | None:
    """Returns None if `text` is not a number."""
    if not (match := CANDIDATE.fullmatch(text)):
        return None
    before, digits, exponent, after = match.groups("")
    frame = re.sub(f"[{_MINUS_SIGNS}]", "-", f"{before}#{after}")
    units = re.findall(_UNIT, frame)
    signs = re.sub(f"{_UNIT}|{_SPACE}", "", frame)
    if len(units) > 1 or signs not in ("#", "+#", "-#", "#-", "(#)") or (exponent and units == ["%"]):
        return None
    readings = {
        mark: Reading(
            sum(map(str.isdigit, parts["whole"])), not (parts["fraction"] or exponent or "%" in units)
        )
        for mark, pattern in _DIGITS.items()
        if (parts := pattern.fullmatch(digits))
    }
    has_leading_zero = bool(re.match("0[0-9]", digits))
    return Numeral(readings, "".join(units), signs, exponent, has_leading_zero) if readings else None


def shapes(joined: str) -> list[str]:
    """Splits cells, with each digit but a leading zero as 9. A million numbers have only a few shapes."""
    return _FIRST_ZERO.sub(b"\xff", joined.encode()).translate(_TO_NINES).decode().split(SEPARATOR)


class Notation:
    """Rewrites the numbers of one column in the form that `float` and SQLite read."""

    def __init__(self, numerals: dict[str, Numeral], mark: Mark, missing: Iterable[str] = ()) -> None:
        self.unit = max(numeral.unit for numeral in numerals.values())
        self.is_integer = all(numeral.readings[mark].is_integer for numeral in numerals.values())
        self._has_trailing_minus = any(numeral.signs == "#-" for numeral in numerals.values())
        words = "|".join(map(re.escape, filter(None, missing)))
        self._missing = re.compile(rf"\0(?:{words})(?![^\0])") if words else None
        # In order: a unit may contain a point, and a grouping point must go before a comma becomes one.
        used = set("".join(shape.replace(self.unit, "") for shape in numerals))
        self._replacements = [(self.unit, "")] if self.unit else []
        self._replacements += [(sign, "") for sign in used - set(f"0123456789eE-({_MINUS_SIGNS}{mark}")]
        self._replacements += [(sign, "-") for sign in used & set(f"({_MINUS_SIGNS}")]
        self._replacements += [(",", ".")] if mark == "," else []

    def plain(self, joined: str) -> str:
        """Rewrites joined cells. A missing value becomes empty."""
        text = SEPARATOR + joined
        if self._missing:
            text = self._missing.sub(SEPARATOR, text)
        for old, new in self._replacements:
            text = text.replace(old, new)
        if self._has_trailing_minus:
            text = _TRAILING_MINUS.sub("\0-\\1", text)
        if self.unit == "%":
            text = _AFTER_LAST_DIGIT.sub("e-2", text)
        return text[1:]


def number(cell: str | bytes | float | None, mark: Mark) -> bytes | float | None:
    """The SQL function `number`: the value of one cell, or None if it is not a number."""
    if not isinstance(cell, str):
        return cell
    notation = _notation_of(shapes(cell)[0], mark) if SEPARATOR not in cell else None
    if notation is None:
        return None
    plain = notation.plain(cell)
    return int(plain) if notation.is_integer and len(plain) <= 18 else float(plain)


@functools.lru_cache(maxsize=4096)
def _notation_of(shape: str, mark: Mark) -> Notation | None:
    numeral = parse(shape)
    return Notation({shape: numeral}, mark) if numeral and mark in numeral.readings else None
