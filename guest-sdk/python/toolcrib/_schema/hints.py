"""Looks up the type hints and docstrings of functions and classes."""

import dataclasses
import typing
from typing import Annotated, Any

from .. import _docstring
from .model import DefinitionError


def hints_of(owner: object) -> dict[str, Any]:
    """Returns the evaluated type hints of a function or a class."""
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except NameError as error:
        raise DefinitionError(f"{error}; a type in a tool's signature must be imported at run time") from None


def own_docstring(cls: type) -> _docstring.Docstring:
    """Parses the docstring that was written on `cls` itself, not an inherited or generated one."""
    text = vars(cls).get("__doc__") or ""
    # An undocumented dataclass is given its signature as a docstring.
    return _docstring.parse("" if text.startswith(f"{cls.__name__}(") else text)


def is_read_only(origin: object) -> bool:
    return origin is not None and origin is getattr(typing, "ReadOnly", None)  # new in Python 3.13


def qualifiers(hint: Any) -> list[object]:
    """Returns the wrappers around a `TypedDict` field's type, such as `Required`, outermost first."""
    origin = typing.get_origin(hint)
    if origin in (Annotated, typing.Required, typing.NotRequired) or is_read_only(origin):
        return [origin, *qualifiers(typing.get_args(hint)[0])]
    return []


def unqualified(hint: Any) -> Any:
    """Returns a field's type without `Required`, `InitVar` and the like, but with its annotations."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, dataclasses.InitVar):
        return unqualified(hint.type)
    if origin in (typing.Required, typing.NotRequired, typing.Final) or is_read_only(origin):
        return unqualified(arguments[0])
    if origin is Annotated and (inner := unqualified(arguments[0])) is not arguments[0]:
        return Annotated[inner, *arguments[1:]]
    return hint
