"""Makes `urllib.request` send its requests through the host."""

import http.client
import io
import urllib.error
import urllib.response

# A `from` import, because after a late import this runs before `urllib` has its `request` attribute.
from urllib.request import AbstractHTTPHandler, Request, build_opener, install_opener

from .._host import HostError
from ..http import request as send

# The host sets these headers itself, to match what it sends.
_FRAMING_HEADERS = {"host", "content-length", "transfer-encoding", "connection"}


class _Handler(AbstractHTTPHandler):
    handler_order = 400  # ahead of the handlers that open sockets

    def http_open(self, request: Request) -> urllib.response.addinfourl:
        headers = [
            (name, str(value))
            for name, value in request.header_items()
            if name.lower() not in _FRAMING_HEADERS
        ]
        try:
            response = send(
                request.get_method(), request.full_url, headers=headers, body=_read_body(request.data)
            )
        except HostError as error:
            raise urllib.error.URLError(str(error)) from error

        message = http.client.HTTPMessage()
        for name in response.headers:
            for value in response.headers.get_all(name):
                message[name] = value
        opened = urllib.response.addinfourl(
            io.BytesIO(response.body), message, request.full_url, response.status
        )
        reason = http.client.responses.get(response.status, "")
        vars(opened).update(msg=reason, reason=reason, getheader=message.get, getheaders=message.items)
        return opened

    https_open = http_open
    http_request = https_request = AbstractHTTPHandler.do_request_


def _read_body(data: object) -> bytes | None:
    if data is None:
        return None
    if isinstance(data, bytes | bytearray | memoryview):
        return bytes(data)
    return b"".join(data)  # type: ignore[arg-type]  # a file, or another iterable of bytes


def install() -> None:
    install_opener(build_opener(_Handler))
