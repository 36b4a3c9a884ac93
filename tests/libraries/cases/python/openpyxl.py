import tempfile
from datetime import date
from pathlib import Path

from openpyxl import Workbook, load_workbook
from openpyxl.styles import Font


def run() -> dict:
    """Saves a workbook with styles, dates and formulas to a temporary file, and reads it back."""
    book = Workbook()
    sheet = book.create_sheet("Verkäufe")
    sheet.append(["day", "amount", "with tax"])
    sheet["A1"].font = Font(bold=True, color="FF0000")
    for n in range(2, 12):
        sheet.append([date(2024, 2, n + 18), n * 1.25, f"=B{n}*1.2"])
    sheet.merge_cells("A13:C13")
    with tempfile.TemporaryDirectory() as folder:
        book.save(Path(folder, "sales.xlsx"))
        read = load_workbook(Path(folder, "sales.xlsx"))["Verkäufe"]
    return {
        "rows": [list(map(str, row)) for row in read.values],
        "font": [read["A1"].font.bold, read["A1"].font.color.rgb],
        "merged": str(read.merged_cells),
    }
