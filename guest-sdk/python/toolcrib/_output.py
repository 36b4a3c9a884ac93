"""What a tool returns, and what it raises."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from . import _pydantic


@dataclass(frozen=True, slots=True)
class Attachment:
    """An image, a sound or a file that goes with a result.

    Attributes:
        mime_type: The content's type, such as `image/png`.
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

        return Output(
            "Drew the chart.",
            data={"points": 12},
            attachments=[Attachment("image/png", png, name="chart.png")],
        )

    Attributes:
        message: Text for the model.
        data: A structured result: anything that a tool may return as data.
        attachments: Images, sounds and files.
        instruction: Tells the model how to word its next reply.
        status: The status that the model sees instead of "success", such as "queued".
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
    """Fails the call with a message and, optionally, data, attachments or an instruction.

    Any other exception also fails the call, but gives the model only a message.

        raise ToolError("no such city", data={"did_you_mean": ["Oslo"]})

    Attributes:
        output: The message and the other parts, as the model receives them.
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
    """Returns the output that the model receives when a tool raises `error`."""
    if isinstance(error, ToolError):
        return error.output
    if isinstance(error, BaseExceptionGroup):
        # A task group's own message says only how many tasks failed.
        causes = [failure(cause) for cause in error.exceptions]
        return causes[0] if len(causes) == 1 else Output("; ".join(str(cause.message) for cause in causes))
    if _pydantic.is_validation_error(error):
        return Output(f"invalid {error.title}: {_pydantic.describe(error)}")  # type: ignore[attr-defined]
    message = str(error)
    kind = type(error).__name__
    if not message:
        return Output(kind)
    # A KeyError's message is only the key.
    return Output(f"{kind}: {message}" if isinstance(error, KeyError) else message)
