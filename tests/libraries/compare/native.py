"""Sets a case up as an author's project, and runs its tool without toolcrib."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import Project, Workshop

from .cases import Case, split_requirement

# The maximum number of seconds for one installation or one native run.
TIMEOUT = 600

PYTHON_RUNNER = """
import asyncio, importlib.metadata, inspect, json, sys, tools
data = asyncio.run(tools.run()) if inspect.iscoroutinefunction(tools.run) else tools.run()
print(json.dumps({"data": data, "version": importlib.metadata.version(sys.argv[1])}))
"""
JS_RUNNER = """
import { readFileSync } from "node:fs";
import { run } from "./index.js";
const { version } = JSON.parse(readFileSync(`node_modules/${process.argv[1]}/package.json`));
console.log(JSON.stringify({ data: await run({}), version }));
"""


class NativeError(Exception):
    """A case could not be installed or run natively. The text is what the program printed."""


def prepare(case: Case, folder: Path) -> Project:
    """Writes the case's own project. Packages are installed again only when their list changes."""
    workshop = Workshop(folder / case.language)
    project = workshop.project(f"use-{case.name}")
    stamp, wanted = project.home / "installed", f"{sys.version}\n{case.requirements}"
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != wanted:
        shutil.rmtree(project.home, ignore_errors=True)
        project.source.mkdir(parents=True)
        (_install_python if case.language == "python" else _install_js)(case, project)
        stamp.write_text(wanted, encoding="utf-8")
    module = "tools.py" if case.language == "python" else "index.js"
    return workshop.project(project.source.name, {module: case.source})


def run(case: Case, project: Project, variables: dict[str, str]) -> tuple[object, str]:
    """Returns the tool's answer, and the version of the package that gave it."""
    if case.language == "python":
        command = [project.home / "venv/bin/python", "-c", PYTHON_RUNNER]
    else:
        command = ["node", "--input-type=module", "--eval", JS_RUNNER]
    # A plugin's time zone and locale, and none of the user's proxies, credentials or settings.
    plain = {"PATH": os.environ["PATH"], "HOME": str(project.home), "TZ": "UTC", "LANG": "C.UTF-8"}
    printed = json.loads(_execute([*command, case.package], project, plain | variables))
    return printed["data"], printed["version"]


def _install_python(case: Case, project: Project) -> None:
    manifest = (
        f'[project]\nname = "case"\nversion = "0.1.0"\ndependencies = {json.dumps(case.requirements)}\n'
    )
    (project.source / "pyproject.toml").write_text(manifest, encoding="utf-8")
    venv = project.home / "venv"
    _execute([sys.executable, "-m", "venv", "--without-pip", venv], project)
    pip = [sys.executable, "-m", "pip", "--python", venv, "--disable-pip-version-check"]
    _execute([*pip, "install", "--quiet", "--no-compile", *case.requirements], project)


def _install_js(case: Case, project: Project) -> None:
    created = project.run("new", project.source, "--lang", "js")
    if created.returncode != 0:
        raise NativeError(created.stderr)
    (project.source / "index.test.js").unlink()
    file = project.source / "package.json"
    manifest = json.loads(file.read_text(encoding="utf-8"))
    manifest["dependencies"] |= dict(map(split_requirement, case.requirements))
    file.write_text(json.dumps(manifest, indent=2), encoding="utf-8")
    _execute(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"], project)


def _execute(command: list[str | Path], project: Project, variables: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            command, cwd=project.source, env=variables, capture_output=True, encoding="utf-8", timeout=TIMEOUT
        )
    except subprocess.TimeoutExpired as error:
        raise NativeError(f"{command[0]} did not finish in {TIMEOUT} s") from error
    if done.returncode != 0:
        raise NativeError(done.stderr)
    return done.stdout
