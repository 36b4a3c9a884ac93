"""Has pydantic describe and validate a hint. Only a project that has imported pydantic imports this.

The hint becomes the only field of a model, because some of `Field(...)` applies only inside a model.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from .. import _pydantic
from . import pydantic_hints
from .definitions import Definitions
from .hints import unqualified
from .model import NO_DEFAULT, DefinitionError, Field, Shape

# These keep bytes, dataclasses and `TypedDict`s as they are elsewhere in a signature. The project's
# models have their own configuration, so they are not affected.
_CONFIG = pydantic.ConfigDict(
    extra="forbid", val_json_bytes="base64", ser_json_bytes="base64", populate_by_name=True
)


class _Generator(GenerateJsonSchema):
    # A default with no JSON form applies but is not in the schema, as elsewhere.
    ignored_warning_kinds = GenerateJsonSchema.ignored_warning_kinds | {"non-serializable-default"}

    def field_title_should_be_set(self, schema: object) -> bool:
        """A generated title only repeats the field's name, at a cost in tokens."""
        return False


def shape(hint: Any, definitions: Definitions, *, for_output: bool) -> Shape:
    """Returns the shape of `hint`, and adds what it refers to to `definitions`."""
    return read_field(Field("value", hint), definitions, for_output=for_output)[1]


def read_field(field: Field, definitions: Definitions, *, for_output: bool) -> tuple[Field, Shape]:
    """Returns the field with the alias, default and description from its `Field(...)`, and its shape."""
    hint = unqualified(field.hint)
    pydantic_hints.reject_inner_keywords(hint)
    default_is_info = pydantic_hints.is_field_info(field.default)
    try:
        holder = pydantic.create_model(
            "Argument", __config__=_CONFIG, value=(hint, field.default) if default_is_info else hint
        )
        document = holder.model_json_schema(
            mode="serialization" if for_output else "validation", schema_generator=_Generator
        )
    except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation) as error:
        raise DefinitionError(_explain(error)) from None
    if not document["properties"]:
        raise DefinitionError("pydantic leaves it out of the schema; to hide an argument, use Hidden[...]")
    [(key, schema)] = document["properties"].items()
    info, notes = holder.model_fields["value"], pydantic_hints.notes(hint)
    texts = [
        info.description,
        field.description,
        *(note for note in reversed(notes) if isinstance(note, str)),
    ]
    if description := next(filter(None, texts), None):
        schema["description"] = description
    schema = definitions.adopt(schema, document.get("$defs", {}))
    for note in notes:
        if isinstance(note, Mapping):
            schema |= note

    field = field._replace(description=None)
    # A result is written by `_json`, which knows nothing of a `Field(...)` outside pydantic's classes.
    if not for_output:
        field = field._replace(alias=None if key == "value" else key)
        if default_is_info or field.default is NO_DEFAULT:
            required = info.is_required() and (field.required or default_is_info)
            make_default = None if info.is_required() else _default_maker(holder)
            field = field._replace(default=NO_DEFAULT, required=required, make_default=make_default)
    # As JSON, because a strict model accepts a date as a string only from JSON.
    return field, Shape(schema, lambda value: _run(holder.model_validate_json, json.dumps({"value": value})))


def _default_maker(holder: type[pydantic.BaseModel]) -> Callable[[dict[str, Any]], object]:
    info = holder.model_fields["value"]

    def make_default(others: dict[str, Any]) -> object:
        value = info.get_default(call_default_factory=True, validated_data=others)
        return _run(holder.model_validate, {"value": value}) if info.validate_default else value

    return make_default


def _run(validate: Callable[[Any], pydantic.BaseModel], given: object) -> object:
    try:
        # Reading the attribute would warn if the field is deprecated.
        return vars(validate(given))["value"]
    except pydantic.ValidationError as error:
        raise ValueError(_pydantic.describe(error, skip=1)) from error


def _explain(error: pydantic.PydanticUserError | pydantic.PydanticUndefinedAnnotation) -> str:
    if error.code == "schema-for-unknown-type":
        # The rest of the message advises `arbitrary_types_allowed`, which gives the type no JSON form.
        return error.message.partition(". Set ")[0]
    return " ".join(error.message.split())
