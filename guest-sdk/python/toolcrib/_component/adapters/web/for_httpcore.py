"""Connects httpcore and httpcore2 to the host, and with them httpx, httpx2 and their users."""

import contextlib
from collections.abc import Iterator
from typing import Any, Self

from .channel import Channel, ConnectTimeoutError, NotConnectedError
from .host_socket import HostSocket
from .ssl_stand_in import SSLCertVerificationError


def adapt(httpcore: Any) -> None:
    def connect(backend: object, host: str, port: int, timeout: object = None, **_: object) -> _SyncStream:
        return _SyncStream(httpcore, host, port, timeout)

    async def connect_async(
        backend: object, host: str, port: int, timeout: object = None, **_: object
    ) -> _AsyncStream:
        return _AsyncStream(httpcore, host, port, timeout)

    httpcore._backends.sync.SyncBackend.connect_tcp = connect
    httpcore._backends.auto.AutoBackend.connect_tcp = connect_async


class _Stream:
    """What httpcore's `NetworkStream` and `AsyncNetworkStream` have in common."""

    def __init__(self, httpcore: Any, host: str, port: int, timeout: object) -> None:
        self._httpcore = httpcore
        self._socket = HostSocket((host, port), timeout)
        self._channel: Channel = self._socket.channel

    def get_extra_info(self, info: str) -> None:
        """Only the host knows the details of the real connection."""

    def _start_tls(self, ssl_context: Any, server_hostname: str | None) -> Self:
        with self._httpcore_errors():
            ssl_context.wrap_socket(self._socket, server_hostname=server_hostname)
        return self

    @contextlib.contextmanager
    def _httpcore_errors(self) -> Iterator[None]:
        try:
            yield
        except ConnectTimeoutError as error:
            raise self._httpcore.ConnectTimeout(str(error)) from None
        except TimeoutError as error:
            raise self._httpcore.ReadTimeout(str(error)) from None
        except (NotConnectedError, SSLCertVerificationError) as error:
            raise self._httpcore.ConnectError(str(error)) from None
        except ConnectionError as error:
            raise self._httpcore.ReadError(str(error)) from None


class _SyncStream(_Stream):
    def start_tls(self, ssl_context: Any, server_hostname: str | None = None, timeout: object = None) -> Self:
        return self._start_tls(ssl_context, server_hostname)

    def write(self, buffer: bytes, timeout: object = None) -> None:
        self._channel.write(buffer)

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if not self._channel.has_unread:
            with self._httpcore_errors():
                self._channel.exchange(timeout)
        return self._channel.read(max_bytes)

    def close(self) -> None:
        """The host owns the real connection."""


class _AsyncStream(_Stream):
    async def start_tls(
        self, ssl_context: Any, server_hostname: str | None = None, timeout: object = None
    ) -> Self:
        return self._start_tls(ssl_context, server_hostname)

    async def write(self, buffer: bytes, timeout: object = None) -> None:
        self._channel.write(buffer)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        from ..event_loop import send  # imported here, because asyncio is large

        if not self._channel.has_unread:
            with self._httpcore_errors():
                request = self._channel.expect_request(timeout)
                with self._channel.socket_errors():
                    self._channel.receive(request, await send(request))
        return self._channel.read(max_bytes)

    async def aclose(self) -> None:
        """The host owns the real connection."""
