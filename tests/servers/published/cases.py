"""Reads the cases: one file for each server, with its settings, its calls and the mock's replies."""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).parent / "cases"


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict = field(default_factory=dict)
    fails: bool = False
    """Whether the native server sets `isError`."""
    says: str = ""
    """Text that the native result must contain. Two runs that go wrong in the same way must not agree."""


@dataclass(frozen=True)
class KnownDifference:
    cause: str
    """Why the plugin cannot agree, for the table."""
    shows: list[str]
    """Text that the error or the difference must contain, as a sign that this is still the cause."""


@dataclass(frozen=True)
class Case:
    """In any value, `{url}` stands for the mock's address and `{dir}` for a scratch directory."""

    name: str
    source: str
    """What `toolcrib build` is given, with a version."""
    calls: list[Call] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    secrets: list[dict[str, str]] = field(default_factory=list)
    """As in the configuration. The native server gets the key itself in the variable `from_env`."""
    hosts: list[str] = field(default_factory=list)
    """The hosts that are granted. The mock plays each of them."""
    replies: dict[str, dict] = field(default_factory=dict)
    """The mock's answer to each `METHOD /path`: `json` or `text`, and optionally `status` and `type`."""
    files: dict[str, str] | None = None
    """What the scratch directory starts with. If this is set, the directory is granted."""
    varies: dict[str, str] = field(default_factory=dict)
    """What no two runs have in common, such as a clock reading: a description, and a regular expression."""
    remembers: list[str] = field(default_factory=list)
    """Requests whose answers the server keeps in memory. A plugin repeats them, so each counts only once."""
    note: str = ""
    """What a reader of the table must know although the server agrees."""
    known_difference: KnownDifference | None = None

    @property
    def registry(self) -> str:
        return self._parts()[0]

    @property
    def package(self) -> str:
        return self._parts()[1]

    @property
    def version(self) -> str:
        return self._parts()[2]

    def is_named(self, name: str) -> bool:
        return name in (self.name, self.registry, self.package)

    def _parts(self) -> tuple[str, ...]:
        found = re.fullmatch(r"(npm|pypi):(.+?)(?:==|@)(\d[\w.-]*)", self.source)
        if not found:
            raise ValueError(f"`{self.source}` must name a registry and pin a version")
        return found.groups()


def load() -> list[Case]:
    return [_load(file) for file in sorted(FOLDER.glob("*.toml"))]


def _load(file: Path) -> Case:
    fields = tomllib.loads(file.read_text(encoding="utf-8"))
    fields["calls"] = [Call(**call) for call in fields.get("calls", [])]
    if "known_difference" in fields:
        fields["known_difference"] = KnownDifference(**fields["known_difference"])
    return Case(file.stem, **fields)
