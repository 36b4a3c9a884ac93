"""Imports modules during the build, so that importing them costs a script nothing."""

import contextlib
import importlib
import importlib.metadata
import re
import sys
import tomllib
from pathlib import Path

# A script can import any other module too, but compiles it first.
_COMMON = """
    argparse array ast base64 bisect calendar cmath collections concurrent.futures.thread configparser
    contextlib copy csv dataclasses datetime decimal difflib email.message enum fnmatch fractions functools
    glob graphlib gzip hashlib heapq hmac html html.parser http.client io ipaddress itertools json logging
    math mimetypes operator os pathlib pickle pprint queue random re secrets shlex shutil sqlite3 statistics
    string struct tarfile tempfile textwrap threading time timeit traceback typing unicodedata unittest
    urllib.parse urllib.request uuid warnings xml.etree.ElementTree zipfile zlib zoneinfo
"""


def standard_library() -> None:
    for name in _COMMON.split():
        importlib.import_module(name)


def packages(pyproject: Path) -> list[str]:
    """Imports the project's dependencies, and returns their names as a model should read them."""
    requirements = tomllib.loads(pyproject.read_text("utf-8")).get("project", {}).get("dependencies", [])
    if not requirements:
        return []
    provided: dict[str, set[str]] = {}
    for module, distributions in importlib.metadata.packages_distributions().items():
        if module.isidentifier() and not module.startswith("_") and module not in ("test", "tests"):
            for distribution in distributions:
                provided.setdefault(_normalized(distribution), set()).add(module)

    labels = []
    for name in dict.fromkeys(_normalized(re.split(r"[^\w.-]", it.strip())[0]) for it in requirements):
        # A requirement whose marker excludes this platform provides nothing.
        modules = [module for module in sorted(provided.get(name, ())) if _import(module)]
        if name in map(_normalized, modules):
            labels.append(next(module for module in modules if _normalized(module) == name))
        elif modules:
            labels.append(f"{name} (as {', '.join(modules)})")
    # A package often imports its own dependencies late, as httpx does httpcore.
    for module in sorted(set().union(*provided.values())):
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    return labels


def _normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _import(module: str) -> bool:
    try:
        importlib.import_module(module)
    except Exception as error:
        print(f"warning: scripts cannot import {module}: {type(error).__name__}: {error}", file=sys.stderr)
        return False
    return True
