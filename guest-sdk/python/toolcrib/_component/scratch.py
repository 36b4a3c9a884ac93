"""Keeps values between builds.

Each value is one file, because the sandbox limits how many files a build may create.
"""

import marshal
from typing import Any

from .mounts import WORK


def load(name: str) -> Any:
    """Returns None if nothing is stored under `name`."""
    try:
        with open(f"{WORK}/{name}.marshal", "rb") as stream:
            return marshal.loads(stream.read())
    except (FileNotFoundError, EOFError):  # the second after a build was interrupted
        return None


def store(name: str, value: Any) -> None:
    with open(f"{WORK}/{name}.marshal", "wb") as stream:
        stream.write(marshal.dumps(value))
