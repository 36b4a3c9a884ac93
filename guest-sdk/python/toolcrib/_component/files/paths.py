"""Decides whether a path means one of the plugin's own files.

Those are the paths under `mounts.ROOT`. The project's files also appear in the working directory, `/`,
so that a relative path works as it does in the project's folder. There, a granted directory comes first.
"""

import os
from typing import Any

from ..mounts import PROJECT, ROOT
from . import system

# The names in the project's top folder. They spare other paths the search for a granted directory.
project_names: set[str] = set()
# Set while the working directory is one of the plugin's own, which the C library does not know.
working_directory: str | None = None


def locate(path: Any, *, may_be_new: bool = False) -> str | None:
    """Returns the normalised path under `ROOT` that `path` means, or None if it means another file."""
    if isinstance(path, int) or not (text := os.fsdecode(path)):
        return None
    is_relative = not text.startswith("/")
    if is_relative:
        text = f"{working_directory or system.getcwd()}/{text}"
    full = os.path.normpath("/" + text.lstrip("/"))
    first = full[1:].partition("/")[0]
    if first == ROOT[1:]:
        return full
    if (not first or first in project_names or (may_be_new and is_relative)) and not is_granted(full):
        return PROJECT + full.rstrip("/")
    return None


def explain(error: BaseException) -> None:
    """WASI reports a path outside every directory as missing, so this adds the true cause."""
    if not isinstance(error, FileNotFoundError) or not isinstance(path := error.filename, str):
        return
    if path.startswith("/") and not locate(path) and not is_granted(path):
        error.strerror = f"{error.strerror} (it is outside the directories that the plugin can access)"


def is_granted(path: str) -> bool:
    while True:
        try:
            system.stat(path)
        except OSError:
            if path == "/":
                return False
            path = os.path.dirname(path)
        else:
            return True
