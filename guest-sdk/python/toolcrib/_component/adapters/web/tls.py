"""Makes wrapping a `HostSocket` in TLS ask the host for HTTPS."""

from typing import Any

from ..sockets import NO_SOCKETS


def adapt(ssl: Any) -> None:
    ssl.SSLContext.wrap_socket = _wrap_socket


def _wrap_socket(
    context: Any,
    sock: Any,
    server_side: bool = False,
    do_handshake_on_connect: bool = True,
    suppress_ragged_eofs: bool = True,
    server_hostname: str | None = None,
    session: object = None,
) -> Any:
    if server_side or not hasattr(sock, "channel"):
        raise PermissionError(NO_SOCKETS)
    sock.channel.start_tls(context, server_hostname)
    return sock
