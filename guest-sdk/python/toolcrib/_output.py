"""What a tool returns, and what it raises."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Attachment:
    """An image, a sound or a file that goes with a result.

    Attributes:
        mime_type: Such as `image/png`.
        content: The bytes.
        name: A file name to show.
        uri: Where the content came from.
    """

    mime_type: str
    content: bytes
    _: KW_ONLY
    name: str | None = None
    uri: str | None = None


@dataclass(frozen=True, slots=True)
class Output:
    """A tool's result, for when text or data alone is not enough.

    Attributes:
        message: Text for the model.
        data: A structured result: anything that a tool may return as data.
        attachments: Images, sounds and files.
        instruction: Tells the model how to word its next reply.
        status: A word for the model in place of "success", such as "queued".
        client_event: A JSON object for the client's interface, sent once the call has succeeded.
        audio_url: Audio for the client to play.
    """

    message: str | None = None
    _: KW_ONLY
    data: Any = None
    attachments: Sequence[Attachment] = ()
    instruction: str | None = None
    status: str | None = None
    client_event: Mapping[str, Any] | None = None
    audio_url: str | None = None


class ToolError(Exception):
    """A failure that the model reads. Any exception is one; this one can carry more than a message.

    Attributes:
        output: All that the model reads.
    """

    def __init__(
        self,
        message: str,
        *,
        data: object = None,
        attachments: Sequence[Attachment] = (),
        instruction: str | None = None,
    ) -> None:
        super().__init__(message)
        self.output = Output(str(message), data=data, attachments=attachments, instruction=instruction)


def failure(error: BaseException) -> Output:
    """What the model reads when a tool raises `error`."""
    if isinstance(error, ToolError):
        return error.output
    if isinstance(error, BaseExceptionGroup):
        # A task group's own message says only how many tasks failed.
        causes = [failure(cause) for cause in error.exceptions]
        return causes[0] if len(causes) == 1 else Output("; ".join(str(cause.message) for cause in causes))
    message, kind = str(error), type(error).__name__
    if not message:
        return Output(kind)
    # A KeyError's message is only the key.
    return Output(f"{kind}: {message}" if isinstance(error, KeyError) else message)
