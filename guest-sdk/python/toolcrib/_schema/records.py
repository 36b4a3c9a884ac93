"""Builds the shape of an object from the shapes of its fields."""

from collections.abc import Iterable
from typing import Any

from . import keywords
from .model import DefinitionError, Field, Schema, Shape


def shape(fields: Iterable[tuple[Field, Shape]], *, for_output: bool) -> Shape:
    """Returns the shape of an object with these fields, which decodes to a dict."""
    properties: dict[str, Schema] = {}
    required: list[str] = []
    nullable: list[str] = []
    decoders = []
    default_makers = []
    aliases: dict[str, str] = {}
    for field, (schema, decode) in fields:
        key = field.alias or field.name
        if key in properties:
            raise DefinitionError(f"two fields have the name or the alias `{key}`")
        described = {"description": field.description} if field.description else {}
        properties[key] = schema | described | keywords.default(field.default)
        if field.required and not for_output and keywords.lists_null(schema):
            nullable.append(field.name)
        elif field.required:
            required.append(key)
        if decode:
            decoders.append((field.name, key, decode))
        if field.make_default:
            default_makers.append((field.name, field.make_default))
        if field.alias:
            aliases[key] = field.name

    def decode_fields(given: dict[str, Any]) -> dict[str, Any]:
        # A copy, because if this fails, a union tries its next branch on the original.
        values = {aliases.get(key, key): value for key, value in given.items()} if aliases else given.copy()
        for name, key, decode in decoders:
            if name in values:
                try:
                    values[name] = decode(values[name])
                except (ValueError, TypeError, OverflowError) as error:
                    raise ValueError(f"`{key}`: {error}") from error
        for name in nullable:
            values.setdefault(name, None)
        for name, make_default in default_makers:
            if name not in values:
                values[name] = make_default(values)
        return values

    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    if not required:
        del schema["required"]
    # A field with an alias or a default maker always has a decoder.
    return Shape(schema, decode_fields if decoders or nullable else None)
