"""A server on the low-level API of SDK 2. The file only defines it."""

from mcp import types
from mcp.server import Server


async def list_tools(_context, _parameters):
    return types.ListToolsResult(tools=[types.Tool(name="echo", input_schema={"type": "object"})])


async def call_tool(_context, parameters):
    return types.CallToolResult(content=[types.TextContent(type="text", text=parameters.arguments["text"])])


server = Server("echo", on_list_tools=list_tools, on_call_tool=call_tool)
