"""An in-memory connection to one server, whose requests go through the host."""

import collections
import contextlib
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from .... import _host
from ...._http_messages import Request, Response
from .. import refusals
from ..sockets import NO_SOCKETS
from . import wire
from .ssl_stand_in import SSLCertVerificationError

# The host's causes that mean that the server received nothing. After any other, a retry may not be safe.
_NEVER_CONNECTED = re.compile(r"failed: .*(refused|unreachable|no route|look ?up|no address)", re.I)


class NotConnectedError(ConnectionError):
    """The request did not reach the server."""


class RefusedError(NotConnectedError):
    """The request is not allowed or not possible in a plugin, so trying again cannot help."""


class ConnectTimeoutError(TimeoutError):
    """The timeout passed before there was a connection."""


class Channel:
    """A client writes a request, and then reads the response.

    Its errors are those of a socket: a `TimeoutError`, `SSLError` or `ConnectionError`.
    """

    def __init__(self, host: str, port: int, connect_timeout: float | None = None) -> None:
        self._connection = _host.current()  # fails at the top level, with an error that no client retries
        self.host, self.port = host.strip("[]"), port
        self._connect_timeout = connect_timeout
        self._scheme = "http"
        self._skips_verification = False
        self._written = bytearray()
        self._unread: collections.deque[memoryview] = collections.deque()

    def start_tls(self, context: Any, server_hostname: str | None) -> None:
        """Has the host use TLS. `context` is one from `ssl_stand_in`."""
        if server_hostname and not self._is_host(server_hostname):
            raise RefusedError(f"a plugin cannot connect to {self.host} under the name {server_hostname}")
        if problem := context.unsupported_setting():
            raise RefusedError(f"the host makes a plugin's TLS connections, so {problem}")
        self._scheme, self._skips_verification = "https", not context.verify_mode

    def write(self, data: Any) -> None:
        self._written += data

    def take_request(self) -> Request | None:
        """Returns the request that has been written, or None if it is incomplete."""
        try:
            request = wire.take_request(self._written)
        except ValueError:
            self._written.clear()
            raise RefusedError(NO_SOCKETS) from None
        if request:
            self._check(request)
            host = f"[{self.host}]" if ":" in self.host else self.host
            request.url = f"{self._scheme}://{host}:{self.port}{request.url}"
            request._connect_timeout = self._connect_timeout
        return request

    def expect_request(self, timeout: float | None) -> Request:
        """Like `take_request`, for a client that has begun to read."""
        request = self.take_request()
        if request is None:
            raise RefusedError(f"the client read before it had sent a whole HTTP request, but {NO_SOCKETS}")
        request.timeout = timeout
        return request

    def exchange(self, timeout: float | None) -> None:
        """Sends the request that has been written, and waits for its response."""
        self.send(self.expect_request(timeout))

    def send(self, request: Request) -> None:
        with self.socket_errors():
            self.receive(request, self._connection.send(request))

    def receive(self, request: Request, response: Response) -> None:
        self._unread.clear()
        parts = wire.response_head(response, request.method), response.body
        self._unread.extend(memoryview(part) for part in parts if part)

    @property
    def has_unread(self) -> bool:
        return bool(self._unread)

    def read(self, limit: int) -> bytes:
        if not self._unread:
            return b""
        part = self._unread.popleft()
        if len(part) > limit:
            self._unread.appendleft(part[limit:])
        return bytes(part[:limit])

    def read_all(self) -> bytes:
        data = b"".join(self._unread)
        self._unread.clear()
        return data

    @contextlib.contextmanager
    def socket_errors(self) -> Iterator[None]:
        """Raises the block's `HostError` as the error that a socket would give."""
        try:
            yield
        except _host.HostError as error:
            message = str(error)
            if error.kind == "denied":
                raise RefusedError(message) from None
            if error.kind == "timeout":
                timeout = ConnectTimeoutError if message.endswith("a connection") else TimeoutError
                raise timeout(message) from None
            if message.endswith("connection closed before message completed"):
                return  # The client then reads nothing, and raises its own error for that.
            if "failed: invalid peer certificate" in message:
                if self._skips_verification:
                    message += "; a plugin cannot turn verification off, but the operator can set `ca_file`"
                raise SSLCertVerificationError(message) from None
            failure = NotConnectedError if _NEVER_CONNECTED.search(message) else ConnectionError
            raise failure(message) from None

    def _check(self, request: Request) -> None:
        """Refuses what the host would otherwise change without notice."""
        if not request.url.startswith("/"):
            raise RefusedError("a plugin cannot choose a proxy; the operator can set the host's `proxy`")
        if "websocket" in request.headers.get("upgrade", "").lower():
            refusals.record(refusals.SOCKET)
            raise RefusedError(f"a WebSocket cannot be opened, because {NO_SOCKETS}")
        named = urlsplit(f"//{request.headers.get('host', '')}").hostname
        if named and not self._is_host(named):
            raise RefusedError(f"a plugin cannot send the header `Host: {named}` to {self.host}")

    def _is_host(self, name: str) -> bool:
        given, own = (it.strip("[]").rstrip(".").lower() for it in (name, self.host))
        return given == own or given.encode("idna") == own.encode("idna")
