"""What the component exports.

componentize-py imports this module once, at build time, and keeps the interpreter's memory. Work
at the top level is therefore free, and only `Toolset`'s methods run in a call.
"""

import traceback

from componentize_py_types import Err
from wit_world.exports import toolset

from .. import _host, _json, _wire
from .._output import Attachment, Output, ToolError, failure
from . import connection, generators, snapshot

_DEBUG = 10

with generators.find_unseeded() as _unseeded:
    _tools = snapshot.load()
_definitions = [
    toolset.Definition(
        tool.name,
        _wire.text(tool.description),
        _wire.text(_json.dumps(tool.schema)),
        _wire.text(_json.dumps(tool.traits)) if tool.traits else None,
    )
    for tool in _tools.values()
]


class Toolset:
    def definitions(self) -> list[toolset.Definition]:
        return _definitions

    def execute(self, name: str, arguments: str) -> toolset.Output:
        try:
            while _unseeded:
                _unseeded.pop().seed()
            if name not in _tools:
                raise ToolError(f"this plugin has no tool named `{name}`")
            return _lower(_tools[name].call(arguments))
        except (MemoryError, SystemExit):
            # These end the instance, so that the host reports the limit or the exit as such.
            raise
        except BaseException as error:
            raise Err(_report(error)) from None


def _lower(result: object) -> toolset.Output:
    if not isinstance(result, (Output, Attachment)):
        return toolset.Output(*_wire.simple(result), [], None)
    message, data, attachments, metadata = _wire.encode(result)
    return toolset.Output(message, data, [toolset.Attachment(*fields) for fields in attachments], metadata)


def _report(error: BaseException) -> toolset.Output:
    """What the model reads of `error`. Where it was raised goes to the operator's log."""
    if not isinstance(error, ToolError):
        # `traceback.format_exception` would look for source files, and compile modules to do it.
        frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)][2:][-20:]
        places = [f"{snapshot.locate(code.co_filename)}:{line} in {code.co_name}" for code, line in frames]
        connection.log(_DEBUG, ", from ".join([type(error).__name__, *reversed(places)]))
    try:
        return _lower(failure(error))
    except (TypeError, ValueError) as unwritable:
        return _lower(f"{error} (its data was lost: {unwritable})")


_host.connect(connection.Bindings())
snapshot.freeze()
