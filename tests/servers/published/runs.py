"""Runs one case both ways, and judges the outcome."""

import queue
import shutil
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from client import Client
from harness import BuildError

from . import record
from .cases import Case
from .install import InstallError, install
from .mock import Mock
from .sides import KEY, Stage

# The maximum number of characters of a difference that are printed. The case's folder has all of it.
MAX_DETAIL = 4000
NO_ANSWER = (EOFError, BrokenPipeError, queue.Empty)


class Verdict(Enum):
    AGREES = "agrees"
    DIFFERS = "differs"
    FAILS = "fails"
    LEAKS = "HOLDS THE KEY"
    BROKEN = "FAILS NATIVELY"


@dataclass(frozen=True)
class Result:
    case: Case
    verdict: Verdict
    detail: str = ""
    """The error, or the difference."""
    sdk: str = ""
    tools: int = 0

    @property
    def problem(self) -> str | None:
        """Says why this result fails the check, if it does."""
        known, verdict, detail = (
            self.case.known_difference,
            self.verdict.value.lower(),
            self.detail[:MAX_DETAIL],
        )
        if self.verdict is Verdict.AGREES:
            return "agrees, so remove its known difference" if known else None
        if self.verdict in (Verdict.LEAKS, Verdict.BROKEN):
            return f"{verdict}:\n{detail}"
        if not (known and known.cause and known.shows):
            return f"{verdict}, and no cause is recorded:\n{detail}"
        if absent := [text for text in known.shows if text not in self.detail]:
            return f"{verdict} in a way that does not show {absent}:\n{detail}"
        return None


def compare(case: Case, folder: Path) -> Result:
    """Keeps the installation, the plugin, both records and the logs in the case's own part of `folder`."""
    home = folder / case.name
    for stale in ("logs", "plugins", "data"):
        shutil.rmtree(home / stale, ignore_errors=True)
    (home / "logs").mkdir(parents=True)
    with Mock([host for host in case.hosts if host != "{url}"], home / "certificates") as mock:
        stage = Stage(case, home, mock)
        try:
            installed = install(case, home / "native")
            native = _observe(stage.start_native(installed.command), stage, "native")
        except (InstallError, *NO_ANSWER) as error:
            return Result(case, Verdict.BROKEN, _explain(error))
        if surprises := record.surprises(native, stage):
            return Result(case, Verdict.BROKEN, "\n".join(surprises))
        verdict, detail = _judge_plugin(Stage(case, home, mock, seen_as="/scratch"), native)
    _log(stage, "result.txt", f"{verdict.value}\n{detail}")
    return Result(case, verdict, detail, installed.sdk, len(native["tools"]))


def _judge_plugin(stage: Stage, native: dict) -> tuple[Verdict, str]:
    try:
        plugin = stage.build()
        _log(stage, "build.log", plugin.build_log)
        if KEY.encode() in plugin.file.read_bytes():
            return Verdict.LEAKS, str(plugin.file)
        sandboxed = _observe(stage.start_plugin(plugin), stage, "plugin")
    except (BuildError, *NO_ANSWER) as error:
        return Verdict.FAILS, _explain(error)
    difference = record.difference(*(record.as_text(side, stage.case.varies) for side in (native, sandboxed)))
    return Verdict.DIFFERS if difference else Verdict.AGREES, "\n".join(difference)


def _observe(client: Client, stage: Stage, side: str) -> dict:
    try:
        with client:
            seen = record.take(client, stage)
    finally:
        _log(stage, f"{side}.log", client.log())
    _log(stage, f"{side}.json", record.as_text(seen, {}))
    return seen


def _explain(error: Exception) -> str:
    return "the server did not answer in time" if isinstance(error, queue.Empty) else str(error)


def _log(stage: Stage, file: str, text: str) -> None:
    (stage.home / "logs" / file).write_text(text, encoding="utf-8")
