"""Runs a script. Each call has a new sandbox, so the build prepares all that one run needs."""

import asyncio
import contextlib
import inspect
import json
import logging
import sys
import warnings
from types import ModuleType
from typing import Any

import toolcrib

from . import discovery, errors, loop, printing, source, values
from .attachments import Attachments
from .calls import ToolError, Tools
from .saved import Saved

# Between them, these reach the modules that the standard library imports only when they are needed.
_REHEARSALS = (
    "print({'a': [1.5]})\n{'b': [n for n in range(3)]}",
    "await asyncio.gather(asyncio.sleep(0))\nreturn 1",
    "async def main(): pass\nif __name__ == '__main__':\n    asyncio.run(main())",
    "tools.never_awaited()\nprnt(1)",
    "(",
)


class _Run:
    """What one script uses and leaves behind."""

    def __init__(self) -> None:
        self._printed, self._files, self._saved = printing.Printed(), Attachments(), Saved()
        self._main = ModuleType("__main__")
        self._tools = Tools(self._files.add_from_call)
        vars(self._main).update(
            tools=self._tools,
            ToolError=ToolError,
            search_tools=discovery.search_tools,
            describe_tool=discovery.describe_tool,
            saved=self._saved,
            attach=self._files.attach,
            asyncio=asyncio,
            json=json,
        )

    def run(self, code: str) -> toolcrib.Output:
        outer = sys.stdout, sys.stderr, sys.modules["__main__"], sys.modules["tools"]
        sys.stdout = sys.stderr = self._printed.stream
        # `dataclasses` and `pickle` look a class's module up, and models write `from tools import NAME`.
        sys.modules["__main__"], sys.modules["tools"] = self._main, self._tools  # type: ignore[assignment]
        # The SDK sends records to the operator's log, but a script expects to print them.
        logging.root.handlers.clear()
        logging.root.level = logging.WARNING
        try:
            return self._succeed(self._evaluate(code))
        except MemoryError:
            raise  # so that the host reports the limit
        except BaseException as error:
            raise self._fail(error) from None
        finally:
            sys.stdout, sys.stderr, sys.modules["__main__"], sys.modules["tools"] = outer

    def _evaluate(self, code: str) -> object:
        script = source.compile_script(code)
        names = vars(self._main)
        try:
            if script.code.co_flags & inspect.CO_COROUTINE:
                loop.wait_for(eval(script.code, names))
            else:
                exec(script.code, names)
            value = names.pop(source.BODY)() if script.has_body else names.pop(source.RESULT, None)
            while hasattr(type(value), "__await__"):
                value = self._await_result(value, script)
        except SystemExit as error:
            if error.code not in (None, 0):
                raise
            return None
        return value

    def _await_result(self, value: Any, script: source.Script) -> object:
        try:
            return loop.wait_for(value)
        except BaseException as error:
            # The script has ended, so the traceback may have none of its lines.
            errors.blame_line(error, script.last_line)
            raise

    def _succeed(self, value: object) -> toolcrib.Output:
        cancelled = loop.finish()
        data, shown = values.present(value)
        self._saved.write_changes()
        # As at Python's exit, this flushes open files, and warns of each call that was never awaited.
        vars(self._main).clear()
        files = self._files.kept()
        message = "\n".join(filter(None, (self._printed.text(), shown, cancelled, self._files.notice())))
        if not message and data is None and not files:
            message = "The script printed nothing, and has no result."
        return toolcrib.Output(message or None, data=data, attachments=files)

    def _fail(self, error: BaseException) -> toolcrib.ToolError:
        parts = [errors.describe(error)]
        if printed := self._printed.text():
            parts.append(f"Printed before the error:\n{printed}")
        data = None
        if isinstance(error, ToolError):
            data, _ = values.present(error.data)
        message = "\n".join(filter(None, (*parts, self._files.notice())))
        return toolcrib.ToolError(message, data=data, attachments=self._files.kept())


_prepared: list[_Run] = []


def run(code: str) -> toolcrib.Output:
    """Returns the script's result, or raises `toolcrib.ToolError`."""
    return (_prepared.pop() if _prepared else _Run()).run(code)


def warm_up() -> None:
    loop.install()
    warnings.showwarning = printing.show_warning  # type: ignore[assignment]
    # Fuel already limits the work, and a model that computes a huge number wants to see it.
    sys.set_int_max_str_digits(0)
    for code in _REHEARSALS:
        with contextlib.suppress(toolcrib.ToolError):
            _Run().run(code)
    _prepared.append(_Run())
