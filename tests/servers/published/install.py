"""Installs a server as its users do, but runs none of its install scripts."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from .cases import Case

# The maximum number of seconds for one installation.
TIMEOUT = 600
# Plugins run Python 3.14. Before 3.13, a docstring kept its indentation, and so did a tool's description.
PYTHON = shutil.which("python3.14") or sys.executable
# The first of these that a server depends on is the SDK that it is written for.
PYTHON_SDKS = ["fastmcp", "fastmcp-slim", "mcp"]
NODE_SDKS = ["@modelcontextprotocol/server", "@modelcontextprotocol/sdk"]


class InstallError(Exception):
    """The text is what the package manager printed."""


@dataclass(frozen=True)
class Installed:
    command: list[str]
    sdk: str


def install(case: Case, folder: Path) -> Installed:
    """Installs the server in `folder`, unless it is already there."""
    is_python = case.registry == "pypi"
    stamp, wanted = folder / "installed", f"{case.source} {PYTHON if is_python else ''}"
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (_install_python if is_python else _install_node)(case.source.partition(":")[2], folder)
        stamp.write_text(wanted, encoding="utf-8")
    return (_inspect_python if is_python else _inspect_node)(case.package, folder)


def _install_python(requirement: str, folder: Path) -> None:
    _execute([PYTHON, "-m", "venv", "--without-pip", folder])
    pip = [sys.executable, "-m", "pip", "--python", folder, "--disable-pip-version-check"]
    _execute([*pip, "install", "--quiet", "--no-compile", "--only-binary", ":all:", requirement])


def _install_node(requirement: str, folder: Path) -> None:
    quiet = ["--no-audit", "--no-fund", "--loglevel=error"]
    _execute(["npm", "install", "--prefix", folder, "--ignore-scripts", *quiet, requirement])


def _inspect_python(package: str, folder: Path) -> Installed:
    path = [str(next(folder.glob("lib/*/site-packages")))]
    (own,) = metadata.distributions(name=package, path=path)
    scripts = [script.name for script in own.entry_points.select(group="console_scripts")]
    required = {re.match(r"[\w.-]+", requirement)[0] for requirement in own.requires}
    name = next(name for name in PYTHON_SDKS if name in required)
    (sdk,) = metadata.distributions(name=name, path=path)
    script = package if package in scripts else scripts[0]
    return Installed([str(folder / "bin" / script)], f"{name} {sdk.version}")


def _inspect_node(package: str, folder: Path) -> Installed:
    home = folder / "node_modules" / package
    own = _manifest(home)
    programs = own["bin"] if isinstance(own["bin"], dict) else {"": own["bin"]}
    program = programs.get(package.rpartition("/")[2]) or next(iter(programs.values()))
    places = [place / "node_modules" / name for name in NODE_SDKS for place in (home, folder)]
    sdk = _manifest(next(place for place in places if place.exists()))
    return Installed(["node", str(home / program)], f"{sdk['name'].partition('/')[2]} {sdk['version']}")


def _manifest(package: Path) -> dict:
    return json.loads((package / "package.json").read_text(encoding="utf-8"))


def _execute(command: list[str | Path]) -> None:
    try:
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=TIMEOUT)
    except subprocess.TimeoutExpired as error:
        raise InstallError(f"{command[0]} did not finish in {TIMEOUT} s") from error
    if done.returncode != 0:
        raise InstallError(done.stderr)
