"""Opening and closing a registry, and what applies to all its views."""

import atexit
import dataclasses
import itertools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self, TypedDict, TypeVar, Unpack, overload

from . import _background, _native
from ._driver import Driver
from ._errors import Problem
from ._functions import function_of
from ._hooks import CurrentHooks, Observer, Subscription
from ._native import Handle, Job
from ._types import Approval, Plugin, User
from ._view import View, native
from ._waiting import BLOCKING, Waiting, finish, on_this_loop

StrPath = str | os.PathLike[str]
_Tool = TypeVar("_Tool")

_numbers = itertools.count()
# A registry is open while it or one of its views is alive, and they share their `CurrentHooks`.
_open: weakref.WeakKeyDictionary[CurrentHooks, Handle] = weakref.WeakKeyDictionary()


class Settings(TypedDict, total=False):
    """The keywords with which a registry is opened. The directories override those in `config`.

    Attributes:
        dir: The plugin folder. The default is `plugins`.
        config: A configuration file, or a mapping with the same keys: grants, limits, servers, the journal.
        cache_dir: Where compiled code is kept.
        data_dir: Where plugins' state and the journal are kept.
        watch: Whether to follow changes to the folder and the file. If false, `reload` applies them.
        compile_worker: The `toolcrib` command, to compile with in place of `sys.executable`.
    """

    dir: StrPath | None
    config: StrPath | Mapping[str, Any] | None
    cache_dir: StrPath | None
    data_dir: StrPath | None
    watch: bool
    compile_worker: StrPath | None


class Registry(View):
    """Every tool that an agent has: a folder's plugins, mounted MCP servers, and your own functions.

        with Registry(dir="plugins") as registry:
            registry.call("word_count", {"text": "a b"}).data

    Creating one waits until the plugins and servers have loaded. One that fails is logged, and is among the
    `problems`. In async code, use `await Registry.open(...)`.

    Raises:
        Problem: The configuration is invalid, or this process is a fork of one that had opened a registry.
    """

    def __init__(self, **settings: Unpack[Settings]) -> None:
        finish(self._open(settings, BLOCKING))

    @classmethod
    async def open(cls, **settings: Unpack[Settings]) -> Self:
        """Creates a registry without blocking the event loop."""
        registry = cls.__new__(cls)
        await registry._open(settings, on_this_loop())
        return registry

    async def _open(self, settings: Settings, waiting: Waiting) -> None:
        request = _request(settings)
        super().__init__(native(Handle), CurrentHooks())
        self._lock = threading.Lock()
        _open[self._current] = self._handle
        try:
            _background.follow_log(native(self._handle.start, "log"))
            await self._run(native(self._handle.start, {"open": request}), waiting)
        except BaseException:
            self._handle.close()
            raise

    async def _run(self, job: Job, waiting: Waiting) -> None:
        try:
            await Driver(self._current).run(job, waiting)
        finally:
            _background.flush_log()

    def close(self) -> None:
        """Cancels the running calls, stops the mounted servers and writes the journal. Exiting does too."""
        finish(self._run(self._handle.close(), BLOCKING))

    async def aclose(self) -> None:
        """Like `close`, without blocking the event loop."""
        await self._run(self._handle.close(), on_this_loop())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def reload(self) -> None:
        """Reads the configuration and the folder again now, and waits until the changes have taken effect.

        Raises:
            Problem: The configuration is invalid. The last good one stays in force.
        """
        finish(self._run(native(self._handle.start, "reload"), BLOCKING))

    async def areload(self) -> None:
        """Like `reload`, without blocking the event loop."""
        await self._run(native(self._handle.start, "reload"), on_this_loop())

    def delete_session(self, session: str, *, user: User | str | None = None) -> None:
        """Deletes what every plugin has stored for one session, which is `user`'s if its calls had one."""
        finish(
            self._run(
                native(self._handle.start, {"delete_session": {"session": session, "user": user}}), BLOCKING
            )
        )

    async def adelete_session(self, session: str, *, user: User | str | None = None) -> None:
        """Like `delete_session`, without blocking the event loop."""
        await self._run(
            native(self._handle.start, {"delete_session": {"session": session, "user": user}}), on_this_loop()
        )

    def plugins(self) -> list[Plugin]:
        """Returns the plugins that are loaded."""
        return [Plugin(**plugin) for plugin in self._query("plugins")]

    def problems(self) -> list[Problem]:
        """Returns what is now wrong with the configuration, the plugins and the servers."""
        return [Problem(**problem) for problem in self._query("problems")]

    def warnings(self) -> list[Problem]:
        """Returns what looks like a mistake, but stopped nothing from loading."""
        return [Problem(**problem) for problem in self._query("warnings")]

    def cache_results(self, *, max_bytes: int, lifetime: float) -> None:
        """Reuses the results of read-only, idempotent tools within a session, for `lifetime` seconds."""
        self._query({"cache_results": {"max_bytes": max_bytes, "lifetime": lifetime}})

    @overload
    def register(self, tool: _Tool, /) -> _Tool: ...
    @overload
    def register(self, *tools: object) -> object: ...
    def register(self, *tools: object) -> object:
        """Adds typed functions, sync or async, and LangChain tools. They run here, with no sandbox.

        A function is written as it would be for a plugin. It replaces a function of the same name, and hides
        a plugin's or a server's tool. This also works as a decorator.

        Raises:
            Problem: One of them lacks a description or a type hint, or is otherwise invalid. None is added.
        """
        added = {next(_numbers): function_of(tool) for tool in tools}
        names = {function.definition["name"] for function in added.values()}
        with self._lock:
            before = self._current.hooks.functions
            # Both versions are there meanwhile, because a call may look up either.
            self._replace(functions={**before, **added})
            try:
                self._query({"register": [[key, function.definition] for key, function in added.items()]})
            except BaseException:
                self._replace(functions=before)
                raise
            self._replace(functions=self._functions_but(names) | added)
        return tools[0] if len(tools) == 1 else None

    def unregister(self, name: str) -> bool:
        """Removes a tool, and returns whether there was one."""
        with self._lock:
            was_there: bool = self._query({"unregister": name})
            self._replace(functions=self._functions_but({name}))
        return was_there

    def observe(self, observer: Observer) -> Subscription:
        """Adds an observer of every call, through whichever view it is made."""
        if isinstance(observer, type):
            raise TypeError(f"an observer must be an instance: pass `{observer.__name__}()`")
        methods = ("start", "complete", "error", "refused")
        if not any(_overrides(observer, method) for method in methods):
            raise TypeError(f"an observer must define one of {', '.join(methods)}, and {observer!r} does not")
        return self._subscribe("observers", observer)

    def require_approval(self, hook: Approval) -> Subscription:
        """Asks `hook` before each call runs, through whichever view it is made. It may be async.

        It returns True to approve. If it returns False or a reason, the call fails as `not-allowed`, and the
        model reads the reason. If there are several hooks, all must approve.
        """
        if not callable(hook):
            raise TypeError(f"an approval hook must be a function, not {hook!r}")
        return self._subscribe("approvals", hook)

    def _functions_but(self, names: set[str]) -> dict[int, Any]:
        functions = self._current.hooks.functions.items()
        return {key: function for key, function in functions if function.definition["name"] not in names}

    def _replace(self, **groups: Any) -> None:
        self._current.hooks = dataclasses.replace(self._current.hooks, **groups)

    def _subscribe(self, group: str, callback: object) -> Subscription:
        def change(edit: Callable[[dict[int, object]], object]) -> None:
            with self._lock:
                callbacks = dict(getattr(self._current.hooks, group))
                edit(callbacks)
                self._replace(**{group: callbacks})

        self._query("install_hooks")
        number = next(_numbers)
        change(lambda callbacks: callbacks.setdefault(number, callback))
        return Subscription(lambda: change(lambda callbacks: callbacks.pop(number, None)))


