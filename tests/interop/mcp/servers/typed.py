"""A server made with the Python SDK, whose tools have the output schemas that it derives."""

from datetime import datetime

from mcp.server.mcpserver import MCPServer

server = MCPServer("typed", log_level="WARNING")


@server.tool()
def word() -> str:
    return "fjord"


@server.tool()
def words() -> list[str]:
    return ["fjord", "fell"]


@server.tool()
def moment() -> tuple[str, datetime]:
    return "fjord", datetime.fromisoformat("2026-01-02T03:04:05")


server.run()
