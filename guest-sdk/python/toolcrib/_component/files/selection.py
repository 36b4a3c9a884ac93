"""Chooses which of the project's files go into the plugin."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..errors import BuildError
from ..mounts import MOUNTS, PROJECT, WORK
from . import patterns, system

# A file's status, or the reason for leaving a file or folder out.
Selection = dict[str, "os.stat_result | Selection | str"]

# The maximum size of the selected files. They are part of every call's memory.
_MAX_SIZE = 32 << 20
TOO_LARGE = (
    f"the project's files exceed {_MAX_SIZE >> 20} MiB: read it from a granted directory, "
    "or list what no call reads in `exclude` under [tool.toolcrib] in pyproject.toml"
)
EXCLUDED = "`exclude` matches it"

_FOLDER = MOUNTS[PROJECT]
_VARIABLES_NAME = re.compile(r"\.env\..*|.*\.env")
# A folder that contains one of these is a Python environment or a tool's output.
_GENERATED_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_SECRET_NAME = re.compile(
    r".*\.(jks|kdbx|key|keystore|p12|p8|pem|pfx|ppk|tfstate|tfvars)|id_(dsa|ecdsa|ed25519|rsa).*"
    r"|(.*[-_.])?(credentials?|secrets?|token|api[-_]?key)(\.(cfg|ini|json|toml|txt|ya?ml))?"
    r"|client_secret.*\.json",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY")
_CONFIGURATION = re.compile(rb"^\s*\[+(plugins|mcp)\.", re.MULTILINE)
_TEST_NAME = re.compile(r"tests?|conftest\.py|test_.*\.py|.*_test\.py")
# Only files of these types, and up to this size, are searched for keys and configuration.
_SEARCHED_TYPES = ("", ".asc", ".json", ".toml", ".txt", ".yaml", ".yml")
_MAX_SEARCHED_SIZE = 64 << 10
# Stops a link that leads to a folder above it.
_MAX_DEPTH = 32


class _Verdict(NamedTuple):
    """What was decided about a folder. It also applies to what is inside."""

    reason: str | None = None
    # Only the exact path under `include` overrides the reason, so that no wildcard ships a secret.
    is_firm: bool = False
    is_included: bool = False


def select(imported: Iterable[str]) -> Selection:
    """`imported` has the relative paths of the modules in use, which are always selected."""
    selection = _Selector(imported).walk((), _Verdict(), [])
    files = sorted(_sizes(selection), key=lambda file: file[0])
    total = sum(size for size, _, _ in files)
    while total > _MAX_SIZE:
        size, folder, name = files.pop()
        folder[name] = TOO_LARGE
        total -= size
    return selection


def is_withheld(path: str) -> bool:
    """Whether `path`, relative to the project, is a file of variables that `exclude` hides from the build."""
    return holds_variables(path) and patterns.select(patterns.parse(_settings()[1]), path.split("/"), False)


def holds_variables(path: str) -> bool:
    return _VARIABLES_NAME.fullmatch(os.path.basename(path)) is not None


def _sizes(selection: Selection) -> Iterator[tuple[int, Selection, str]]:
    """Yields each selected file's size, folder and name."""
    for name, it in selection.items():
        if isinstance(it, dict):
            yield from _sizes(it)
        elif not isinstance(it, str):
            yield it.st_size, selection, name


def _normalise(path: str) -> str:
    return os.path.normpath(path).strip("/")


