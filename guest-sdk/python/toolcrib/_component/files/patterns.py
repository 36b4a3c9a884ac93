"""Matches paths against patterns in the syntax of .gitignore."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


class Pattern:
    def __init__(self, line: str, folder: Sequence[str] = ()) -> None:
        """`folder` is where the line was written, as a list of names."""
        self.is_negated, self._only_folders = line.startswith("!"), line.endswith("/")
        line = line.removeprefix("!").removeprefix("\\").rstrip("/")
        # Without a slash, it matches a name at any depth.
        self._start = len(folder) if "/" in line else -1
        self._segments = line.removeprefix("./").lstrip("/").split("/")

    def matches(self, path: Sequence[str], is_folder: bool) -> bool:
        """`path` must be below the pattern's folder."""
        return (is_folder or not self._only_folders) and _match(self._segments, path[self._start :])


def parse(lines: Iterable[str], folder: Sequence[str] = ()) -> list[Pattern]:
    return [Pattern(line, folder) for line in map(str.rstrip, lines) if line and not line.startswith("#")]


def select(patterns: Sequence[Pattern], path: Sequence[str], is_folder: bool) -> bool:
    """The last pattern that matches decides."""
    return next((not it.is_negated for it in reversed(patterns) if it.matches(path, is_folder)), False)


def _match(segments: Sequence[str], names: Sequence[str]) -> bool:
    if not segments or not names:
        return not segments and not names
    if segments[0] == "**":
        return len(segments) == 1 or any(_match(segments[1:], names[n:]) for n in range(len(names)))
    return _match_name(segments[0], names[0]) and _match(segments[1:], names[1:])


def _match_name(segment: str, name: str) -> bool:
    # `fnmatchcase` compiles a regular expression, and a usual .gitignore has over a hundred patterns.
    if not has_wildcard(segment):
        return name == segment
    if segment.startswith("*") and not has_wildcard(segment[1:]):
        return name.endswith(segment[1:])
    return fnmatchcase(name, segment)
