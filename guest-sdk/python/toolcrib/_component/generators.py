"""Random generators that were made on import, and so would repeat in every call."""

import contextlib
import random
import weakref
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def find_unseeded() -> Iterator[list[random.Random]]:
    """Yields a list that, after the block, holds each `Random()` that was given no seed in it.

    componentize-py seeds only the one behind `random.random()` again in each instance.
    """
    found: list[random.Random] = []
    unseeded: weakref.WeakValueDictionary[int, random.Random] = weakref.WeakValueDictionary()
    original = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        if a is None:
            unseeded[id(self)] = self
        else:
            unseeded.pop(id(self), None)
        original(self, a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    try:
        yield found
    finally:
        random.Random.seed = original  # type: ignore[method-assign]
        found.extend(unseeded.values())
