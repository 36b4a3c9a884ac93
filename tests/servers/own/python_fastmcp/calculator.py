"""A server on FastMCP. The file only defines it, and the test chooses the version."""

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError

mcp = FastMCP("calculator", instructions="Use it for sums.")


@mcp.tool
async def divide(a: float, b: float, ctx: Context) -> dict[str, float]:
    """Divides a by b."""
    if not b:
        raise ToolError("b is zero")
    await ctx.report_progress(1, 1)
    return {"quotient": a / b}
