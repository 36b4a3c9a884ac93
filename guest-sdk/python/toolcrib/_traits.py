"""The `@tool` decorator, which sets a tool's traits, and the `Hidden` annotation for its parameters."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias, TypedDict, TypeVar, Unpack, overload

_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., object])


class HiddenNote:
    """Marks a parameter as `Hidden`."""


Hidden: TypeAlias = Annotated[_T, HiddenNote()]
"""`user: Hidden[str]` is an argument that the host supplies. The model neither sees nor sets it."""

# The function attribute that stores the options. `functools.wraps` copies it through other decorators.
_ATTRIBUTE = "__toolcrib__"


class Options(TypedDict, total=False):
    name: str
    description: str
    output_schema: object
    extra: Mapping[str, object]

    read_only: bool
    destructive: bool
    idempotent: bool
    is_core: bool
    no_cache: bool
    sequential_only: bool
    deprecated: bool
    disabled: bool
    skip_context_chunk: bool
    persist_context: bool

    prompt_instruction: str
    routing_hint: str
    capabilities: Sequence[str]
    anti_patterns: Sequence[str]
    parallel_with: Sequence[str]
    depends_on: Sequence[str]
    cache_key_args: Sequence[str]
    needs: Mapping[str, Sequence[object] | Mapping[str, object]]


@overload
def tool(function: _Function, /) -> _Function: ...
@overload
def tool(**options: Unpack[Options]) -> Callable[[_Function], _Function]: ...
def tool(function: Callable[..., object] | None = None, /, **options: Unpack[Options]) -> object:
    """Sets a tool's traits, and returns the function itself.

        @tool(read_only=True, needs={"hosts": ["api.example.com"]})
        def forecast(city: str) -> str: ...

    Besides the traits, it takes:

    - `name` and `description`, which replace the function's name and docstring;
    - `output_schema`, a type or a JSON Schema that the host validates the result's data against;
    - `extra`, a dict of custom traits.

    `needs` can also ask for variables and limits: `{"env": ["REGION"], "limits": {"memory": "1GiB"}}`,
    and for other tools: `{"calls": ["word_count"]}`.

    Raises:
        TypeError: An option is unknown, has the wrong type, or is not given as a keyword.
    """
    if function is not None and not callable(function):
        raise TypeError(f"@tool takes only keywords, such as @tool(name={function!r})")
    for key, value in options.items():
        _validate_option(key, value)

    def decorate(function: _Function) -> _Function:
        setattr(function, _ATTRIBUTE, options_of(function) | options)
        return function

    return decorate if function is None else decorate(function)


def options_of(function: object) -> dict[str, Any]:
    return dict(getattr(function, _ATTRIBUTE, {}))


def _validate_option(key: str, value: object) -> None:
    known = Options.__annotations__
    if key not in known:
        close = difflib.get_close_matches(key, known, n=1)
        advice = f"did you mean `{close[0]}`?" if close else "put custom traits in `extra`"
        raise TypeError(f"@tool has no option `{key}`; {advice}")
    kind = known[key]
    if kind is bool:
        valid = isinstance(value, bool)
        expected = "True or False"
    elif kind is str:
        valid = isinstance(value, str) and bool(value.strip())
        expected = "a non-blank string"
    elif kind == Sequence[str]:
        valid = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
        expected = "a list of strings"
    else:
        valid = kind is object or isinstance(value, Mapping)
        expected = "a dict"
    if not valid:
        raise TypeError(f"@tool needs {expected} for `{key}`, not {value!r}")
