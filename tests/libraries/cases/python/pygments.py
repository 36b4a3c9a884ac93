from pygments import highlight
from pygments.formatters import get_formatter_by_name
from pygments.lexers import get_lexer_for_filename, guess_lexer

FILES = {
    "main.rs": 'fn main() { let v: Vec<u8> = vec![0x1f]; println!("{v:?}"); } // done',
    "query.sql": "SELECT town, count(*) FROM sales WHERE day > '2024-01-01' GROUP BY 1;",
    "page.html": "<style>p { color: #f00 }</style><script>let a = `x${1}`;</script>",
}


def run() -> dict:
    """Highlights three languages, with lexers and a style found by name, and guesses a fourth."""
    formatter = get_formatter_by_name("html", style="monokai", noclasses=True)
    pages = {name: highlight(code, get_lexer_for_filename(name), formatter) for name, code in FILES.items()}
    return {"pages": pages, "guess": guess_lexer("#!/bin/bash\nfor f in *; do echo $f; done\n").name}
