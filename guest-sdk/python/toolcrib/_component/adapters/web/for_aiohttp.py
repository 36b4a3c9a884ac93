"""Connects aiohttp's client to the host."""

import asyncio
import errno
import re
from typing import Any

from ...._http_messages import Request
from ..event_loop import send
from .channel import Channel, NotConnectedError, RefusedError
from .host_socket import HostSocket
from .ssl_stand_in import SSLCertVerificationError

_EXPECTS_CONTINUE = re.compile(rb"\S+ \S+ HTTP/1\.1\r\n(.+\r\n)*?expect: 100-continue", re.IGNORECASE)


def adapt(connector: Any) -> None:
    async def connect(self: Any, request: Any, *_: object, **__: object) -> tuple[_Transport, Any]:
        def connection_error(cause: OSError) -> Any:
            if isinstance(cause, SSLCertVerificationError):
                return connector.ClientConnectorCertificateError(request.connection_key, cause)
            # It shows only the `strerror` of its cause.
            described = OSError(errno.ECONNREFUSED, str(cause))
            return connector.ClientConnectorError(request.connection_key, described)

        socket = HostSocket((request.url.raw_host, request.port))
        try:
            if context := self._get_ssl_context(request):
                context.wrap_socket(socket, server_hostname=request.server_hostname or request.url.raw_host)
                if self._get_fingerprint(request):
                    socket.getpeercert()
        except RefusedError as error:
            raise connection_error(error) from None
        protocol = self._factory()
        transport = _Transport(socket.channel, protocol, connection_error)
        protocol.connection_made(transport)
        return transport, protocol

    connector.TCPConnector._create_direct_connection = connect


class _Transport(asyncio.Transport):
    """aiohttp enforces its timeouts itself, by closing the transport."""

    def __init__(self, channel: Channel, protocol: Any, connection_error: Any) -> None:
        super().__init__()
        self._channel, self._protocol, self._connection_error = channel, protocol, connection_error
        self._exchange: asyncio.Task[None] | None = None
        self._is_closing = False
        self._loop = asyncio.get_running_loop()

    def write(self, data: Any) -> None:
        self._channel.write(data)
        try:
            if request := self._channel.take_request():
                self._exchange = asyncio.create_task(self._send(request))
            elif _EXPECTS_CONTINUE.match(data):
                self._loop.call_soon(self._protocol.data_received, b"HTTP/1.1 100 Continue\r\n\r\n")
        except RefusedError as error:
            self._fail(error)

    async def _send(self, request: Request) -> None:
        try:
            with self._channel.socket_errors():
                self._channel.receive(request, await send(request))
        except OSError as error:
            self._fail(error)
        else:
            if self._channel.has_unread:
                self._protocol.data_received(self._channel.read_all())
            else:
                self._close(None)

    def _fail(self, error: OSError) -> None:
        if isinstance(error, NotConnectedError | SSLCertVerificationError):
            # The request fails with this, and then closes the transport.
            self._protocol.set_exception(self._connection_error(error))
        else:
            self._close(error)

    def _close(self, error: OSError | None) -> None:
        if not self._is_closing:
            self._is_closing = True
            if self._exchange:
                self._exchange.cancel()
            self._loop.call_soon(self._protocol.connection_lost, error)

    def close(self) -> None:
        self._close(None)

    abort = close

    def is_closing(self) -> bool:
        return self._is_closing

    def get_write_buffer_size(self) -> int:
        return 0

    def pause_reading(self) -> None:
        """A response is delivered whole."""

    resume_reading = pause_reading
