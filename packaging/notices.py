"""Prints the licences of others' code in a package.

Usage: notices.py TARGET CRATE...    for the native code that those crates of the workspace build
       notices.py plugins            for the standard plugins, once they are built
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
LICENCE_FILE = re.compile("licen[cs]e|copying|copyright|notice", re.IGNORECASE)
PREFACE = """This package contains code by others, under these licences.
A runtime's address also leads to those of the libraries inside it."""


class Library(NamedTuple):
    name: str
    version: str
    licence: str | None
    folder: Path


def crates(workspace: Path, target: str, roots: Iterable[str] = ()) -> Iterator[Library]:
    """Whatever `roots`, or else all members, link. Build scripts and tests leave nothing in a binary."""
    command = ["cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={target}"]
    metadata = json.loads(subprocess.check_output(command, cwd=workspace))
    packages = {package["id"]: package for package in metadata["packages"]}
    edges = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    found = [id for id in metadata["workspace_members"] if not roots or packages[id]["name"] in roots]
    for id in found:
        linked = (edge["pkg"] for edge in edges[id] if any(not use["kind"] for use in edge["dep_kinds"]))
        found += [each for each in linked if each not in found]
    for package in (packages[id] for id in found if packages[id]["source"]):
        folder = Path(package["manifest_path"]).parent
        yield Library(package["name"], package["version"], package["license"], folder)


def plugin_libraries() -> Iterator[Library]:
    plugins = ROOT / "plugins"
    yield from crates(plugins, "wasm32-wasip2")
    for lock in plugins.glob("*/package-lock.json"):
        for path, package in json.loads(lock.read_bytes())["packages"].items():
            if path.startswith("node_modules/") and not package.get("link"):
                name = path.rpartition("node_modules/")[2]
                yield Library(name, package["version"], package.get("license"), lock.parent / path)
    for info in plugins.glob("*/.toolcrib/python/site-packages/*.dist-info"):
        [package] = distributions(name=info.name.partition("-")[0], path=[str(info.parent)])
        licence = package.metadata["License-Expression"] or package.metadata["License"]
        yield Library(package.name, package.version, licence, info)


def licence_texts(folder: Path) -> Iterator[str]:
    """Also those in subfolders, which cover the C code that some crates carry."""
    for file in sorted(folder.rglob("*")):
        if LICENCE_FILE.match(file.name) and file.is_file() and file.suffix not in (".rs", ".js", ".py"):
            yield file.read_text("utf-8", errors="replace").strip()


def render(libraries: Iterable[Library], runtimes: str) -> str:
    listed, users_by_text = set(), defaultdict(set)
    for name, version, licence, folder in libraries:
        listed.add(f"{name} {version}: {licence or 'see its text below'}")
        for text in licence_texts(folder):
            users_by_text[text].add(f"{name} {version}")
    texts = sorted(f"{', '.join(sorted(users))}:\n\n{text}" for text, users in users_by_text.items())
    summary = f"{PREFACE}\n\n{runtimes}\n"
    return f"\n\n{'=' * 80}\n".join([summary + "\n".join(sorted(listed)), *texts]) + "\n"


def main(target: str, *roots: str) -> None:
    runtimes = "Rust's standard library: MIT OR Apache-2.0, https://github.com/rust-lang/rust\n"
    if target == "plugins":
        notices = render(plugin_libraries(), runtimes + (ROOT / "packaging/runtimes.txt").read_text())
    else:
        notices = render(crates(ROOT, target, roots), runtimes)
    sys.stdout.buffer.write(notices.encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
