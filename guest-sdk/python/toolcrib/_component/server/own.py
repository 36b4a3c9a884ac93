"""Tells the server's own code from that of its dependencies."""

from ..mounts import PROJECT

# The Python files of a server from a registry, which are installed among its dependencies.
installed: set[str] = set()


def is_own(file: str) -> bool:
    return file in installed or file.startswith(f"{PROJECT}/")
