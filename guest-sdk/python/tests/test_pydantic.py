"""pydantic's models, types and `Field` as arguments and results."""

import subprocess
import sys
import textwrap
from pathlib import Path

import jsonschema
import pytest

from toolcrib import ToolError

MODELS = '''
import pydantic
from pydantic import *
from pydantic import v1

T = TypeVar("T")

class Item(BaseModel):
    """A thing to buy."""
    title: str = Field(description="What it is.")
    count: int = Field(1, ge=1, alias="howMany")

    @field_validator("title")
    @classmethod
    def _trim(cls, title):
        if not title.strip():
            raise ValueError("it is blank")
        return title.strip()

class Cat(BaseModel):
    kind: Literal["cat"]

class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: int = 0

Pet = Annotated[Cat | Dog, Field(discriminator="kind")]

class Short(BaseModel):
    a: int

class Long(Short):
    b: int

class Page(BaseModel, Generic[T]):
    rows: list[T]

class Tree(BaseModel):
    leaves: list["Leaf"] = []

class Leaf(BaseModel):
    tree: Tree | None = None

class Exact(BaseModel, strict=True):
    on: date

class Tags(RootModel[list[str]]): ...

class Total(BaseModel):
    net: Decimal = Field(serialization_alias="netPrice")
    secret: str = Field("s", exclude=True)

    @computed_field
    def gross(self) -> Decimal:
        return self.net * 2

@pydantic.dataclasses.dataclass
class Span:
    start: int = Field(ge=0, alias="from")

@dataclass
class Basket:
    item: Item
    size: int = Field(2, le=9)

class Shelf(TypedDict):
    items: NotRequired[list[Item]]
    width: Annotated[NotRequired[int], Field(gt=0)]

class Old(v1.BaseModel):
    n: int = v1.Field(alias="N")
'''


@pytest.fixture
def load(plugin):
    return lambda source: plugin(MODELS + textwrap.dedent(source))


@pytest.fixture
def tool_taking(load):
    """Builds a host with one tool, `show`, which returns the `repr` of its argument."""
    return lambda rest: load(f"def show(value: {rest}):\n    'Shows.'\n    return repr(value)")


@pytest.mark.parametrize(
    ("hint", "given", "received"),
    [
        ("Item", {"title": " a ", "howMany": 2}, "Item(title='a', count=2)"),
        ("Item | None", None, "None"),
        ("dict[str, list[Item]]", {"k": [{"title": "a"}]}, "{'k': [Item(title='a', count=1)]}"),
        ("Basket", {"item": {"title": "a"}}, "Basket(item=Item(title='a', count=1), size=2)"),
        ("Shelf", {"items": []}, "{'items': []}"),
        ("list[Pet]", [{"kind": "dog"}, {"kind": "cat"}], "[Dog(kind='dog', tricks=0), Cat(kind='cat')]"),
        ("Short | Long", {"a": 1, "b": 2}, "Long(a=1, b=2)"),
        ("Page[date]", {"rows": ["2024-01-02"]}, "Page[date](rows=[datetime.date(2024, 1, 2)])"),
        ("Tree", {"leaves": [{"tree": {}}]}, "Tree(leaves=[Leaf(tree=Tree(leaves=[]))])"),
        ("Exact", {"on": "2024-01-02"}, "Exact(on=datetime.date(2024, 1, 2))"),
        ("Tags", ["a"], "Tags(root=['a'])"),
        ("Span", {"from": 1}, "Span(start=1)"),
        ("HttpUrl", "https://a.test", "HttpUrl('https://a.test/')"),
        ("EmailStr", "ada@Example.com", "'ada@example.com'"),
        ("SecretStr", "key", "SecretStr('**********')"),
        ("JsonValue", {"a": [1]}, "{'a': [1]}"),
        ("conint(multiple_of=2)", 4, "4"),
        ("constr(to_upper=True)", "a", "'A'"),
        ("conlist(Cat, min_length=1)", [{"kind": "cat"}], "[Cat(kind='cat')]"),
        ("Annotated[int, AfterValidator(abs)]", -1, "1"),
        ("Hidden[SecretStr]", "key", "SecretStr('**********')"),
        ("bytes = Field(description='As elsewhere.')", "AAH/", r"b'\x00\x01\xff'"),
    ],
)
def test_a_value_matches_the_schema_and_arrives_as_its_type(tool_taking, hint, given, received):
    host = tool_taking(hint)
    schema = host.definitions["show"]["schema"]
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.validate({"value": given}, schema)
    assert host.call("show", value=given).message == received


