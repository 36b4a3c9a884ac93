"""Run an AI agent's tools as sandboxed WebAssembly plugins, inside a Python program.

    from toolcrib_host import Registry

    with Registry(dir="plugins") as registry:
        print(registry.call("word_count", {"text": "a b"}, session="chat-7").data)

Start at `Registry`. The modules `langchain`, `openai_agents`, `pydantic_ai` and `adk` give its tools to
those frameworks. The log goes to the logger `toolcrib`.
"""

from typing import TYPE_CHECKING

from . import _sdk
from ._errors import (
    BusyError,
    CallCancelledError,
    CallError,
    CallTimeoutError,
    InvalidArgumentsError,
    InvalidOutputError,
    LimitExceededError,
    NotAllowedError,
    OutOfFuelError,
    OutOfMemoryError,
    Problem,
    ToolFailedError,
    TrapError,
    UnavailableError,
    UnknownToolError,
)
from ._hooks import Observer, Subscription
from ._registry import Registry
from ._sdk import Attachment, Hidden, Output, ToolError, tool
from ._types import (
    Call,
    CallOptions,
    Change,
    ClientEvent,
    Event,
    Format,
    Plugin,
    Progress,
    Result,
    Tool,
    ToolCall,
    Usage,
    User,
)
from ._view import View

if TYPE_CHECKING:

    class Context(_sdk.Context):
        """A function's call. Unlike a plugin's, it has the id of its `user`."""

        user: str | None

else:
    Context = _sdk.Context

__all__ = [
    "Attachment",
    "BusyError",
    "Call",
    "CallCancelledError",
    "CallError",
    "CallOptions",
    "CallTimeoutError",
    "Change",
    "ClientEvent",
    "Context",
    "Event",
    "Format",
    "Hidden",
    "InvalidArgumentsError",
    "InvalidOutputError",
    "LimitExceededError",
    "NotAllowedError",
    "Observer",
    "OutOfFuelError",
    "OutOfMemoryError",
    "Output",
    "Plugin",
    "Problem",
    "Progress",
    "Registry",
    "Result",
    "Subscription",
    "Tool",
    "ToolCall",
    "ToolError",
    "ToolFailedError",
    "TrapError",
    "UnavailableError",
    "UnknownToolError",
    "Usage",
    "User",
    "View",
    "tool",
]
