"""A `Channel` with the methods of a socket that `http.client` and the clients built on it use."""

import io
import socket
from typing import Any, NoReturn

from .channel import Channel, RefusedError


class HostSocket:
    def __init__(self, address: tuple[str, int], timeout: object = None, *_: object, **__: object) -> None:
        """Takes the arguments of `socket.create_connection`. The host chooses the local address."""
        # Clients have their own markers for the default timeout.
        is_given = timeout is None or isinstance(timeout, int | float)
        self._timeout: Any = timeout if is_given else socket.getdefaulttimeout()
        self.channel = Channel(*address, self.gettimeout())

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def gettimeout(self) -> Any:
        return self._timeout

    def sendall(self, data: Any) -> None:
        self.channel.write(data)

    def makefile(self, *_: object, **__: object) -> io.BufferedReader:
        return io.BufferedReader(_Response(self))

    def getpeername(self) -> tuple[str, int]:
        return self.channel.host, self.channel.port

    def getpeercert(self, binary_form: bool = False) -> NoReturn:
        raise RefusedError("the host checks the server's certificate, so a plugin cannot read or pin it")

    def _unknown(self) -> None:
        """Only the host knows the details of the real connection."""

    version = cipher = selected_alpn_protocol = _unknown

    def _ignore(self, *_: object) -> None:
        """The host owns the real connection."""

    setsockopt = shutdown = close = _ignore


class _Response(io.RawIOBase):
    """One response's bytes. The first read sends the request, since clients set their read timeout late."""

    def __init__(self, connection: HostSocket) -> None:
        self._socket = connection
        self._is_sent = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._is_sent:
            self._is_sent = True
            self._socket.channel.exchange(self._socket.gettimeout())
        data = self._socket.channel.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
