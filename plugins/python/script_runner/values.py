"""Turns a script's last expression into a result's data, or else into text."""

import json
from collections.abc import Iterator
from typing import Any

from toolcrib import _json

from . import printing

# The host reads JSON to a depth of 128, including what it wraps the data in.
_MAX_DEPTH = 100
# The host would round any other integer.
_EXACT = range(-(2**63), 2**64)
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_ONE_KIND_OF_BRACKET = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'[]{}"')


def present(value: object) -> tuple[Any, str]:
    """Returns the data, and the text that goes with it or takes its place."""
    if value is None or type(value) in (str, bool) or (type(value) is int and value in _EXACT):
        return value, ""
    # Base64 would hide what bytes say, and an iterator may be a file, or endless.
    if isinstance(value, bytes | bytearray | Iterator):
        return None, _repr(value)
    try:
        text = _json.dumps(value).encode(errors="replace")
    except (TypeError, ValueError, RecursionError):
        return None, _repr(value)
    if _is_too_deep(text):
        return None, _repr(value)
    if b"0" * 19 not in text.translate(_DIGITS_TO_ZERO):
        return json.loads(text), ""

    large = []

    def parse_int(digits: str) -> int | str:
        if len(digits) <= 20 and int(digits) in _EXACT:
            return int(digits)
        large.append(digits)
        return digits

    data = json.loads(text, parse_int=parse_int)
    return data, "[integers of more than 64 bits are given as strings]" if large else ""


def _is_too_deep(text: bytes) -> bool:
    if text.count(b"[") + text.count(b"{") <= _MAX_DEPTH:
        return False
    structure = (
        text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_ONE_KIND_OF_BRACKET, _NOT_STRUCTURE)
    )
    brackets = b"".join(structure.split(b'"')[::2])
    for _ in range(_MAX_DEPTH):
        brackets = brackets.replace(b"[]", b"")  # removes the innermost level
    return bool(brackets)


def _repr(value: object) -> str:
    text = repr(value)
    dropped = len(text) - printing.MAX_BYTES
    return f"{text[: printing.MAX_BYTES]}\n[{dropped} more characters were dropped]" if dropped > 0 else text
