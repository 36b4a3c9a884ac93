"""The embedder's callbacks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

from ._errors import CallError
from ._functions import Function
from ._types import Approval, Call, Result


@dataclass(frozen=True, slots=True)
class NoAnswer:
    """What an adapter's `approve` returns if the framework will pause for the answer, or cannot get one."""

    pending: bool = False
    unanswered: str | None = None


class Observer:
    """Is notified of every call. Override the methods that you need; each may be async.

    After `start` comes one of `complete` and `error`, even if the call is cancelled.
    """

    def start(self, call: Call) -> object:
        """A call's arguments are valid, and it is about to be approved and run."""
        return None

    def complete(self, call: Call, result: Result) -> object:
        """The call succeeded."""
        return None

    def error(self, call: Call, error: CallError) -> object:
        """The call failed, was refused approval or was cancelled."""
        return None

    def refused(self, name: str, error: CallError) -> object:
        """A call never started: its tool is unknown or not allowed, or its arguments are invalid."""
        return None


class Subscription:
    """A callback that a registry holds until `remove` is called, or the `with` block ends."""

    def __init__(self, remove: Callable[[], None]) -> None:
        self._remove = remove

    def remove(self) -> None:
        """Removes the callback. A call that has already started still uses it."""
        self._remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()


@dataclass(frozen=True, slots=True)
class Hooks:
    """A registry's callbacks, each by a number of its own. A call keeps those that it began with."""

    functions: Mapping[int, Function] = field(default_factory=dict)
    observers: Mapping[int, Observer] = field(default_factory=dict)
    approvals: Mapping[int, Approval] = field(default_factory=dict)


class CurrentHooks:
    """The latest `Hooks`, which a registry shares with its views."""

    def __init__(self) -> None:
        self.hooks = Hooks()
