"""Passes a call to the server, and reports its answer with what the call was refused."""

import json
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ... import _host
from .. import connection, tracebacks
from ..adapters import refusals
from ..adapters.threads import turns
from . import files, network, output, variables
from .client import Client, Json
from .settings import Settings
from .start import Starter, StartError, describe, with_last_words
from .uses import Uses

KEY = "toolcrib/server"
_INTERNAL_ERROR = -32603
_DEBUG, _WARNING = 10, 30  # as in `logging`
_UNAUTHORISED = re.compile(r"\b40[13]\b|auth|credential|api.?key|password|token", re.IGNORECASE)

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclass
class Snapshot:
    """The server as the build left it running, and what its start depended on."""

    client: Client
    # Whether its start cannot stand for any call's.
    is_never_valid: bool
    read: set[str]
    # The variables that it read while they were unset, and that might explain a failure.
    missed: list[str]
    uses: Uses


class Calls:
    def __init__(self, settings: Settings, starter: Starter, snapshot: Snapshot) -> None:
        self._settings, self._starter, self._snapshot = settings, starter, snapshot
        # A call's variables are laid over these before it gets here.
        self._built = variables.current()
        self._built_bytes = dict(vars(os.environ)["_data"])

    def call(self, name: str, arguments: str) -> str:
        """Returns the output's metadata."""
        _host.connect(network.Online())
        try:
            client = self._running_server()
            client.is_in_call, files.uses.arguments = True, arguments
            answer = client.call(name, arguments)
            if turns.queue:
                turns.finish()
        except StartError as error:
            answer = _failure(f"the server did not start: {error}")
        except BaseException as error:
            answer = _failure(f"the server failed: {describe(error, with_traceback=False)}")
            connection.log(_WARNING, tracebacks.describe(error).rstrip())
        output.flush()

        key = "error" if "error" in answer else "result"
        report = {key: answer[key]}
        if refusals.recorded:
            report["refused"] = refusals.recorded
        text = _encode(report)
        unset = self._suspects(text, has_failed=key == "error" or answer[key].get("isError", False))
        wanted = needs(self._settings, unset, files.uses.directories(with_checked=True))
        return f'{{"{KEY}":{text},"needs":{_encode(wanted)}}}' if wanted else f'{{"{KEY}":{text}}}'

    def _suspects(self, answer: str, *, has_failed: bool) -> list[str]:
        """Returns the unset variables that may have caused a failure, which a server may give as a result."""
        recent, is_secret = variables.reads.unset, self._settings.is_secret
        missed = [*variables.done_without, *recent]
        if (named := [name for name in missed if name in answer]) or not has_failed or refusals.recorded:
            return named
        # A server that has one key usually looks for others only as alternatives.
        lacks_key = _UNAUTHORISED.search(answer) and not any(map(is_secret, variables.current()))
        return [*filter(is_secret, missed), *recent] if lacks_key else recent

    def _running_server(self) -> Client:
        snapshot, given = self._snapshot, {}
        if vars(os.environ)["_data"] != self._built_bytes:
            given = dict(variables.current().items() - self._built.items())
        if self._is_snapshot_valid(given):
            variables.done_without += snapshot.missed
            return snapshot.client
        # If the call then exceeds a limit, this is the only sign of where the time went.
        connection.log(_DEBUG, "starting the server again, since the build's start does not apply")
        try:
            with output.captured():
                client = self._starter.start(given)
        except BaseException as error:
            raise StartError(with_last_words(describe(error, with_traceback=False))) from error
        if printed := output.last_words():
            connection.log(_DEBUG, printed)
        variables.move_on()
        refusals.recorded.clear()
        return client

    def _is_snapshot_valid(self, changed: Collection[str]) -> bool:
        snapshot = self._snapshot
        if snapshot.is_never_valid:
            return False
        if changed and (variables.overlap(snapshot.read, changed) or self._starter.stale_packages(changed)):
            return False
        # The directories above a granted one do not exist in a call, though they did in the build.
        checked = snapshot.uses.found.intersection(self._starter.directories)
        return all(map(files.exists, checked)) and not any(map(files.exists, snapshot.uses.missing))


def needs(settings: Settings, names: Iterable[str], directories: dict[str, bool]) -> Json:
    """Returns variables and directories in the form of the `needs` trait."""
    unique = dict.fromkeys(names)
    wanted = {
        "secrets": [{"from_env": name} for name in unique if settings.is_secret(name)],
        "env": [name for name in unique if not settings.is_secret(name)],
        "dirs": [{"guest": path, "write": write} for path, write in directories.items()],
    }
    return {kind: it for kind, it in wanted.items() if it}


def _failure(message: str) -> Json:
    return {"error": {"code": _INTERNAL_ERROR, "message": message}}
