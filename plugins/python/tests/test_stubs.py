"""Stubs need no sandbox. tests/libraries/test_run_python.py tests the rest of this plugin in a real one."""

import ast
import unittest

from script_runner.stubs import Writer

from toolcrib.tools import Definition


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def stub(schema, name="find", description="Finds.", output=None):
    """Returns the stub, which must be valid Python that only defines things."""
    traits = {"output_schema": output} if output else {}
    text = Writer().stub(Definition(name=name, description=description, schema=schema, traits=traits))
    compile(text, "stub", "exec")
    *classes, function = ast.parse(text).body
    assert all(isinstance(it, ast.ClassDef | ast.Assign) for it in classes), text
    assert len(function.body) == 1, text
    return text


class Stubs(unittest.TestCase):
    def test_a_stub_has_parameters_a_docstring_and_the_results_type(self):
        schema = record(query={"type": "string", "description": "What to find."})
        schema["properties"]["limit"] = {"type": "integer", "default": 5, "minimum": 1}
        output = record(hits={"type": "array", "items": record(id={"type": "integer"})})
        output["properties"]["next"] = {"type": ["string", "null"], "description": "A cursor."}
        expected = '''\
class FindResultHitsItem(TypedDict):
    id: int

class FindResult(TypedDict):
    hits: list[FindResultHitsItem]
    next: NotRequired[str | None]  # A cursor.

async def find(*, query: str, limit: int = 5) -> FindResult:
    """Finds.

    Args:
        query: What to find.
        limit: (minimum: 1)
    """'''
        self.assertEqual(stub(schema, output=output), expected)

    def test_each_kind_of_schema_has_its_hint(self):
        for schema, hint in [
            ({"enum": ["a", 1, None]}, "Literal['a', 1, None]"),
            ({"oneOf": [{"const": "a"}, {"const": "b"}]}, "Literal['a', 'b']"),
            ({"anyOf": [{"type": "number"}, {"type": "null"}]}, "float | None"),
            ({"type": "array", "prefixItems": [{"type": "string"}, True]}, "tuple[str, Any]"),
            ({"type": "object", "additionalProperties": {"type": "boolean"}}, "dict[str, bool]"),
            ({"type": "string", "enum": [str(n) for n in range(99)]}, "str"),
            ({"allOf": [{"type": "integer"}, {"minimum": 0}]}, "int"),
            ({"$ref": "https://example.com/other.json"}, "Any"),
        ]:
            with self.subTest(hint):
                self.assertIn(f"(*, a: {hint})", stub(record(a=schema)))

    def test_a_recursive_type_names_itself(self):
        node = record(children={"type": "array", "items": {"$ref": "#/$defs/node"}})
        text = stub(record(tree={"$ref": "#/$defs/node"}) | {"$defs": {"node": node}})
        self.assertIn("class Node(TypedDict):\n    children: list[Node]", text)
        self.assertIn("tree: Node", text)

    def test_a_cycle_with_no_content_is_any(self):
        loop = {"$ref": "#/$defs/a"}
        for definition in (dict(loop), {"allOf": [loop, loop, loop]}, {"anyOf": [loop, loop]}):
            self.assertIn("a: Any", stub(record(a=dict(loop)) | {"$defs": {"a": definition}}))

    def test_huge_schemas_give_small_stubs(self):
        deep = {"type": "string"}
        for _ in range(5000):
            deep = record(a=deep)
        wide = record(**{f"p{n}": {"type": "string", "description": "x" * 9999} for n in range(5000)})
        levels = {
            f"d{n}": {"prefixItems": [{"$ref": f"#/$defs/d{n + 1}"} for _ in range(9)]} for n in range(40)
        }
        doubling = record(a={"$ref": "#/$defs/d0"}) | {"$defs": levels}
        for level in levels.values():
            level["type"] = "array"
        for schema in (deep, wide, doubling):
            self.assertLess(len(stub(schema, description="y" * 99_999)), 50_000)
        self.assertIn("4900 more are not shown", stub(wide))

    def test_odd_names_are_quoted(self):
        text = stub(record(**{"from": {"type": "string"}, "a'\"\n-b": {}}), name="mail.send-now")
        self.assertIn('tools["mail.send-now"](...)', text)
        self.assertIn("**arguments: Unpack[MailSendNowArguments]", text)
        self.assertIn("'from': str,", text)
        self.assertIn('tools["class"]', stub(record(a=record(b={})), name="class"))
        stub(record(a=record(b={})), name="3d")

    def test_a_description_cannot_end_its_docstring_or_comment(self):
        for text in ('"""\nimport os\n"""', 'ends with "', "ends with \\", '""""', "a\rimport os\0"):
            field = {"type": "string", "description": text, "pattern": text, "default": text}
            stub(record(a=field), description=text, output=record(b=field) | {"description": text})
            stub({}, description=text)

    def test_keywords_of_the_wrong_type_are_ignored(self):
        keys = "type properties required items enum const anyOf allOf $ref description additionalProperties"
        for key in keys.split():
            for value in (None, 1, "x", "#", [], [[]], [{}], {"a": 1}, False):
                stub({key: value}, output={key: value})
                stub(record(a={key: value}, b=record(c={}) | {key: value}))

    def test_classes_of_two_tools_get_different_names(self):
        writer = Writer()
        schema = record(a={"$ref": "#/$defs/Row"}) | {"$defs": {"Row": record(b={})}}
        first, second = (writer.stub(Definition(name=name, description="", schema=schema)) for name in "xy")
        self.assertIn("a: Row)", first)
        self.assertIn("a: Row2)", second)
