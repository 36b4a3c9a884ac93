"""Decides which hints pydantic reads, without importing it. `pydantic_shapes` then reads them."""

import inspect
import typing
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from .. import _pydantic
from .model import DefinitionError, Field

_PACKAGES = ("pydantic", "pydantic_core")
_HOOKS = ("__get_pydantic_core_schema__", "__get_pydantic_json_schema__", "__pydantic_core_schema__")


def is_for_pydantic(hint: Any) -> bool:
    """Returns whether pydantic should read the whole of `hint`.

    That includes a list or a union of its types: it then picks the best branch, not the first, and an
    error gives the item's index.
    """
    if not _pydantic.is_loaded() or not any(map(_is_pydantics, _parts(hint))):
        return False
    # pydantic would ignore a description or keywords further in, so `Reader` goes down to them first.
    return _is_pydantics(hint) or not any(isinstance(note, str | Mapping) for note in _all_notes(hint))


def has_field_info(field: Field) -> bool:
    """Returns whether pydantic's `Field(...)` is the field's default, or annotates its type."""
    return _pydantic.is_loaded() and any(map(is_field_info, [field.default, *notes(field.hint)]))


def is_field_info(value: object) -> bool:
    return any(
        (base.__module__, base.__name__) == ("pydantic.fields", "FieldInfo") for base in type(value).__mro__
    )


def notes(hint: Any) -> tuple[object, ...]:
    """Returns what follows the type in an `Annotated`."""
    return typing.get_args(hint)[1:] if typing.get_origin(hint) is Annotated else ()


def reject_inner_keywords(hint: Any) -> None:
    """Raises if pydantic would ignore JSON Schema keywords inside `hint`, and so accept too much."""
    inner = typing.get_args(hint)[0] if notes(hint) else hint
    for note in _all_notes(inner):
        if isinstance(note, Mapping):
            raise DefinitionError(f"pydantic reads this type, and would ignore {note!r}; use Field(...)")


def reject_version_1(*values: object) -> None:
    """Raises if a hint, an annotation or a default is a model or a `Field` of pydantic 1."""
    for value in values:
        if any(_pydantic.is_from_version_1(value, name) for name in ("BaseModel", "FieldInfo")):
            what = inspect.formatannotation(value) if isinstance(value, type) else "its Field(...)"
            raise DefinitionError(
                f"{what} is from pydantic 1, which cannot describe a tool; "
                'depend on "pydantic>=2", and import from `pydantic`, not `pydantic.v1`'
            )


def _parts(hint: Any) -> Iterator[Any]:
    """Yields `hint` and the hints inside it, without looking into classes or aliases."""
    yield hint
    arguments = typing.get_args(hint)
    for argument in arguments[:1] if notes(hint) else arguments:
        yield from _parts(argument)


def _all_notes(hint: Any) -> Iterator[object]:
    return (note for part in _parts(hint) for note in notes(part))


def _is_pydantics(hint: Any) -> bool:
    if found := notes(hint):
        # `conint` and its kin leave None in place of each constraint that was not given.
        return any(note is None or _belongs_to_pydantic(note) for note in found)
    return _belongs_to_pydantic(typing.get_origin(hint) or hint)


def _belongs_to_pydantic(value: object) -> bool:
    package, _, rest = str(getattr(value, "__module__", "")).partition(".")
    if package in _PACKAGES:
        return not rest.startswith("v1")
    return is_field_info(value) or any(hasattr(value, hook) for hook in _HOOKS)
