"""Adapts modules that expect sockets, threads or a terminal to the sandbox."""

import sys

from .. import connection


def install() -> None:
    """Runs before the project is imported."""


def before_snapshot() -> None:
    """Runs after the project is imported."""
    for name in list(sys.modules):
        adapt(name)


def adapt(name: str) -> None:
    """Adapts a newly imported module."""
    # Each adapter is imported lazily, so that only the plugins that use its module include it.
    if name == "logging":
        from .. import log_handler

        log_handler.install(connection.log)
    elif name == "asyncio":
        from .. import event_loop

        event_loop.install()
    elif name == "urllib.request":
        from .. import url_opener

        url_opener.install()
