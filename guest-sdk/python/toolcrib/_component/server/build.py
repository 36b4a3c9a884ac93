"""Starts the server in the build, and prepares the snapshot from which each call resumes it."""

import json
import os
from collections.abc import Callable

from .. import shipping, snapshot
from ..adapters import refusals
from ..adapters.threads import turns
from ..errors import BuildError
from ..top_level import leftovers, placeholders
from . import (
    entry_point,
    files,
    first_start,
    libraries,
    loop,
    native,
    notes,
    output,
    own,
    rehearsal,
    source,
    variables,
)
from .calls import KEY, Calls, Snapshot, needs
from .client import Json
from .first_start import Started
from .settings import Settings
from .start import Starter
from .uses import outermost

# A tool's name, description, schema and metadata.
Definition = tuple[str, str, object, Json]

# The maximum size of the server's source that is compiled in case a call imports it.
_MAX_COMPILED_AHEAD = 3 << 20

# Collecting a server that is still running would run its cleanup.
_kept: list[object] = []


def load() -> tuple[list[Definition], Callable[[str, str], str]]:
    """Returns the tools, and the function that calls one."""
    settings = Settings.read()
    starter = Starter(settings, entry_point.find(settings))
    for part in (loop, libraries, variables, native):
        part.install()
    files.install(starter.directories)
    started = first_start.start(settings, starter)
    required = [name for name in started.placeholders if not settings.is_secret(name)]
    _refuse_placeholders(started.tools, required)
    uses, read, missed = files.uses, variables.reads.by_project, variables.reads.unset
    causes = _causes_to_start_again(started)

    # What follows is not part of the server's start, so it has records of its own.
    _forget_uses()
    code = source.read()
    with output.captured():
        rehearsal.import_ahead(code.late_imports)
        snapshot.import_common_late_modules()
    notes.write([*notes.about_code(code, started.client.loop), *notes.about_starts(causes, required, missed)])
    starter.survey_modules()
    shipping.ship(starter.reimported_packages(), _own_files())
    files.end_build()
    _kept.append(rehearsal.rehearse())

    # A call that lacks one of these must find it unset.
    for name in required:
        os.environ.pop(name, None)
    starter.variables |= {name: it for name, it in started.placeholders.items() if name not in required}
    secrets = filter(settings.is_secret, starter.variables)
    named = [(folder, True) for folder in starter.directories]
    folders = outermost([*named, *uses.directories(with_checked=False).items()])
    definitions = _define(started, needs(settings, [*secrets, *required], folders))
    calls = Calls(settings, starter, Snapshot(started.client, bool(causes or required), read, missed, uses))
    _forget_uses()
    libraries.continue_clock()
    return definitions, calls.call


def _forget_uses() -> None:
    variables.reset()
    files.reset()
    refusals.recorded.clear()


def _causes_to_start_again(started: Started) -> list[str]:
    with output.captured():
        turns.finish()
    has_leftovers = leftovers.close_files() | leftovers.has_temporary_files()
    causes = ["uses files"] if has_leftovers or files.uses.has_used_contents() else []
    return [*causes, "uses the network"] if started.has_used_network else causes


def _own_files() -> list[str]:
    chosen, total = [], 0
    for file in sorted(own.installed, key=lambda file: (file.count("/"), file)):
        if "/tests/" not in file and (total := total + os.path.getsize(file)) <= _MAX_COMPILED_AHEAD:
            chosen.append(file)
    return chosen


def _refuse_placeholders(tools: list[Json], names: list[str]) -> None:
    for tool in tools if names else ():
        if placeholders.MARK in json.dumps(tool):
            raise BuildError(
                f"the definition of `{tool['name']}` depends on {' or '.join(names)}, which the build lacks\n"
                "  help: give the value with `--env NAME=VALUE`"
            )


def _define(started: Started, wanted: Json) -> list[Definition]:
    definitions: list[Definition] = []
    for tool in map(dict, started.tools):
        name, description, schema = tool.pop("name"), tool.pop("description", ""), tool.pop("inputSchema")
        definitions.append((name, description or "", schema, {KEY: {"tool": tool}}))
    first = definitions[0][3]
    if instructions := started.client.server.get("instructions"):
        first[KEY]["instructions"] = instructions
    if wanted:
        first["needs"] = wanted
    return definitions
