"""Write sandboxed tools for AI agents as plain Python functions.

Each public function in a project's `tools.py` is a tool. Its type hints give the schema and its
docstring the description, so a simple plugin imports nothing:

    def greet(name: str) -> str:
        '''Greets a person by name.'''
        return f"Hello, {name}!"

This package adds traits (`tool`), the call's `Context`, rich results (`Output`), `http`, `state`,
`toolcrib.tools` for calling other tools, and `toolcrib.testing` for unit tests.
"""

from . import http, state
from ._host import Context, HostError
from ._output import Attachment, Output, ToolError
from ._traits import Hidden, tool

# `tools` is left out, because `from toolcrib import *` would hide a project's own module of that name.
__all__ = ["Attachment", "Context", "Hidden", "HostError", "Output", "ToolError", "http", "state", "tool"]
