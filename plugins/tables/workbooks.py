"""Reading one sheet of an xlsx workbook."""

import contextlib
import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO

import openpyxl
from openpyxl.worksheet._read_only import ReadOnlyWorksheet
from table import HEADER_SEARCH_ROWS, Cell, Number, Rows, Table, find_header, from_rows

MAX_UNPACKED_BYTES = 128 << 20
"""The maximum size of a workbook's parts together. A small zip file can unpack to gigabytes."""
MAX_PARSED_BYTES = 12 << 20
"""The maximum size of the XML that is parsed for one sheet. More would exceed the default time limit."""
MAX_CELLS = 4_000_000
"""The maximum area of a sheet. Gaps take no XML, so one far cell in each row could fill the memory."""

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SAVE_AS_CSV = "Save the sheet as CSV, which can be much larger"
# A formula whose result is empty text has the type `str`.
_UNSAVED_FORMULA = re.compile(
    rb'<c (?![^<>]*t="str")[^<>]*+><f\b[^<>]*+>(?:[^<]*+</f>)?(?:<v ?/>|<v></v>)?</c>'
)

# openpyxl cuts a sheet to the size that it declares, which some programs get wrong. If there is none, it
# parses the whole sheet to look for one, even a sheet that is not asked for.
ReadOnlyWorksheet._get_size = lambda _: None  # type: ignore[attr-defined]


def is_workbook(stream: BinaryIO) -> bool:
    signature = stream.read(4)
    stream.seek(0)
    return signature in (_ZIP, _COMPOUND_FILE)


def read(stream: BinaryIO, name: str | None) -> Table:
    if stream.read(4) == _COMPOUND_FILE:
        raise ValueError(
            "this is an old .xls file, or has a password. Save it as .xlsx with no password, or as CSV"
        )
    with _damage_explained(), zipfile.ZipFile(stream) as archive:
        _check_parts(archive)
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        sheet = _choose(book.worksheets, name)
        others = [other.title for other in book.worksheets if other is not sheet]
        # openpyxl has no public way to name a sheet's part.
        part = sheet._worksheet_path
        _check_parsed_size(archive, part)
        unsaved = len(_UNSAVED_FORMULA.findall(archive.read(part)))
        numbers, rows = _rows(sheet)
    if not rows:
        raise ValueError(f"the sheet `{sheet.title}` is empty; the others are: {', '.join(others) or 'none'}")
    table = _table(numbers, rows)
    table.other_sheets = others
    if others and not name:
        table.notes.append(
            f"This is the sheet `{sheet.title}`. `sheet` selects another: {', '.join(others)}."
        )
    if unsaved:
        table.notes.append(
            f"Warning: formulas with no saved value are read as empty, and the sheet has {unsaved}. "
            "Open the workbook in a spreadsheet program and save it."
        )
    return table


class _RefusalError(ValueError):
    """A fault that is already explained."""


@contextlib.contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        # openpyxl warns of each feature that it would lose in saving.
        with warnings.catch_warnings(action="ignore"):
            yield
    except (_RefusalError, MemoryError):
        raise
    except Exception as error:  # openpyxl raises almost any type for a damaged file
        raise ValueError(f"the workbook is damaged ({error}). Save it again, as .xlsx or CSV") from error


def _check_parts(archive: zipfile.ZipFile) -> None:
    names = archive.namelist()
    if "content.xml" in names:
        raise _RefusalError("this is an OpenDocument file, such as .ods. Save it as .xlsx or CSV")
    if (
        not any(name.startswith("xl/") and name.endswith(".xml") for name in names)
        or "xl/workbook.bin" in names
    ):
        raise _RefusalError("this zip file is not an xlsx workbook. Unpack it, or save it as .xlsx or CSV")
    # zipfile never yields more than a part's declared size.
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise _RefusalError(
            f"the workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB. {_SAVE_AS_CSV}"
        )
    _check_parsed_size(archive)


def _check_parsed_size(archive: zipfile.ZipFile, sheet: str | None = None) -> None:
    parsed = {sheet, "xl/sharedStrings.xml", "xl/styles.xml", "xl/workbook.xml"}
    if sum(part.file_size for part in archive.infolist() if part.filename in parsed) > MAX_PARSED_BYTES:
        raise _RefusalError(f"the sheet unpacks to more than {MAX_PARSED_BYTES >> 20} MiB. {_SAVE_AS_CSV}")


def _choose(sheets: list[Any], name: str | None) -> Any:
    if not name:
        return min(sheets, key=lambda sheet: sheet.sheet_state != "visible")
    for sheet in sheets:
        if sheet.title.strip().casefold() == name.strip().casefold():
            return sheet
    raise _RefusalError(f"there is no sheet `{name}`; the sheets are: {', '.join(it.title for it in sheets)}")


def _rows(sheet: Any) -> tuple[list[int], Rows]:
    """Returns the rows that have a value, and their numbers."""
    numbers, rows, area, width = [], [], 0, 0
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        area += len(cells) or 1
        row = [None if cell.value in (None, "") else _value(cell) for cell in cells]
        while row and row[-1] is None:
            row.pop()
        if row:
            numbers.append(number)
            rows.append(row)
            width = max(width, len(row))
        if max(area, width * len(rows)) > MAX_CELLS:
            raise _RefusalError(f"the sheet spans more than {MAX_CELLS:,} cells. {_SAVE_AS_CSV}")
    return numbers, rows


def _table(numbers: list[int], rows: Rows) -> Table:
    # A blank row sets a title apart, so the search for the header must see the gaps.
    by_number = dict(zip(numbers, rows, strict=True))
    first = numbers[0]
    header = first + find_header([by_number.get(first + offset, []) for offset in range(HEADER_SEARCH_ROWS)])
    top = [by_number.get(number, []) for number in range(1, header + 1)]
    top[-1] += [None] * (max(map(len, rows)) - len(top[-1]))
    return from_rows(top + rows[numbers.index(header) + 1 :], header - 1, has_types=True)


def _value(cell: Any) -> Cell:
    value = cell.value
    if isinstance(value, str | bool):
        return value
    if isinstance(value, int) and value >= 0 and re.fullmatch("00+", cell.number_format):
        # A postcode or an id, whose leading zeros are only in its format.
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, int | float):
        return Number(value)
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' if value.days < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime.datetime):
        is_date = value.time() == datetime.time() and "h" not in cell.number_format.lower()
        # With a space, as SQLite writes it, a time compares correctly with the result of `datetime()`.
        return value.date().isoformat() if is_date else value.isoformat(" ")
    return value.isoformat()
