"""Python values as JSON text."""

import binascii
import dataclasses
import datetime
import decimal
import enum
import json
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView


def _simplify(value: object) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    match value:
        case enum.Enum():
            return value.value
        case datetime.date() | datetime.time():
            return value.isoformat()
        case decimal.Decimal() | uuid.UUID():
            return str(value)
        case os.PathLike():
            return os.fsdecode(value)
        case bytes() | bytearray() | memoryview():
            return binascii.b2a_base64(value, newline=False).decode()
        case Mapping():
            return dict(value)
        case Set():
            # Sorted where it can be, so that equal results read the same.
            try:
                return sorted(value)
            except TypeError:
                return list(value)
        case Sequence() | ValuesView():
            return list(value)
    raise TypeError(f"a value of type {type(value).__name__} cannot be written as JSON")


# Made once: `json.dumps` builds an encoder on each call that has an option.
_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_simplify
).encode


def dumps(value: object) -> str:
    try:
        return _encode(value)
    except TypeError:
        pass
    # The encoder has no hook for keys such as dates. Iterators wait until now too, since a first
    # try that failed would have used them up.
    return _encode(_expand(value))


def _expand(value: object) -> object:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {_key(key): _expand(item) for key, item in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [_expand(item) for item in value]
    return _expand(_simplify(value))


def _key(key: object) -> object:
    expanded = _expand(key)
    if isinstance(expanded, list | dict):
        raise TypeError(f"a key of type {type(key).__name__} cannot be written as JSON")
    return expanded


def plain(value: object) -> object:
    """`value` as its reader will see it: dicts, lists, strings, numbers, booleans and None."""
    return json.loads(dumps(value))