def _overrides(observer: object, name: str) -> bool:
    method = getattr(observer, name, None)
    return method is not None and getattr(method, "__func__", None) is not getattr(Observer, name)


def _request(settings: Settings) -> dict[str, object]:
    if unknown := settings.keys() - Settings.__optional_keys__:
        raise TypeError(
            f"Registry has no setting `{min(unknown)}`. It takes {', '.join(Settings.__annotations__)}; "
            "grants, limits and servers go in `config`"
        )
    request: dict[str, Any] = {"watch": True, **settings}
    # Absolute, so that changing the working directory later changes nothing.
    for key, value in settings.items():
        if key != "compile_worker" and isinstance(value, str | os.PathLike):
            request[key] = Path(value).expanduser().absolute()
    request["worker"] = _worker(request.pop("compile_worker", None))
    return request


def _worker(program: StrPath | None) -> dict[str, object]:
    if program:
        return {"program": program, "arguments": [], "variables": {}}
    # Starting a frozen program would run the whole program again.
    if not sys.executable or getattr(sys, "frozen", False):
        advice = "pass the path of the `toolcrib` command as `compile_worker`"
        raise Problem("this program has no Python interpreter to compile plugins with", "config", advice)
    script = Path(__file__).with_name("_worker.py")
    return {"program": sys.executable, "arguments": ["-I", "-S", script, _native.__file__], "variables": {}}


@atexit.register
def _close_all() -> None:
    for job in [handle.close() for handle in list(_open.values())]:
        job.wait()
    _background.flush_log()
