"""Python loads this before a native server. The mock is its proxy, and no other connection is allowed."""

import os
import socket
import sys

MOCK = ("127.0.0.1", int(os.environ["MOCK_PORT"]))


def refuse_other_hosts(event, arguments):
    if event in ("socket.connect", "socket.sendto") and arguments[1] != MOCK:
        raise ConnectionRefusedError(f"{arguments[1]} is not the mock")
    if event in ("socket.getaddrinfo", "socket.gethostbyname") and arguments[0] not in (
        MOCK[0],
        b"127.0.0.1",
    ):
        raise socket.gaierror(socket.EAI_NONAME, "only the proxy resolves names")


sys.addaudithook(refuse_other_hosts)
