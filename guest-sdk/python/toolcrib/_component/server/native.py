"""Decides what importing a package does when its native code is missing, for want of a WebAssembly wheel.

The SDK and many servers import such packages for features that few tools use. So code that has no
fallback gets a `stand_in`, and code that guards the import with `try` gets the `ImportError`.
"""

import builtins
import dis
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from types import FrameType, ModuleType
from typing import Any

from ..mounts import DEPENDENCIES
from . import plain_regex, stand_in
from .own import is_own

# The builder puts a module that raises this in the place of each native one.
_MISSING = re.compile(r" is native code, and (\S+) | needs a native add-on \((\S+)\)")
# Pure packages that cannot be imported on WASI. Others use them if they are installed.
_UNUSABLE = {"trio": "an event loop other than asyncio"}
_SDKS = ("fastmcp", "mcp")

_original = builtins.__import__
# The need of each import that failed, since running it again would only take time.
_failed: dict[tuple[str, tuple[str, ...]], str] = {}
# The need of each stand-in that has been imported, in order.
_given: list[str] = []
# The needs of the stand-ins that the server's own code has imported.
imported_by_server: set[str] = set()
# Some servers guard their imports only to print advice and exit.
trusts_servers_guards = True
has_met_servers_guard = False


def install() -> None:
    builtins.__import__ = _import


def need_of(error: BaseException) -> str | None:
    """Returns the need that made an import fail, if that is what `error` is."""
    found = isinstance(error, ImportError) and _MISSING.search(str(error))
    return f"a native add-on ({found[1] or found[2]})" if found else None


def _import(
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> Any:
    if name in sys.modules and not fromlist:
        return _original(name, globals, locals, fromlist, level)
    package, key = name.partition(".")[0], (name, tuple(fromlist or ()))
    if package == "uvicorn" and not level:
        return stand_in.module(name if fromlist else package, stand_in.HTTP_SERVER)
    earlier = len(_given)
    stand_in.import_depth += 1
    try:
        if not level and key in _failed:
            raise ModuleNotFoundError(f"{name} needs {_failed[key]}")
        if not level and package in _UNUSABLE:
            raise ModuleNotFoundError(f"{name} needs {_UNUSABLE[package]}")
        return _original(name, globals, locals, fromlist or (), level)
    except Exception as error:
        frame, need = sys._getframe(1), _UNUSABLE.get(package) or need_of(error)
        # A library whose import fails over a stand-in is itself no more usable than that.
        if not need and len(_given) > earlier and _is_library(package):
            need = _given[-1]
        if level or not need or _package(frame) == package:
            raise
        _failed[key] = need
        if _is_guarded(frame):
            raise ModuleNotFoundError(f"{name} needs {need}") from error
        if is_own(frame.f_code.co_filename):
            imported_by_server.add(need)
        return _stand_in(name if fromlist else package, need)
    finally:
        stand_in.import_depth -= 1


def _stand_in(name: str, need: str) -> ModuleType:
    _given.append(need)
    module = stand_in.module(name, need)
    if name == "regex":
        plain_regex.fill(module)
    return module


def _is_library(package: str) -> bool:
    paths = (f"{DEPENDENCIES}/{package}/__init__.py", f"{DEPENDENCIES}/{package}.py")
    return package not in _SDKS and any(os.path.exists(path) and not is_own(path) for path in paths)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_guarded(innermost: FrameType) -> bool:
    """Whether the import, or one that led to it, has a fallback."""
    global has_met_servers_guard
    for frame in _importers(innermost):
        is_servers = is_own(frame.f_code.co_filename)
        if _is_in_try(frame) and (trusts_servers_guards or not is_servers):
            has_met_servers_guard |= is_servers
            return True
        # Whoever imports the SDK or one of the server's modules cannot do without it.
        if is_servers or _package(frame) in _SDKS:
            return False
    return False


def _importers(innermost: FrameType) -> Iterator[FrameType]:
    frame: FrameType | None = innermost
    while frame:
        if _package(frame) not in (
            "toolcrib",
            "importlib",
            "_frozen_importlib",
            "_frozen_importlib_external",
        ):
            yield frame
            if frame.f_code.co_name != "<module>":
                return
        frame = frame.f_back


def _is_in_try(frame: FrameType) -> bool:
    """Whether a handler around the current instruction seems to expect an import to fail."""
    code = frame.f_code
    blocks = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    if not any(block.start <= frame.f_lasti < block.end for block in blocks):
        return False
    # A function's whole body is often in a `try`, and a coroutine's always is.
    return code.co_name == "<module>" or not {"ImportError", "ModuleNotFoundError"}.isdisjoint(code.co_names)
