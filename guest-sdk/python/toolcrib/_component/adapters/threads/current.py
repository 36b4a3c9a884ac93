"""Keeps track of which thread is running, and gives each its own thread-local values."""

import contextlib
import threading
import weakref
from collections.abc import Iterator
from typing import Any, Self

_locals: weakref.WeakValueDictionary[int, "Local"] = weakref.WeakValueDictionary()


class Local:
    """Replaces `threading.local`, which would see a single thread.

    Its attributes are swapped when the thread changes, so reading one costs nothing extra.
    """

    __slots__ = ("__arguments", "__by_thread", "__dict__", "__weakref__")
    __arguments: tuple[Any, Any]
    __by_thread: weakref.WeakKeyDictionary[threading.Thread, dict[str, Any]]

    def __new__(cls, /, *arguments: object, **options: object) -> Self:
        self = super().__new__(cls)
        object.__setattr__(self, "_Local__arguments", (arguments, options))
        object.__setattr__(self, "_Local__by_thread", weakref.WeakKeyDictionary())
        _locals[id(self)] = self
        return self

    def _switch_thread(self, leaving: threading.Thread, entering: threading.Thread) -> None:
        self.__by_thread[leaving] = self.__dict__
        object.__setattr__(self, "__dict__", self.__by_thread.get(entering, {}))
        if entering not in self.__by_thread:
            arguments, options = self.__arguments
            type(self).__init__(self, *arguments, **options)


@contextlib.contextmanager
def running_as(thread: threading.Thread) -> Iterator[None]:
    """Inside the block, `threading.current_thread()` is `thread`."""
    previous = threading.current_thread()
    try:
        _switch_to(thread)
        yield
    finally:
        _switch_to(previous)


def _switch_to(thread: threading.Thread) -> None:
    leaving = threading.current_thread()
    ident = vars(thread)["_ident"] = threading.get_ident()
    vars(threading)["_active"][ident] = thread
    for local in list(_locals.values()):
        local._switch_thread(leaving, thread)
