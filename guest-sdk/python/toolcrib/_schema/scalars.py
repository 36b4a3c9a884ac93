"""The shapes of types that contain no other type: strings, numbers, dates, literals and enums."""

import binascii
import datetime
import decimal
import enum
import pathlib
import uuid
from collections.abc import Sequence
from typing import Any

from . import validate
from .model import DefinitionError, Shape


def _decimal(value: object) -> decimal.Decimal:
    try:
        return decimal.Decimal(str(value))
    except decimal.InvalidOperation:
        raise ValueError(f"{value!r} is not a number") from None


def _base64(text: str) -> bytes:
    return binascii.a2b_base64("".join(text.split()), strict_mode=True)


SHAPES: dict[object, Shape] = {
    Any: Shape({}),
    object: Shape({}),
    None: Shape({"type": "null"}),
    type(None): Shape({"type": "null"}),
    str: Shape({"type": "string"}),
    bool: Shape({"type": "boolean"}),
    # These need decoders because JSON Schema accepts 2.0 as an integer and 2 as a number.
    int: Shape({"type": "integer"}, int),
    float: Shape({"type": "number"}, float),
    bytes: Shape({"type": "string", "contentEncoding": "base64"}, _base64),
    decimal.Decimal: Shape({"type": ["string", "number"]}, _decimal),
    datetime.datetime: Shape({"type": "string", "format": "date-time"}, datetime.datetime.fromisoformat),
    datetime.date: Shape({"type": "string", "format": "date"}, datetime.date.fromisoformat),
    # The format "time" would demand a UTC offset.
    datetime.time: Shape({"type": "string", "pattern": "^[0-9]{2}:[0-9]{2}"}, datetime.time.fromisoformat),
    uuid.UUID: Shape({"type": "string", "format": "uuid"}, uuid.UUID),
    pathlib.Path: Shape({"type": "string"}, pathlib.Path),
}


def choice(members: Sequence[object]) -> Shape:
    """Returns the shape of a `Literal` or an `Enum` with these members."""
    values = [member.value if isinstance(member, enum.Enum) else member for member in members]
    if not values or any(type(value) not in (str, int, float, bool, type(None)) for value in values):
        raise DefinitionError(f"choices must be strings, numbers, booleans or None, not {values!r}")
    kinds = list(dict.fromkeys(validate.JSON_TYPES[type(value)] for value in values))
    schema = {"type": kinds[0] if len(kinds) == 1 else kinds, "enum": values}
    if all(type(member) is str for member in members):
        return Shape(schema)

    def decode(given: object) -> object:
        for member, value in zip(members, values, strict=True):
            if validate.json_equal(given, value):
                return member
        raise ValueError(f"{given!r} is not one of {values}")

    return Shape(schema, decode)
