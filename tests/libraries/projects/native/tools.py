import importlib

import rpds
from arrays import check_long_double, compute, draw, invert, misbehave, save_and_load
from orders import parse, place, validate

__all__ = [
    "check_long_double",
    "compute",
    "draw",
    "invert",
    "misbehave",
    "panic",
    "parse",
    "place",
    "save_and_load",
    "unfinished",
    "validate",
]


def unfinished(text: str) -> dict:
    """Uses two more wheels, so that the plugin has as many native modules as one with the usual SDKs."""
    jiter = importlib.import_module("jiter")  # a native module that is first imported during a call
    return dict(rpds.HashTrieMap(jiter.from_json(text.encode(), partial_mode=True)).insert("seen", True))


class Incomparable:
    def __hash__(self) -> int:
        return 0

    def __eq__(self, other: object) -> bool:
        raise ValueError("cannot compare")


def panic() -> None:
    """rpds is in Rust, and unwinds its stack if comparing two keys fails."""
    rpds.HashTrieSet([Incomparable(), Incomparable()])
