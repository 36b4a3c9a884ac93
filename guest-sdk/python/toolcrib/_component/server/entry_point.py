"""Finds what to run, as `uvx` does for a package. It runs none of the server's code."""

import importlib.metadata
import os
import re
import sys
import tomllib
from dataclasses import dataclass
from typing import Any

from ..errors import BuildError
from ..mounts import DEPENDENCIES, PROJECT, WORK
from . import own
from .settings import Settings

_USUAL_FILES = ("server.py", "main.py", "__main__.py")
_NOT_SERVERS = re.compile(r"(setup|conftest|__init__|test_.*|.*_test)\.py")


@dataclass(frozen=True)
class EntryPoint:
    # What the server sees as `sys.argv[0]`.
    program: str
    # A module's name, or a file's absolute path.
    target: str
    # A function or a server in the module. Without one, the module runs as `__main__`.
    attribute: str = ""


def find(settings: Settings) -> EntryPoint:
    """Also puts the server's folders on `sys.path`, and records which files are its `own`."""
    if settings.package:
        name, roots = settings.package, [DEPENDENCIES]
        scripts, fallbacks = _read_package(name)
    else:
        roots = [folder for folder in (PROJECT, f"{PROJECT}/src") if os.path.isdir(folder)]
        sys.path[1:1] = roots[1:]
        name, scripts = _read_manifest()
        fallbacks = _runnable_in(roots)
    if settings.entry:
        return _parse(settings.entry, scripts.get(settings.entry, settings.entry), roots)
    if scripts:
        script = _choose_script(name or settings.name, list(scripts))
        return _parse(script, scripts[script], roots)
    if len(fallbacks) == 1:
        return _parse(settings.name, fallbacks[0], roots)
    raise _ambiguous("files or modules", fallbacks)


def _read_package(name: str) -> tuple[dict[str, str], list[str]]:
    """Returns its console scripts, and the modules to run if it has none."""
    package = importlib.metadata.distribution(name)
    listed = [line.partition(",")[0] for line in (package.read_text("RECORD") or "").splitlines()]
    files = [file for file in listed if file.endswith(".py") and not file.startswith(("bin/", "."))]
    own.installed.update(f"{DEPENDENCIES}/{file}" for file in files)
    scripts = {it.name: it.value for it in package.entry_points.select(group="console_scripts")}
    for wanted in ("__main__.py", "server.py", "main.py"):
        if found := [file for file in files if os.path.basename(file) == wanted]:
            depth = min(file.count("/") for file in found)
            files = [file for file in found if file.count("/") == depth]
            break
    return scripts, [file.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for file in files]


def _read_manifest() -> tuple[str, dict[str, str]]:
    """Returns the name and the scripts in a local server's pyproject.toml."""
    with open(f"{WORK}/pyproject.toml", "rb") as stream:
        manifest = tomllib.load(stream)
    project: dict[str, Any] = manifest.get("tool", {}).get("poetry", {}) | manifest.get("project", {})
    name, scripts = str(project.get("name", "")), project.get("scripts", {})
    if not isinstance(scripts, dict) or not all(isinstance(it, str) for it in scripts.values()):
        raise BuildError("`scripts` in pyproject.toml must be a table of strings")
    if name:
        _describe_as_installed(name, str(project.get("version", "0")))
    return name, scripts


def _describe_as_installed(name: str, version: str) -> None:
    """Servers often get their own version from `importlib.metadata`."""
    folder = f"{DEPENDENCIES}/{_normalised(name)}-0.dist-info"
    os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/METADATA", "w", encoding="utf-8") as stream:
        stream.write(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")


def _runnable_in(roots: list[str]) -> list[str]:
    entries = [(root, name) for root in roots for name in sorted(os.listdir(root))]
    files = [f"{root}/{name}" for root, name in entries if name.endswith(".py")]
    for usual in _USUAL_FILES:
        if found := [file for file in files if os.path.basename(file) == usual]:
            return found[:1]
    for module in ("__main__", "server"):
        if found := [f"{it}.{module}" for root, it in entries if os.path.isfile(f"{root}/{it}/{module}.py")]:
            return found
    return [file for file in files if not _NOT_SERVERS.fullmatch(os.path.basename(file))]


def _choose_script(package: str, scripts: list[str]) -> str:
    named = [script for script in scripts if _normalised(script) == _normalised(package)]
    for found in (named[:1], scripts, [script for script in scripts if "mcp" in script.lower()]):
        if len(found) == 1:
            return found[0]
    raise _ambiguous("scripts", scripts)


def _parse(program: str, entry: str, roots: list[str]) -> EntryPoint:
    # A script may end with the extras that it needs, as in `cli:main [server]`.
    target, _, attribute = (part.strip() for part in entry.partition("[")[0].partition(":"))
    if target.endswith(".py"):
        files = [os.path.normpath(os.path.join(root, target)) for root in roots]
        file = next((it for it in files if own.is_own(it) and os.path.isfile(it)), None)
        if file is None:
            raise BuildError(f"the server has no file {target}")
        sys.path.insert(0, os.path.dirname(file))
        return EntryPoint(file, os.path.basename(file)[:-3] if attribute else file, attribute)
    path = target.replace(".", "/")
    if not any(os.path.exists(f"{it}/{path}{end}") for it in [*roots, DEPENDENCIES] for end in ("", ".py")):
        raise BuildError(f"the server has no script, module or file `{target}`")
    return EntryPoint(program, target, attribute)


def _ambiguous(kind: str, choices: list[str]) -> BuildError:
    names = ", ".join(choice.removeprefix(f"{PROJECT}/") for choice in choices[:20])
    problem = f"it has several {kind}: {names}" if choices else "it has no script and no Python file"
    return BuildError(
        f"cannot tell how to start the server, since {problem}\n"
        "  help: pass `--entry` with a script, a module, MODULE:FUNCTION or a file"
    )


def _normalised(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).lower()
