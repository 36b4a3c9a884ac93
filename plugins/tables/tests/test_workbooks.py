"""These call the tools directly, because the sandbox is not granted the temporary folder."""

import datetime
import io
import tempfile
import unittest
import zipfile
from pathlib import Path
from typing import Any

import openpyxl
import workbooks

import tools
from toolcrib import Output

SHEET = "xl/worksheets/sheet1.xml"
NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def saved(book: openpyxl.Workbook) -> bytes:
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def workbook(*rows: list[Any]) -> openpyxl.Workbook:
    book = openpyxl.Workbook()
    for row in rows:
        book.worksheets[0].append(row)
    return book


def zipped(parts: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return out.getvalue()


def with_sheet(rows: str) -> bytes:
    """A workbook whose sheet has this XML, and declares that it is a single cell."""
    with zipfile.ZipFile(io.BytesIO(saved(workbook()))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    xml = f'<worksheet xmlns="{NAMESPACE}"><dimension ref="A1"/><sheetData>{rows}</sheetData></worksheet>'
    shared = f'<sst xmlns="{NAMESPACE}"><si><t>city</t></si><si><r><t>Os</t></r><r><t>lo</t></r></si></sst>'
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(b"</Types>", entry.encode())
    return zipped(parts | {SHEET: xml.encode(), "xl/sharedStrings.xml": shared.encode()})


def inline(*texts: str) -> str:
    return "".join(f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in texts)


def select(content: bytes, sheet: str | None = None) -> Output:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "no extension")
        path.write_bytes(content)
        return tools.query_tables("SELECT * FROM t", [tools.NamedSource(path=str(path), sheet=sheet)])


class WorkbookTest(unittest.TestCase):
    def test_each_type_of_cell_is_read(self) -> None:
        cells = [
            ("Tromsø", "Tromsø"),
            (1.234, 1.234),
            (True, 1),
            (datetime.date(2024, 2, 29), "2024-02-29"),
            (datetime.datetime(2024, 2, 29, 13, 5), "2024-02-29 13:05:00"),
            (datetime.time(13, 5), "13:05:00"),
            (datetime.timedelta(hours=36), "36:00:00"),
            ("1,234.50", 1234.5),
            (150, "00150"),
        ]
        book = workbook(list("abcdefghi"), [written for written, _ in cells])
        book.worksheets[0]["I2"].number_format = "00000"
        self.assertEqual(select(saved(book)).data["rows"], [[read for _, read in cells]])

    def test_blank_rows_and_columns_and_a_title_are_skipped(self) -> None:
        book = workbook([], ["Sales"], [], [None, "a", "b"], [None, 1], [], [None, None, 2, None, "note"])
        found = select(saved(book))
        self.assertEqual(found.data["columns"], ["a", "b", "column_3"])
        self.assertEqual(found.data["rows"], [[1, None, None], [None, 2, "note"]])
        self.assertIn("header is row 4", str(found.message))

    def test_formulas_give_their_saved_values_despite_a_wrong_dimension(self) -> None:
        found = select(
            with_sheet(
                f"<row>{inline('n', 'word')}</row>"
                '<row><c><f>1+2</f><v>3</v></c><c t="str"><f>"a"</f><v>a</v></c></row>'
                '<row><c t="e"><f>1/0</f><v>#DIV/0!</v></c><c t="str"><f>""</f><v></v></c></row>'
            )
        )
        self.assertEqual((found.data["rows"], found.message), ([[3, "a"], [None, None]], None))

    def test_shared_strings_are_read(self) -> None:
        data = select(with_sheet('<row><c t="s"><v>0</v></c></row><row><c t="s"><v>1</v></c></row>')).data
        self.assertEqual((data["columns"], data["rows"]), (["city"], [["Oslo"]]))

    def test_a_formula_with_no_saved_value_gets_a_warning(self) -> None:
        found = select(saved(workbook(["a", "b"], [1, "=A2*2"])))
        self.assertIn("formulas with no saved value", str(found.message))

    def test_the_first_visible_sheet_is_the_default(self) -> None:
        book = workbook(["hidden"])
        for name in ["Costs", "Sales"]:
            book.create_sheet(name).append([name])
        book.active = 1
        book.worksheets[0].sheet_state = "hidden"
        self.assertEqual(select(saved(book)).data["columns"], ["Costs"])
        self.assertEqual(select(saved(book), "sales").data["columns"], ["Sales"])
        with self.assertRaisesRegex(ValueError, "no sheet `Other`.*Costs, Sales"):
            select(saved(book), "Other")

    def test_unreadable_files_are_explained(self) -> None:
        far_cell = '<row><c r="XFD1"><v>1</v></c></row>'
        for content, reason in [
            (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(512), r"\.xls file, or has a password"),
            (zipped({"mimetype": b"", "content.xml": b""}), r"\.ods"),
            (zipped({"a.csv": b"a"}), "not an xlsx workbook"),
            (saved(workbook(["a"]))[:-100], "damaged"),
            (with_sheet("<row>"), "damaged"),
            (saved(workbook()), "`Sheet` is empty"),
            (with_sheet(" " * workbooks.MAX_PARSED_BYTES), "unpacks to more than"),
            (with_sheet(far_cell + "<row><c><v>1</v></c></row>" * 300), "spans more than"),
        ]:
            with self.subTest(reason), self.assertRaisesRegex(ValueError, reason):
                select(content)
