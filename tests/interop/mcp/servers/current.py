"""A server of revision 2026-07-28 made with the Python SDK: on stdio, or with `http` on a loopback port."""

import sys

from loopback import serve
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("current", log_level="WARNING")


@server.tool()
async def multiply(a: int, context: Context, b: int = 2) -> int:
    """Multiplies two numbers."""
    await context.report_progress(1, 1)
    return a * b


if sys.argv[1:] == ["http"]:
    serve(server.streamable_http_app())
else:
    server.run()
