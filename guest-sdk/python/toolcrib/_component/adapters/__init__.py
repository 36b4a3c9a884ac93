"""Adapts modules that expect sockets, threads or an operating system to the sandbox.

An adapter runs right after its module is imported, at build time or during a call. It is itself
imported only then, so a plugin includes only the adapters that it needs.
"""

import importlib
import os
import sys
from collections.abc import Callable, Mapping
from types import ModuleType

from . import missing_modules
from .threads import turns

# For each module, the function that adapts it, which takes the module.
_ADAPTERS = {
    "_socket": "sockets.refuse",
    "aiohttp.connector": "web.for_aiohttp.adapt",
    "anyio._backends._asyncio": "threads.pools.adapt_anyio",
    "asyncio": "event_loop.adapt",
    "concurrent.futures.thread": "threads.pools.adapt_executor",
    "http.client": "web.for_http_client.adapt",
    "httpcore": "web.for_httpcore.adapt",
    "httpcore2": "web.for_httpcore.adapt",
    "httplib2": "web.for_http_client.adapt_httplib2",
    "multiprocessing.pool": "threads.pools.adapt_pool",
    "multiprocessing.process": "threads.pools.refuse_processes",
    "numpy": "numpy_files.adapt",
    "queue": "threads.for_threading.adapt_queue",
    "sqlite3": "databases.adapt",
    "ssl": "web.tls.adapt",
    "threading": "threads.for_threading.adapt",
    "time": "threads.turns.adapt_time",
    "urllib.request": "web.for_http_client.adapt_urllib",
    "urllib3": "web.for_urllib3.adapt",
    "zoneinfo": "time_zones.adapt",
}
# Adapters that only some plugins have. Each runs after the one above for the same module.
_added: dict[str, Callable[[ModuleType], None]] = {}

_bootstrap = sys.modules["_frozen_importlib"]
# The interpreter calls this for each module that is not in `sys.modules`. A finder on `sys.meta_path`
# would not do: it cannot act after a module has run, or keep a stand-in out of `sys.modules`.
_find_and_load: Callable[[str, object], ModuleType] = _bootstrap._find_and_load


def install() -> None:
    """Runs before the project is imported."""
    if _bootstrap._find_and_load is _import:
        return
    vars(_bootstrap)["_find_and_load"] = _import
    # WASI has no users. `os.stat` gives 0 as every file's owner, so with this ownership checks pass.
    for name in ("getuid", "geteuid", "getgid", "getegid"):
        vars(os).setdefault(name, lambda: 0)
    for name in _ADAPTERS.keys() & sys.modules.keys():
        _run_adapter(name, sys.modules[name])


def add(more: Mapping[str, Callable[[ModuleType], None]]) -> None:
    """Adds an adapter for each module, and runs it now if the module has been imported."""
    _added.update(more)
    for name in more.keys() & sys.modules.keys():
        more[name](sys.modules[name])


def before_snapshot() -> None:
    """Runs after the project is imported."""
    turns.finish()
    # anyio imports its backend on first use, and compiling that in each call would be slow.
    if "asyncio" in sys.modules and "anyio" in sys.modules:
        importlib.import_module("anyio._backends._asyncio")
    # `logging` is adapted only from now on, so that the project's `basicConfig` applies.
    _ADAPTERS["logging"] = "log_handler.adapt"
    if "logging" in sys.modules:
        _run_adapter("logging", sys.modules["logging"])


def _import(name: str, import_parent: object) -> ModuleType:
    if name in sys.modules:
        return _find_and_load(name, import_parent)
    if name == "_ssl":
        return sys.modules.setdefault(name, importlib.import_module(".web.ssl_stand_in", __name__))
    try:
        module = _find_and_load(name, import_parent)
    except ImportError as error:
        if stand_in := missing_modules.stand_in(name, error):
            return stand_in
        raise
    _run_adapter(name, module)
    return module


def _run_adapter(name: str, module: ModuleType) -> None:
    if path := _ADAPTERS.get(name):
        adapter, _, function = path.rpartition(".")
        getattr(importlib.import_module(f".{adapter}", __name__), function)(module)
    if name in _added:
        _added[name](module)
