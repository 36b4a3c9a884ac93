"""Gets the server to start in the build, which has no variables, files or network."""

import contextlib
import re
import time
from dataclasses import dataclass
from typing import Any, cast

from ... import _host
from ..adapters import refusals
from ..errors import BuildError
from ..top_level import placeholders
from . import files, native, network, output, stand_in, variables
from .client import Client, Json, ServerError
from .settings import Settings
from .start import Starter, StartError, describe, with_last_words

MOUNT_IT = "mount the server instead, without a sandbox: see `[mcp.NAME]` in docs/mcp.md"
# After this time, placeholders are tried only for the variables that a failure names.
_MAX_GUESSING_SECONDS = 60
_OFTEN_REQUIRED = re.compile(r"ACCOUNT|CREDENTIAL|DOMAIN|EMAIL|ENDPOINT|HOST|_ID$|PROJECT|REGION|UR[IL]|USER")


@dataclass
class Started:
    client: Client
    tools: list[Json]
    # The variables without which it does not start, and what stood in for each.
    placeholders: dict[str, str]
    has_used_network: bool


class _Attempts:
    """Starts the server with the placeholders that a `placeholders.Search` proposes."""

    def __init__(self, settings: Settings, starter: Starter) -> None:
        self._settings, self._starter, self._offline = settings, starter, network.Offline()
        _host.connect(cast(Any, self._offline))
        # The variables that a failure has pointed to, and the last failure that owes nothing to a mere guess.
        self._indicated: set[str] = set()
        self.failure: StartError | None = None
        self._deadline: float | None = None

    def __call__(self, names: list[str]) -> Started:
        values = {name: self._placeholder(name) for name in names}
        self._offline.urls.clear()
        try:
            with output.captured():
                client = self._starter.start(values)
                if not (tools := client.list_tools()):
                    raise ServerError("it lists no tools")
                client.settle()
            return Started(client, tools, values, bool(self._offline.urls))
        except BaseException as error:
            raise self._explain(error, names) from None
        finally:
            self._starter.survey_modules()

    def _placeholder(self, name: str) -> str:
        is_secret = self._settings.is_secret(name)
        return self._settings.placeholder_prefix + name if is_secret else placeholders.placeholder(name)

    def _explain(self, error: BaseException, names: list[str]) -> Exception:
        cause = with_last_words(describe(error, with_traceback=True))
        if stand_in.HTTP_SERVER in refusals.recorded:
            return BuildError(
                "the server tries to serve HTTP, but a plugin needs its stdio transport\n"
                "  help: pass the server's flag for that after `--`, as in `-- --transport stdio`, "
                f"or its variable with `--env`; if it has neither, {MOUNT_IT}"
            )
        failure = StartError(cause, _advice(self._offline.urls, names))
        if self._indicated.issuperset(names):
            self.failure = failure
        self._narrow_suspects(cause)
        return failure

    def _narrow_suspects(self, cause: str) -> None:
        """A large server reads dozens of optional variables, and each guess at one takes a whole start."""
        unset = variables.reads.unset
        # pydantic-settings names a field, whose variable may have a prefix.
        fields = re.findall(r"^(\w+)\n +Field required", cause, re.MULTILINE)
        endings = tuple(f"_{field.upper()}" for field in fields)
        self._indicated.update(it for it in unset if it in cause or f"_{it.upper()}".endswith(endings))
        self._deadline = self._deadline or time.monotonic() + _MAX_GUESSING_SECONDS
        guesses = [it for it in unset if _OFTEN_REQUIRED.search(it) or self._settings.is_secret(it)]
        guesses = sorted(guesses, key=self._settings.is_secret) if time.monotonic() < self._deadline else []
        # The search tries the last one first.
        unset[:] = [*guesses, *(it for it in unset if it in self._indicated)]


def start(settings: Settings, starter: Starter) -> Started:
    attempts = _Attempts(settings, starter)
    with contextlib.suppress(StartError):
        return placeholders.Search(attempts, variables.reads).run()
    if native.has_met_servers_guard:
        native.trusts_servers_guards = False
        with contextlib.suppress(StartError):
            return placeholders.Search(attempts, variables.reads).run()
    assert attempts.failure, "the first attempt has no guesses"
    raise BuildError(f"the server did not start: {attempts.failure}{attempts.failure.advice}")


def _advice(urls: list[str], with_placeholders: list[str]) -> str:
    lines = []
    if refusals.recorded:
        lines.append(
            f"its start tried to use {' and '.join(refusals.recorded)}, which no plugin can; {MOUNT_IT}"
        )
    if urls:
        lines.append(
            f"its start asked for {urls[0]}, but a build has no network; if it needs that, {MOUNT_IT}"
        )
    if folders := files.uses.directories(with_checked=True):
        lines.append(f"its start used {', '.join(folders)}, but a build has none of your files")
    if with_placeholders:
        names = ", ".join(with_placeholders)
        lines.append(f"the build tried placeholders for {names}; give a real value with `--env NAME=VALUE`")
    return "".join(f"\n  help: {line}" for line in lines or [f"if it starts natively, {MOUNT_IT}"])
