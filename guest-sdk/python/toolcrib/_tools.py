"""Finds the tools in a module, builds their definitions and calls them."""

import inspect
import json
import types
import typing
from collections.abc import Callable, Coroutine, Mapping
from typing import Annotated, Any

from . import _docstring, _json, _traits
from ._host import Context
from ._output import ToolError
from ._schema import pydantic_hints
from ._schema.hints import hints_of
from ._schema.model import NO_DEFAULT, DefinitionError, Field, Schema
from ._schema.reader import Reader

HOW_TO_SKIP = " (if it is not a tool, start its name with _ or leave it out of __all__)"

_parse = json.JSONDecoder().decode


class Tool:
    """A tool's function, with its definition and its argument decoder, both computed at build time."""

    __slots__ = ("_context_parameters", "_decode", "description", "function", "name", "schema", "traits")

    def __init__(self, name: str, function: Callable[..., object]) -> None:
        options = _traits.options_of(function)
        docstring = _docstring.parse(function.__doc__)
        self.function = function
        self.name: str = options.pop("name", name)
        self.description: str = options.pop("description", docstring.description)
        if not self.description:
            raise DefinitionError(f"it needs a docstring, which tells the model what it does{HOW_TO_SKIP}")

        fields, self._context_parameters = _parameters(function, docstring.entries)
        reader = Reader()
        schema, self._decode = reader.record(fields)
        self.schema = reader.root(schema)
        self.traits = _metadata(options)
        if hidden := {field.name for field in fields if _is_hidden(field.hint)}:
            reader = Reader()
            visible = reader.record(field for field in fields if field.name not in hidden)
            self.traits["model_schema"] = reader.root(visible.schema)
        try:
            _json.dumps([self.schema, self.traits])
        except (TypeError, ValueError) as error:
            raise DefinitionError(f"its schema and traits must be JSON: {error}") from None

    def call(self, arguments: str) -> object:
        """Calls the function, and awaits it if it is async. `arguments` is JSON that matches the schema."""
        result = self.function(**self.keywords(_parse(arguments), Context.current))
        return _run_coroutine(result) if isinstance(result, types.CoroutineType) else result

    def keywords(self, values: dict[str, Any], context: Callable[[], Context]) -> dict[str, Any]:
        """Converts arguments that match the schema to the function's own types."""
        if self._decode:
            try:
                values = self._decode(values)
            except ValueError as error:
                raise ToolError(f"invalid arguments: {error}") from error
        for name in self._context_parameters:
            values[name] = context()
        return values


def find(module: types.ModuleType) -> dict[str, Tool]:
    """Returns the module's tools by name, or raises one `DefinitionError` that lists every invalid one."""
    tools: dict[str, Tool] = {}
    problems = []
    for name, function in _functions(module).items():
        try:
            tool = Tool(name, function)
            if tools.setdefault(tool.name, tool) is not tool:
                raise DefinitionError(f"another tool is named `{tool.name}`")
        except DefinitionError as error:
            code = inspect.unwrap(function).__code__
            problems.append(f"{code.co_filename}:{code.co_firstlineno}: `{name}` cannot be a tool: {error}")
    if problems:
        raise DefinitionError("\n".join(problems))
    if not tools:
        raise DefinitionError(
            f"`{module.__name__}` has no tools: define a public function, or list some in __all__"
        )
    return tools


def _functions(module: types.ModuleType) -> dict[str, Callable[..., object]]:
    listed = getattr(module, "__all__", None)
    if listed is not None:
        if missing := [name for name in listed if not hasattr(module, name)]:
            raise DefinitionError(f"__all__ lists `{missing[0]}`, which `{module.__name__}` does not define")
        return {name: value for name in listed if _is_function(value := getattr(module, name))}
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_") and _is_function(value) and value.__module__ == module.__name__
    }


def _is_function(value: object) -> bool:
    # Unwrapped, so that a function under `functools.cache` counts.
    return callable(value) and not isinstance(value, type) and inspect.isfunction(inspect.unwrap(value))


def _parameters(
    function: Callable[..., object], described: Mapping[str, str]
) -> tuple[list[Field], list[str]]:
    """Returns the tool's arguments, and the names of the parameters that receive the `Context`."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise DefinitionError("it is a generator; return a list, and report steps with Context.progress")
    hints = hints_of(function)
    parameters = inspect.signature(function).parameters
    fields, contexts = [], []
    for name, parameter in parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise DefinitionError(
                f"`{name}` is {parameter.kind.description}, and a model passes arguments by name"
            )
        if name not in hints:
            raise DefinitionError(f"`{name}` needs a type hint")
        if _is_context(hints[name]):
            contexts.append(name)
        else:
            # pydantic 1's `validate_arguments`, which sets `vd`, applies its `Field(...)` itself.
            if not hasattr(function, "vd"):
                pydantic_hints.reject_version_1(parameter.default, *pydantic_hints.notes(hints[name]))
            required = parameter.default is NO_DEFAULT
            fields.append(Field(name, hints[name], described.get(name), parameter.default, required))
    if unknown := [name for name in described if name not in parameters]:
        raise DefinitionError(f"its docstring describes `{unknown[0]}`, which is not a parameter")
    return fields, contexts


def is_same_class(candidate: object, own: type) -> bool:
    """Returns whether `candidate` is the class `own`, from any copy of this package.

    toolcrib-host contains a copy, and registers functions that may be written with either.
    """
    return (
        isinstance(candidate, type)
        and candidate.__name__ == own.__name__
        and candidate.__module__.partition(".")[0] in ("toolcrib", "toolcrib_host")
    )


def _is_context(hint: Any) -> bool:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    options = typing.get_args(hint) if is_union else (hint,)
    return hint is not types.NoneType and all(
        option is types.NoneType or is_same_class(option, Context) for option in options
    )


def _is_hidden(hint: Any) -> bool:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        is_marked = any(is_same_class(type(note), _traits.HiddenNote) for note in arguments[1:])
        return is_marked or _is_hidden(arguments[0])
    # Look inside aliases and unions, so that `Hidden[str] | None` is hidden like `Hidden[str | None]`.
    if type(hint).__name__ == "TypeAliasType":
        return _is_hidden(hint.__value__)
    return origin in (typing.Union, types.UnionType) and any(map(_is_hidden, arguments))


def _metadata(options: dict[str, Any]) -> Schema:
    traits = {**options.pop("extra", {}), **options}
    if "output_schema" in traits and not isinstance(traits["output_schema"], Mapping):
        reader = Reader(for_output=True)
        traits["output_schema"] = reader.root(reader.shape(traits["output_schema"]).schema)
    return traits


def _run_coroutine(coroutine: Coroutine[Any, Any, object]) -> object:
    import asyncio  # imported here because it is large, and only plugins with async tools need it

    return asyncio.run(coroutine)
