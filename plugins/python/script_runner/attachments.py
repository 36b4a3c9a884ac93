"""Collects the files that go with a script's result."""

from toolcrib import Attachment

# The host refuses a result that has more.
_MAX = 64


class Attachments:
    def __init__(self) -> None:
        self._own: list[Attachment] = []
        self._from_calls: list[Attachment] = []
        self._offered = 0

    def attach(self, content: bytes | str, mime_type: str | None = None, name: str | None = None) -> None:
        """Returns a file with the script's result. Text is encoded as UTF-8."""
        if not isinstance(content, str | bytes | bytearray | memoryview):
            raise TypeError(f"attach() needs bytes or a str, not {type(content).__name__}")
        if mime_type is None:
            mime_type = "text/plain" if isinstance(content, str) else "application/octet-stream"
        if not isinstance(mime_type, str) or "/" not in mime_type:
            raise ValueError(f"`mime_type` must be like 'text/csv', not {mime_type!r}")
        if not isinstance(name, str | None):
            raise TypeError(f"`name` must be a str, not {type(name).__name__}")
        data = content.encode() if isinstance(content, str) else bytes(content)
        self._add(self._own, Attachment(mime_type, data, name=name))

    def add_from_call(self, file: Attachment) -> None:
        self._add(self._from_calls, file)

    def kept(self) -> list[Attachment]:
        """The script's own come first, so that its calls' cannot crowd them out."""
        return (self._own + self._from_calls)[:_MAX]

    def notice(self) -> str:
        extra = self._offered - _MAX
        return (
            f"[{extra} of {self._offered} attachments were left out: the limit is {_MAX}]"
            if extra > 0
            else ""
        )

    def _add(self, files: list[Attachment], file: Attachment) -> None:
        self._offered += 1
        if len(files) < _MAX:
            files.append(file)
