"""Converts between the bytes of HTTP/1.1 and the host's messages."""

import re
from http import HTTPStatus

from ...._http_messages import Headers, Request, Response

_REQUEST_LINE = re.compile(r"(\S+) (\S+) HTTP/1\.[01]")
_FOLD = re.compile(r"\r\n[ \t]")  # continues a header on the next line
_BLANK_LINE = b"\r\n\r\n"


def take_request(data: bytearray) -> Request | None:
    """Removes the first request from `data`, or returns None if it is incomplete. Its `url` is its target.

    Raises:
        ValueError: The data is not HTTP/1.1.
    """
    end_of_head = data.find(_BLANK_LINE)
    if end_of_head < 0:
        return None
    first, *fields = _FOLD.sub(" ", data[:end_of_head].decode("latin-1")).split("\r\n")
    if not (line := _REQUEST_LINE.fullmatch(first)):
        raise ValueError("not an HTTP/1.1 request")
    headers = Headers((name, value.strip(" \t")) for name, value in (it.split(":", 1) for it in fields))

    start = end_of_head + len(_BLANK_LINE)
    if "chunked" in headers.get("transfer-encoding", "").lower():
        spans, end = _find_chunks(data, start)
    else:
        end = start + int(headers.get("content-length", 0))
        spans = [slice(start, end)]
    if end > len(data):
        return None
    with memoryview(data) as view:
        body = b"".join(view[span] for span in spans)
    del data[:end]
    return Request(line[1], line[2], body, headers=headers, follow_redirects=False)


def _find_chunks(data: bytearray, position: int) -> tuple[list[slice], int]:
    """Returns where a body's chunks are, and where it ends. An incomplete body ends beyond the data."""
    spans: list[slice] = []
    if data.endswith(_BLANK_LINE):  # the last chunk does, so most incomplete bodies need no search
        while (end_of_line := data.find(b"\r\n", position)) >= 0:
            size = int(data[position:end_of_line].partition(b";")[0], 16)
            if size <= 0:
                return spans, len(data)
            start = end_of_line + 2
            spans.append(slice(start, start + size))
            position = start + size + 2
    return spans, len(data) + 1


def response_head(response: Response, method: str) -> bytes:
    """Returns the status line and the headers, with the framing of a body that is sent whole."""
    headers = {name: response.headers.get_all(name) for name in response.headers}
    if method != "HEAD" and response.status not in (204, 304):
        headers.pop("transfer-encoding", None)
        headers["content-length"] = [str(len(response.body))]
    try:
        reason = HTTPStatus(response.status).phrase
    except ValueError:
        reason = ""
    fields = "".join(f"{name}: {value}\r\n" for name, values in headers.items() for value in values)
    return f"HTTP/1.1 {response.status} {reason}\r\n{fields}\r\n".encode()
