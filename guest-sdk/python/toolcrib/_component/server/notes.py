"""Tells the person who builds what will differ from running the server natively."""

import asyncio
from collections.abc import Collection, Iterator

from ..mounts import WORK, display_path
from . import native
from .first_start import MOUNT_IT
from .loop import ServerLoop
from .own import is_own
from .source import Source

# The maximum number of names in one note.
_MAX_NAMED = 8


def write(notes: Collection[str]) -> None:
    with open(f"{WORK}/notes.txt", "w", encoding="utf-8") as stream:
        stream.writelines(" ".join(note.split()) + "\n" for note in notes)


def about_code(source: Source, loop: ServerLoop) -> Iterator[str]:
    if kept := [f"`{name}` in {display_path(file)}" for name, file in source.state.kept_variables()]:
        yield (
            f"the server seems to keep state in memory ({_list(kept)}), which is lost after each call; "
            "only files in a granted directory last"
        )
    if tasks := _background_tasks(loop):
        yield f"the server has a background task ({_list(tasks)}), which runs only while a call does"
    needs = [f"{need} (in {display_path(file)})" for need, file in source.needs.items()]
    if needs := needs + sorted(native.imported_by_server):
        yield f"the server uses {_list(needs)}; tools that need this will fail, so for those {MOUNT_IT}"


def about_starts(causes: list[str], required: list[str], optional: list[str]) -> Iterator[str]:
    """`causes` make every call start the server again, as do the `required` variables."""
    if causes:
        yield f"every call will start the server again, which is slow, since its start {' and '.join(causes)}"
    if required:
        flags = " ".join(f"--env {name}=VALUE" for name in required)
        yield (
            f"the server needs {_list(required)} to start, so every call will start it again with the "
            f"configured value, which is slow; to avoid that, build with `{flags}`"
        )
    if optional and not (causes or required):
        yield (
            f"the server's start looks for {_list(optional)}; if you configure one, every call will start "
            "the server again, which is slow, unless you also build with `--env NAME=VALUE` "
            "(for a key, `--env NAME`)"
        )


def _background_tasks(loop: ServerLoop) -> list[str]:
    codes = (getattr(it.get_coro(), "cr_code", None) for it in asyncio.all_tasks(loop) if it is not loop.main)
    return sorted({f"`{code.co_name}`" for code in codes if code and is_own(code.co_filename)})


def _list(names: list[str]) -> str:
    others = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + others
