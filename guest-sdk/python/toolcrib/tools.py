"""Calls the host's other tools: those that the plugin's `calls` grant and its own caller both allow.

    words = tools.call("word_count", {"text": text}).data["words"]

Every function raises `HostError` if no call is in progress.
"""

import json
from collections.abc import Mapping

from . import _coerce, _host, _json
from ._calls import CallError, Definition, Reply, ReplyAttachment
from ._output import Attachment, Output

__all__ = ["CallError", "Definition", "call", "call_async", "describe", "names", "search"]

_MAX_LIMIT = 2**32 - 1


def names() -> list[str]:
    """Returns the names of all the tools that this plugin may call."""
    return _host.current().tool_names()


def search(query: str, limit: int = 5) -> list[str]:
    """Returns the names of up to `limit` tools for a task, the best first.

    Raises:
        TypeError: `query` is not a string, or `limit` is not an integer.
        ValueError: `limit` is negative.
    """
    if not isinstance(limit, int):
        raise TypeError(f"`limit` must be an int, not {type(limit).__name__}")
    if limit < 0:
        raise ValueError(f"`limit` must not be negative, but is {limit}")
    return _host.current().search_tools(_coerce.required_text(query, "query"), min(int(limit), _MAX_LIMIT))


def describe(name: str) -> Definition | None:
    """Returns a tool's definition, or None if this plugin may call no tool of that name.

    Raises:
        TypeError: `name` is not a string.
    """
    return _host.current().describe_tool(_coerce.required_text(name, "name"))


def call(name: str, arguments: Mapping[str, object] | None = None) -> Output:
    """Runs a tool, and waits for it. The arguments may contain anything that a tool may return as data.

    Raises:
        CallError: The call failed, or is not allowed. Its `kind` says why.
        TypeError: `name` is not a string, `arguments` is not a mapping, or a value has no JSON form.
        ValueError: `arguments` contains NaN or an infinity.
    """
    return _output(_host.current().call_tool(_coerce.required_text(name, "name"), _encode(arguments)))


async def call_async(name: str, arguments: Mapping[str, object] | None = None) -> Output:
    """Like `call`, but other tasks run meanwhile. Cancelling the task cancels the call.

        outputs = await asyncio.gather(*(tools.call_async("word_count", {"text": t}) for t in texts))

    It raises the same errors as `call`.
    """
    return _output(
        await _host.current().call_tool_async(_coerce.required_text(name, "name"), _encode(arguments))
    )


def _encode(arguments: object) -> str:
    if arguments is None:
        return "{}"
    if not isinstance(arguments, Mapping):
        raise TypeError(f"`arguments` must be a dict, not {type(arguments).__name__}")
    return _coerce.text(_json.dumps(arguments))


def _output(reply: Reply) -> Output:
    metadata = json.loads(reply.metadata) if reply.metadata else {}
    return Output(
        reply.message,
        data=json.loads(reply.data) if reply.data else None,
        attachments=tuple(map(_attachment, reply.attachments)),
        instruction=metadata.get("instruction"),
        status=metadata.get("status"),
        audio_url=metadata.get("audio_url"),
    )


def _attachment(file: ReplyAttachment) -> Attachment:
    name = json.loads(file.metadata or "{}").get("name")
    return Attachment(file.mime_type, file.bytes, name=name if isinstance(name, str) else None, uri=file.uri)
