"""Results in the form that crosses to the host."""

import json
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from . import _host, _json
from ._output import Attachment, Output

WireAttachment: TypeAlias = tuple[str, bytes, str | None, str | None]


class WireOutput(NamedTuple):
    """The fields of the interface's `output` record."""

    message: str | None
    data: str | None
    attachments: list[WireAttachment]
    metadata: str | None


def encode(result: object) -> WireOutput:
    """Converts a tool's return value. It raises on what the bindings would trap on."""
    if isinstance(result, Attachment):
        result = Output(attachments=[result])
    if not isinstance(result, Output):
        message, data = simple(result)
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


def simple(result: object) -> tuple[str | None, str | None]:
    """The message and the data for a return value that is not an `Output`."""
    if isinstance(result, str):
        return text(result), None
    if result is None:
        return None, None
    data = text(_json.dumps(result))
    # A date, a path or an enum's member is text too.
    return (json.loads(data), None) if data[0] == '"' else (None, data)


def text(value: str) -> str:
    """`value` with any lone surrogates, as in an undecodable file name, replaced by `?`."""
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return value.encode(errors="replace").decode()
    return value


def optional_text(value: object, name: str) -> str | None:
    if value is not None and not isinstance(value, str):
        raise TypeError(f"`{name}` must be a str, not {type(value).__name__}")
    return None if value is None else text(value)


def _attachment(attachment: Attachment) -> WireAttachment:
    name = optional_text(attachment.name, "name")
    return (
        optional_text(attachment.mime_type, "mime_type") or "application/octet-stream",
        _host.as_bytes(attachment.content),
        optional_text(attachment.uri, "uri"),
        None if name is None else _json.dumps({"name": name}),
    )


def decode(wire: WireOutput) -> Output:
    """What the host makes of a result."""
    attachments = tuple(
        Attachment(mime_type, content, uri=uri, **json.loads(metadata or "{}"))
        for mime_type, content, uri, metadata in wire.attachments
    )
    data, metadata = json.loads(wire.data or "null"), json.loads(wire.metadata or "{}")
    return Output(wire.message, data=data, attachments=attachments, **metadata)
