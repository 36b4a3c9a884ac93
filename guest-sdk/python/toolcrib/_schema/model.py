"""The types that the modules of this package share."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

Schema: TypeAlias = dict[str, Any]
Decoder: TypeAlias = Callable[[Any], Any]

NO_DEFAULT = inspect.Parameter.empty


class DefinitionError(TypeError):
    """A function cannot be a tool as it is written."""


class Shape(NamedTuple):
    """The JSON form of a Python type: its schema, and the function that builds it from parsed JSON."""

    schema: Schema
    decode: Decoder | None = None
    """None if the parsed JSON needs no conversion."""


class Field(NamedTuple):
    """A function's parameter, or a class's attribute."""

    name: str
    hint: Any
    description: str | None = None
    default: object = NO_DEFAULT
    required: bool = True
    alias: str | None = None
    """Its name in JSON, if that differs."""
    make_default: Callable[[dict[str, Any]], object] | None = None
    """Makes its value from the other fields' when it is left out, if Python would not supply one."""
