"""The component's exports.

componentize-py imports this module once, at build time, and saves the interpreter's memory as a
snapshot. Top-level code therefore adds no time to a call, which runs only `Toolset`'s methods.
"""

import traceback

from componentize_py_types import Err
from wit_world.exports import toolset

from .. import _coerce, _host, _json, _wire
from .._output import Attachment, Output, ToolError, failure
from . import connection, generators, snapshot

_DEBUG = 10  # `logging.DEBUG`, without importing `logging` into every plugin

with generators.find_unseeded() as _unseeded:
    _tools = snapshot.load()
_definitions = [
    toolset.Definition(
        tool.name,
        _coerce.text(tool.description),
        _coerce.text(_json.dumps(tool.schema)),
        _coerce.text(_json.dumps(tool.traits)) if tool.traits else None,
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
            return _to_wit(_tools[name].call(arguments))
        except (MemoryError, SystemExit):
            # These end the instance, so that the host reports `out-of-memory` or `trap`, not `tool-error`.
            raise
        except BaseException as error:
            raise Err(_report_failure(error)) from None


def _to_wit(result: object) -> toolset.Output:
    if not isinstance(result, (Output, Attachment)):
        return toolset.Output(*_wire.encode_plain(result), [], None)
    message, data, attachments, metadata = _wire.encode(result)
    return toolset.Output(message, data, [toolset.Attachment(*fields) for fields in attachments], metadata)


def _report_failure(error: BaseException) -> toolset.Output:
    """Returns the output that the model receives for `error`, and logs where it was raised."""
    if not isinstance(error, ToolError):
        # `traceback.format_exception` would look for source files, and compile modules to do it.
        # Skip `Toolset.execute` and `Tool.call`, and keep the 20 innermost frames.
        frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)][2:][-20:]
        locations = [
            f"{snapshot.display_path(code.co_filename)}:{line} in {code.co_name}" for code, line in frames
        ]
        connection.log(_DEBUG, ", from ".join([type(error).__name__, *reversed(locations)]))
    try:
        return _to_wit(failure(error))
    except (TypeError, ValueError) as encoding_error:
        return _to_wit(f"{error} (its data was lost: {encoding_error})")


_host.connect(connection.HostConnection())
snapshot.freeze()
