"""`tools` and `ToolError`, as a script sees them."""

import json
import json.encoder
from collections.abc import Callable, Coroutine, Iterator, Mapping
from typing import Any

from toolcrib import Attachment, _coerce, _json
from toolcrib import tools as host
from toolcrib._component.adapters.event_loop import call_tool

ToolFunction = Callable[..., Coroutine[Any, Any, Any]]

# `json` wraps these two C functions in Python that would cost more than all the rest of a small call.
_in_progress: dict[int, object] = {}
_encode = vars(json.encoder)["c_make_encoder"](
    _in_progress, _json._simplify, json.encoder.encode_basestring, None, ":", ",", False, False, False
)
_scan = vars(json.JSONDecoder())["scan_once"]


class ToolError(Exception):
    """A call to a tool failed."""

    __module__ = "builtins"  # so that a traceback gives only its name

    def __init__(self, message: str, kind: str = "tool-error", data: Any = None) -> None:
        super().__init__(message)
        self.kind, self.message, self.data = kind, message, data


class Tools:
    """Each attribute or item is a tool. Only names with two underscores are the object's own."""

    __slots__ = ("__dict__", "__on_attachment")

    def __init__(self, on_attachment: Callable[[Attachment], None]) -> None:
        self.__on_attachment = on_attachment

    def __getattr__(self, name: str) -> ToolFunction:
        if name.startswith("__") and name.endswith("__"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> ToolFunction:
        if not isinstance(name, str):
            raise TypeError(f"a tool's name must be a str, not {type(name).__name__}")
        if name not in self.__dict__:
            self.__dict__[name] = _function(_coerce.text(name), self.__on_attachment)
        return self.__dict__[name]  # type: ignore[no-any-return]

    def __dir__(self) -> list[str]:
        return host.names()

    def __iter__(self) -> Iterator[str]:
        return iter(host.names())

    def __repr__(self) -> str:
        return f"<tools: {', '.join(self) or 'none'}>"


def _function(name: str, on_attachment: Callable[[Attachment], None]) -> ToolFunction:
    async def function(*positional: object, **arguments: object) -> Any:
        if positional:
            if len(positional) > 1 or not isinstance(positional[0], Mapping):
                raise TypeError(f"{name} takes keyword arguments; describe_tool({name!r}) lists them")
            arguments = {**positional[0], **arguments}
        try:
            text = "".join(_encode(arguments, 0))
        except (TypeError, ValueError):
            # The SDK converts more, and otherwise raises the error to show.
            text = None
            _in_progress.clear()
        text = text or _json.dumps(arguments)
        try:
            reply = await call_tool(name, text if text.isascii() else _coerce.text(text))
        except host.CallError as error:
            raise ToolError(error.message, error.kind, error.data) from None
        for file in reply.attachments:
            on_attachment(host._attachment(file))
        data = _scan(reply.data, 0)[0] if reply.data else None
        return reply.message if data is None else data

    function.__name__, function.__qualname__ = name, f"tools.{name}"
    return function
