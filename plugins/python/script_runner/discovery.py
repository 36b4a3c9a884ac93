"""`search_tools` and `describe_tool`, as a script sees them."""

from collections.abc import Generator

from toolcrib import tools as host

from . import stubs


class Text(str):
    """Tools are async, so models often await these two functions as well."""

    def __await__(self) -> Generator[None, None, str]:
        yield from ()
        return str(self)


def search_tools(query: str, limit: int = 5) -> str:
    """Returns typed stubs of the tools that best suit a task."""
    if names := host.search(query, limit):
        return describe_tool(*names)
    return Text("# No tool matches. dir(tools) lists them all." if host.names() else "# There are no tools.")


def describe_tool(*names: str) -> str:
    """Returns typed stubs of the named tools."""
    if not names:
        raise TypeError("describe_tool() needs a tool's name; dir(tools) lists them")
    # A model may pass a list of names, or `tools.NAME` itself.
    given = [it for name in names for it in (name if isinstance(name, list | tuple) else [name])]
    writer = stubs.Writer()
    parts = []
    for name in dict.fromkeys(getattr(it, "__name__", it) for it in given):
        if definition := host.describe(name):
            parts.append(writer.stub(definition))
        else:
            nearest = ", ".join(host.search(name, 3))
            parts.append(
                f"# There is no tool {name!r}." + (f" The nearest are: {nearest}." if nearest else "")
            )
    return Text("\n\n".join(parts))
