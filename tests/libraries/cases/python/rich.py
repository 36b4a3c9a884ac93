import io

from rich.console import Console
from rich.markdown import Markdown
from rich.syntax import Syntax
from rich.table import Table


def run() -> dict:
    """Renders a table, Markdown and highlighted code, as text and HTML."""
    table = Table("town", "sales", title="Q1 :rocket:")
    for town, sales in [("Zürich", 12), ("東京", 3400), ("[bold red]Oslo[/]", 7)]:
        table.add_row(town, f"{sales:,}")
    console = Console(file=io.StringIO(), width=50, record=True)
    console.print(table)
    console.print(
        Markdown("# Notes\n\n* one **bold** point\n* a second point, long enough to wrap at this width")
    )
    console.print(Syntax("def double(n):\n    return 2 * n", "python", line_numbers=True))
    console.print({"nested": [1, 2.5, None, {"deep": "x" * 40}]})
    return {"text": console.export_text(clear=False), "html": console.export_html(inline_styles=True)}
