"""The native module. The crate `toolcrib-bindings` documents its requests and messages."""

from socket import socket
from typing import Any, final

__all__ = ["Bell", "Handle", "Job", "Refusal", "run_compile_worker", "take_log"]

class Refusal(Exception):
    """A request failed. Its arguments are a message's kind and value."""

@final
class Bell:
    """Takes over a socket, and writes to it when `take` has tickets to return."""

    def __new__(cls, socket: socket) -> Bell: ...
    def take(self) -> list[int]: ...

@final
class Job:
    """Work in the background. Dropping it cancels the work."""

    def wait(self) -> tuple[str, Any]:
        """Returns the next message. It releases the GIL, and Ctrl-C interrupts it."""

    def poll(self) -> tuple[str, Any] | None:
        """Returns the next message, if it has come."""

    def take(self, bell: Bell, ticket: int) -> tuple[str, Any] | None:
        """Like `poll`. If there is no message yet, `bell` gets `ticket` when one comes."""

    def answer(self, number: int, answer: object) -> None: ...
    def add_event(self, event: object) -> None: ...
    def cancel(self) -> None: ...

@final
class Handle:
    """A registry, or a view of one."""

    def __new__(cls) -> Handle: ...
    def view(self, filter: object) -> Handle: ...
    def query(self, query: object) -> Any: ...
    def start(self, work: object) -> Job: ...
    def call(self, name: str, arguments: object, options: object) -> Job: ...
    def call_here(self, name: str, arguments: object, options: object) -> dict[str, Any] | Job:
        """Starts a call on this thread. Returns its outcome if that was enough to finish it."""

    def close(self) -> Job: ...

def take_log() -> list[dict[str, Any]]: ...
def run_compile_worker() -> None: ...
