"""Starts the server: in the build, and again in a call for which the snapshot does not apply."""

import os
import sys
from collections.abc import Collection

from .. import tracebacks
from ..adapters import refusals
from ..adapters.threads import turns
from ..errors import BuildError
from ..late_imports import module_files
from ..top_level import modules
from . import files, native, output, variables
from .client import Client, ServerError
from .entry_point import EntryPoint
from .launch import launch
from .own import is_own
from .settings import HOME, Settings
from .uses import looks_like_file


class StartError(Exception):
    """The server did not start. The text has the cause, and what the server printed."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(cause)
        self.advice = advice


class Starter:
    def __init__(self, settings: Settings, entry: EntryPoint) -> None:
        self._settings, self._entry = settings, entry
        self.variables = {"HOME": HOME} | settings.variables
        self.directories = _named_directories(settings)
        # The variables of the last start, and the server's own modules.
        self._last: dict[str, str] | None = None
        self._modules: list[str] = []
        # For each dependency that read a variable when it was imported, what to import again if that changes.
        self._affected: dict[str, set[str] | None] = {}
        # Collecting a server that is still running would run its cleanup.
        self._clients: list[Client] = []

    def start(self, more_variables: dict[str, str]) -> Client:
        values = self.variables | more_variables
        if self._last is not None:
            modules.unload(self._modules, self.stale_packages(variables.differing(self._last, values)))
            turns.queue.clear()
        self._last = values
        variables.replace(values)
        variables.reset()
        files.reset()
        refusals.recorded.clear()
        sys.argv[:] = [self._entry.program, *self._settings.arguments]
        output.install()
        self._clients.append(Client(lambda: launch(self._entry)))
        return self._clients[-1]

    def survey_modules(self) -> None:
        """Works out in the build what the next start must import again."""
        self._modules = [name for name, it in module_files().items() if is_own(it) and it.endswith(".py")]
        self._affected = modules.affected_by(variables.reads.by_library)

    def reimported_packages(self) -> set[str]:
        own = {name.partition(".")[0] for name in self._modules}
        return own.union(*filter(None, self._affected.values()))

    def stale_packages(self, changed: Collection[str]) -> set[str]:
        reads = variables.reads.by_library
        affected = (it for name, it in self._affected.items() if variables.overlap(reads[name], changed))
        return set[str]().union(*filter(None, affected))


def describe(error: BaseException, *, with_traceback: bool) -> str:
    """Says why the server failed. `MemoryError` and `BuildError` need no such help, so they are raised."""
    # Every task group around the failure wraps it in a group of its own.
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    if isinstance(error, MemoryError | BuildError):
        raise error
    if need := native.need_of(error):
        refusals.record(need)
    if isinstance(error, ServerError):
        cause = str(error)
    elif isinstance(error, SystemExit):
        is_status = isinstance(error.code, int | None)
        cause = f"it exited with status {error.code or 0}" if is_status else f"it exited: {error.code}"
    elif with_traceback:
        cause = f"it raised an exception\n{tracebacks.describe(error).rstrip()}"
    else:
        cause = f"{type(error).__name__}: {error}"
    return cause


def with_last_words(cause: str) -> str:
    printed = output.last_words()
    return f"{cause}\nthe server printed:\n{printed}" if printed else cause


def _named_directories(settings: Settings) -> list[str]:
    """The directories of the absolute paths among the arguments and the variables."""
    values = [it.partition("=")[2] if it.startswith("-") else it for it in settings.arguments]
    found = [os.path.normpath(it) for it in [*values, *settings.variables.values()] if it.startswith("/")]
    folders = [os.path.dirname(path) if looks_like_file(path) else path for path in found]
    return [it for it in dict.fromkeys(folders) if it != "/tmp"]
