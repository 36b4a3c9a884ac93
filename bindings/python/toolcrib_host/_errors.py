"""How a call fails, and how setting up does."""

from typing import ClassVar

from ._sdk import Output, ToolError
from ._types import Result


class Problem(Exception):
    """Something for the operator to fix. It may name the host's paths, so do not show it to a model.

    Attributes:
        kind: What it is about: "definition", "plugin", "config", "format", "storage", "mcp" or "system".
        help: How to fix it, if there is advice.
    """

    def __init__(self, message: str, kind: str = "system", help: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.kind = kind
        self.help = help

    def __str__(self) -> str:
        return f"{self.message}\n  help: {self.help}" if self.help else self.message


class CallError(Exception):
    """A call failed. The message names the tool and the cause, and is safe to show to a model.

    There is a subclass for each kind. If one of your callbacks raised, that exception is the `__cause__`.

    Attributes:
        kind: Why it failed, such as "out-of-fuel".
        result: What came with the failure: data, an instruction, attachments and usage.
        retry_after: The seconds to wait before trying again, if the user has reached a limit.
    """

    kind: ClassVar[str]
    retry_after: float | None = None

    def __init__(self, message: str, result: Result | None = None) -> None:
        Exception.__init__(self, message)
        self.message = message
        self.result = result or Result(status="error")


class ToolFailedError(CallError, ToolError):
    """The tool ran and reported a failure, as a function does by raising `ToolError`."""

    kind = "tool-error"

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message, result)
        parts = self.result
        self.output = Output(
            message, data=parts.data, attachments=parts.attachments, instruction=parts.instruction
        )


class UnknownToolError(CallError):
    """No tool has that name."""

    kind = "unknown-tool"


class NotAllowedError(CallError):
    """The tool is outside the view or disabled, or an approval hook refused the call."""

    kind = "not-allowed"


class InvalidArgumentsError(CallError):
    """The arguments do not match the schema, even after repair."""

    kind = "invalid-arguments"


class OutOfFuelError(CallError):
    """The plugin used all its fuel."""

    kind = "out-of-fuel"


class CallTimeoutError(CallError):
    """The call exceeded its time limit."""

    kind = "timeout"


class OutOfMemoryError(CallError):
    """The plugin needed more memory than its limit."""

    kind = "out-of-memory"


class LimitExceededError(CallError):
    """The arguments, the output or something else exceeded its limit."""

    kind = "limit-exceeded"


class InvalidOutputError(CallError):
    """The output is malformed, or does not match the output schema."""

    kind = "invalid-output"


class TrapError(CallError):
    """The plugin panicked, overflowed its stack or exited."""

    kind = "trap"


class CallCancelledError(CallError):
    """The call was stopped. The caller sees this only if the registry was closed under it."""

    kind = "cancelled"


class BusyError(CallError):
    """Too many calls are waiting."""

    kind = "busy"


class UnavailableError(CallError):
    """The tool's server, code or store cannot be reached now."""

    kind = "unavailable"


BY_KIND: dict[str, type[CallError]] = {error.kind: error for error in CallError.__subclasses__()}