class _Selector:
    def __init__(self, imported: Iterable[str]) -> None:
        include, exclude = _settings()
        self._include, self._exclude = patterns.parse(include), patterns.parse(exclude)
        named = [*imported, *(line for line in include if not patterns.has_wildcard(line))]
        self._named = {tuple(_normalise(path).split("/")) for path in named}
        self._above_named = {path[:end] for path in self._named for end in range(len(path))}

    def walk(self, here: tuple[str, ...], above: _Verdict, ignored: list[patterns.Pattern]) -> Selection:
        folder = "/".join([_FOLDER, *here])
        names = sorted(system.listdir(folder))
        if ".gitignore" in names:
            lines = system.read_file(f"{folder}/.gitignore").decode("utf-8-sig", "replace").splitlines()
            ignored = ignored + patterns.parse(lines, here)
        selection: Selection = {}
        for name in names:
            if name != "__pycache__":
                try:
                    selection[name] = self._visit((*here, name), above, ignored)
                except OSError as error:
                    selection[name] = (
                        f"the build cannot read it, or it links out of the project ({error.strerror})"
                    )
        return selection

    def _visit(
        self, path: tuple[str, ...], above: _Verdict, ignored: list[patterns.Pattern]
    ) -> os.stat_result | Selection | str:
        file = "/".join([_FOLDER, *path])
        status = system.stat(file)
        is_folder = stat.S_ISDIR(status.st_mode)
        if path in self._named:
            verdict = _Verdict(is_included=True)
        elif above.is_firm:
            verdict = above
        elif reason := self._firm_reason(path, file, status):
            verdict = _Verdict(reason, is_firm=True)
        elif above.is_included or patterns.select(self._include, path, is_folder):
            verdict = _Verdict(is_included=True)
        else:
            verdict = _Verdict(above.reason or _usual_reason(path, is_folder, ignored))

        if not is_folder:
            return verdict.reason or status
        if verdict.reason is None:
            return self.walk(path, verdict, ignored)
        if path in self._above_named or (self._include and not verdict.is_firm):
            inside = self.walk(path, verdict, ignored)
            if not all(isinstance(child, str) for child in inside.values()):
                return inside
        return verdict.reason

    def _firm_reason(self, path: tuple[str, ...], file: str, status: os.stat_result) -> str | None:
        name, is_folder = path[-1], stat.S_ISDIR(status.st_mode)
        if patterns.select(self._exclude, path, is_folder):
            return EXCLUDED
        if not is_folder and holds_variables(name):
            return "variables belong under `env` in the plugin's configuration"
        if name.startswith("."):
            return "it is hidden"
        if len(path) > _MAX_DEPTH:
            return f"it is more than {_MAX_DEPTH} folders deep"
        if is_folder and (
            name == "node_modules" or any(it in _GENERATED_MARKERS for it in system.listdir(file))
        ):
            return "it is in a folder of installed or generated files"
        if _SECRET_NAME.fullmatch(name) and not (is_folder and os.path.exists(f"{file}/__init__.py")):
            return "its name suggests a key or a secret"
        if is_folder:
            return None
        if not stat.S_ISREG(status.st_mode):
            return "it is not a regular file"
        is_searched = status.st_size <= _MAX_SEARCHED_SIZE and os.path.splitext(name)[1] in _SEARCHED_TYPES
        content = system.read_file(file) if is_searched else b""
        if name == "toolcrib.toml" or (name.endswith(".toml") and _CONFIGURATION.search(content)):
            return "it is a configuration of toolcrib"
        return "it contains a private key" if _PRIVATE_KEY.search(content) else None


def _usual_reason(path: tuple[str, ...], is_folder: bool, ignored: list[patterns.Pattern]) -> str | None:
    if _TEST_NAME.fullmatch(path[-1]):
        return "it belongs to the tests"
    if path[-1].endswith((".wasm", ".pyc")):
        return "it is a build's output"
    if patterns.select(ignored, path, is_folder):
        return ".gitignore matches it"
    return None


def _settings() -> tuple[list[str], list[str]]:
    """Returns `include` and `exclude`."""
    text = system.read_file(f"{WORK}/pyproject.toml").decode()  # the build's copy, which is always UTF-8
    if "include" not in text and "exclude" not in text:
        return [], []
    import tomllib  # imported here because most projects set neither

    section: dict[str, Any] = tomllib.loads(text).get("tool", {}).get("toolcrib", {})
    for key in ("include", "exclude"):
        value = section.setdefault(key, [])
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise BuildError(f"`{key}` under [tool.toolcrib] in pyproject.toml must be a list of strings")
    return section["include"], section["exclude"]
