"""Write sandboxed tools for AI agents as plain Python functions.

Each public function in a project's `tools.py` is a tool. Its type hints give the schema and its
docstring the description, so a simple plugin imports nothing. This package has the rest: traits,
the call's context, rich results, `http`, `state`, and `toolcrib.testing` for unit tests.
"""

from . import http, state
from ._context import Context
from ._host import HostError
from ._output import Attachment, Output, ToolError
from ._traits import Hidden, tool

__all__ = ["Attachment", "Context", "Hidden", "HostError", "Output", "ToolError", "http", "state", "tool"]
