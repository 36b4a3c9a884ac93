"""Replaces the template's tools. `greet` stays, for the template's own test."""

import logging
from pathlib import Path
from typing import Annotated

from toolcrib import Attachment, Context, Hidden, Output, ToolError, http, state


def greet(name: str) -> str:
    """Greets a person by name."""
    return f"Hello, {name}!"


def count(context: Context, step: Annotated[int, {"minimum": 1}] = 1, then_fail: bool = False) -> list[int]:
    """Counts in both scopes."""
    for store in (state.session, state.plugin):
        store["n"] = store.get("n", 0) + step
    state.plugin.pop("stale", None)
    context.emit({"turn": context.turn, **context.metadata})
    context.progress(1, None, "half")
    logging.warning("counted")
    if then_fail:
        raise ToolError("no more", data={"at": state.plugin["n"]}, instruction="Stop.")
    return [state.session["n"], state.plugin["n"]]


def draw(user: Hidden[str]) -> Output:
    """Returns every part of a result."""
    return Output(
        user,
        data={"é": None},
        attachments=[Attachment("image/png", b"\xff\0", name="a.png", uri="file:///a.png")],
        instruction="Be brief.",
        status="queued",
        client_event={"type": "drawn"},
        audio_url="https://a.test/a.mp3",
    )


def post(url: str) -> list[object]:
    """Sends a request."""
    response = http.post(url, json={"q": "é"}, headers={"x-key": "k"})
    return [response.status, response.headers.get_all("x-tag"), list(response.body)]


def read(path: str) -> str:
    """Reads a file."""
    return Path(path).read_text("utf-8")
