"""`toolcrib test` on Python and JavaScript projects, which are the templates with more tools and tests."""

import os
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest


class Language(NamedTuple):
    name: str
    native_runner: list[str]
    passing: list[str]
    """The runner's arguments for the template's own test, and those that are alike in the sandbox."""
    native_only: str
    direct: str
    sandbox_errors: list[str]
    """What the tests in `native_only` report in the sandbox."""


LANGUAGES = [
    Language(
        "python",
        # Without site-packages, which could hold the SDK.
        [sys.executable, "-S", "-m", "unittest"],
        ["tests/test_tools.py", "tests/alike.py"],
        "tests/native_only.py",
        "tests/direct.py",
        ["2 failed", "No such file", "invalid arguments"],
    ),
    Language(
        "js",
        ["npm", "test", "--silent", "--"],
        [],
        "native-only.js",
        "direct.js",
        ["fail 4", "ENOENT", "invalid arguments", "denied", "does not export it"],
    ),
]


@pytest.fixture(scope="module", params=LANGUAGES, ids=lambda language: language.name)
def language(request):
    return request.param


@pytest.fixture(scope="module")
def clone(workshop, language):
    """A new project, without the folders that git ignores."""
    name = f"tested_{language.name}"
    project = workshop.project(name)
    template = project.home / "template" / name
    succeeded(project.run("new", template, "--lang", language.name))
    shutil.copytree(
        template, project.source, dirs_exist_ok=True, ignore=lambda *_: [".toolcrib", "node_modules"]
    )
    return workshop.project(name)


@pytest.fixture(scope="module")
def first_runs(clone, language):
    """The first native run in the clone, and then the first `toolcrib test`."""
    return natively(clone, language), in_sandbox(clone, *language.passing)


def natively(project, language, *arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [*language.native_runner, *arguments]
    return subprocess.run(command, cwd=project.source, env=environment, capture_output=True, encoding="utf-8")


def in_sandbox(project, *arguments):
    return project.run("test", project.source, "--", *arguments)


def succeeded(done):
    assert done.returncode == 0, done.stdout + done.stderr


def failed(done):
    assert done.returncode != 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_a_native_run_in_a_fresh_clone_names_the_command(first_runs):
    assert "toolcrib test" in failed(first_runs[0])


def test_state_events_results_and_mocks_are_alike_in_the_sandbox_and_natively(first_runs, clone, language):
    succeeded(first_runs[1])
    succeeded(natively(clone, language, *language.passing))


@pytest.mark.usefixtures("first_runs")
def test_what_passes_only_natively_is_caught(clone, language, web, monkeypatch):
    monkeypatch.setenv("SERVER", web.url)
    succeeded(natively(clone, language, language.native_only))
    web.requests.clear()
    report = failed(in_sandbox(clone, language.native_only))
    assert [error for error in language.sandbox_errors if error not in report] == [], report
    assert not web.requests


@pytest.mark.usefixtures("first_runs")
def test_tests_that_never_reach_the_sandbox_fail(clone, language):
    succeeded(natively(clone, language, language.direct))
    assert "nothing was tested in the sandbox" in failed(in_sandbox(clone, language.direct))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_python_manifest_may_be_saved_as_windows_does(workshop, encoding):
    project = workshop.project(f"saved_{encoding.replace('-', '_')}")
    project.home.mkdir()
    succeeded(project.run("new", project.source, "--lang", "python"))
    manifest = project.source / "pyproject.toml"
    manifest.write_text(manifest.read_text(), encoding=encoding, newline="\r\n")
    succeeded(in_sandbox(project))
