"""Serves an ordinary LangChain tool with the Python SDK: on stdio, or with `http` on a loopback port."""

import sys

from langchain_core.tools import tool
from langchain_mcp_adapters.tools import to_fastmcp
from loopback import serve
from mcp.server.fastmcp import FastMCP


@tool
def multiply(a: int, b: int = 2) -> int:
    """Multiplies two numbers."""
    return a * b


server = FastMCP("langchain", tools=[to_fastmcp(multiply)], log_level="WARNING")
if sys.argv[1:] == ["http"]:
    serve(server.streamable_http_app())
else:
    server.run()
