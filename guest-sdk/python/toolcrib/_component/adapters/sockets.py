"""Makes sockets and name lookups fail with an error that says why.

This also keeps a host handle out of the snapshot. The first lookup makes wasi-libc store a handle to
the network. If that happened in the build, a lookup in a call would trap with "unknown handle index".
"""

import errno
from typing import Any, NoReturn

from . import refusals

NO_SOCKETS = (
    "a plugin has no sockets, only HTTP through the host: "
    "use requests, httpx, aiohttp, urllib or toolcrib.http"
)
_LOOKUPS = ("getaddrinfo", "gethostbyaddr", "gethostbyname", "gethostbyname_ex", "getnameinfo")


def refuse(native: Any) -> None:
    """Adapts `_socket`, from which `socket` takes its class and its functions."""

    class Socket(native.socket):  # type: ignore[misc]
        __slots__ = ()

        def __init__(self, *arguments: object, **options: object) -> None:
            refusals.record(refusals.SOCKET)
            raise PermissionError(errno.EACCES, NO_SOCKETS)

    def look_up(*arguments: object, **options: object) -> NoReturn:
        raise native.gaierror(native.EAI_FAIL, NO_SOCKETS)

    native.socket = native.SocketType = Socket
    for name in _LOOKUPS:
        setattr(native, name, look_up)
