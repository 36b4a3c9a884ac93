"""Compares the cases that the arguments name, and prints the tables."""

import sys

from harness import TARGET

from . import cases, report
from .runs import compare


def main(names: list[str]) -> int:
    everything = cases.load()
    if unknown := [name for name in names if not any(case.is_named(name) for case in everything)]:
        print(f"error: no case is named {', '.join(unknown)}; see {cases.FOLDER}", file=sys.stderr)
        return 2

    results = []
    for case in everything:
        if not names or any(map(case.is_named, names)):
            results.append(compare(case, TARGET / "check-libraries"))
            print(f"{case.id}: {results[-1].verdict.value}", file=sys.stderr)

    problems = [f"{result.case.id} {result.problem}" for result in results if result.problem]
    for language in cases.LANGUAGES:
        own = [result for result in results if result.case.language == language]
        if own:
            print(report.tables(own))
        # A few chosen cases say nothing about the share that agrees.
        if (not names or language in names) and not report.enough_agree(own):
            problems.append(f"fewer than 9 in 10 of the {language} packages agree")
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
