"""Runs a model's Python script, which can call the host's other tools."""

import sys
from pathlib import Path

from script_runner import preload, runner

from toolcrib import Output, tool

_DESCRIPTION = """\
Runs a Python 3.14 script in a new sandbox. Returns what it printed and its last expression.
Other tools are async: `await tools.NAME(arg=1)` or `tools["odd-name"](...)` gives the data, else the \
message, or raises ToolError (.kind, .message, .data). asyncio.gather runs calls at once.
dir(tools) lists them; search_tools(query) and describe_tool(*names) give typed stubs.
Variables do not last; the dict `saved` keeps JSON for later scripts. attach(content, mime_type, name) \
returns a file.
Can import the standard library"""

preload.standard_library()
_packages = preload.packages(Path(__file__).with_name("pyproject.toml"))
_caution = " NumPy's default int has 32 bits: use dtype=np.int64." if "numpy" in sys.modules else ""
runner.warm_up()


@tool(description=", ".join([_DESCRIPTION, *_packages]) + "." + _caution, capabilities=["script"])
def run_python(code: str) -> Output:
    return runner.run(code)
