"""The interpreter's own file functions, saved before `layer` wraps them."""

from builtins import open  # noqa: UP029
from os import getcwd, listdir, scandir, stat

__all__ = ["getcwd", "listdir", "open", "read_file", "scandir", "stat"]


def read_file(path: str) -> bytes:
    with open(path, "rb", buffering=0) as stream:
        return stream.read()
