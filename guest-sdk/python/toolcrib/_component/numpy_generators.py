"""Finds NumPy's random generators that were created at import time without a seed.

That includes the one behind `np.random.rand()`. Their state is part of the snapshot, so they would give
the same numbers in every call unless reseeded.
"""

import contextlib
import gc
import os
import random
import sys
from collections.abc import Iterator
from typing import Any

# How many blocks of 624 numbers the top level may draw after `np.random.seed()`, with no argument,
# before that generator can no longer be told from a seeded one.
_MAX_BLOCKS = 64


class Unseeded:
    """One of NumPy's bit generators, with the method that reseeds a `random.Random`."""

    def __init__(self, bits: Any) -> None:
        self._bits = bits

    def seed(self) -> None:
        fresh = type(self._bits)()
        # Unlike assigning the state, this also replaces the seed sequence, which `spawn` uses.
        self._bits.__setstate__((fresh.state, fresh.seed_seq))


@contextlib.contextmanager
def find_unseeded() -> Iterator[list[Unseeded]]:
    """Yields a list that, after the block, contains each generator that the block left without a seed."""
    found: list[Unseeded] = []
    entropies: set[int] = set()

    # NumPy takes a missing seed from `secrets.randbits(128)`, which calls this.
    def urandom(size: int) -> bytes:
        drawn = os.urandom(size)
        if size == 16:
            entropies.add(int.from_bytes(drawn))
        return drawn

    vars(random)["_urandom"] = urandom
    try:
        yield found
    finally:
        vars(random)["_urandom"] = os.urandom
    if numpy_random := sys.modules.get("numpy.random"):
        found.extend(map(Unseeded, _seeded_from(entropies, numpy_random)))


def _seeded_from(entropies: set[int], numpy_random: Any) -> list[Any]:
    gc.collect()
    kinds = (numpy_random.BitGenerator, numpy_random.RandomState)
    objects = [it for it in gc.get_objects() if issubclass(type(it), kinds)]
    generators = [it for it in objects if isinstance(it, numpy_random.BitGenerator)]
    found = [it for it in generators if _entropy(it) in entropies]

    # The old interface's `seed` does not keep its seed, so only the state can tell.
    if forgetful := [it for it in generators if isinstance(it, numpy_random.MT19937) and it.seed_seq is None]:
        keys = {key for entropy in entropies for key in _first_keys(numpy_random.MT19937(entropy))}
        found += [it for it in forgetful if _key(it) in keys]

    # It also draws normal numbers in pairs, and keeps the second for later.
    for old in objects:
        if isinstance(old, numpy_random.RandomState) and old._bit_generator in found:
            old.set_state(old.get_state(legacy=False) | {"has_gauss": 0})
    return found


def _entropy(bits: Any) -> int | None:
    entropy = getattr(bits.seed_seq, "entropy", None)
    return entropy if isinstance(entropy, int) else None


def _key(twister: Any) -> bytes:
    return bytes(twister.state["state"]["key"][1:5])


def _first_keys(twister: Any) -> Iterator[bytes]:
    for _ in range(_MAX_BLOCKS):
        yield _key(twister)
        twister.random_raw(624)
