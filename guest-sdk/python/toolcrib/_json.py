"""Python values as JSON text."""

import binascii
import dataclasses
import datetime
import decimal
import enum
import json
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence, Set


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
        case Sequence() | Iterator():
            return list(value)
    raise TypeError(f"a value of type {type(value).__name__} cannot be written as JSON")


# Made once: `json.dumps` builds an encoder on each call that has an option.
dumps = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_simplify).encode


def plain(value: object) -> object:
    """`value` as its reader will see it: dicts, lists, strings, numbers, booleans and None."""
    return json.loads(dumps(value))
