import os
from urllib.request import urlopen

from lxml import etree, html


def run() -> dict:
    """XPath on a fetched page."""
    with urlopen(os.environ["API_URL"] + "/article") as response:
        page = html.fromstring(response.read().decode())
    return {
        "headings": page.xpath("//section[contains(@class, 'odd')]/h2/text()"),
        "total": page.xpath("sum(//td[@class='price'])"),
        "list": etree.tostring(page.find(".//ul"), encoding="unicode"),
    }
