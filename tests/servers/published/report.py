"""Sums up the results."""

from .runs import Result, Verdict

MIN_AGREEING = 16
REGISTRIES = {"npm": "npm", "pypi": "PyPI"}
HEADINGS = ["server", "version", "registry", "SDK", "tools", "calls compared", "result"]


def problems(results: list[Result], is_whole_run: bool) -> list[str]:
    found = [f"{result.case.name} {result.problem}" for result in results if result.problem]
    # A few chosen cases say nothing about how many agree.
    if is_whole_run and _agreeing(results) < MIN_AGREEING:
        found.append(f"fewer than {MIN_AGREEING} servers agree")
    return found


def table(results: list[Result]) -> str:
    """Returns the table in Markdown."""
    rows = [HEADINGS, ["---"] * len(HEADINGS), *map(_cells, results)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"{_agreeing(results)} of {len(results)} servers agree.", "", *lines])


def _agreeing(results: list[Result]) -> int:
    return sum(result.verdict is Verdict.AGREES for result in results)


def _cells(result: Result) -> list[str]:
    case, outcome = result.case, result.verdict.value
    if result.verdict in (Verdict.DIFFERS, Verdict.FAILS):
        outcome = (
            f"{outcome.upper()} UNEXPLAINED"
            if result.problem
            else f"{outcome}: {case.known_difference.cause}"
        )
    elif result.verdict is Verdict.AGREES and case.note:
        outcome += f" ({case.note})"
    calls = len(case.calls) if result.verdict in (Verdict.AGREES, Verdict.DIFFERS) else 0
    about = [f"`{case.package}`", case.version, REGISTRIES[case.registry], result.sdk]
    return [*about, str(result.tools), str(calls), outcome]
