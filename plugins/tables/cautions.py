"""Keeps a query from treating text as numbers unnoticed. SQLite takes `1,234` for 1, and `N/A` for 0."""

import re

from inference import Kind


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def check(sql: str, name: str, kind: Kind) -> list[str]:
    """Returns the warnings for a column that the query reads.

    A doubtful column always gets one. If the query visibly calculates with it, the answer is known to be
    wrong, so that is an error.
    """
    if kind.name != "text":
        return []
    code = re.sub(r"'[^']*+'|--.*", "''", sql) if "'" not in name and "--" not in name else sql
    mention = _mention(name)
    is_converted = re.search(rf"\bnumber\s*\(\s*{mention}", code, re.IGNORECASE)
    call = f"number({quoted(name)}, '{kind.mark}')"
    way_out = (
        f"{call} gives each cell's number, or NULL if it has none; its second argument is the decimal mark"
    )
    if not kind.doubt:
        is_suspect = _calculates(code, mention, "sum|total|avg|median") and not is_converted
        return (
            [f"column `{name}` is text, but the query uses it as a number. {way_out}"] if is_suspect else []
        )
    problem = f"{kind.doubt}. It is read as text, so sums, comparisons and sorting on it go wrong"
    if kind.mark:
        problem += f". {way_out}"
    if _calculates(code, mention, "sum|total|avg|median|min|max") and not is_converted:
        raise ValueError(problem)
    return [problem]


def _mention(name: str) -> str:
    spellings = [quoted(name), f"`{name}`", f"[{name}]"]
    bare = [rf'(?<![\w"]){name}(?![\w"(])'] if name.isidentifier() else []
    return rf"(?:\b\w++\.)?(?:{'|'.join([*map(re.escape, spellings), *bare])})"


def _calculates(code: str, mention: str, functions: str) -> bool:
    """Finds the usual ways to calculate with a column or to compare it with a number."""
    uses = [
        rf"\b(?:{functions}|round|abs)\s*\(\s*(?:distinct\s+)?{mention}\s*[,)]",
        rf"\bcast\s*\(\s*{mention}\s+as\s+(?:int|real|float|double|numeric|decimal)",
        rf"{mention}\s*(?:[+*/%]|-(?!>))",
        rf"[-+*/%]\s*{mention}",
        rf"{mention}\s*(?:[<>]=?|between)\s*[-+]?\.?[0-9]",
        rf"\b[0-9]++\s*[<>]=?\s*{mention}",
    ]
    return bool(re.search("|".join(uses), code, re.IGNORECASE))
