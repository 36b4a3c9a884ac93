"""Sends `logging` records to the host's log."""

import logging
import sys
from collections.abc import Callable
from types import ModuleType


class _Handler(logging.Handler):
    def __init__(self, send: Callable[[int, str], None]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        try:
            message = self.format(record)
        except Exception:
            self.handleError(record)
        else:
            self._send(record.levelno, message)


def adapt(_: ModuleType) -> None:
    from .. import connection  # imported here because it exists only in a component

    install(connection.log)


def install(send: Callable[[int, str], None]) -> None:
    """Adds the handler. Call it after importing the project, so that its `basicConfig(level=...)` applies."""
    root = logging.getLogger()
    if not root.handlers and root.level == logging.WARNING:
        root.setLevel(logging.INFO)
    for handler in root.handlers[:]:
        # The host logs standard error too, so these handlers would duplicate every message.
        if getattr(handler, "stream", None) in (sys.stderr, sys.stdout):
            root.removeHandler(handler)
    root.addHandler(_Handler(send))
