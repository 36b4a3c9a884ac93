"""Converts a type hint to a `Shape`, recursing through unions, containers and classes."""

import dataclasses
import enum
import inspect
import types
import typing
from collections import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

from . import keywords, pydantic_hints, records, scalars, validate
from .definitions import PREFIX, Definitions
from .hints import hints_of, own_docstring, qualifiers, unqualified
from .model import NO_DEFAULT, Decoder, DefinitionError, Field, Schema, Shape

_ARRAYS: dict[object, type] = {
    **dict.fromkeys([list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable], list),
    **dict.fromkeys([set, abc.Set, abc.MutableSet], set),
    frozenset: frozenset,
    tuple: tuple,
}
_MAPS = (dict, abc.Mapping, abc.MutableMapping)


class Reader:
    """Builds one schema document from type hints. Recursive types go in `$defs`, and others are inlined.

    With `for_output`, the schema describes what a tool returns instead of what it accepts.
    """

    def __init__(self, *, for_output: bool = False) -> None:
        self._for_output = for_output
        self._definitions = Definitions()
        self._defs = self._definitions.schemas
        self._def_names: dict[object, str] = {}
        self._in_progress: list[object] = []
        self._def_decoders: dict[object, Decoder | None] = {}

    def root(self, schema: Schema) -> Schema:
        """Returns `schema` as a whole document, with the definitions that it refers to."""
        if not self._defs:
            return schema
        # Model providers require the root to state its type, so a `$ref` there is inlined.
        inlined = self._defs.get(schema.get("$ref", "").removeprefix(PREFIX), schema)
        return {**inlined, "$defs": dict(self._defs)}

    def shape(self, hint: Any) -> Shape:
        """Returns the shape of `hint`, or raises `DefinitionError` if it has no JSON form."""
        hint = unqualified(hint)
        if pydantic_hints.is_for_pydantic(hint):
            from . import pydantic_shapes

            return pydantic_shapes.shape(hint, self._definitions, for_output=self._for_output)
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin is Annotated:
            return self._annotated(arguments[0], arguments[1:])
        if origin in (typing.Union, types.UnionType):
            return self._union([self.shape(argument) for argument in arguments])
        if origin is Literal:
            return scalars.choice(arguments)
        if isinstance(hint, typing.NewType):
            return self.shape(hint.__supertype__)
        if type(hint).__name__ == "TypeAliasType":  # `type X = ...`, which Python 3.11 lacks
            return self._maybe_recursive(hint, lambda: self.shape(hint.__value__))
        if not isinstance(origin, abc.Hashable):
            raise DefinitionError(f"{hint!r} is not a type")
        if origin in scalars.SHAPES:
            return scalars.SHAPES[origin]
        if origin is tuple and arguments and arguments[-1] is not ...:
            return self._tuple(arguments, tuple)
        if origin in _ARRAYS:
            return self._array(_ARRAYS[origin], arguments[0] if arguments else Any)
        if origin in _MAPS:
            return self._map(*(arguments or (str, Any)))
        if isinstance(hint, type):
            if issubclass(hint, enum.Enum):
                return _with_description(scalars.choice(list(hint)), own_docstring(hint).description)
            if dataclasses.is_dataclass(hint):
                return self._maybe_recursive(hint, lambda: self._dataclass(hint))
            if issubclass(hint, dict) and hasattr(hint, "__required_keys__"):
                return self._maybe_recursive(hint, lambda: self._typed_dict(hint))
            if issubclass(hint, tuple) and hasattr(hint, "_fields"):
                fields = [hints_of(hint).get(name, Any) for name in hint._fields]
                return self._maybe_recursive(hint, lambda: self._tuple(fields, lambda items: hint(*items)))
        pydantic_hints.reject_version_1(hint)
        raise DefinitionError(
            f"{inspect.formatannotation(hint)} has no JSON form; "
            "use str, int, float, bool, a Literal, a list, a dict or a dataclass"
        )

    def record(self, fields: Iterable[Field]) -> Shape:
        """Returns the shape of an object with these fields, which decodes to a dict."""
        return records.shape(map(self._field, fields), for_output=self._for_output)

    def _field(self, field: Field) -> tuple[Field, Shape]:
        field = field._replace(hint=unqualified(field.hint))
        try:
            if not pydantic_hints.has_field_info(field):
                return field, self.shape(field.hint)
            from . import pydantic_shapes

            return pydantic_shapes.read_field(field, self._definitions, for_output=self._for_output)
        except DefinitionError as error:
            raise DefinitionError(f"`{field.name}`: {error}") from None

    def _annotated(self, hint: Any, annotations: Sequence[object]) -> Shape:
        schema, decode = self.shape(hint)
        for annotation in annotations:
            if isinstance(annotation, str):
                schema = schema | {"description": annotation}
            elif isinstance(annotation, Mapping):
                schema = schema | dict(annotation)
            elif type(annotation).__module__ == "annotated_types":
                schema = schema | keywords.bounds(annotation, schema)
        return Shape(schema, decode)

    def _union(self, branches: list[Shape]) -> Shape:
        others = [branch for branch in branches if branch.schema != {"type": "null"}]
        if len(others) == 1:
            schema, decode = others[0]
            return Shape(
                keywords.or_null(schema), decode and (lambda value: None if value is None else decode(value))
            )

        def decode_first_match(value: Any) -> Any:
            last_error = ValueError("it matches none of the allowed types")
            for schema, decode in branches:
                if not any(validate.problems(value, schema, self._defs)):
                    try:
                        return decode(value) if decode else value
                    except ValueError as error:
                        last_error = error
            raise last_error

        schema = {"anyOf": [branch.schema for branch in branches]}
        return Shape(schema, decode_first_match if any(branch.decode for branch in branches) else None)

    def _array(self, container: type, item: Any) -> Shape:
        items, decode = self.shape(item)
        schema = {"type": "array", "items": items}
        if decode:
            return Shape(schema, lambda values: container(map(decode, values)))
        return Shape(schema, None if container is list else container)

    def _tuple(self, hints: Sequence[Any], build: Decoder) -> Shape:
        shapes = [self.shape(hint) for hint in hints]
        schemas = [shape.schema for shape in shapes]
        # More model providers understand `items` than `prefixItems`.
        alike = bool(schemas) and all(schema == schemas[0] for schema in schemas)
        items = {"items": schemas[0]} if alike else {"prefixItems": schemas}

        def decode(values: list[Any]) -> Any:
            if len(values) != len(shapes):
                raise ValueError(f"it must have {len(shapes)} items")
            return build(
                s.decode(value) if s.decode else value for s, value in zip(shapes, values, strict=True)
            )

        return Shape({"type": "array", **items, "minItems": len(shapes), "maxItems": len(shapes)}, decode)

    def _map(self, key: Any, value: Any) -> Shape:
        keys, decode_key = self.shape(key)
        values, decode_value = self.shape(value)
        if keys == {"type": "integer"}:
            keys = {"pattern": "^-?[0-9]+$"}
        elif keys and keys.get("type") != "string":
            raise DefinitionError(
                f"a dict's keys must be strings or integers, not {inspect.formatannotation(key)}"
            )
        schema: Schema = {"type": "object", "additionalProperties": values or True}
        if keys not in ({}, {"type": "string"}):
            schema["propertyNames"] = keys
        if not decode_key and not decode_value:
            return Shape(schema)
        as_key = decode_key or _identity
        as_value = decode_value or _identity
        return Shape(schema, lambda items: {as_key(key): as_value(value) for key, value in items.items()})

    def _dataclass(self, cls: Any) -> Shape:
        hints = hints_of(cls)
        inherited = [own_docstring(base).entries for base in reversed(cls.__mro__)]
        entries = {name: text for described in inherited for name, text in described.items()}
        attributes = {field.name for field in dataclasses.fields(cls)}
        # An input has the parameters of `__init__`, which include InitVars but not `init=False` fields.
        included = attributes if self._for_output else inspect.signature(cls).parameters
        fields = []
        for name, field in cls.__dataclass_fields__.items():
            if name in included:
                default = (
                    NO_DEFAULT if self._for_output or field.default is dataclasses.MISSING else field.default
                )
                optional = default is not NO_DEFAULT or field.default_factory is not dataclasses.MISSING
                required = self._for_output or not optional
                fields.append(Field(name, hints[name], entries.get(name), default, required))
        schema, decode = self.record(fields)
        prepare = decode or _identity
        return _with_description(
            Shape(schema, lambda values: cls(**prepare(values))), own_docstring(cls).description
        )

    def _typed_dict(self, cls: Any) -> Shape:
        docstring = own_docstring(cls)
        fields = []
        for name, hint in hints_of(cls).items():
            # `__required_keys__` ignores `Required` and `NotRequired` when annotations are postponed.
            wrappers = qualifiers(hint)
            required = typing.Required in wrappers or (
                name in cls.__required_keys__ and typing.NotRequired not in wrappers
            )
            fields.append(Field(name, hint, docstring.entries.get(name), required=required))
        return _with_description(self.record(fields), docstring.description)

    def _maybe_recursive(self, hint: Any, read: Callable[[], Shape]) -> Shape:
        """Returns the shape from `read`, or a `$ref` to it if `hint` turns out to contain itself."""
        # Meeting a type while it is still being read shows that it is recursive.
        if hint in self._in_progress and hint not in self._def_names:
            self._def_names[hint] = self._definitions.reserve(hint.__name__)
        if hint not in self._def_names:
            self._in_progress.append(hint)
            shape = read()
            self._in_progress.pop()
            if hint not in self._def_names:
                return shape
            self._defs[self._def_names[hint]], self._def_decoders[hint] = shape
        reference = {"$ref": PREFIX + self._def_names[hint]}
        return Shape(reference, lambda value: (self._def_decoders[hint] or _identity)(value))


def _with_description(shape: Shape, description: str) -> Shape:
    return Shape(shape.schema | {"description": description}, shape.decode) if description else shape


def _identity(value: Any) -> Any:
    return value
