import io

from pypdf import PdfReader, PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject


def _names(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


def run() -> dict:
    """Writes a compressed PDF with an outline, and extracts its text."""
    writer, file = PdfWriter(), io.BytesIO()
    font = _names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for n in range(3):
        page = writer.add_blank_page(595, 842)
        page[NameObject("/Resources")] = _names(Font=_names(F1=font))
        content = ContentStream(None, writer)
        content.set_data(f"BT /F1 12 Tf 72 720 Td (Invoice {n}) Tj 0 -20 Td (Total: {n * 40}) Tj ET".encode())
        page.replace_contents(content)
        page.compress_content_streams()
        writer.add_outline_item(f"Página {n}", n)
    writer.add_metadata({"/Title": "Rechnungen für März"})
    writer.write(file)
    reader = PdfReader(file)
    return {
        "text": [page.extract_text() for page in reader.pages],
        "outline": [item.title for item in reader.outline],
        "title": reader.metadata.title,
    }
