"""A server whose tool's description names its dependency's version, and its arguments."""

import sys

from locked_dependency import VERSION
from mcp.server.fastmcp import FastMCP

server = FastMCP("locked")


@server.tool(description=f"{VERSION} {sys.argv[1:]}")
def which() -> str:
    return VERSION


def main():
    server.run()
