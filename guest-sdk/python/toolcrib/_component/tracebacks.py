"""Formats an exception for the plugin's author, as Python would in the project's folder."""

import linecache
import traceback

from . import mounts

# The innermost frames that are shown of each exception. The host limits the size of a call's log.
_MAX_FRAMES = 100
_NOT_THE_AUTHORS = (f"{mounts.SDK}/", "<frozen importlib", f"{mounts.STANDARD_LIBRARY}/importlib/")


def describe(error: BaseException) -> str:
    """Returns the traceback with its causes and groups, without the SDK's and the importer's frames."""
    report = traceback.TracebackException.from_exception(error, limit=-_MAX_FRAMES, lookup_lines=False)
    remaining = [report]
    while remaining:
        part = remaining.pop()
        part.stack[:] = [frame for frame in part.stack if _is_shown(frame.filename)]
        remaining += filter(None, [part.__cause__, part.__context__, *(part.exceptions or ())])
    text = "".join(report.format())
    for folder in (*mounts.MOUNTS, *mounts.MOUNTS.values()):
        text = text.replace(f'File "{folder}/', 'File "')
    return text


def _is_shown(file: str) -> bool:
    return not mounts.visible_path(file).startswith(_NOT_THE_AUTHORS)


def warm_up() -> None:
    """Formats one exception, so that the modules that this needs are imported before the snapshot."""
    try:
        compile("(", "<warm-up>", "exec")
    except SyntaxError as error:
        traceback.format_exception(error)
    linecache.clearcache()
