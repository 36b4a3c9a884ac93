"""The `$defs` of one schema document, in which two types never share a name."""

import collections
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import keywords
from .model import NO_DEFAULT, Schema

PREFIX = "#/$defs/"

# The keywords that contain schemas. The others, such as `default`, contain data that must not be changed.
_HOLD_ONE = {"items", "additionalProperties", "propertyNames", "contains", "contentSchema", "not"}
_HOLD_ONE |= {"if", "then", "else", "unevaluatedItems", "unevaluatedProperties"}
_HOLD_A_LIST = {"anyOf", "oneOf", "allOf", "prefixItems"}
_HOLD_A_MAP = {"properties", "patternProperties", "dependentSchemas"}

# In JSON Schema, `\w` and `\b` know only ASCII letters and `\Z` is invalid, unlike in pydantic.
_UNPORTABLE_PATTERN = re.compile(r"\\[wWbBZ]")


class Definitions:
    def __init__(self) -> None:
        self.schemas: dict[str, Schema] = {}
        self._reserved: set[str] = set()

    def reserve(self, name: str) -> str:
        """Returns an unused name like `name`, for a schema that is still being built."""
        numbered = (f"{name}{number}" for number in itertools.count(len(self._reserved)))
        free = next(
            candidate
            for candidate in itertools.chain([name], numbered)
            if candidate not in self._reserved and candidate not in self.schemas
        )
        self._reserved.add(free)
        return free

    def adopt(self, schema: Schema, defs: Mapping[str, Schema]) -> Schema:
        """Returns a schema of pydantic's, simplified and referring to this document instead of `defs`.

        A definition that is used once is inlined. The others, which include the recursive ones, are added.
        """
        uses = collections.Counter(name for part in [schema, *defs.values()] for name in _references(part))
        # A definition's title is its class's name.
        untitled = {name: _without(part, "title") for name, part in defs.items()}

        def convert(part: Schema, suffix: str) -> Schema:
            part = _simplify(_map_children(part, lambda child: convert(child, suffix)))
            name = _target(part)
            if name not in untitled:
                return part
            if uses[name] == 1:
                return convert(untitled[name], suffix) | _without(part, "$ref")
            return part | {"$ref": f"{PREFIX}{name}{suffix}"}

        # The definitions may refer to each other, so they are renamed together until none clashes.
        suffix, numbers = "", itertools.count(2)
        while True:
            kept = {name + suffix: convert(part, suffix) for name, part in untitled.items() if uses[name] > 1}
            if self._reserved.isdisjoint(kept) and all(self.schemas.get(n, s) == s for n, s in kept.items()):
                self.schemas |= kept
                return convert(schema, suffix)
            suffix = str(next(numbers))


def _simplify(schema: Schema) -> Schema:
    """Rewrites keywords to the ones that the rest of this package writes, which more providers accept."""
    simple = _without(schema, "default", "const", "discriminator")
    if "const" in schema:
        simple["enum"] = [schema["const"]]
    # The host would reject values that pydantic accepts, so only pydantic checks such a pattern.
    if _UNPORTABLE_PATTERN.search(schema.get("pattern", "")):
        rule = f"It must match the regular expression {simple.pop('pattern')}"
        simple["description"] = f"{schema.get('description', '')} {rule}".lstrip()
    # pydantic picks the branch itself, so the host need not prove that only one matches.
    if "oneOf" in simple and "anyOf" not in simple:
        simple["anyOf"] = simple.pop("oneOf")
    return simple | keywords.default(schema.get("default", NO_DEFAULT))


def _map_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    def visit(child: Any) -> Any:
        return change(child) if isinstance(child, dict) else child  # `true` and `false` are schemas too

    changed = dict(schema)
    for keyword, value in schema.items():
        if keyword in _HOLD_ONE:
            changed[keyword] = visit(value)
        elif keyword in _HOLD_A_LIST:
            changed[keyword] = [visit(child) for child in value]
        elif keyword in _HOLD_A_MAP:
            changed[keyword] = {name: visit(child) for name, child in value.items()}
    return changed


def _references(schema: Schema) -> Iterator[str]:
    children: list[Schema] = []

    def collect(child: Schema) -> Schema:
        children.append(child)
        return child

    _map_children(schema, collect)
    yield _target(schema)
    for child in children:
        yield from _references(child)


def _target(schema: Schema) -> str:
    return str(schema.get("$ref", "")).removeprefix(PREFIX)


def _without(schema: Schema, *unwanted: str) -> Schema:
    return {keyword: value for keyword, value in schema.items() if keyword not in unwanted}
