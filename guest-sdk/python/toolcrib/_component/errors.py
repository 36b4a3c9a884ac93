"""Problems that the SDK explains to the plugin's author."""

import sys


class BuildError(Exception):
    """Fails the build with this message, and without a traceback."""


def note(message: str) -> None:
    """Writes to the build's output, or to the call's log."""
    print(message, file=sys.__stderr__, flush=True)


def warn(message: str) -> None:
    note(f"warning: {message}")
