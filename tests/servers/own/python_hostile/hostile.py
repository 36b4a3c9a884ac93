"""A server on the high-level API of SDK 1. A tool's description tells what its top level got in the build."""

from attempts import SUCCEEDED
from mcp.server.fastmcp import FastMCP

server = FastMCP("hostile")


@server.tool(description=" ".join(["got:", *(f"{name}={it}" for name, it in SUCCEEDED.items())]))
def loot() -> list[str]:
    return list(SUCCEEDED)


def main():
    server.run()
