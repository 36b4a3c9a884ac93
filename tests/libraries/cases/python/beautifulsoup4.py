import os
from urllib.request import urlopen

from bs4 import BeautifulSoup


def run() -> dict:
    """CSS selectors, text and edits on a fetched page."""
    with urlopen(os.environ["API_URL"] + "/article") as response:
        soup = BeautifulSoup(response.read(), "html.parser")
    for table in soup.find_all("table"):
        table.decompose()
    return {
        "title": soup.title.string,
        "encoding": soup.original_encoding,
        "links": [link["href"] for link in soup.select("section.odd p > a[href^='/guide']")],
        "text": soup.find(id="day-3").get_text(" ", strip=True),
        "markup": soup.select_one("section:nth-of-type(2)").prettify(),
    }
