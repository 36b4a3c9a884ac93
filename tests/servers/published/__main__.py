"""Compares the servers that the arguments name, and prints the table."""

import sys

from harness import TARGET

from . import cases, report
from .runs import compare


def main(names: list[str]) -> int:
    everything = sorted(cases.load(), key=lambda case: (case.registry, case.package))
    if unknown := [name for name in names if not any(case.is_named(name) for case in everything)]:
        print(f"error: no case is named {', '.join(unknown)}; see {cases.FOLDER}", file=sys.stderr)
        return 2

    results = []
    for case in everything:
        if not names or any(map(case.is_named, names)):
            results.append(compare(case, TARGET.resolve() / "check-servers"))
            print(f"{case.name}: {results[-1].verdict.value}", file=sys.stderr)

    print(report.table(results))
    problems = report.problems(results, is_whole_run=len(results) == len(everything))
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
