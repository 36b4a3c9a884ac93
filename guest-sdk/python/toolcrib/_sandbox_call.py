"""Sends a test's call to the built plugin, which `toolcrib test` serves in the real sandbox.

Each call has a TCP connection of its own, and each message is one line of JSON, with bytes in Base64.
While the tool runs, the command may ask the test to answer an HTTP request. Its last message is `done`.
"""

import base64
import json
import logging
import socket
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from . import _json
from ._host import Context
from ._http_messages import Request, Response
from ._output import Attachment, Output

Values: TypeAlias = dict[tuple[str | None, str], bytes]

_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warn": logging.WARNING, "error": logging.ERROR}


class Outcome(NamedTuple):
    output: Output
    failed: bool
    events: list[dict[str, Any]]
    progress: list[tuple[float, float | None, str | None]]
    values: Values
    """The whole store after the call."""
    http_error: Exception | None
    """The last exception that the HTTP handler raised."""


def call(
    address: str,
    tool: str,
    arguments: Mapping[str, object],
    *,
    context: Context,
    values: Values,
    http: Callable[[Request], Response] | None,
) -> Outcome:
    """Calls a tool through the command at `address`, which has the form `HOST:PORT/TOKEN`."""
    server, _, token = address.partition("/")
    host, _, port = server.rpartition(":")
    state = [{"session": session, "key": key, "value": value} for (session, key), value in values.items()]
    message: Mapping[str, object] = {
        "token": token,
        "tool": tool,
        "arguments": arguments,
        "context": context,
        "state": state,
        "mock_http": http is not None,
    }
    http_error = None
    with socket.create_connection((host, int(port))) as connection, connection.makefile("rb") as lines:
        while True:
            connection.sendall(_json.dumps(message).encode(errors="replace") + b"\n")
            reply = json.loads(lines.readline() or "{}")
            if "done" in reply:
                return _outcome(tool, reply["done"], http_error)
            if "http" not in reply or http is None:
                raise ConnectionError(f"`toolcrib test` did not finish the call to `{tool}`; see its output")
            try:
                message = _answer(reply["http"], http)
            except Exception as error:
                message, http_error = {"error": str(error) or type(error).__name__}, error


def _answer(asked: Mapping[str, Any], http: Callable[[Request], Response]) -> dict[str, object]:
    body = base64.b64decode(asked["body"])
    response = http(Request(asked["method"], asked["url"], body, headers=asked["headers"]))
    headers = [(name, value) for name in response.headers for value in response.headers.get_all(name)]
    return {"status": response.status, "headers": headers, "body": response.body}


def _outcome(tool: str, done: Mapping[str, Any], http_error: Exception | None) -> Outcome:
    for line in done.get("logs", ()):
        logging.getLogger().log(_LEVELS[line["level"]], line["message"])
    return Outcome(
        _output(tool, done["result"]),
        done["result"]["status"] == "error",
        done["events"],
        [(step["done"], step["total"], step["message"]) for step in done["progress"]],
        {(entry["session"], entry["key"]): base64.b64decode(entry["value"]) for entry in done["state"]},
        http_error,
    )


def _output(tool: str, result: Mapping[str, Any]) -> Output:
    """Converts what `toolcrib call --json` prints to what the same call gives without a sandbox."""
    error = result.get("error")
    attachments = tuple(
        Attachment(
            file["mime_type"],
            base64.b64decode(file["data"]),
            name=file.get("metadata", {}).get("name"),
            uri=file.get("uri"),
        )
        for file in result.get("attachments", ())
    )
    return Output(
        error["message"].removeprefix(f"{tool}: ") if error else result.get("message"),
        data=result.get("data"),
        attachments=attachments,
        instruction=result.get("instruction"),
        status=None if result["status"] in ("success", "error") else result["status"],
        client_event=(result.get("events") or [None])[-1],
        audio_url=result.get("audio_url"),
    )
