"""Reads the cases, and the lists that give each one's packages."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "cases"
LANGUAGES = {"python": ".py", "js": ".js"}


@dataclass(frozen=True)
class KnownFailure:
    cause: str
    """Why the package cannot work, for the table."""
    error_says: list[str]
    """Text that the error must contain, so that an author learns the cause too."""


@dataclass(frozen=True)
class Case:
    language: str
    name: str
    source: str
    requirements: list[str]
    """Each is `NAME==VERSION` or `NAME@VERSION`. The first is the package under test."""
    is_workload: bool = False
    """A workload tests the default limits. It must agree, and does not count as a package."""
    known_failure: KnownFailure | None = None

    @property
    def id(self) -> str:
        return f"{self.language}/{self.name}"

    @property
    def package(self) -> str:
        return split_requirement(self.requirements[0])[0]

    @property
    def version(self) -> str:
        return split_requirement(self.requirements[0])[1]

    @property
    def description(self) -> str:
        found = re.search(r'def run\(.*\n +"""(.+)"""|description:\s+"(.+?)"', self.source)
        if not found:
            raise ValueError(f"{self.id} needs a tool `run` with a description of one line")
        return found[1] or found[2]

    def is_named(self, name: str) -> bool:
        return name in (self.language, self.name, self.id)


def split_requirement(requirement: str) -> tuple[str, str]:
    found = re.match(r"(.+?)(?:==|@)(\d[\w.-]*)", requirement)
    if not found:
        raise ValueError(f"`{requirement}` must pin a version")
    return found[1], found[2]


def load() -> list[Case]:
    return [case for language in LANGUAGES for case in _load(language)]


def _load(language: str) -> list[Case]:
    lists = tomllib.loads((FOLDER / f"{language}.toml").read_text(encoding="utf-8"))
    listed = lists["packages"] | lists["workloads"]
    failures = {name: KnownFailure(**fields) for name, fields in lists.get("failures", {}).items()}
    files = {file.stem: file for file in (FOLDER / language).glob(f"*{LANGUAGES[language]}")}
    if unmatched := (files.keys() ^ listed.keys()) | (failures.keys() - lists["packages"].keys()):
        raise ValueError(f"{language}.toml and its folder do not match in {sorted(unmatched)}")
    return [
        Case(
            language,
            name,
            files[name].read_text(encoding="utf-8"),
            requirements,
            is_workload=name in lists["workloads"],
            known_failure=failures.get(name),
        )
        for name, requirements in listed.items()
    ]
