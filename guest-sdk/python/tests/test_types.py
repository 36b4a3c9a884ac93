"""Each type hint's schema, and the value that the function receives."""

import jsonschema
import pytest

from toolcrib import ToolError

TYPES = '''
class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"

@dataclass
class Point:
    """A place.

    Attributes:
        x: Across.
    """
    x: float
    y: float = 0.0

@dataclass
class Label(Point):
    tags: list[str] = field(default_factory=list)

@dataclass
class Scaled:
    factor: InitVar[int]
    size: int = field(init=False)
    def __post_init__(self, factor):
        if factor < 0:
            raise ValueError("the factor is negative")
        self.size = factor * 2

@dataclass
class Node:
    children: list["Node"]

class Filter(TypedDict):
    since: date
    word: NotRequired[str]

class Pair(NamedTuple):
    name: str
    count: int

UserId = NewType("UserId", int)
'''


@pytest.fixture
def tool_taking(plugin):
    """Builds a host with one tool, `show`, which returns the `repr` of an argument of the given type."""
    return lambda hint: plugin(f"{TYPES}\ndef show(value: {hint}):\n    'Shows.'\n    return repr(value)")


@pytest.mark.parametrize(
    ("hint", "given", "received"),
    [
        ("str", "é😀", "'é😀'"),
        ("int", 2.0, "2"),
        ("int", 2**70, str(2**70)),
        ("float", 2, "2.0"),
        ("bool", True, "True"),
        ("Any", {"a": [1]}, "{'a': [1]}"),
        ("bytes", "AAH/", r"b'\x00\x01\xff'"),
        ("Decimal", 0.1, "Decimal('0.1')"),
        ("Decimal", "1.10", "Decimal('1.10')"),
        ("date", "2024-02-29", "datetime.date(2024, 2, 29)"),
        (
            "datetime",
            "2024-01-02T03:04:00Z",
            "datetime.datetime(2024, 1, 2, 3, 4, tzinfo=datetime.timezone.utc)",
        ),
        ("time", "09:30", "datetime.time(9, 30)"),
        ("UUID", "00000000-0000-0000-0000-000000000001", "UUID('00000000-0000-0000-0000-000000000001')"),
        ("Path", "/a/b", "PosixPath('/a/b')"),
        ("UserId", 7.0, "7"),
        ("Literal['a', 'b']", "b", "'b'"),
        ("Literal[1, True]", True, "True"),
        ("Literal[Colour.RED]", "red", "<Colour.RED: 'red'>"),
        ("Colour", "blue", "<Colour.BLUE: 'blue'>"),
        ("Colour | None", None, "None"),
        ("Optional[Point]", {"x": 1}, "Point(x=1.0, y=0.0)"),
        ("list", [1, "a"], "[1, 'a']"),
        ("Sequence[Point]", [{"x": 1, "y": 2}], "[Point(x=1.0, y=2.0)]"),
        ("set[str]", ["a", "a"], "{'a'}"),
        ("frozenset[int]", [1], "frozenset({1})"),
        ("tuple[float, ...]", [1, 2], "(1.0, 2.0)"),
        ("tuple[str, float]", ["a", 2], "('a', 2.0)"),
        ("Pair", ["a", 2], "Pair(name='a', count=2)"),
        ("dict[str, float]", {"a": 1}, "{'a': 1.0}"),
        ("Mapping[int, str]", {"-1": "a"}, "{-1: 'a'}"),
        ("dict[Colour, Any]", {"red": 1}, "{<Colour.RED: 'red'>: 1}"),
        ("Filter", {"since": "2024-01-01"}, "{'since': datetime.date(2024, 1, 1)}"),
        ("Scaled", {"factor": 2}, "Scaled(size=4)"),
        ("Node", {"children": [{"children": []}]}, "Node(children=[Node(children=[])])"),
        ("int | float", 1.5, "1.5"),
        ("int | bool", True, "True"),
        ("date | str", "soon", "'soon'"),
        ("str | list[Point] | None", [{"x": 1}], "[Point(x=1.0, y=0.0)]"),
        ("Point | Label", {"x": 1, "tags": ["a"]}, "Label(x=1.0, y=0.0, tags=['a'])"),
        ("Filter | dict[str, str]", {"since": "soon"}, "{'since': 'soon'}"),
    ],
)
def test_a_value_matches_the_schema_and_arrives_as_its_type(tool_taking, hint, given, received):
    host = tool_taking(hint)
    schema = host.definitions["show"]["schema"]
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.validate({"value": given}, schema)
    assert host.call("show", value=given).message == received


