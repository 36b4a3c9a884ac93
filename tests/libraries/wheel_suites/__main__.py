"""Builds the plugin, runs the suites in it, and prints the results in Markdown."""

import fnmatch
import json
import shutil
import sys
from collections import Counter
from pathlib import Path

from harness import TARGET, Project, Workshop

from . import suites

WORK = TARGET / "check-native-wheels"
OUTCOMES = ("passed", "failed", "skipped", "crashed")
REASONS_SHOWN = 25
# Each call starts pytest, and after a crash it collects the remaining files again.
FILES_PER_CALL = 8

# The outcome and its reason, by the test's id.
Results = dict[str, tuple[str, str]]


def build() -> Project:
    suites.fetch("numpy", WORK / "numpy")
    wanted = json.dumps(suites.dependencies(WORK / "numpy"))
    files = {
        "pyproject.toml": f'[project]\nname = "suites"\nversion = "0"\ndependencies = {wanted}\n',
        "tools.py": (Path(__file__).parent / "plugin/tools.py").read_text(encoding="utf-8"),
    }
    return Workshop(WORK).build("suites", files)


def run(project: Project, suite: str, patterns: list[str]) -> Results:
    folder = WORK / suite
    suites.fetch(suite, folder)
    found = sorted(file.relative_to(folder).as_posix() for file in folder.glob("tests/**/test_*.py"))
    files = [file for file in found if any(fnmatch.fnmatch(file, f"tests/{it}") for it in patterns)]
    if not files:
        sys.exit(f"no file of {suite} matches {patterns}")
    results: Results = {}
    for start in range(0, len(files), FILES_PER_CALL):
        results |= run_files(project, folder, files[start : start + FILES_PER_CALL])
        (folder / "results.json").write_text(json.dumps(results, indent=1), encoding="utf-8")
    return results


def run_files(project: Project, folder: Path, files: list[str]) -> Results:
    """Calls the plugin, and again after each crash, until every test has an outcome."""
    journal = folder / "journal.jsonl"
    journal.write_text("")
    config = (
        f'dirs = [{{ host = {json.dumps(str(folder))}, guest = "/suite", write = true }}]\n'
        'limits = { fuel = 100_000_000_000_000, timeout = "60min", memory = "2GiB" }\n'
    )
    while True:
        print(f"{folder.name}: {', '.join(Path(file).stem for file in files)}", file=sys.stderr)
        shutil.rmtree(folder / "scratch", ignore_errors=True)
        answer = project.answer("run_tests", {"files": files}, config)
        entries = [json.loads(line) for line in journal.read_text().splitlines()]
        if answer["status"] != "error":
            return {test: (outcome, reason) for test, outcome, reason in entries}
        message = answer["error"]["message"]
        if not entries or entries[-1][1] != "started":
            sys.exit(f"{folder.name} failed outside a test: {message}\n{answer['log']}")
        crashed = entries[-1][0]
        with journal.open("a") as stream:
            print(json.dumps([crashed, "crashed", message]), file=stream)
        files = files[files.index(crashed.partition("::")[0]) :]


def report(results: dict[str, Results]) -> None:
    print(f"| suite | {' | '.join(OUTCOMES)} |\n| --- |{' ---: |' * len(OUTCOMES)}")
    for suite, tests in results.items():
        counts = Counter(outcome for outcome, _ in tests.values())
        print(f"| {suite} {suites.VERSIONS[suite]} | {' | '.join(f'{counts[it]:,}' for it in OUTCOMES)} |")
    for suite, tests in results.items():
        print(f"\nThe commonest reasons in {suite}. All are in {WORK / suite}/results.json.\n")
        bad = (it for it in tests.values() if it[0] in ("failed", "crashed"))
        reasons = Counter(f"{outcome}: {' '.join(reason.split())[:120]}" for outcome, reason in bad)
        for reason, count in reasons.most_common(REASONS_SHOWN):
            print(f"- {count} {reason}")


def main(arguments: list[str]) -> None:
    wanted: dict[str, list[str]] = {}
    for argument in arguments or suites.FILES:
        suite, _, pattern = argument.partition("/")
        if suite not in suites.FILES:
            sys.exit(f"unknown suite `{suite}`; choose from {', '.join(suites.FILES)}")
        wanted.setdefault(suite, []).extend([pattern] if pattern else suites.FILES[suite])
    project = build()
    report({suite: run(project, suite, patterns) for suite, patterns in wanted.items()})


main(sys.argv[1:])
