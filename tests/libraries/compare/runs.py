"""Runs one case both ways, and judges the outcome."""

import difflib
import json
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from harness import BuildError, Project, Web

from . import native, server
from .cases import Case

# The maximum number of lines of a difference that are reported. The project's folder has both answers.
MAX_DIFFERENCE_LINES = 40


class Verdict(Enum):
    AGREES = "agrees"
    FAILS = "fails"
    DIFFERS = "DIFFERS"
    BROKEN = "FAILS NATIVELY"


@dataclass(frozen=True)
class Result:
    case: Case
    verdict: Verdict
    detail: str = ""
    """The error, or the difference."""
    native_version: str | None = None
    fuel: int | None = None

    @property
    def problem(self) -> str | None:
        """Says why this result fails the check, if it does."""
        known = self.case.known_failure
        if self.verdict is Verdict.AGREES:
            return "agrees, so remove it from the list of failures" if known else None
        if self.verdict is not Verdict.FAILS:
            return f"{self.verdict.value.lower()}:\n{self.detail}"
        if not known:
            return f"fails, and no cause is recorded:\n{self.detail}"
        if absent := [text for text in known.error_says if text not in self.detail]:
            return f"fails with an error that does not say {absent}:\n{self.detail}"
        return None


def compare(case: Case, folder: Path) -> Result:
    try:
        project = native.prepare(case, folder)
        with server.create() as web:
            data, version = native.run(case, project, _variables(web))
            expected = _record(project, "native.json", data, web)
    except native.NativeError as error:
        return Result(case, Verdict.BROKEN, str(error))

    log = project.home / "log.txt"
    try:
        project.build()
    except BuildError as error:
        log.write_text(str(error), encoding="utf-8")
        return Result(case, Verdict.FAILS, str(error), version)

    with server.create() as web:
        variables = "".join(f'env.{name} = "{value}"\n' for name, value in _variables(web).items())
        answer = project.answer("run", config=web.grant + variables)
    log.write_text(project.build_log + answer["log"], encoding="utf-8")
    if answer["status"] == "error":
        return Result(case, Verdict.FAILS, answer["error"]["message"], version)

    actual = _record(project, "plugin.json", answer.get("data"), web)
    difference = list(difflib.unified_diff(expected, actual, "native", "plugin", lineterm=""))
    verdict = Verdict.DIFFERS if difference else Verdict.AGREES
    detail = "\n".join(difference[:MAX_DIFFERENCE_LINES])
    return Result(case, verdict, detail, version, answer["usage"]["fuel"])


def _variables(web: Web) -> dict[str, str]:
    return {"API_URL": web.url, "API_KEY": server.KEY}


def _record(project: Project, file: str, data: object, web: Web) -> list[str]:
    """Saves what is compared: the answer, and the requests that were made for it. Returns the lines."""
    # Concurrent requests arrive in any order, and each run's server has its own port.
    requests = sorted(f"{request.command} {request.path}" for request in web.requests)
    text = json.dumps({"answer": data, "requests": requests}, indent=1, sort_keys=True, ensure_ascii=False)
    text = text.replace(web.url, "API_URL")
    (project.home / file).write_text(text, encoding="utf-8")
    return text.splitlines()
