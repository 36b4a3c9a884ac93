import jsonschema

SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$defs": {"line": {"properties": {"sku": {"pattern": "^[A-Z]{3}-\\d+$"}, "count": {"minimum": 1}}}},
    "properties": {
        "day": {"format": "date"},
        "lines": {"items": {"$ref": "#/$defs/line"}, "uniqueItems": True},
        "paid": {"oneOf": [{"type": "boolean"}, {"enum": ["partly"]}]},
    },
    "required": ["customer"],
    "unevaluatedProperties": False,
}


def run() -> dict:
    """Checks a schema, and lists a document's errors, with references and formats."""
    validator = jsonschema.validators.validator_for(SCHEMA)
    validator.check_schema(SCHEMA)
    order = {"day": "2023-02-30", "lines": [{"sku": "abc", "count": 0}, {"sku": "ABC-1"}], "paid": 3}
    errors = validator(SCHEMA, format_checker=validator.FORMAT_CHECKER).iter_errors(order)
    return {"errors": sorted([error.json_path, error.message] for error in errors)}
