"""Converts between the public types and the native module's plain values."""

from base64 import b64decode, b64encode
from typing import Any

from ._errors import BY_KIND, CallCancelledError, CallError, Problem
from ._sdk import Attachment
from ._types import Call, ClientEvent, Event, Progress, Result, Tool, ToolCall, Usage

Wire = dict[str, Any]


def read_outcome(wire: Wire, cause: BaseException | None = None) -> Result | CallError:
    """Takes `wire` apart, because copying it would show in a small call's time."""
    if usage := wire.get("usage"):
        wire["usage"] = Usage(usage["fuel"], usage["memory"], usage["micros"] / 1e6)
    if "attachments" in wire:
        wire["attachments"] = tuple(map(_read_attachment, wire["attachments"]))
    if "error" not in wire:
        return Result(**wire)
    failure = wire.pop("error")
    error = BY_KIND[failure["kind"]](failure["message"], Result(**wire))
    error.__cause__, error.retry_after = cause, failure.get("retry_after")
    return error


def _read_attachment(wire: Wire) -> Attachment:
    name = wire.get("metadata", {}).get("name")
    return Attachment(
        wire["mime_type"],
        b64decode(wire["data"]),
        name=name if isinstance(name, str) else None,
        uri=wire.get("uri"),
    )


def write_outcome(outcome: Result | CallError) -> Wire:
    if isinstance(outcome, CallError):
        return write_outcome(outcome.result) | {"error": {"kind": outcome.kind, "message": outcome.message}}
    attachments = [
        {
            "mime_type": attachment.mime_type,
            "data": b64encode(attachment.content).decode(),
            "uri": attachment.uri,
            "metadata": None if attachment.name is None else {"name": attachment.name},
        }
        for attachment in outcome.attachments
    ]
    parts = ("status", "message", "data", "instruction", "client_event", "audio_url")
    wire = {part: value for part in parts if (value := getattr(outcome, part)) is not None}
    return wire | {"attachments": attachments}


def write_call(call: ToolCall) -> Wire:
    if not isinstance(call, ToolCall):
        raise TypeError(f"each call must be a `ToolCall(name, arguments)`, not a {type(call).__name__}")
    return {"id": call.id, "name": call.name, "arguments": call.arguments}


def read_call(wire: Wire) -> Call:
    return Call(**{**wire, "tool": Tool(**wire["tool"])})


def read_event(wire: Wire) -> Event:
    return (ClientEvent if wire.pop("kind") == "client" else Progress)(**wire)


def failure(kind: str, value: Any) -> Exception:
    """Returns the exception for a job's last message, or a refused request."""
    if kind == "problem":
        return Problem(**value)
    if kind == "invalid":
        return TypeError(value)
    return CallCancelledError("the registry was closed")
