"""Runs the top level again in a call whose variables would have changed its result."""

import importlib
import os
from collections.abc import Collection

from ..._output import ToolError
from ..._tools import Tool, find
from .. import adapters, connection
from ..errors import warn
from . import modules
from .reads import ALL, Reads

_DEBUG = 10  # `logging.DEBUG`
_UTC_NAMES = ("", "UTC", "UTC0", "Etc/UTC", "GMT")


class Rerun:
    """Made at the end of the build. A call's variables are added to those that the top level has set."""

    def __init__(self, reads: Reads, required: Collection[str], tried: Collection[str], always: bool) -> None:
        """`required` and `tried` are the variables that had a placeholder: at the end, and at any time."""
        self.is_always_needed = always or bool(required)
        self._required, self._tried = required, set(tried)
        self._built, self._written = dict(os.environ), reads.written
        self._read_by_project, self._modules = reads.by_project, modules.of_project()
        affected = modules.affected_by(reads.by_library)
        self._libraries = [(package, names, affected[package]) for package, names in reads.by_library.items()]

    def packages(self) -> set[str]:
        """The dependencies that a call might import again."""
        return {name for _, _, affected in self._libraries for name in affected or ()}

    def run_if_needed(self, tools: dict[str, Tool]) -> dict[str, Tool]:
        changed = {name for name, value in os.environ.items() if self._built.get(name) != value}
        if "TZ" in changed and os.environ["TZ"] not in _UTC_NAMES and "TZ" not in self._read_by_project:
            warn('local time is always UTC in a plugin, whatever TZ says: use ZoneInfo(os.environ["TZ"])')
        stale = self._stale_packages(changed | self._tried)
        if not (self.is_always_needed or stale or _overlap(self._read_by_project, changed)):
            return tools

        # If the call then exceeds a limit, this is the only sign of where the time went.
        connection.log(_DEBUG, "running the plugin's top level again, since the build's result may not apply")
        for name in self._written - changed:
            os.environ.pop(name, None)
        modules.unload(self._modules, stale)
        try:
            fresh = find(importlib.import_module("tools"))
        except MemoryError:
            raise
        except BaseException as error:
            raise self._failure(error) from error
        adapters.before_snapshot()
        if differing := [
            name for name, tool in fresh.items() if definition(tool) != definition(tools.get(name))
        ]:
            warn(
                f"definitions are fixed in the build, so variables do not change those of {_list(differing)}"
            )
        return fresh

    def _stale_packages(self, changed: set[str]) -> set[str]:
        stale = set()
        for package, names, affected in self._libraries:
            if affected is not None and _overlap(names, changed):
                stale |= affected
            elif missed := names & changed:
                problem = (
                    f"{package} reads {_list(missed)} when it is imported, which happens only in the build: "
                    "set the value in `os.environ` before your code imports it"
                )
                if missed & self._tried:
                    raise ToolError(problem)
                warn(problem)
        return stale

    def _failure(self, error: BaseException) -> ToolError:
        text = f"the plugin's top level failed: {type(error).__name__}: {error}"
        if missing := [name for name in self._required if name not in os.environ]:
            text += f"\n  help: set {_list(missing)} under `env` in the plugin's configuration"
        return ToolError(text)


def definition(tool: Tool | None) -> object:
    """What the host is told about a tool."""
    return tool and [tool.name, tool.description, tool.schema, tool.traits]


def _overlap(read: set[str], changed: set[str]) -> bool:
    return bool(changed) and (ALL in read or not read.isdisjoint(changed))


def _list(names: Collection[str]) -> str:
    return ", ".join(sorted(names))
