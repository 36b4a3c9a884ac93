"""Connects `http.client` to the host, and with it `urllib.request`, `xmlrpc.client` and httplib2."""

import functools
from typing import Any

from .channel import ConnectTimeoutError
from .host_socket import HostSocket
from .ssl_stand_in import SSLCertVerificationError


class _PlainSocket(HostSocket):
    def __del__(self) -> None:
        """Reading sends a request, so without this one whose response nobody reads would be lost."""
        if hasattr(self, "channel") and (request := self.channel.take_request()):
            request.timeout = self.gettimeout()
            self.channel.send(request)


def adapt(client: Any) -> None:
    initialize = client.HTTPConnection.__init__

    @functools.wraps(initialize)
    def initialize_for_host(self: Any, *arguments: object, **options: object) -> None:
        initialize(self, *arguments, **options)
        self._create_connection = _PlainSocket

    client.HTTPConnection.__init__ = initialize_for_host


def adapt_urllib(request: Any) -> None:
    do_open = request.AbstractHTTPHandler.do_open

    def open_through_host(*arguments: object, **options: object) -> object:
        # urllib expects these errors while it writes, but the host connects only once it reads.
        try:
            return do_open(*arguments, **options)
        except (ConnectionError, ConnectTimeoutError, SSLCertVerificationError) as error:
            raise request.URLError(error) from None

    request.AbstractHTTPHandler.do_open = open_through_host


def adapt_httplib2(httplib2: Any) -> None:
    """Its connections open sockets themselves, so this restores the `connect` that they inherit."""

    def connect(self: Any) -> None:
        if self.proxy_info and self.proxy_info.isgood() and self.proxy_info.applies_to(self.host):
            self.set_tunnel(self.host, self.port)  # which the channel refuses, as it does any proxy
        inherited = next(it for it in type(self).__mro__ if it.__module__ == "http.client")
        vars(inherited)["connect"](self)

    httplib2.HTTPConnectionWithTimeout.connect = httplib2.HTTPSConnectionWithTimeout.connect = connect
