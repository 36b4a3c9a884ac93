import hashlib
import io

from openpyxl import Workbook, load_workbook


def run() -> dict:
    """Writes 5,000 rows of 5 cells, and reads them back."""
    book, file = Workbook(), io.BytesIO()
    for n in range(5000):
        book.active.append([n, f"customer {n % 700}", n * 0.25, n % 3 == 0, f"=A{n + 1}*C{n + 1}"])
    book.save(file)
    rows = list(load_workbook(file).active.values)
    return {"rows": len(rows), "last": rows[-1], "digest": hashlib.sha256(repr(rows).encode()).hexdigest()}
