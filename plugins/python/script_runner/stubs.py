"""Writes a tool's definition as a Python stub. A schema is untrusted, so any part of it may be anything."""

import builtins
import json
import keyword
import re
import urllib.parse
from collections.abc import Mapping
from typing import Any, NamedTuple

from toolcrib.tools import Definition

# What lies beyond the first three is written as `Any`, or left out with a remark.
_MAX_DEPTH = 16
_MAX_SCHEMAS = 1000  # for each tool
_MAX_FIELDS = 100
_MAX_CHOICES = 50
_MAX_DESCRIPTION = 2000
_MAX_REMARK = 300
_MAX_LITERAL = 100
_MAX_CLASS_NAME = 60

_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_CONSTRAINTS = (
    *("format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)
_RESERVED = {"Any", "Literal", "Never", "NotRequired", "TypedDict", "Unpack", "ToolError", *vars(builtins)}


class _Field(NamedTuple):
    name: str
    hint: str
    is_required: bool
    default: str
    remark: str


class Writer:
    """Writes stubs whose classes all have different names."""

    def __init__(self) -> None:
        self._taken = set(_RESERVED)

    def stub(self, tool: Definition) -> str:
        title = _class_name(tool.name)
        classes: list[str] = []
        arguments = _Types(tool.schema, classes, self._taken)
        parameters, remarks = arguments.parameters(title)
        returns = "Any"
        if isinstance(output := tool.traits.get("output_schema"), Mapping):
            returns = _Types(output, classes, self._taken).root(f"{title}Result")

        name, heading = tool.name, ""
        if not _is_identifier(name):
            name = "_" + re.sub(r"\W", "_", name, flags=re.ASCII)
            heading = f"# Call it as tools[{json.dumps(tool.name)}](...)\n"
        text = _clip(tool.description.strip(), _MAX_DESCRIPTION)
        if remarks:
            text += "\n\nArgs:" + "".join(f"\n    {remark}" for remark in remarks)
        function = f"{heading}async def {name}({parameters}) -> {returns}:\n{_docstring(text)}"
        return "\n\n".join([*classes, function])


class _Types:
    """Converts the parts of one schema to type hints, and adds the classes that they need to `classes`."""

    def __init__(self, root: Mapping[str, Any], classes: list[str], taken: set[str]) -> None:
        self._root, self._classes, self._taken = root, classes, taken
        self._budget = _MAX_SCHEMAS
        # The hint of each schema that has been reached, by its `id`, which is what ends a cycle.
        self._known: dict[int, str] = {}

    def root(self, title: str) -> str:
        return self._hint(self._root, title, 0)

    def parameters(self, title: str) -> tuple[str, list[str]]:
        """Returns a parameter list, and a line for each parameter that has more to say."""
        schema = self._merged(self._root, 0)
        if not schema.get("properties"):
            takes_more = any(map(schema.get, ("additionalProperties", "patternProperties", "anyOf", "oneOf")))
            return "**arguments: Any" if takes_more else "", []
        if not all(map(_is_identifier, _mapping(schema["properties"]))):
            return f"**arguments: Unpack[{self._record(self._root, schema, f'{title}Arguments', 0)}]", []
        fields, left_out = self._fields(schema, title, 0)
        parts = [f"{it.name}: {it.hint}{'' if it.is_required else f' = {it.default}'}" for it in fields]
        remarks = [f"{it.name}: {it.remark}" for it in fields if it.remark]
        if left_out:
            remarks.append(f"({left_out} more are not shown)")
        return ", ".join(["*", *parts]) if parts else "**arguments: Any", remarks

    def _hint(self, schema: object, title: str, depth: int) -> str:
        if schema is False:
            return "Never"
        if id(schema) in self._known:
            return self._known[id(schema)]
        self._budget -= 1
        if not isinstance(schema, Mapping) or depth > _MAX_DEPTH or self._budget < 0:
            return "Any"
        self._known[id(schema)] = "Any"
        hint = self._convert(schema, title, depth + 1)
        # Repeating a long hint could double the text at every level.
        self._known[id(schema)] = hint if len(hint) <= _MAX_DESCRIPTION else "Any"
        return hint

    def _convert(self, schema: Mapping[str, Any], title: str, depth: int) -> str:
        if isinstance(reference := schema.get("$ref"), str) and "properties" not in schema:
            name = title if reference == "#" else _class_name(reference.rpartition("/")[2])
            return self._hint(self._resolve(reference), name, depth)
        if len(parts := _list(schema.get("allOf"))) == 1 and "properties" not in schema:
            return self._hint(parts[0], title, depth)
        merged = self._merged(schema, depth)
        choices = [merged["const"]] if "const" in merged else _list(merged.get("enum"))
        if 0 < len(choices) <= _MAX_CHOICES and all(map(_is_literal, choices)):
            return f"Literal[{', '.join(map(repr, choices))}]"
        options = _list(merged.get("anyOf") or merged.get("oneOf"))
        if options and "properties" not in merged:
            if len(options) > _MAX_CHOICES:
                return "Any"
            return _union([self._hint(option, title, depth) for option in options])
        implied = "object" if "properties" in merged else "array" if "items" in merged else ""
        kinds = _list(merged.get("type")) or [merged.get("type", implied)]
        kinds = [*dict.fromkeys(map(str, kinds)), *(["null"] if merged.get("nullable") is True else [])]
        return _union([self._of_kind(kind, schema, merged, title, depth) for kind in kinds])

    def _of_kind(self, kind: str, original: object, schema: Mapping[str, Any], title: str, depth: int) -> str:
        if kind == "array":
            if items := _list(schema.get("prefixItems") or schema.get("items"))[:_MAX_FIELDS]:
                return f"tuple[{', '.join(self._hint(it, f'{title}Item', depth) for it in items)}]"
            return f"list[{self._hint(schema.get('items'), f'{title}Item', depth)}]"
        if kind != "object":
            return _SCALARS.get(kind, "Any")
        if _mapping(schema.get("properties")):
            return self._record(original, schema, title, depth)
        return f"dict[str, {self._hint(schema.get('additionalProperties') or None, f'{title}Value', depth)}]"

    def _record(self, original: object, schema: Mapping[str, Any], title: str, depth: int) -> str:
        name = base = title[-_MAX_CLASS_NAME:].lstrip("0123456789") or "Item"
        count = 1
        while name in self._taken:
            count += 1
            name = f"{base}{count}"
        self._taken.add(name)
        self._known[id(original)] = name

        fields, left_out = self._fields(schema, name, depth)
        is_class = all(_is_identifier(field.name) for field in fields)
        lines = [f"class {name}(TypedDict):" if is_class else f'{name} = TypedDict("{name}", {{']
        if remark := _one_line(schema.get("description")):
            lines.append(f"    # {remark}")
        for field in fields:
            hint = field.hint if field.is_required else f"NotRequired[{field.hint}]"
            entry = f"{field.name}: {hint}" if is_class else f"{field.name!r}: {hint},"
            remark = field.remark + ("" if field.default == "..." else f" (default: {field.default})")
            lines.append(f"    {entry}  # {remark.strip()}" if remark else f"    {entry}")
        if left_out:
            lines.append(f"    {'...  ' if is_class else ''}# {left_out} more fields are not shown")
        self._classes.append("\n".join(lines if is_class else [*lines, "})"]))
        return name

    def _fields(self, schema: Mapping[str, Any], title: str, depth: int) -> tuple[list[_Field], int]:
        """Returns an object's fields, and the number that are left out."""
        properties = _mapping(schema.get("properties"))
        required = {name for name in _list(schema.get("required")) if isinstance(name, str)}
        fields: list[_Field] = []
        # The required ones come first, so that the limits leave out the others.
        for name in sorted(properties, key=lambda name: name not in required):
            if len(fields) == _MAX_FIELDS or self._budget <= 0:
                break
            if len(name) <= _MAX_LITERAL:
                self._budget -= 1
                hint = self._hint(properties[name], title + _class_name(name), depth)
                details = _mapping(properties[name])
                default = repr(details["default"]) if "default" in details else "..."
                default = default if len(default) <= _MAX_LITERAL else "..."
                fields.append(_Field(name, hint, name in required, default, _remark(details, hint)))
        return fields, len(properties) - len(fields)

    def _merged(self, schema: object, depth: int) -> dict[str, Any]:
        """Returns a schema with its `$ref` and `allOf` folded in."""
        merged = dict(_mapping(schema))
        parts = _list(merged.pop("allOf", None))
        if isinstance(reference := merged.pop("$ref", None), str):
            parts = [self._resolve(reference), *parts]
        for part in parts:
            self._budget -= 1
            if depth > _MAX_DEPTH or self._budget < 0:
                break
            other = self._merged(part, depth + 1)
            properties = {**_mapping(other.get("properties")), **_mapping(merged.get("properties"))}
            names = _list(other.get("required")) + _list(merged.get("required"))
            merged = other | merged | {"required": list({name for name in names if isinstance(name, str)})}
            if properties:
                merged["properties"] = properties
        return merged

    def _resolve(self, reference: str) -> object:
        """Follows a JSON pointer within the schema. Any other reference gives None."""
        start, *steps = urllib.parse.unquote(reference).split("/")
        found: object = self._root if start == "#" else None
        for step in steps:
            if isinstance(found, list):
                found = {str(index): item for index, item in enumerate(found)}
            found = _mapping(found).get(step.replace("~1", "/").replace("~0", "~"))
        return found


def _remark(schema: Mapping[str, Any], hint: str) -> str:
    facts = [f"{key}: {schema[key]}" for key in _CONSTRAINTS if key in schema]
    if (choices := _list(schema.get("enum"))) and "Literal[" not in hint:
        facts.append(f"one of {len(choices)} values, such as {choices[:3]!r}")
    parts = [_one_line(schema.get("description")), f"({_one_line(', '.join(facts))})" if facts else ""]
    return " ".join(filter(None, parts))


def _docstring(text: str) -> str:
    text = "".join(it if it.isprintable() or it == "\n" else " " for it in text.replace("\r\n", "\n"))
    text = text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    if "\n" not in text and not text.endswith('"'):
        return f'    """{text}"""'
    return "\n".join(f"    {line}".rstrip() for line in f'"""{text}\n"""'.split("\n"))


def _one_line(text: object) -> str:
    if not isinstance(text, str):
        return ""
    return " ".join("".join(it if it.isprintable() else " " for it in _clip(text, _MAX_REMARK)).split())


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}..."


def _class_name(name: str) -> str:
    words = re.findall(r"[A-Za-z0-9]+", name[:_MAX_LITERAL])
    return "".join(word[0].upper() + word[1:] for word in words) or "Item"


def _is_identifier(name: str) -> bool:
    # Python normalises other identifiers, and mangles those that start with two underscores in a class.
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name[:2] != "__"


def _is_literal(value: object) -> bool:
    return isinstance(value, str | int | None) and len(repr(value)) <= _MAX_LITERAL


def _union(hints: list[str]) -> str:
    if "Any" in hints:
        return "Any"
    # Schemas often give each choice as a `const` of its own, in order to describe it.
    if all(hint.startswith("Literal[") and hint.endswith("]") and " | " not in hint for hint in hints):
        return f"Literal[{', '.join(dict.fromkeys(hint[8:-1] for hint in hints))}]"
    return " | ".join(dict.fromkeys(hints))


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
