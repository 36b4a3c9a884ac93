"""Converts a tool's result to and from the WIT's `output` record."""

import json
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from . import _json
from ._coerce import as_bytes, optional_text, text
from ._output import Attachment, Output

WireAttachment: TypeAlias = tuple[str, bytes, str | None, str | None]
"""The fields of the WIT's `attachment` record: the MIME type, the bytes, the URI and the metadata."""


class WireOutput(NamedTuple):
    """The fields of the WIT's `output` record."""

    message: str | None
    data: str | None
    attachments: list[WireAttachment]
    metadata: str | None


def encode(result: object) -> WireOutput:
    """Converts a tool's return value. A value that would make the bindings trap raises instead."""
    if isinstance(result, Attachment):
        result = Output(attachments=[result])
    if not isinstance(result, Output):
        message, data = encode_plain(result)
        return WireOutput(message, data, [], None)

    if result.client_event is not None and not isinstance(result.client_event, Mapping):
        raise TypeError(f"`client_event` must be a dict, not {type(result.client_event).__name__}")
    metadata = {
        "instruction": optional_text(result.instruction, "instruction"),
        "status": optional_text(result.status, "status"),
        "client_event": result.client_event,
        "audio_url": optional_text(result.audio_url, "audio_url"),
    }
    metadata = {key: value for key, value in metadata.items() if value is not None}
    return WireOutput(
        optional_text(result.message, "message"),
        None if result.data is None else text(_json.dumps(result.data)),
        [_attachment(attachment) for attachment in result.attachments],
        text(_json.dumps(metadata)) if metadata else None,
    )


def encode_plain(result: object) -> tuple[str | None, str | None]:
    """Returns the message and the data for a return value that is not an `Output`."""
    if isinstance(result, str):
        return text(result), None
    if result is None:
        return None, None
    data = text(_json.dumps(result))
    # A value that encodes as a JSON string, such as a date or a path, also becomes the message.
    return (json.loads(data), None) if data[0] == '"' else (None, data)


def _attachment(attachment: Attachment) -> WireAttachment:
    name = optional_text(attachment.name, "name")
    return (
        optional_text(attachment.mime_type, "mime_type") or "application/octet-stream",
        as_bytes(attachment.content),
        optional_text(attachment.uri, "uri"),
        None if name is None else _json.dumps({"name": name}),
    )


def decode(wire: WireOutput) -> Output:
    """Reverses `encode`, so that a test sees a result as the host would."""
    attachments = tuple(
        Attachment(mime_type, content, uri=uri, **json.loads(metadata or "{}"))
        for mime_type, content, uri, metadata in wire.attachments
    )
    data = json.loads(wire.data or "null")
    metadata = json.loads(wire.metadata or "{}")
    return Output(wire.message, data=data, attachments=attachments, **metadata)
