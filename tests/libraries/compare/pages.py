"""Generates web pages for the cases that read HTML."""

import itertools

TOWNS = ["Zürich", "São Paulo", "Kraków", "東京", "Reykjavík", "Oslo", "Αθήνα"]


def article(size: int) -> bytes:
    """Returns a page of just over `size` bytes, with prose, links, lists, code and tables."""
    page = b"<!DOCTYPE html><html><head><title>Field notes &amp; prices</title></head><body><h1>Notes</h1>"
    sections = map(_section, itertools.count(1))
    while len(page) < size:
        page += next(sections).encode()
    return page + b"</body></html>"


def _section(n: int) -> str:
    town = TOWNS[n % len(TOWNS)]
    rows = "".join(f'<tr><td>Item {n}.{i}<td class="price">{n * i * 37 % 1000 / 10}' for i in range(1, 4))
    return f"""
<section id="day-{n}" class="day {"even" if n % 2 == 0 else "odd"}">
  <h2>Day {n}: {town}</h2>
  <p>We reached <strong>{town}</strong> after {n % 9 + 2}&nbsp;hours, and found the market &mdash; which
  the <a href="/guide/{n}?lang=en&amp;v=2" title="Guide {n}">guide</a> calls <em>unmissable</em> &mdash;
  already closing. The traders were packing their stalls, but one of them stayed to talk about the harvest,
  the price of fuel and the long road over the pass, which had been shut for most of the spring.</p>
  <ul><li>Bread &lt; cheese<li>Map <code>sheet_{n}</code><li><img src="/photo/{n}.jpg" alt="{town}"></ul>
  <blockquote><p>Come back on market day, and come early.</p></blockquote>
  <pre><code class="language-sh">route --to "{town}" --day {n}</code></pre>
  <table><tr><th>Item<th>Price{rows}</table>
</section>"""
