"""Type hints to JSON Schemas, and to the functions that turn JSON values into those types.

All of the reading happens when the plugin is built. A call runs only the decoders.
"""

import binascii
import dataclasses
import datetime
import decimal
import enum
import inspect
import pathlib
import types
import typing
import uuid
from collections import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

from . import _docstring, _json, _validate

Schema: TypeAlias = dict[str, Any]
Decoder: TypeAlias = Callable[[Any], Any]

NO_DEFAULT = inspect.Parameter.empty


class DefinitionError(TypeError):
    """A function cannot be a tool as it is written."""


class Shape(NamedTuple):
    schema: Schema
    decode: Decoder | None = None
    """None where the parsed JSON is already the value."""


class Field(NamedTuple):
    """A function's parameter, or a class's attribute."""

    name: str
    hint: Any
    description: str | None = None
    default: object = NO_DEFAULT
    required: bool = True


def _decimal(value: object) -> decimal.Decimal:
    try:
        return decimal.Decimal(str(value))
    except decimal.InvalidOperation:
        raise ValueError(f"{value!r} is not a number") from None


def _base64(text: str) -> bytes:
    return binascii.a2b_base64("".join(text.split()), strict_mode=True)


_SCALARS: dict[object, Shape] = {
    Any: Shape({}),
    object: Shape({}),
    None: Shape({"type": "null"}),
    type(None): Shape({"type": "null"}),
    str: Shape({"type": "string"}),
    bool: Shape({"type": "boolean"}),
    # To JSON Schema, 2.0 is an integer and 2 is a number.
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
_ARRAYS: dict[object, type] = {
    **dict.fromkeys([list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable], list),
    **dict.fromkeys([set, abc.Set, abc.MutableSet], set),
    frozenset: frozenset,
    tuple: tuple,
}
_MAPS = (dict, abc.Mapping, abc.MutableMapping)


class Reader:
    """Reads the hints of one schema. Types are written in place, unless they contain themselves."""

    def __init__(self, *, for_output: bool = False) -> None:
        self._for_output = for_output
        self._defs: dict[str, Schema] = {}
        self._names: dict[object, str] = {}
        self._open: list[object] = []
        self._decoders: dict[object, Decoder | None] = {}

    def root(self, schema: Schema) -> Schema:
        """`schema` as a whole document, with the definitions that it refers to."""
        if not self._defs:
            return schema
        # Model providers want the root's own type, not a reference to it.
        inlined = self._defs.get(schema.get("$ref", "").removeprefix("#/$defs/"), schema)
        return {**inlined, "$defs": dict(self._defs)}

    def shape(self, hint: Any) -> Shape:
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin is Annotated:
            return self._annotated(arguments[0], arguments[1:])
        if origin in (typing.Required, typing.NotRequired, typing.Final) or _is_read_only(origin):
            return self.shape(arguments[0])
        if origin in (typing.Union, types.UnionType):
            return self._union([self.shape(argument) for argument in arguments])
        if origin is Literal:
            return _choice(arguments)
        if isinstance(hint, typing.NewType):
            return self.shape(hint.__supertype__)
        if isinstance(hint, dataclasses.InitVar):
            return self.shape(hint.type)
        if type(hint).__name__ == "TypeAliasType":  # `type X = ...`, which Python 3.11 lacks
            return self._named(hint, lambda: self.shape(hint.__value__))
        if not isinstance(origin, abc.Hashable):
            raise DefinitionError(f"{hint!r} is not a type")
        if origin in _SCALARS:
            return _SCALARS[origin]
        if origin is tuple and arguments and arguments[-1] is not ...:
            return self._tuple(arguments, tuple)
        if origin in _ARRAYS:
            return self._array(_ARRAYS[origin], arguments[0] if arguments else Any)
        if origin in _MAPS:
            return self._map(*(arguments or (str, Any)))
        if isinstance(hint, type):
            if issubclass(hint, enum.Enum):
                return _described(_choice(list(hint)), _own_docstring(hint).description)
            if dataclasses.is_dataclass(hint):
                return self._named(hint, lambda: self._dataclass(hint))
            if issubclass(hint, dict) and hasattr(hint, "__required_keys__"):
                return self._named(hint, lambda: self._typed_dict(hint))
            if issubclass(hint, tuple) and hasattr(hint, "_fields"):
                fields = [hints_of(hint).get(name, Any) for name in hint._fields]
                return self._named(hint, lambda: self._tuple(fields, lambda items: hint(*items)))
        raise DefinitionError(
            f"{inspect.formatannotation(hint)} has no JSON form; "
            "use str, int, float, bool, a Literal, a list, a dict or a dataclass"
        )

    def record(self, fields: Iterable[Field]) -> Shape:
        """An object with these fields, which decodes to a dict."""
        properties: dict[str, Schema] = {}
        required: list[str] = []
        nullable: list[str] = []
        decoders: list[tuple[str, Decoder]] = []
        for field in fields:
            try:
                schema, decode = self.shape(field.hint)
            except DefinitionError as error:
                raise DefinitionError(f"`{field.name}`: {error}") from None
            described = {"description": field.description} if field.description else {}
            properties[field.name] = schema | described | _default(field.default)
            if field.required:
                may_be_absent = not self._for_output and _names_null(schema)
                (nullable if may_be_absent else required).append(field.name)
            if decode:
                decoders.append((field.name, decode))

        def decode_fields(given: dict[str, Any]) -> dict[str, Any]:
            values = given.copy()  # a union may yet try its next branch on the original
            for name, decode in decoders:
                if name in values:
                    try:
                        values[name] = decode(values[name])
                    except (ValueError, TypeError, OverflowError) as error:
                        raise ValueError(f"`{name}`: {error}") from error
            for name in nullable:
                values.setdefault(name, None)
            return values

        schema = {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }
        if not required:
            del schema["required"]
        return Shape(schema, decode_fields if decoders or nullable else None)

    def _annotated(self, hint: Any, notes: Sequence[object]) -> Shape:
        schema, decode = self.shape(hint)
        for note in notes:
            if isinstance(note, str):
                schema = schema | {"description": note}
            elif isinstance(note, Mapping):
                schema = schema | dict(note)
            elif type(note).__module__ == "annotated_types":
                schema = schema | _bounds(note, schema)
        return Shape(schema, decode)

    def _union(self, branches: list[Shape]) -> Shape:
        others = [branch for branch in branches if branch.schema != {"type": "null"}]
        if len(others) == 1:
            schema, decode = others[0]
            return Shape(
                _or_null(schema), decode and (lambda value: None if value is None else decode(value))
            )

        def decode_first_fit(value: Any) -> Any:
            refusal = ValueError("it fits none of its types")
            for schema, decode in branches:
                if not any(_validate.problems(value, schema, self._defs)):
                    try:
                        return decode(value) if decode else value
                    except ValueError as error:
                        refusal = error
            raise refusal

        schema = {"anyOf": [branch.schema for branch in branches]}
        return Shape(schema, decode_first_fit if any(branch.decode for branch in branches) else None)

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
        (keys, decode_key), (values, decode_value) = self.shape(key), self.shape(value)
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
        as_key, as_value = decode_key or _unchanged, decode_value or _unchanged
        return Shape(schema, lambda items: {as_key(key): as_value(value) for key, value in items.items()})

    def _dataclass(self, cls: Any) -> Shape:
        hints = hints_of(cls)
        inherited = [_own_docstring(base).entries for base in reversed(cls.__mro__)]
        entries = {name: text for described in inherited for name, text in described.items()}
        written = {field.name for field in dataclasses.fields(cls)}
        # What goes in is what `__init__` takes, which adds InitVars and drops `init=False` fields.
        wanted = written if self._for_output else inspect.signature(cls).parameters
        fields = []
        for name, field in cls.__dataclass_fields__.items():
            if name in wanted:
                default = (
                    NO_DEFAULT if self._for_output or field.default is dataclasses.MISSING else field.default
                )
                optional = default is not NO_DEFAULT or field.default_factory is not dataclasses.MISSING
                required = self._for_output or not optional
                fields.append(Field(name, hints[name], entries.get(name), default, required))
        schema, decode = self.record(fields)
        prepare = decode or _unchanged
        return _described(
            Shape(schema, lambda values: cls(**prepare(values))), _own_docstring(cls).description
        )

    def _typed_dict(self, cls: Any) -> Shape:
        docstring = _own_docstring(cls)
        fields = []
        for name, hint in hints_of(cls).items():
            # `__required_keys__` misses these marks when annotations are postponed.
            marks = _qualifiers(hint)
            required = typing.Required in marks or (
                name in cls.__required_keys__ and typing.NotRequired not in marks
            )
            fields.append(Field(name, hint, docstring.entries.get(name), required=required))
        return _described(self.record(fields), docstring.description)

    def _named(self, hint: Any, read: Callable[[], Shape]) -> Shape:
        """The shape of a type that may contain itself."""
        if hint in self._open and hint not in self._names:
            name = hint.__name__
            self._names[hint] = f"{name}{len(self._names)}" if name in self._names.values() else name
        if hint not in self._names:
            self._open.append(hint)
            shape = read()
            self._open.pop()
            if hint not in self._names:
                return shape
            self._defs[self._names[hint]], self._decoders[hint] = shape
        reference = {"$ref": f"#/$defs/{self._names[hint]}"}
        return Shape(reference, lambda value: (self._decoders[hint] or _unchanged)(value))


def hints_of(owner: object) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except NameError as error:
        raise DefinitionError(f"{error}; a type in a tool's signature must be imported at run time") from None


def _choice(members: Sequence[object]) -> Shape:
    values = [member.value if isinstance(member, enum.Enum) else member for member in members]
    if not values or any(type(value) not in (str, int, float, bool, type(None)) for value in values):
        raise DefinitionError(f"choices must be strings, numbers, booleans or None, not {values!r}")
    kinds = list(dict.fromkeys(_validate.JSON_TYPES[type(value)] for value in values))
    schema = {"type": kinds[0] if len(kinds) == 1 else kinds, "enum": values}
    if all(type(member) is str for member in members):
        return Shape(schema)

    def decode(given: object) -> object:
        for member, value in zip(members, values, strict=True):
            if _validate.same(given, value):
                return member
        raise ValueError(f"{given!r} is not one of {values}")

    return Shape(schema, decode)


def _bounds(note: object, schema: Schema) -> Schema:
    """The keywords for a constraint from the annotated-types package, which the SDK does not need."""
    kinds = _kinds(schema)
    unit = "Items" if "array" in kinds else "Properties" if "object" in kinds else "Length"
    keywords = {
        "gt": "exclusiveMinimum",
        "ge": "minimum",
        "lt": "exclusiveMaximum",
        "le": "maximum",
        "multiple_of": "multipleOf",
        "min_length": f"min{unit}",
        "max_length": f"max{unit}",
    }
    found = {key: bound for name, key in keywords.items() if (bound := getattr(note, name, None)) is not None}
    # Dropping it in silence would let through what the author meant to refuse.
    if not found or not all(isinstance(bound, int | float) for bound in found.values()):
        raise DefinitionError(f"JSON Schema cannot express {note!r}; check it in the function")
    return found


def _kinds(schema: Schema) -> list[str]:
    kinds = schema.get("type", [])
    return [kinds] if isinstance(kinds, str) else list(kinds)


def _names_null(schema: Schema) -> bool:
    return "null" in _kinds(schema) or any(map(_names_null, schema.get("anyOf", ())))


def _or_null(schema: Schema) -> Schema:
    if not schema or _names_null(schema):
        return schema
    if "type" not in schema:
        return {"anyOf": [schema, {"type": "null"}]}
    choices = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return schema | {"type": [*_kinds(schema), "null"]} | choices


def _default(value: object) -> Schema:
    if value is NO_DEFAULT or value is None:
        return {}
    try:
        return {"default": _json.plain(value)}
    except (TypeError, ValueError):
        # A sentinel or an infinity still applies; the schema just cannot show it.
        return {}


def _own_docstring(cls: type) -> _docstring.Docstring:
    text = vars(cls).get("__doc__") or ""
    # An undocumented dataclass is given its signature as a docstring.
    return _docstring.parse("" if text.startswith(f"{cls.__name__}(") else text)


def _described(shape: Shape, description: str) -> Shape:
    return Shape(shape.schema | {"description": description}, shape.decode) if description else shape


def _is_read_only(origin: object) -> bool:
    return origin is not None and origin is getattr(typing, "ReadOnly", None)  # new in Python 3.13


def _qualifiers(hint: Any) -> list[object]:
    origin = typing.get_origin(hint)
    if origin in (Annotated, typing.Required, typing.NotRequired) or _is_read_only(origin):
        return [origin, *_qualifiers(typing.get_args(hint)[0])]
    return []


def _unchanged(value: Any) -> Any:
    return value
