"""Records which environment variables the server reads."""

import functools
import os
import re
import sys
from collections.abc import Collection
from types import FrameType
from typing import Any

from ..mounts import DEPENDENCIES
from ..top_level.reads import ALL, Reads
from .own import is_own

# The modules that read a variable only on their caller's behalf.
_GO_BETWEENS = ("os", "posixpath", "collections.abc", "_collections_abc", __name__)
# The packages that read a server's settings for it.
_SETTINGS_READERS = ("click", "cyclopts", "decouple", "environs", "pydantic_settings", "starlette", "typer")
# No server fails for want of one of these.
_NOISE = re.compile(
    r"(FASTMCP|LC|OTEL|PYDANTIC|SSL|XDG)_.*|PYTHON.*|_.*|.*(PROXY|CA_BUNDLE|COLOR|DEBUG|LOG_?LEVEL|VERBOSE).*"
    r"|COLUMNS|HOME|LANG|LANGUAGE|LINES|NETRC|PATH|SHELL|TERM|TMPDIR|TZ",
    re.IGNORECASE,
)
_SECRET = re.compile(r".*(KEY|TOKEN|SECRET|PASSWORD)", re.IGNORECASE)

# What has been read since `reset`. `by_project` has all but what a dependency read while it was imported.
# `unset` has only the variables whose absence might explain a failure.
reads = Reads()
# The unset variables that did not stop the server at once.
done_without: list[str] = []
# Stands for every variable that starts with the text before it.
_ANY_ENDING = "=*"


def install() -> None:
    plain: Any = type(os.environ)

    class Environment(plain):  # type: ignore[misc]
        def __getitem__(self, key: Any) -> Any:
            _note(os.fsdecode(key), is_missed=self.encodekey(key) not in self._data)
            return plain.__getitem__(self, key)

        def get(self, key: Any, default: Any = None) -> Any:
            is_set = self.encodekey(key) in self._data
            _note(os.fsdecode(key), is_missed=not (is_set or default))
            return plain.__getitem__(self, key) if is_set else default

        def __setitem__(self, key: Any, value: Any) -> None:
            # It must override the configured value, as it would natively.
            _note(os.fsdecode(key))
            plain.__setitem__(self, key, value)

        def __iter__(self) -> Any:
            _note(ALL)
            return plain.__iter__(self)

    os.environ.__class__ = os.environb.__class__ = Environment


def current() -> dict[str, str]:
    """Returns the variables, without counting as a read."""
    return {os.fsdecode(name): os.fsdecode(value) for name, value in vars(os.environ)["_data"].items()}


def replace(values: dict[str, str]) -> None:
    for name in current().keys() - values.keys():
        del os.environ[name]
    os.environ.update(values)


def differing(before: dict[str, str], after: dict[str, str]) -> set[str]:
    return {name for name, _ in before.items() ^ after.items()}


def reset() -> None:
    reads.by_project, reads.unset, done_without[:] = set(), [], []


def move_on() -> None:
    """Notes that the server has got as far as to start, or to send a request, without what it missed."""
    done_without.extend(reads.unset)
    reads.unset = []


def overlap(read: Collection[str], changed: Collection[str]) -> bool:
    """Whether one of the `changed` variables was read. pydantic-settings ignores case, so this does too."""
    if not changed or ALL in read:
        return bool(changed)
    names = {name.upper() for name in read}
    prefixes = tuple(name.removesuffix(_ANY_ENDING) for name in names if name.endswith(_ANY_ENDING))
    return any(name in names or name.startswith(prefixes) for name in map(str.upper, changed))


def adapt_settings(module: Any) -> None:
    """pydantic-settings copies all variables, so only its fields tell which of them matter."""
    source = module.EnvSettingsSource
    original = source.get_field_value

    @functools.wraps(original)
    def get_field_value(self: Any, field: Any, field_name: str) -> Any:
        found = original(self, field, field_name)
        for _, name, _ in self._extract_field_info(field, field_name):
            name = name if self.case_sensitive else name.upper()
            is_wanted = field.is_required() or (_SECRET.fullmatch(name) and not field.default)
            _note(name, is_missed=found[0] is None and bool(is_wanted), is_setting=True)
            if delimiter := getattr(self, "env_nested_delimiter", None):
                _note(name + delimiter + _ANY_ENDING, is_setting=True)
        return found

    source.get_field_value = get_field_value


def _note(name: str, *, is_missed: bool = False, is_setting: bool = False) -> None:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__") in _GO_BETWEENS:
        frame = frame.f_back
    if frame is None:
        return
    reader = str(frame.f_globals.get("__name__"))
    package = reader.partition(".")[0]
    # urllib goes through all variables to find proxies, which a plugin cannot use.
    if package == "toolcrib" or (name == ALL and package in ("pydantic_settings", "urllib")):
        return
    if is_missed and not _NOISE.fullmatch(name):
        is_for_server = is_setting or package in _SETTINGS_READERS or is_own(frame.f_code.co_filename)
        if (is_for_server or _SECRET.fullmatch(name)) and name not in reads.unset:
            reads.unset.append(name)
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    file = frame.f_code.co_filename if frame else ""
    if frame and file.startswith(f"{DEPENDENCIES}/") and not is_own(file):
        reads.by_library.setdefault(frame.f_globals["__name__"].partition(".")[0], set()).add(name)
    else:
        reads.by_project.add(name)
