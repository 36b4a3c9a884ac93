"""What a server sees of the network: none in the build, and stand-in addresses for names."""

import functools
import ipaddress
from collections.abc import Callable
from typing import Any, NoReturn

from ... import _host
from ..._http_messages import Request, Response
from ..adapters import refusals
from ..connection import HostConnection
from . import variables

# What every name resolves to. It belongs to AS112, which exists to discard misdirected traffic.
_PUBLIC_ADDRESS = "192.31.196.1"

# The name that was last looked up.
_resolved: list[str] = []


class Offline:
    """The build's connection to the host. It refuses each request, as the host does one without a grant."""

    def __init__(self) -> None:
        self.urls: list[str] = []

    def send(self, request: Request) -> NoReturn:
        self.urls.append(request.url)
        raise _host.HostError("a build has no network", kind="denied")

    start = send


class Rehearsed:
    """Answers each request by itself, so that a build can run the code of an HTTP client."""

    def send(self, request: Request) -> Response:
        return Response(200, b"{}", headers=[("content-type", "application/json")])

    def start(self, request: Request) -> int:
        return 0

    def wait(self, ids: list[int], timeout: float | None) -> tuple[int, Response]:
        return ids[0], self.send(Request("GET", ""))


class Online(HostConnection):
    """A call's connection to the host."""

    def start(self, request: Request) -> int:
        authority = request.url.partition("//")[2].partition("/")[0]
        if _PUBLIC_ADDRESS in authority:
            raise _host.HostError(
                f"{_PUBLIC_ADDRESS} stands in for an address, since a plugin cannot look up names; "
                "the request must name its host",
                kind="denied",
            )
        variables.move_on()
        return super().start(request)


def adapt_socket(socket: Any) -> None:
    """Servers look up names to refuse private addresses. The host does that for a plugin."""

    def gethostbyname(host: str | bytes | None) -> str:
        name = host.decode() if isinstance(host, bytes) else host or "localhost"
        _resolved[:] = [name]
        try:
            return str(ipaddress.ip_address(name))
        except ValueError:
            return "127.0.0.1" if f".{name.lower()}".rstrip(".").endswith(".localhost") else _PUBLIC_ADDRESS

    def getaddrinfo(host: str | bytes | None, port: object, *arguments: object, **options: object) -> Any:
        address = gethostbyname(host)
        family, rest = (socket.AF_INET6, (0, 0)) if ":" in address else (socket.AF_INET, ())
        return [(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port or 0, *rest))]

    socket.getaddrinfo, socket.gethostbyname = getaddrinfo, gethostbyname


def adapt_urllib3(urllib3: Any) -> None:
    """Lets a connection that opens its own socket, to use the address that it has checked, reach the host."""
    base = urllib3.connection.HTTPConnection

    def open_socket(connection: Any) -> Any:
        _resolved.clear()
        earlier, refusals.recorded[:] = refusals.recorded[:], []
        try:
            return type(connection)._new_conn(connection)
        except Exception:
            # Otherwise its check has failed, or it wants a proxy or a Unix socket.
            if refusals.recorded != [refusals.SOCKET] or _resolved != [connection._dns_host]:
                raise
            refusals.recorded.clear()
            return base._new_conn(connection)
        finally:
            refusals.recorded[:] = dict.fromkeys(earlier + refusals.recorded)

    def connect(connection: Any, original: Callable[[Any], None]) -> None:
        connection._new_conn = functools.partial(open_socket, connection)
        original(connection)

    for kind in (base, urllib3.connection.HTTPSConnection):
        kind.connect = functools.partialmethod(connect, kind.connect)
