"""A server on the low-level API of SDK 1, as one file. Its start needs a variable and a file."""

import asyncio
import os
import sys
import time
from pathlib import Path

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LOW_")

    site: str
    retries: int = 3


settings = Settings()
if not os.getenv("LOW_TOKEN"):
    print("please set LOW_TOKEN", file=sys.stderr)
    sys.exit(1)
home = Path.home() / ".low"
home.mkdir(parents=True, exist_ok=True)
with (home / "starts").open("a") as starts:
    starts.write("x")

server = Server("low")
PAGES = {None: ("about", "next"), "next": ("talk", "last"), "last": ("quit", None)}


@server.list_tools()
async def list_tools(request: types.ListToolsRequest) -> types.ListToolsResult:
    name, cursor = PAGES[request and request.params and request.params.cursor]
    return types.ListToolsResult(
        tools=[types.Tool(name=name, inputSchema={"type": "object"})], nextCursor=cursor
    )


@server.call_tool()
async def call_tool(name, _arguments):
    if name == "quit":
        sys.exit(3)
    if name == "talk":
        session = server.request_context.session
        await session.send_ping()
        await session.send_log_message("warning", "running low")
        return [types.TextContent(type="text", text="said")]
    return {"site": settings.site, "retries": settings.retries, "starts": (home / "starts").read_text()}


def watch_parent():
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(5)


async def main():
    watchdog = asyncio.get_running_loop().run_in_executor(None, watch_parent)
    watchdog.add_done_callback(lambda _: sys.exit(1))
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main())
