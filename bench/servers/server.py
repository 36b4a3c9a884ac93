"""The benchmark's tool on the official Python SDK."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("words", log_level="WARNING")


# Async, because the SDK would run a plain function on another thread.
@server.tool()
async def word_count(text: str) -> dict[str, int]:
    """Counts the words in a text."""
    return {"words": len(text.split())}


server.run()
