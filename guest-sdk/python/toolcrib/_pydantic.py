"""Recognises pydantic's values and errors. It uses pydantic only if the project has imported it."""

import functools
import json
import sys
from collections.abc import Callable, Sequence
from typing import Any

# The maximum number of problems in one message. More would cost the model tokens without helping it.
_MAX_PROBLEMS = 10


def is_loaded() -> bool:
    """Returns whether the project has imported pydantic 2."""
    return not getattr(sys.modules.get("pydantic"), "VERSION", "1.").startswith("1.")


def is_from_version_1(value: object, class_name: str) -> bool:
    """Returns whether `value` is an instance or a subclass of pydantic 1's class with this name."""
    package = "pydantic.v1" if is_loaded() else "pydantic"
    module = "fields" if class_name == "FieldInfo" else "main"
    base = getattr(sys.modules.get(f"{package}.{module}"), class_name, None)
    return base in (value if isinstance(value, type) else type(value)).__mro__


def serialize(value: Any, fallback: Callable[[object], object]) -> object:
    """Returns the JSON form of a value of pydantic's, or `NotImplemented` for any other value.

    `fallback` converts the values inside it that pydantic does not know.
    """
    cls: type = type(value)
    if hasattr(cls, "__pydantic_serializer__"):
        serializer = value.__pydantic_serializer__
    elif hasattr(cls, "__get_pydantic_core_schema__") and is_loaded():
        serializer = _serializer_of(cls)
    elif is_from_version_1(cls, "BaseModel"):
        return json.loads(value.json(by_alias=True))
    else:
        return NotImplemented
    return json.loads(serializer.to_json(value, by_alias=True, fallback=fallback))


@functools.cache
def _serializer_of(cls: type) -> Any:
    return sys.modules["pydantic"].TypeAdapter(cls).serializer


def is_validation_error(error: BaseException) -> bool:
    return isinstance(error, getattr(sys.modules.get("pydantic_core"), "ValidationError", ()))


def describe(error: Any, *, skip: int = 0) -> str:
    """Lists a `ValidationError`'s problems in one line, leaving out the first `skip` steps of each path.

    The error's own text has several lines for each problem, with a link and the input, which may be secret.
    """
    problems = []
    for problem in error.errors()[:_MAX_PROBLEMS]:
        message = problem["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
        path = _path(problem["loc"][skip:])
        problems.append(f"`{path}`: {message}" if path else message)
    if (more := error.error_count() - _MAX_PROBLEMS) > 0:
        problems.append(f"and {more} more")
    return "; ".join(problems)


def _path(steps: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")
