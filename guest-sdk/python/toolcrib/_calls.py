"""What passes between the SDK and the host when a tool calls another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ._output import ToolError


@dataclass(frozen=True, kw_only=True, slots=True)
class Definition:
    """A tool that this plugin may call.

    Attributes:
        name: The name to call it by.
        description: What it does.
        schema: The JSON Schema of its arguments.
        traits: Its traits, such as `read_only` and `output_schema`. One that is not set may be absent.
    """

    name: str
    description: str
    schema: Mapping[str, Any]
    traits: Mapping[str, Any] = field(default_factory=dict)


class CallError(ToolError):
    """A call to another tool failed. Left uncaught, it fails this tool with the same message and data.

    Attributes:
        kind: Why it failed, such as `"tool-error"` or `"not-allowed"`. A later release may add kinds.
        message: The other tool's name and the cause.
        data: What came with the failure, or None.
    """

    def __init__(self, message: str, *, kind: str = "tool-error", data: Any = None) -> None:
        super().__init__(message, data=data)
        self.kind, self.message, self.data = kind, message, data


class ReplyAttachment(Protocol):
    mime_type: str
    bytes: bytes
    uri: str | None
    metadata: str | None


class Reply(Protocol):
    """The `output` record of the WIT's `tools` interface."""

    message: str | None
    data: str | None
    metadata: str | None

    @property
    def attachments(self) -> Sequence[ReplyAttachment]: ...
