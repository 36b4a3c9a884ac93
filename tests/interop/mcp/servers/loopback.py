"""Runs an ASGI application on a free loopback port, and prints its URL."""

import socket
import sys

import uvicorn


def serve(application):
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(application, log_level="warning")).run([listener])
