"""Finds the random generators that were created at import time.

Their state is part of the snapshot, so they would give the same numbers in every call unless reseeded.
"""

import contextlib
import random
import weakref
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def find_unseeded() -> Iterator[list[random.Random]]:
    """Yields a list that, after the block, contains each `Random()` that the block left without a seed.

    In each instance, componentize-py reseeds only the global generator behind `random.random()`.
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
