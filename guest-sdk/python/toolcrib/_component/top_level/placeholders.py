"""Gets the tools' definitions from a top level that fails without some variable.

The build has no variables, so it tries again with a placeholder for each that seems to be missing.
"""

import contextlib
import os
import re
import traceback
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from ..errors import BuildError
from .reads import ALL, Reads

_T = TypeVar("_T")

# Part of every placeholder. It passes for a number, a port or JSON, and is unlikely to occur by chance.
MARK = "48213"
_MAX_ATTEMPTS = 64
# No variable is the cause of these.
_UNRELATED = (SyntaxError, ModuleNotFoundError, NameError, MemoryError, BuildError)


class Search(Generic[_T]):
    """Finds a small set of placeholders with which `attempt` succeeds. It takes the variables' names."""

    def __init__(self, attempt: Callable[[list[str]], _T], reads: Reads) -> None:
        self._attempt, self._reads, self._attempts = attempt, reads, 0
        self.needed: list[str] = []
        self.tried: set[str] = set()
        self._result: _T

    def run(self) -> _T:
        first = error = self._try([])
        guesses = []
        while error:
            named, others = self._suspects(error)
            if not named + others or isinstance(error, _UNRELATED) or self._attempts >= _MAX_ATTEMPTS:
                raise self._explain(error, first)
            name = (named + others)[0]
            self.tried.add(name)
            unset = self._reads.unset.copy()
            next_error = self._try([*self.needed, name])
            if not named and next_error and MARK in str(next_error):
                # The variable was optional, and its placeholder is invalid.
                self._reads.unset = unset
                continue
            self.needed.append(name)
            guesses += [] if named else [name]
            error = next_error
        self._drop_needless([name for name in guesses if name != self.needed[-1]])
        return self._result

    def _try(self, names: list[str]) -> BaseException | None:
        self._attempts += 1
        try:
            self._result = self._attempt(names)
        except BaseException as error:
            return error
        return None

    def _suspects(self, error: BaseException) -> tuple[list[str], list[str]]:
        """Returns the unset variables that the error names, and the others. The last one read comes first."""
        words = re.findall(r"\w+", str(error))
        unset = [name for name in reversed(self._reads.unset) if name not in self.tried]
        named = [name for name in unset if name in words]
        if ALL in self._reads.by_project:
            # The top level looked in a copy, as pydantic-settings does, so only the error has the names.
            missing = re.findall(r"^(\w+)\n +Field required", str(error), re.MULTILINE)
            guessed = words[:1] if isinstance(error, KeyError) else map(str.upper, missing)
            named += [name for name in guessed if name not in self.tried]
        return named, [name for name in unset if name not in named]

    def _drop_needless(self, guesses: list[str]) -> None:
        error = None
        for name in guesses:
            fewer = [other for other in self.needed if other != name]
            if not (error := self._try(fewer)):
                self.needed = fewer
        if error and (error := self._try(self.needed)):
            raise error

    def _explain(self, error: BaseException, first: BaseException | None) -> BaseException:
        if self.needed and first and _place(error) != _place(first):
            error.add_note(
                f"  note: a build has no variables, so it used placeholders for {', '.join(self.needed)}\n"
                "  help: if that is the cause, give the variable a default, or use it only inside a tool"
            )
        return error


@contextlib.contextmanager
def in_place(names: list[str]) -> Iterator[None]:
    """Sets each variable to a placeholder during the block."""
    os.environ.update({name: placeholder(name) for name in names})
    try:
        yield
    finally:
        # This includes the copies that the top level has made.
        for name, value in list(os.environ.items()):
            if names and MARK in value:
                del os.environ[name]


def placeholder(name: str) -> str:
    is_address = re.search(r"URL|URI|ENDPOINT|DSN", name, re.IGNORECASE)
    return f"https://placeholder-{MARK}.invalid" if is_address else MARK


def _place(error: BaseException) -> list[object]:
    return [
        type(error),
        *((frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)),
    ]
