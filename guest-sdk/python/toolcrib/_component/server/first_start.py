"""Gets the server to start in the build, which has no variables, files or network."""

from dataclasses import dataclass
from typing import Any, NoReturn, cast

from ... import _host
from ..._http_messages import Request
from ..adapters import refusals
from ..errors import BuildError
from ..top_level import placeholders
from . import files, native, output, stand_in, variables
from .client import Client, Json, ServerError
from .settings import Settings
from .start import Starter, StartError, describe, with_last_words

MOUNT_IT = "mount the server instead, without a sandbox: see `[mcp.NAME]` in docs/mcp.md"


@dataclass
class Started:
    client: Client
    tools: list[Json]
    # The variables without which it does not start, and what stood in for each.
    placeholders: dict[str, str]
    has_used_network: bool


class _Offline:
    """The build's connection to the host. It refuses each request, as the host does one without a grant."""

    def __init__(self) -> None:
        self.urls: list[str] = []

    def send(self, request: Request) -> NoReturn:
        self.urls.append(request.url)
        raise _host.HostError("a build has no network", kind="denied")

    start = send


def start(settings: Settings, starter: Starter) -> Started:
    offline = _Offline()
    _host.connect(cast(Any, offline))

    def attempt(names: list[str]) -> Started:
        prefix, is_secret = settings.placeholder_prefix, settings.is_secret
        values = {
            name: prefix + name if is_secret(name) else placeholders.placeholder(name) for name in names
        }
        offline.urls.clear()
        try:
            with output.captured():
                client = starter.start(values)
                if not (tools := client.list_tools()):
                    raise ServerError("it lists no tools")
                client.settle()
            return Started(client, tools, values, bool(offline.urls))
        except BaseException as error:
            cause = with_last_words(describe(error, with_traceback=True))
            if stand_in.HTTP_SERVER in refusals.recorded:
                raise BuildError(
                    "the server tries to serve HTTP, but a plugin needs its stdio transport\n"
                    "  help: pass the server's flag for that after `--`, as in `-- --transport stdio`, "
                    f"or its variable with `--env`; if it has neither, {MOUNT_IT}"
                ) from None
            # The search tries the last one first.
            variables.reads.unset.sort(key=is_secret)
            raise StartError(cause, _advice(offline.urls, names)) from None
        finally:
            starter.survey_modules()

    try:
        try:
            return placeholders.Search(attempt, variables.reads).run()
        except StartError:
            if not native.has_met_servers_guard:
                raise
        native.trusts_servers_guards = False
        return placeholders.Search(attempt, variables.reads).run()
    except StartError as error:
        raise BuildError(f"the server did not start: {error}{error.advice}") from None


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
    return "".join(f"\n  help: {line}" for line in lines)
