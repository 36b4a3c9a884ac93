"""Where a table comes from: the call's own text, or a file in a granted folder."""

import codecs
import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

import formats
import workbooks
from numerals import Mark
from table import Format, Table

FOLDER = "/files"
"""Where a relative path starts. Python cannot list the granted folders."""

# Each read is a call to the host, which costs far more than copying.
_BUFFER_BYTES = 1 << 20


@dataclass
class Source:
    """A table whose first row names its columns. Give `text` or `path`.

    Attributes:
        text: The table itself.
        path: A text or xlsx file that contains the table. A relative path starts at /files.
        format: Detected when left out. csv accepts commas, semicolons or pipes as the delimiter.
        sheet: The name of an xlsx file's sheet. The default is the first.
        decimal: The decimal mark, for numbers such as 1,234 that could have either.
    """

    text: str | None = None
    path: str | None = None
    format: Format | None = None
    sheet: str | None = None
    decimal: Mark | None = None

    def read(self) -> Table:
        open_bytes = self._opener()
        with open_bytes() as stream:
            if workbooks.is_workbook(stream):
                table = workbooks.read(stream, self.sheet)
            elif self.sheet:
                raise ValueError("only an xlsx file has sheets, and this table is text; leave `sheet` out")
            else:
                encoding = _encoding(stream)
                table = formats.read(lambda: _as_text(open_bytes(), encoding), self.format)
        table.decimal = self.decimal
        return table

    def _opener(self) -> Callable[[], BinaryIO]:
        if self.text is not None and self.path is None:
            content = self.text.encode()
            return lambda: io.BytesIO(content)
        if (path := self.path) is not None and self.text is None:
            return lambda: _open(path)
        raise ValueError("give a table's `text` or its `path`, and not both")


def _encoding(stream: BinaryIO) -> str:
    """Returns which of the three encodings that spreadsheets export the stream has."""
    if stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    stream.seek(0)
    try:
        all(codecs.iterdecode(iter(lambda: stream.read(_BUFFER_BYTES), b""), "utf-8"))
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def _as_text(stream: BinaryIO, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, encoding, errors="replace")


def _open(given: str) -> BinaryIO:
    path = os.path.join(FOLDER if os.path.isdir(FOLDER) else "/", given)
    try:
        return open(path, "rb", buffering=_BUFFER_BYTES)
    except OSError as error:
        raise ValueError(f"cannot read `{given}`: {_explain(os.path.normpath(path), error)}") from error


def _explain(path: str, error: OSError) -> str:
    if isinstance(error, IsADirectoryError):
        return f"it is a folder. Give the path of a file; {_contents(path)}"
    folder = os.path.dirname(path)
    while folder.strip("/") and not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    # The root and /tmp exist without a grant.
    if folder.strip("/") not in ("", "tmp"):
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return f"there is no such file; {_contents(folder)}"
        return f"{error.strerror}. It may be protected or excluded, or be a link out of the granted folders"
    if os.path.isdir(FOLDER):
        return f"it is outside the granted folders. Give a path in {FOLDER}, or the table as `text`"
    return (
        f"it is in no granted folder, and none is granted at {FOLDER}. Give the table as `text`, or ask the "
        f'user to add `dirs = [{{ host = "FOLDER", guest = "{FOLDER}" }}]` under [plugins.tables] in the '
        "configuration"
    )


def _contents(folder: str) -> str:
    names = sorted(os.listdir(folder))
    return f"{folder} has {', '.join(names[:20]) or 'no files'}{' and more' if len(names) > 20 else ''}"
