"""Describes an exception by the script's own lines."""

import itertools
import traceback

from toolcrib import HostError, tools
from toolcrib._component.files import paths

from . import source
from .calls import ToolError

_MAX_MESSAGE = 4000
_MAX_SOURCE_LINE = 200
# Half of these are the outermost, and half the innermost.
_MAX_FRAMES = 12
# The maximum number of exceptions that are shown, counting causes and the members of groups.
_MAX_EXCEPTIONS = 6
_BLAMED = "__script_line__"


def blame_line(error: BaseException, number: int) -> None:
    """Names the line to show if the traceback has none of the script's."""
    vars(error)[_BLAMED] = number


def describe(error: BaseException) -> str:
    # A task group's own message says only how many tasks failed.
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        inner = error.exceptions[0]
        if not _places(inner):
            inner.__traceback__ = error.__traceback__
        error = inner
    # A coroutine cannot raise StopIteration, so Python wraps it.
    if isinstance(error.__cause__, StopIteration) and not _places(error):
        error = error.__cause__
    found: list[tuple[str, BaseException]] = [("", error)]
    for _, it in itertools.islice(found, _MAX_EXCEPTIONS):
        found += [pair for pair in _related(it) if all(pair[1] is not seen for _, seen in found)]
    lines = []
    for label, it in found[:_MAX_EXCEPTIONS]:
        lines += [label + _headline(it), *_places(it)]
    return "\n".join(lines)


def _related(error: BaseException) -> list[tuple[str, BaseException]]:
    if isinstance(error, BaseExceptionGroup):
        return [("Including ", it) for it in error.exceptions[:_MAX_EXCEPTIONS]]
    if error.__cause__:
        return [("Caused by ", error.__cause__)]
    if error.__context__ and not error.__suppress_context__ and _places(error.__context__):
        return [("While handling ", error.__context__)]
    return []


def _headline(error: BaseException) -> str:
    if isinstance(error, SyntaxError) and error.filename == source.FILE:
        return f"{type(error).__name__}: {error.msg}"
    if isinstance(error, SystemExit):
        return f"SystemExit: the script exited with {_clip(repr(error.code), _MAX_MESSAGE)}"
    paths.explain(error)
    # This adds Python's "Did you mean", for which it needs the traceback.
    report = traceback.TracebackException.from_exception(error, limit=0, compact=True, max_group_depth=0)
    text = _clip("".join(report.format_exception_only()).rstrip(), _MAX_MESSAGE)
    if isinstance(error, ToolError):
        return f"{text} (kind: {error.kind})"
    if isinstance(error, TypeError | AttributeError) and "coroutine" in text:
        return f"{text} (is an `await` missing?)"
    if isinstance(error, ModuleNotFoundError):
        return f"{text} (a script cannot install packages)"
    if isinstance(error, NameError) and error.name and _is_tool(error.name):
        return f"{text} (the tool is `await tools.{error.name}(...)`)"
    return text


def _is_tool(name: str) -> bool:
    try:
        return tools.describe(name) is not None
    except HostError:  # The build's rehearsals have no host.
        return False


def _places(error: BaseException) -> list[str]:
    """Returns a line for each of the script's frames, the innermost last."""
    frames = [
        (number, frame.f_code.co_name)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename == source.FILE
    ]
    if isinstance(error, SyntaxError) and error.filename == source.FILE and error.lineno:
        frames.append((error.lineno, "<module>"))
    if not frames and _BLAMED in vars(error):
        frames.append((vars(error)[_BLAMED], "<module>"))
    lines = [
        _place(number, function, len(list(run))) for (number, function), run in itertools.groupby(frames)
    ]
    if len(lines) > _MAX_FRAMES:
        half = _MAX_FRAMES // 2
        lines[half:-half] = [f"  ... {len(lines) - _MAX_FRAMES} more frames"]
    return lines


def _place(number: int, function: str, count: int) -> str:
    where = "" if function in ("<module>", source.BODY) else f", in {function}"
    times = f" ({count} times)" if count > 1 else ""
    return f"  line {number}{where}{times}: {_clip(source.line(number).strip(), _MAX_SOURCE_LINE)}"


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}... [{len(text) - limit} more characters]"
