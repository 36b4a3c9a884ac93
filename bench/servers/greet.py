"""The tool that `toolcrib new` writes, on the official Python SDK."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("greeter", log_level="WARNING")


@server.tool()
async def greet(name: str) -> str:
    """Greets a person by name."""
    return f"Hello, {name}!"


server.run()
