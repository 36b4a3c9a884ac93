import jiter
import rpds
from arrays import check_long_double, compute, draw, invert, throw
from orders import parse, place, validate

__all__ = [
    "check_long_double",
    "compute",
    "draw",
    "invert",
    "parse",
    "place",
    "throw",
    "unfinished",
    "validate",
]


def unfinished(text: str) -> dict:
    """Uses two more wheels, so that the plugin has as many native modules as one with the usual SDKs."""
    return dict(rpds.HashTrieMap(jiter.from_json(text.encode(), partial_mode=True)).insert("seen", True))
