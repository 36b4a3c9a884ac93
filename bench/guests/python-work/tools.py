"""Reads a page with html.parser. As a native program, it answers each line of its input."""

import json
import sys
from collections import Counter
from html.parser import HTMLParser


class _Tags(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.counts[tag] += 1


def read_page(page: str) -> dict[str, int]:
    """Counts a page's links and rows."""
    tags = _Tags()
    tags.feed(page)
    return {"links": tags.counts["a"], "rows": tags.counts["tr"]}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(read_page(**json.loads(line))), flush=True)
