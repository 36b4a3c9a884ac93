"""The in-memory connection that HTTP clients are given in place of a socket."""

import http.client

import pytest

from toolcrib import HostError
from toolcrib import http as sdk
from toolcrib._component.adapters.web import wire
from toolcrib._component.adapters.web.channel import Channel, NotConnectedError, RefusedError
from toolcrib._component.adapters.web.host_socket import HostSocket

CHUNKED = b"PUT /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n4;x=y\r\n\r\n\r\n\r\n1\r\nb\r\n0\r\n\r\n"
SIZED = b"PUT /a HTTP/1.1\r\nContent-Length: 5\r\n\r\n\r\n\r\nb"


@pytest.fixture
def host(plugin):
    with plugin("def f(): 'Doc.'") as host:
        yield host


@pytest.mark.parametrize("message", [CHUNKED, SIZED])
def test_a_request_is_taken_only_when_it_is_whole(message):
    data = bytearray()
    for byte in message:
        assert wire.take_request(data) is None
        data.append(byte)
    request = wire.take_request(data)
    assert (request.method, request.url, request.body, data) == ("PUT", "/a", b"\r\n\r\nb", b"")


def test_a_connection_carries_one_request_after_another(host):
    def answer(request):
        headers = [("transfer-encoding", "chunked"), ("x", "1"), ("x", "2")]
        return sdk.Response(
            299, f"{request.url} {request.timeout} {request.follow_redirects}", headers=headers
        )

    host.http = answer
    connection = http.client.HTTPConnection("[::1]:81")
    connection.sock = HostSocket(("::1", 81), 2)
    for path in ("/a", "/b?c"):
        connection.request("GET", path)
        response = connection.getresponse()
        assert (response.status, response.getheader("x")) == (299, "1, 2")
        assert response.read().decode() == f"http://[::1]:81{path} 2 False"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no sockets"),
        (b"PING\r\n\r\n", "no sockets"),
        (b"CONNECT b.test:443 HTTP/1.1\r\n\r\n", "proxy"),
        (b"GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n", "WebSocket"),
    ],
)
def test_what_is_not_plain_http_is_refused(host, data, cause):
    channel = Channel("a.test", 80)
    channel.write(data)
    with pytest.raises(RefusedError, match=cause):
        channel.exchange(None)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (HostError("request denied: no", kind="denied"), RefusedError),
        (HostError("the request timed out", kind="timeout"), TimeoutError),
        (HostError("the request to a.test failed: Connection refused"), NotConnectedError),
        (HostError("the request to refused.test failed: connection closed"), ConnectionError),
    ],
)
def test_only_a_request_that_was_never_sent_looks_safe_to_repeat(host, error, expected):
    with pytest.raises(OSError, match=str(error)) as raised, Channel("a.test", 80).socket_errors():
        raise error
    assert raised.type is expected


def test_a_fake_host_sees_the_sdks_options(host):
    host.http = lambda request: sdk.Response(200, f"{request.timeout} {request.follow_redirects}")
    assert sdk.get("https://a.test").text == "None True"
    assert sdk.get("https://a.test", timeout=1.5, follow_redirects=False).text == "1.5 False"
    with pytest.raises(ValueError, match="positive"):
        sdk.get("https://a.test", timeout=0)
