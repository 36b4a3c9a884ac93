"""Problems that the SDK explains to the plugin's author."""

import sys


class BuildError(Exception):
    """Fails the build with this message, and without a traceback."""


def warn(message: str) -> None:
    """Writes to the build's output, or to the call's log."""
    print(f"warning: {message}", file=sys.__stderr__, flush=True)
