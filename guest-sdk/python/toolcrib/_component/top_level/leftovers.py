"""Finds what the top level left outside the interpreter's memory, where a snapshot does not reach."""

import contextlib
import gc
import io
import os
import stat
import sys

# The sandbox lets a build have 64 files open, beside its mounts and the standard streams.
_DESCRIPTORS = range(3, 96)


def has_temporary_files() -> bool:
    try:
        return bool(os.listdir("/tmp"))
    except FileNotFoundError:
        return False


def close_files() -> bool:
    """Closes the real files and databases that are open, and returns whether there were any.

    In a call, the number of such a file would be invalid, or would belong to another file.
    """
    if _open_descriptors():
        gc.collect()
    descriptors = _open_descriptors()
    if not descriptors:
        return False
    objects, sqlite3 = gc.get_objects(), sys.modules.get("sqlite3")
    # The outermost stream comes first, so that it can still write its buffer.
    for kind in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.FileIO):
        for stream in objects:
            if type(stream) is kind and _descriptor(stream) in descriptors:
                stream.close()
    for connection in objects:
        if sqlite3 and issubclass(type(connection), sqlite3.Connection):
            with contextlib.suppress(sqlite3.ProgrammingError):  # it is closed already
                cursor = connection.cursor()
                cursor.row_factory = None
                if any(file for _, _, file in cursor.execute("PRAGMA database_list").fetchall()):
                    connection.close()
    return True


def _descriptor(stream: object) -> int | None:
    """Unlike `fileno`, this does not turn one of the plugin's own files into a real one."""
    try:
        raw = getattr(stream, "buffer", stream)
        raw = getattr(raw, "raw", raw)
        return raw.fileno() if isinstance(raw, io.FileIO) else None
    except ValueError:  # closed or detached
        return None


def _open_descriptors() -> set[int]:
    found = set()
    for descriptor in _DESCRIPTORS:
        with contextlib.suppress(OSError):
            if stat.S_ISREG(os.fstat(descriptor).st_mode):
                found.add(descriptor)
    return found