@pytest.mark.parametrize(
    ("hint", "given", "reason"),
    [
        ("int = Field(3, ge=1)", -5, "Input should be greater than or equal to 1"),
        ("Annotated[str, Field(pattern='^a')]", "b", "String should match pattern '^a'"),
        ("conint(lt=0)", 0, "Input should be less than 0"),
        ("list[Item]", [{"title": "a"}, {"title": " "}], "`[1].title`: it is blank"),
        ("Basket", {"item": {"title": "a"}, "size": 10}, "`size`: Input should be less than or equal to 9"),
        ("Shelf", {"width": 0}, "`width`: Input should be greater than 0"),
        ("HttpUrl", "secret", "Input should be a valid URL, relative URL without a base"),
    ],
)
def test_an_invalid_value_gets_one_line_that_names_the_field(tool_taking, hint, given, reason):
    with pytest.raises(ToolError) as raised:
        tool_taking(hint).call("show", value=given)
    assert str(raised.value) == f"invalid arguments: `value`: {reason}"


def test_a_long_list_of_problems_is_cut_short(tool_taking):
    with pytest.raises(ToolError, match=r"`\[9\].title`: it is blank; and 5 more$"):
        tool_taking("list[Item]").call("show", value=[{"title": ""}] * 15)


def test_a_validation_error_inside_a_tool_is_short_and_does_not_blame_the_arguments(load):
    with pytest.raises(ToolError, match=r"^invalid Item: `title`: Field required$"):
        load("def f():\n 'Doc.'\n Item(password='secret')").call("f")


def test_field_gives_defaults_descriptions_bounds_and_aliases(load):
    host = load('''
        def f(
            a: Annotated[int, Field(default=7, le=9)],
            b: Annotated[int, Field(ge=1), "Bee."] = 2,
            start: str = Field(alias="from", pattern="^x"),
            n: int = Field(3, ge=1, description="How many."),
            made: list[int] = Field(default_factory=list),
            shared: list[int] = Field([]),
            twice: int = Field(default_factory=lambda others: others["n"] * 2),
            day: date = Field("2024-01-02", validate_default=True),
            limit: float = Field(float("inf")),
        ):
            """Doc.

            Args:
                start: Where.
            """
            shared.append(1)
            return [a, b, start, n, made, shared, twice, day.year, str(limit)]
    ''')
    schema = host.definitions["f"]["schema"]
    assert schema["required"] == ["from"]
    assert {name: schema["properties"][name] for name in ["a", "b", "from", "n", "limit"]} == {
        "a": {"type": "integer", "default": 7, "maximum": 9},
        "b": {"type": "integer", "default": 2, "minimum": 1, "description": "Bee."},
        "from": {"type": "string", "pattern": "^x", "description": "Where."},
        "n": {"type": "integer", "default": 3, "minimum": 1, "description": "How many."},
        "limit": {"type": "number"},
    }
    for _ in range(2):
        assert host.call("f", **{"from": "x"}).data == [7, 2, "x", 3, [], [1], 6, 2024, "inf"]


def test_a_pattern_that_the_host_would_read_differently_is_left_to_pydantic(tool_taking):
    host = tool_taking(r"str = Field(pattern=r'^\w+$', description='A name.')")
    assert host.definitions["show"]["schema"]["properties"]["value"] == {
        "type": "string",
        "description": r"A name. It must match the regular expression ^\w+$",
    }
    with pytest.raises(ToolError, match="should match pattern"):
        host.call("show", value="a b")


def test_a_model_is_inlined_without_generated_titles(tool_taking):
    assert tool_taking("Item").definitions["show"]["schema"]["properties"]["value"] == {
        "type": "object",
        "description": "A thing to buy.",
        "properties": {
            "title": {"type": "string", "description": "What it is."},
            "howMany": {"type": "integer", "default": 1, "minimum": 1},
        },
        "required": ["title"],
    }


