from tabulate import tabulate

ROWS = [
    {"town": "Zürich", "sales": 1234.5, "share": "0.25", "note": "a long remark that has to wrap"},
    {"town": "<Oslo>", "sales": 7, "share": "1e-3", "note": "two\nlines"},
    {"town": "Kraków", "sales": None, "share": "12", "note": "50% & more"},
]


def run() -> dict:
    """Formats mixed rows in five table styles."""
    options = {
        "headers": "keys",
        "floatfmt": ",.2f",
        "missingval": "?",
        "maxcolwidths": [None, None, None, 14],
    }
    styles = ["github", "rounded_grid", "html", "latex", "rst"]
    return {style: str(tabulate(ROWS, tablefmt=style, **options)) for style in styles}
