"""Validates the structure of a JSON value against a schema that this package generated.

It is used to pick a union's branch, and to catch wrong arguments in a test. Bounds and patterns are
left to the host, which validates against the whole schema before every call.
"""

from collections.abc import Iterator, Mapping
from typing import Any

JSON_TYPES: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def problems(value: Any, schema: Mapping[str, Any], defs: Mapping[str, Any], at: str = "") -> Iterator[str]:
    """Describes each mismatch. `defs` contains the targets of `$ref`, and `at` is the path to `value`."""
    subject = f"`{at}`" if at else "the value"
    if target := schema.get("$ref"):
        yield from problems(value, defs.get(target.removeprefix("#/$defs/"), {}), defs, at)
    if "anyOf" in schema and all(any(problems(value, branch, defs)) for branch in schema["anyOf"]):
        yield f"{subject} matches none of the allowed types"
    if "enum" in schema and not any(json_equal(value, choice) for choice in schema["enum"]):
        yield f"{subject} must be one of {schema['enum']}"
    elif "type" in schema:
        expected = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
        if _types_of(value).isdisjoint(expected):
            yield f"{subject} must be of type {' or '.join(expected)}"

    if isinstance(value, list):
        fixed = schema.get("prefixItems", [])
        if fixed and not schema.get("minItems", len(fixed)) <= len(value) <= schema.get(
            "maxItems", len(value)
        ):
            yield f"{subject} must have {len(fixed)} items"
        for index, item in enumerate(value):
            item_schema = fixed[index] if index < len(fixed) else schema.get("items")
            if item_schema and item_schema is not True:
                yield from problems(item, item_schema, defs, f"{at}[{index}]")
    elif isinstance(value, dict):
        prefix = f"{at}." if at else ""
        yield from (f"`{prefix}{key}` is missing" for key in schema.get("required", ()) if key not in value)
        for key, item in value.items():
            item_schema = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
            if item_schema is False:
                yield f"`{prefix}{key}` is not expected"
            elif isinstance(item_schema, Mapping):
                yield from problems(item, item_schema, defs, prefix + key)


def json_equal(left: object, right: object) -> bool:
    """Returns whether two values are equal in JSON, where `true` is not `1`."""
    return left == right and isinstance(left, bool) == isinstance(right, bool)


def _types_of(value: object) -> set[str]:
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        return {"integer", "number"}
    return {JSON_TYPES[type(value)]}
