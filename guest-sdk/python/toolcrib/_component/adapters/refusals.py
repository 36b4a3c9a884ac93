"""Records what was tried that no plugin can do. Code often catches the error itself, or rewords it."""

SOCKET, SUBPROCESS = "a socket", "a subprocess"

# Without repeats, and in order.
recorded: list[str] = []


def record(need: str) -> None:
    if need not in recorded:
        recorded.append(need)
