"""A plugin that runs pytest on the folder that is granted as /suite."""

import importlib.util
import json
import os
import sys
from typing import TextIO

import hypothesis.configuration
import numpy
import pytest

from toolcrib import tool

# Imported now, so that no call has to compile them.
IMPORTED_AHEAD = """dirty_equals hypothesis.extra.numpy jsonschema numpy.fft numpy.ma numpy.random
    numpy.testing pdb pydantic.dataclasses pydantic.main pydantic.networks pydantic.type_adapter pydantic.v1
    pytest_mock _pytest.assertion.rewrite _pytest.junitxml _pytest.unittest"""
OPTIONS = """-p pytest_mock -p no:cacheprovider -p no:faulthandler -p no:logging --capture=sys
    --tb=native -qq --basetemp=scratch --continue-on-collection-errors"""

for _name in IMPORTED_AHEAD.split():
    importlib.import_module(_name)

# NumPy's extensions for its tests, which were renamed so that the build keeps them.
for _file in sorted(os.listdir(numpy._core.__path__[0])):
    if "_tests_kept." in _file:
        _name = _file.partition("_kept.")[0]
        _spec = importlib.util.spec_from_file_location(
            f"numpy._core.{_name}", os.path.join(numpy._core.__path__[0], _file)
        )
        sys.modules[_spec.name] = _module = importlib.util.module_from_spec(_spec)
        _spec.loader.exec_module(_module)
        setattr(numpy._core, _name, _module)


class Journal:
    """A pytest plugin that flushes the outcomes before each test, so that a crash loses none."""

    def __init__(self, stream: TextIO) -> None:
        stream.seek(0)
        self._stream, self._done = stream, {json.loads(line)[0] for line in stream}
        self._outcome = ("passed", "")

    def _write(self, test: str, outcome: str, reason: str = "") -> None:
        print(json.dumps([test, outcome, reason]), file=self._stream, flush=outcome == "started")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._write(report.nodeid, report.outcome, report.longreprtext.rstrip().rpartition("\n")[2])

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if item.nodeid not in self._done]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._outcome = ("passed", "")
        self._write(nodeid, "started")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo):
        report = yield
        if not report.passed and self._outcome[0] != "failed":
            self._outcome = report.outcome, call.excinfo.exconly() if call.excinfo else report.longreprtext
        return report

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._write(nodeid, *self._outcome)


@tool
def run_tests(files: list[str]) -> None:
    """Runs the tests in `files` that are not in the journal yet."""
    os.chdir("/suite")
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    hypothesis.configuration.set_hypothesis_home_dir("/tmp/hypothesis")
    # Some of NumPy's tests import others, as parts of NumPy.
    for package in (numpy._core, numpy.linalg):
        package.__path__.append(f"/suite/tests/{package.__name__.partition('.')[2]}")
    with open("journal.jsonl", "a+", encoding="utf-8") as stream:
        status = pytest.main([*OPTIONS.split(), "-m", "not slow", *files], plugins=[Journal(stream)])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
        raise RuntimeError(f"pytest ended with {status!r}")
