"""Builds the JSON Schema keywords for bounds, null and defaults."""

from .. import _json
from .model import NO_DEFAULT, DefinitionError, Schema


def bounds(constraint: object, schema: Schema) -> Schema:
    """Returns the keywords for a constraint from annotated-types, without importing that package."""
    types = _types(schema)
    unit = "Items" if "array" in types else "Properties" if "object" in types else "Length"
    keywords = {
        "gt": "exclusiveMinimum",
        "ge": "minimum",
        "lt": "exclusiveMaximum",
        "le": "maximum",
        "multiple_of": "multipleOf",
        "min_length": f"min{unit}",
        "max_length": f"max{unit}",
    }
    found = {
        key: bound for name, key in keywords.items() if (bound := getattr(constraint, name, None)) is not None
    }
    # Silently ignoring the constraint would accept values that the author meant to reject.
    if not found or not all(isinstance(bound, int | float) for bound in found.values()):
        raise DefinitionError(f"JSON Schema cannot express {constraint!r}; check it in the function")
    return found


def _types(schema: Schema) -> list[str]:
    types = schema.get("type", [])
    return [types] if isinstance(types, str) else list(types)


def lists_null(schema: Schema) -> bool:
    """Returns whether `schema`, or one of its `anyOf` branches, lists the type `null`."""
    return "null" in _types(schema) or any(map(lists_null, schema.get("anyOf", ())))


def or_null(schema: Schema) -> Schema:
    """Returns a schema that also accepts null."""
    if not schema or lists_null(schema):
        return schema
    if "type" not in schema:
        return {"anyOf": [schema, {"type": "null"}]}
    choices = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return schema | {"type": [*_types(schema), "null"]} | choices


def default(value: object) -> Schema:
    """Returns the `default` keyword for a field's default value, or no keyword."""
    if value is NO_DEFAULT or value is None:
        return {}
    try:
        return {"default": _json.round_trip(value)}
    except (TypeError, ValueError):
        # A default with no JSON form, such as a sentinel or an infinity, applies but is not in the schema.
        return {}