@pytest.mark.parametrize("order", ["a: A, b: B, c: Node, again: A", "c: Node, b: B, again: A, a: A"])
def test_classes_with_one_name_keep_their_own_definitions(load, order):
    host = load(f"""
        def _node(kind):
            return create_model("Node", label=kind, next=(Optional["Node"], None))
        A, B = _node(int), _node(str)

        @dataclass
        class Node:
            label: bool
            next: Optional["Node"] = None

        def f({order}): "Doc."
    """)
    schema = host.definitions["f"]["schema"]
    assert len(schema["$defs"]) == 3
    labels = {"a": 1, "b": "x", "c": True, "again": 1}
    valid = {name: {"label": label, "next": {"label": label}} for name, label in labels.items()}
    jsonschema.validate(valid, schema)
    host.call("f", **valid)
    for name, other in ["ab", "bc", "ca"]:
        mixed = valid | {name: valid[name] | {"next": valid[other]}}
        assert not jsonschema.Draft202012Validator(schema).is_valid(mixed)


@pytest.mark.parametrize(
    ("hint", "expression", "data"),
    [
        ("Item", "Item(title='a')", {"title": "a", "howMany": 1}),
        ("list[Total]", "[Total(net='1.5')]", [{"netPrice": "1.5", "gross": "3.0"}]),
        ("Basket", "Basket(Item(title='a'), 1)", {"item": {"title": "a", "howMany": 1}, "size": 1}),
        ("Tree", "Tree(leaves=[Leaf()])", {"leaves": [{"tree": None}]}),
        ("Tags", "Tags(['a'])", ["a"]),
        ("Span", "Span(**{'from': 1})", {"from": 1}),
        (
            "dict[HttpUrl, SecretStr]",
            "{HttpUrl('http://a.test'): SecretStr('k')}",
            {"http://a.test/": "*" * 10},
        ),
        ("list[NameEmail]", "[NameEmail('Ada', 'ada@example.com')]", ["Ada <ada@example.com>"]),
        ("dict[str, int]", "Old(N=1)", {"N": 1}),
    ],
)
def test_a_result_matches_its_output_schema(load, hint, expression, data):
    host = load(f"@tool(output_schema={hint})\ndef f():\n 'Doc.'\n return {expression}")
    schema = host.definitions["f"]["metadata"]["output_schema"]
    assert host.call("f").data == data
    assert "type" in schema
    jsonschema.validate(data, schema)


@pytest.mark.parametrize(
    ("hint", "reason"),
    [
        ("Old", "tools.Old is from pydantic 1"),
        ("list[Old]", "tools.Old is from pydantic 1"),
        ("int = v1.Field(3)", "is from pydantic 1"),
        ("Annotated[int, v1.Field(ge=1)]", "is from pydantic 1"),
        ("Callable = Field()", "`value`: Cannot generate a JsonSchema"),
        ("range = Field()", "`value`: Unable to .* 'range'>$"),
        ("create_model('Lost', x='Gone')", "`value`: .*define `Gone`"),
        ("list[Annotated[int, {'minimum': 1}]] = Field()", "would ignore {'minimum': 1}"),
        ("int = Field(alias='b'), b: int = 0", "two fields have the name or the alias `b`"),
    ],
)
def test_what_cannot_be_an_argument_is_explained(tool_taking, hint, reason):
    with pytest.raises(TypeError, match=f"`show` cannot be a tool: .*{reason}"):
        tool_taking(hint)


def test_the_sdk_imports_neither_pydantic_nor_numpy_itself():
    script = """
import datetime, sys, typing
from toolcrib.testing import Host
def f(n: typing.Annotated[int, "Doc."] = 1):
    "Doc."
    return [datetime.date.min, object()]
try:
    Host(sys.modules[__name__]).call("f")
except Exception as error:
    print(error, [name for name in sys.modules if name.startswith(("pydantic", "numpy"))])
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[1], text=True
    )
    assert printed == "a value of type object cannot be written as JSON []\n"