@pytest.mark.parametrize(
    ("hint", "given"),
    [
        ("str", 1),
        ("int", 1.5),
        ("int", True),
        ("Literal[1]", True),
        ("Colour | None", "green"),
        ("list[str]", [1]),
        ("tuple[int, int]", [1]),
        ("tuple[str, int]", [1, "a"]),
        ("dict[str, int]", {"a": "b"}),
        ("dict[int, int]", {"a": 1}),
        ("Point", {"y": 1}),
        ("Point", {"x": 1, "z": 1}),
        ("Filter", {"word": "a"}),
        ("Node", {"children": [{}]}),
        ("int | str", None),
    ],
)
def test_the_schema_and_the_fake_host_reject_the_same_values(tool_taking, hint, given):
    host = tool_taking(hint)
    assert not jsonschema.Draft202012Validator(host.definitions["show"]["schema"]).is_valid({"value": given})
    with pytest.raises(ToolError, match=r"invalid arguments: `value"):
        host.call("show", value=given)


@pytest.mark.parametrize(
    ("hint", "given", "reason"),
    [
        ("Filter", {"since": "soon"}, "`value`: `since`: Invalid isoformat"),
        ("Scaled", {"factor": -1}, "`value`: the factor is negative"),
        ("Decimal", "much", "'much' is not a number"),
        ("bytes", "a!", "base64"),
        ("float", 10**400, "too large"),
        ("set[Any]", [[1]], "unhashable"),
    ],
)
def test_a_value_that_cannot_be_built_names_its_argument(tool_taking, hint, given, reason):
    with pytest.raises(ToolError, match=f"invalid arguments: .*{reason}"):
        tool_taking(hint).call("show", value=given)


@pytest.mark.parametrize(
    ("hint", "schema"),
    [
        ("Annotated[int, Interval(gt=0, le=9)]", {"type": "integer", "exclusiveMinimum": 0, "maximum": 9}),
        ("Annotated[list, Len(1, 2)]", {"type": "array", "items": {}, "minItems": 1, "maxItems": 2}),
        ("str | None", {"type": ["string", "null"]}),
        ("Literal['a'] | None", {"type": ["string", "null"], "enum": ["a", None]}),
        (
            "Annotated[int, 'Size.', {'minimum': 1}]",
            {"type": "integer", "description": "Size.", "minimum": 1},
        ),
        ("tuple[int, int]", {"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 2}),
        (
            "Label",
            {
                "type": "object",
                "properties": {
                    "x": {"type": "number", "description": "Across."},
                    "y": {"type": "number", "default": 0},
                    "tags": {"type": "array", "items": {"type": "string"}},
                },
                "required": ["x"],
                "additionalProperties": False,
            },
        ),
    ],
)
def test_each_hint_gets_its_simplest_schema(tool_taking, hint, schema):
    assert tool_taking(hint).definitions["show"]["schema"]["properties"]["value"] == schema


@pytest.mark.parametrize(
    "hint", ["complex", "Callable[[], int]", "list[complex]", "dict[float, str]", "[int]"]
)
def test_a_type_with_no_json_form_names_the_function_and_the_parameter(tool_taking, hint):
    with pytest.raises(TypeError, match="`show` cannot be a tool: `value`"):
        tool_taking(hint)


@pytest.mark.parametrize("hint", ["Annotated[str, Predicate(str.islower)]", "Annotated[date, Gt(date.min)]"])
def test_a_constraint_that_json_schema_cannot_express_is_rejected(tool_taking, hint):
    with pytest.raises(TypeError, match="JSON Schema cannot express"):
        tool_taking(hint)


def test_defaults_and_optionals_may_be_left_out(plugin):
    host = plugin("""
        def f(a: int, b: str | None, c: int = 3, *, d: float = float("inf")):
            "Doc."
            return repr((a, b, c, d))
    """)
    schema = host.definitions["f"]["schema"]
    assert (schema["required"], schema["properties"]["c"]["default"]) == (["a"], 3)
    assert host.call("f", a=1).message == "(1, None, 3, inf)"
