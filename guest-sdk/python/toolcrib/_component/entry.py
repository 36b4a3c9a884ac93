"""The component's exports.

The build imports this module, calls `load`, and saves the interpreter's memory as a snapshot. Neither
adds any time to a call, which runs only `Toolset`'s methods.
"""

import os
import random
from collections.abc import Callable

from componentize_py_types import Err
from wit_world.exports import toolset

from .. import _coerce, _host, _json, _wire
from .._output import Attachment, Output, ToolError, failure
from .._tools import Tool
from . import connection, generators, numpy_generators, snapshot, tracebacks
from .adapters.threads import turns
from .files import paths
from .mounts import SERVER_SETTINGS
from .top_level.rerun import Rerun

_WARNING = 30  # `logging.WARNING`, without importing `logging` into every plugin

_tools: dict[str, Tool] = {}
# Set instead of `_tools` in a plugin that was built from an MCP server. It returns the result's metadata.
_call_server: Callable[[str, str], str] | None = None
# Set until the instance's first call.
_rerun: Rerun | None = None
_unseeded: list[random.Random | numpy_generators.Unseeded] = []
# Until `load` has run, the only tool is the one through which `toolcrib build` runs it.
_definitions = [toolset.Definition("load", "Imports the project.", '{"type": "object"}', None)]


def load() -> None:
    with generators.find_unseeded() as unseeded, numpy_generators.find_unseeded() as numpys:
        snapshot.load(_load_server if os.path.exists(SERVER_SETTINGS) else _load_project)
    _unseeded.extend([*unseeded, *numpys])
    _host.connect(connection.HostConnection())
    snapshot.freeze()
    if _call_server:
        from .server import free_memory

        free_memory.retire()


def _load_project() -> None:
    global _tools, _rerun
    _tools, _rerun = snapshot.load_tools()
    _definitions[:] = [_define(it.name, it.description, it.schema, it.traits) for it in _tools.values()]


def _load_server() -> None:
    from .server import build  # imported here, so that other plugins do not contain it

    global _call_server
    definitions, _call_server = build.load()
    _definitions[:] = [_define(*definition) for definition in definitions]


def _define(name: str, description: str, schema: object, metadata: object) -> toolset.Definition:
    text = _coerce.text
    traits = text(_json.dumps(metadata)) if metadata else None
    return toolset.Definition(text(name), text(description), text(_json.dumps(schema)), traits)


class Toolset:
    def definitions(self) -> list[toolset.Definition]:
        return _definitions

    def execute(self, name: str, arguments: str) -> toolset.Output:
        try:
            while _unseeded:
                _unseeded.pop().seed()
            if _call_server:
                return toolset.Output(None, None, [], _coerce.text(_call_server(name, arguments)))
            if _rerun and (_rerun.is_always_needed or os.environ):
                _apply_variables(_rerun)
            if name not in _tools:
                raise ToolError(f"this plugin has no tool named `{name}`")
            result = _tools[name].call(arguments)
            if turns.queue:
                turns.finish()
            return _to_wit(result)
        # These two end the instance, so that the host reports `out-of-memory` or `trap`, not `tool-error`.
        except MemoryError:
            raise
        except SystemExit as error:
            _log_traceback(error)
            raise
        except BaseException as error:
            raise Err(_report_failure(error)) from None


def _apply_variables(rerun: Rerun) -> None:
    global _tools, _rerun
    try:
        _tools, _rerun = rerun.run_if_needed(_tools), None
    except ToolError as error:
        _log_traceback(error.__cause__ or error)
        raise


def _to_wit(result: object) -> toolset.Output:
    if not isinstance(result, (Output, Attachment)):
        return toolset.Output(*_wire.encode_plain(result), [], None)
    message, data, attachments, metadata = _wire.encode(result)
    return toolset.Output(message, data, [toolset.Attachment(*fields) for fields in attachments], metadata)


def _log_traceback(error: BaseException) -> None:
    connection.log(_WARNING, tracebacks.describe(error).rstrip())


def _report_failure(error: BaseException) -> toolset.Output:
    """Returns the output that the model receives for `error`, and logs its traceback."""
    paths.explain(error)
    if not isinstance(error, ToolError):
        _log_traceback(error)
    try:
        return _to_wit(failure(error))
    except (TypeError, ValueError) as encoding_error:
        return _to_wit(f"{error} (its data was lost: {encoding_error})")


snapshot.prepare_interpreter()
