"""Encodes Python values as JSON, including dataclasses, dates and other types that `json` rejects."""

import binascii
import dataclasses
import datetime
import decimal
import enum
import json
import os
import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView
from typing import Any

from . import _pydantic


def _simplify(value: object) -> object:
    """Converts the outermost level of `value` to a type that `json` can encode."""
    # pydantic has its own way to write its dataclasses, and models that are also mappings or sequences.
    if hasattr(type(value), "__pydantic_serializer__"):
        return _pydantic.serialize(value, _expand)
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
            # Sorted if possible, so that equal sets give the same text.
            try:
                return sorted(value)
            except TypeError:
                return list(value)
        case Sequence() | ValuesView():
            return list(value)
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.ndarray | numpy.generic):
        return _from_numpy(value, numpy)
    if (simple := _pydantic.serialize(value, _expand)) is not NotImplemented:
        return simple
    raise TypeError(f"a value of type {type(value).__name__} cannot be written as JSON")


def _from_numpy(value: Any, numpy: Any) -> object:
    # For these kinds, `tolist` can give nanoseconds with no unit, or NumPy's own type again.
    match value.dtype.kind:
        case "M":
            return numpy.where(numpy.isnat(value), None, numpy.datetime_as_string(value)).tolist()
        case "m" | "c":
            raise TypeError(f"a value of type {value.dtype} cannot be written as JSON")
        case "f":
            return value.astype(float, copy=False).tolist()
    return value.tolist()


# Made once: `json.dumps` builds an encoder on each call that has an option.
_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_simplify
).encode


def dumps(value: object) -> str:
    """Returns compact JSON. An unsupported type raises `TypeError`, and NaN or an infinity `ValueError`."""
    try:
        return _encode(value)
    except TypeError:
        pass
    # The slow path converts dict keys such as dates, for which the encoder has no hook. It also
    # handles iterators, which a failed first attempt would otherwise have consumed.
    return _encode(_expand(value))


def _expand(value: object) -> object:
    """Converts every level of `value`, including dict keys and iterators."""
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


def round_trip(value: object) -> object:
    """Returns `value` after a round trip through JSON."""
    return json.loads(dumps(value))
