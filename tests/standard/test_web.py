"""The web plugin in the sandbox, against a loopback server. Its unit tests cover markup and PDF layout."""

import re
import zlib

import pytest

HTML = "text/html"
PDF = "application/pdf"


@pytest.fixture
def fetch(standard, web):
    """A function that serves a body and fetches it. `how` is `call`, `failure` or `answer`."""

    def run(body, content_type, how="call", config="", **arguments):
        headers = [("Content-Type", content_type)] if content_type else []
        web.routes["/page"] = lambda _: (200, headers, body.encode() if isinstance(body, str) else body)
        arguments["url"] = f"{web.url}/page"
        return getattr(standard("web"), how)("fetch_page", arguments, web.grant + config)

    return run


def stream(data, keys=""):
    packed = zlib.compress(data)
    return f"<<{keys}/Filter/FlateDecode/Length {len(packed)}>>stream\n".encode() + packed + b"\nendstream"


def pdf(pages, trailer=""):
    """A PDF with these drawing instructions. /F is Helvetica, and /Mapped shows 1 and 2 as Ж and 語."""
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    fonts = (
        "/F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
        "/Mapped<</Type/Font/Subtype/Type0/BaseFont/M/Encoding/Identity-H/ToUnicode 3 0 R"
        "/DescendantFonts[<</Type/Font/Subtype/CIDFontType2/BaseFont/M/FontDescriptor<</FontName/M>>>>]>>"
    )
    resources = f"/Resources<</Font<<{fonts}>>/XObject<</Scan 4 0 R>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 595 842]{resources}>>".encode(),
        stream(
            b"begincmap /CMapName /M def 1 begincodespacerange <0000> <FFFF> endcodespacerange "
            b"2 beginbfchar <0001> <0416> <0002> <8A9E> endbfchar endcmap"
        ),
        stream(b"\0", "/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8"),
    ]
    for page in pages:
        objects += [
            f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R>>".encode(),
            stream(page.encode()),
        ]
    body, index = b"%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    end = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    return body + (index + end).encode()


def test_a_product_page_keeps_its_prices_apart_and_loses_its_navigation(fetch):
    menu = "<a href=/>A department</a>" * 30
    page = f"<nav>{menu}</nav><h1>Kettle</h1><p>€49<sup>99</sup> <s>€79</s><footer>Legal</footer>"
    content, note = fetch(page, HTML).rsplit("\n", 1)
    assert content == "# Kettle\n\n€49<sup>99</sup> ~~€79~~"
    assert "whole_page" in note
    whole = fetch(page, HTML, whole_page=True)
    assert whole.count("A department") == 30
    assert whole.endswith("~~€79~~\n\nLegal")


def test_links_are_relative_to_where_a_redirect_led(standard, web):
    web.routes["/docs"] = lambda _: (301, [("Location", "/docs/")], b"")
    web.routes["/docs/"] = lambda _: (200, [("Content-Type", HTML)], b"<a href=intro>Start</a>")
    page = standard("web").call("fetch_page", {"url": f"{web.url}/docs", "links": True}, web.grant)
    assert page == f"[Start]({web.url}/docs/intro)"


@pytest.mark.parametrize(
    ("content_type", "declaration", "codec", "text"),
    [
        ("text/html; charset=Shift_JIS", "<meta charset=utf-8>", "shift_jis", "日本語"),
        (HTML, "<meta charset=gb2312>", "gbk", "中文"),
        ("application/xhtml+xml", "<?xml version='1.0' encoding='KOI8-R'?>", "koi8-r", "Привет"),
        ("text/html; charset=latin1", "", "utf-16", "Grüße"),
    ],
)
def test_a_page_is_read_in_its_declared_charset(fetch, content_type, declaration, codec, text):
    assert fetch(f"{declaration}<p>{text}".encode(codec), content_type) == text


@pytest.mark.parametrize("content_type", [PDF, HTML, None])
def test_a_pdf_is_read_by_page_whatever_its_type(fetch, content_type):
    pages = ["BT /F 12 Tf [(Green) -300 (tea)] TJ ET", "BT /Mapped 12 Tf <00010002> Tj ET"]
    assert fetch(pdf(pages), content_type) == "[Page 1 of 2]\nGreen tea\n\n[Page 2 of 2]\nЖ語"


LOCKED = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
UNREADABLE = {
    "scanned": pdf(["/Scan Do"]),
    "needs a password": pdf(["BT /F 12 Tf (Secret) Tj ET"], LOCKED),
    "damaged": pdf(["BT /F 12 Tf (Tea) Tj ET"])[:60],
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_pdf_that_cannot_be_read_says_why(fetch, cause):
    error = fetch(UNREADABLE[cause], PDF, "answer")["error"]
    assert error["kind"] == "tool-error"
    assert cause in error["message"]


LONG = {
    HTML: "".join(f"<p>{number} {'語' * 30}" for number in range(800)),
    "text/plain": "".join(f'"{number}" {"語" * 30}\r\n' for number in range(800)),
    PDF: pdf([f"BT /Mapped 9 Tf <{'0002' * 1000}> Tj ET"] * 25),
}


@pytest.mark.parametrize("content_type", LONG)
def test_default_parts_pass_the_usual_cap_and_add_up_to_the_document(fetch, content_type):
    parts, start = [], 0
    while start is not None:
        part = fetch(LONG[content_type], content_type, config='[results]\nmax = "32KiB"\n', start=start)
        notice = re.search(r"\n\[Characters \d+ to \d+ of \d+\. Continue with start (\d+)\.\]$", part)
        parts.append(part[: notice.start()] if notice else part)
        start = int(notice[1]) if notice else None
    assert len(parts) == 3
    assert "".join(parts) == fetch(LONG[content_type], content_type, max_characters=1_000_000)


@pytest.mark.parametrize(
    ("unit", "count", "limit"),
    [("<div>", 200_000, "nested more than"), ("<p id=a>b", 400_000, "elements"), ("word ", 6_000_000, "MiB")],
)
def test_a_page_beyond_a_limit_is_read_up_to_it(fetch, unit, count, limit):
    page = fetch(f"<h1>Start</h1>{unit * count}", HTML, config='limits = { timeout = "5min" }\n')
    assert page.startswith("# Start\n")
    assert re.search(rf"\[Only the first \d+% of the page was read, because .*{limit}", page)
