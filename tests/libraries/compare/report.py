"""Sums up one language's results."""

from .runs import Result, Verdict

TITLES = {"python": "Python", "js": "JavaScript"}


def enough_agree(results: list[Result]) -> bool:
    agreeing, total = _count(results)
    return agreeing * 10 >= total * 9


def tables(results: list[Result]) -> str:
    """Returns the tables of packages and of workloads, in Markdown."""
    lines = [f"## {TITLES[results[0].case.language]}", ""]
    if packages := [result for result in results if not result.case.is_workload]:
        agreeing, total = _count(packages)
        lines += [f"{agreeing} of {total} packages agree.", ""]
        lines += _table(["package", "version", "what was tried", "result"], [_cells(row) for row in packages])
    if workloads := [result for result in results if result.case.is_workload]:
        rows = [[*_cells(row), f"{row.fuel / 1e9:.1f} G" if row.fuel else ""] for row in workloads]
        lines += _table(["package", "version", "workload, under the default limits", "result", "fuel"], rows)
    return "\n".join(lines)


def _count(results: list[Result]) -> tuple[int, int]:
    verdicts = [result.verdict for result in results if not result.case.is_workload]
    return verdicts.count(Verdict.AGREES), len(verdicts)


def _cells(result: Result) -> list[str]:
    case, version, outcome = result.case, result.case.version, result.verdict.value
    if result.native_version not in (None, version):
        version += f" (natively {result.native_version})"
    if result.verdict is Verdict.FAILS:
        is_explained = case.known_failure and not result.problem
        outcome = f"fails: {case.known_failure.cause}" if is_explained else "FAILS UNEXPLAINED"
    return [case.package, version, case.description.removesuffix("."), outcome]


def _table(head: list[str], rows: list[list[str]]) -> list[str]:
    return [f"| {' | '.join(cells)} |" for cells in [head, ["---"] * len(head), *rows]] + [""]
