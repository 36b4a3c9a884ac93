"""Runs a sample of `scripts/check-libraries`, and shows that the check can fail."""

from dataclasses import replace

import pytest
from compare import cases, report
from compare.cases import Case, KnownFailure
from compare.runs import Result, Verdict, compare

CASES = {case.id: case for case in cases.load()}
NEEDS_SOCKETS = KnownFailure(cause="it needs sockets", error_says=["sockets"])


def probe(statement):
    source = f'import sys\n\ndef run() -> list:\n    """Probes the check."""\n    {statement}\n'
    return Case("python", "probe", source, CASES["python/jmespath"].requirements)


@pytest.mark.parametrize("name", ["python/requests", "python/pyyaml", "js/axios", "js/turndown"])
def test_a_package_agrees(workshop, name):
    result = compare(CASES[name], workshop.folder)
    assert result.verdict is Verdict.AGREES, result.detail


def test_an_answer_that_differs_fails_the_check(workshop):
    result = compare(probe("return [sys.platform]"), workshop.folder)
    assert result.verdict is Verdict.DIFFERS
    assert '+  "wasi"' in result.problem
    assert "| DIFFERS |" in report.tables([result])


def test_a_failure_passes_only_if_its_error_names_the_recorded_cause(workshop):
    case = probe("assert sys.platform != 'wasi', 'no sockets here'; return []")
    result = compare(case, workshop.folder)
    assert "no cause is recorded" in result.problem
    assert "| FAILS UNEXPLAINED |" in report.tables([result])

    explained = replace(result, case=replace(case, known_failure=NEEDS_SOCKETS))
    assert explained.problem is None
    assert "| fails: it needs sockets |" in report.tables([explained])
    assert "does not say ['sockets']" in replace(explained, detail="trap").problem
    assert "remove it" in replace(explained, verdict=Verdict.AGREES).problem


def test_nine_in_ten_packages_must_agree_and_workloads_do_not_count():
    case = probe("return []")
    agrees, fails = Result(case, Verdict.AGREES), Result(case, Verdict.FAILS)
    workload = Result(replace(case, is_workload=True), Verdict.AGREES)
    assert report.enough_agree([agrees] * 9 + [fails])
    assert not report.enough_agree([agrees] * 8 + [fails, workload])


@pytest.mark.parametrize("language", cases.LANGUAGES)
def test_thirty_packages_have_a_pinned_and_described_case(language):
    own = [case for case in CASES.values() if case.language == language]
    assert len({case.package for case in own}) >= 30
    assert all(case.version and case.description for case in own)
