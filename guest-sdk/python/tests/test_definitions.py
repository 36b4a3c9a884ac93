"""Which functions are tools, and what their definitions contain."""

import jsonschema
import pytest

from toolcrib import tool


def test_the_tools_are_the_modules_own_public_functions_in_order(plugin):
    host = plugin("""
        from os.path import join
        class Helper: ...
        def second(): "Doc."
        def _private(): ...
        @functools.cache
        def first(): "Doc."
    """)
    assert list(host.definitions) == ["second", "first"]


def test_dunder_all_selects_the_tools(plugin):
    host = plugin("""
        __all__ = ["kept", "LIMIT"]
        LIMIT = 1
        def kept(): "Doc."
        def helper(): ...
    """)
    assert list(host.definitions) == ["kept"]


def test_the_docstring_describes_the_tool_and_its_arguments(plugin):
    definition = plugin('''
        def f(a: str, b: str, context: Context):
            """Does it.

            Carefully.

            Args:
                a (str): First, such as
                    note: two lines.

                b:
                    Second (really): yes.
                context: Not an argument.

            Returns:
                Nothing.
            """
    ''').definitions["f"]
    assert definition["description"] == "Does it.\n\nCarefully.\n\nReturns:\n    Nothing."
    assert definition["schema"]["properties"] == {
        "a": {"type": "string", "description": "First, such as note: two lines."},
        "b": {"type": "string", "description": "Second (really): yes."},
    }


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def f(): ...", r"tools.py:\d+: `f` cannot be a tool: it needs a docstring"),
        ("def f(): ...\ndef g(): ...", r"`f` cannot.*\n.*`g` cannot"),
        ("def f(a): 'Doc.'", "`a` needs a type hint"),
        ("def f(*a: int): 'Doc.'", "`a` is variadic positional"),
        ("def f(a: int, /): 'Doc.'", "`a` is positional-only"),
        ("def f(a: 'Gone'): 'Doc.'", "`f` cannot.*'Gone' is not defined"),
        ("def f():\n 'Doc.'\n yield", "it is a generator"),
        ("def f(a: int): '''Doc.\n\nArgs:\n  b: Stale.'''", "describes `b`"),
        ("def f(): 'Doc.'\n@tool(name='f')\ndef g(): 'Doc.'", "another tool is named `f`"),
        ("@tool(extra={'a': object()})\ndef f(): 'Doc.'", "traits must be JSON"),
        ("__all__ = ['gone']", "__all__ lists `gone`"),
        ("def _f(): ...", "has no tools"),
    ],
)
def test_mistakes_are_explained(plugin, source, reason):
    with pytest.raises(TypeError, match=reason):
        plugin(source)


def test_traits_become_metadata_even_below_another_decorator(plugin):
    host = plugin("""
        @functools.cache
        @tool(name="g", description="Doc.", read_only=True)
        @tool(needs={"hosts": ["a.test"]}, extra={"role": "admin"})
        def f(): ...
        @tool
        def bare(): "Doc."
    """)
    assert host.definitions["g"]["metadata"] == {
        "read_only": True,
        "needs": {"hosts": ["a.test"]},
        "role": "admin",
    }
    assert host.definitions["bare"]["metadata"] == {}


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"readonly": True}, "did you mean `read_only`"),
        ({"role": "admin"}, "in `extra`"),
        ({"capabilities": "text"}, "a list of strings"),
        ({"read_only": "yes"}, "True or False"),
        ({"name": " "}, "a non-blank string"),
        ({"needs": ["a.test"]}, "a dict"),
    ],
)
def test_wrong_traits_are_refused(options, reason):
    with pytest.raises(TypeError, match=reason):
        tool(**options)


def test_hidden_arguments_are_left_out_of_the_models_schema(plugin):
    host = plugin("""
        def f(query: str, user: Hidden[str], team: Hidden[str] | None = None):
            "Doc."
            return user
    """)
    definition = host.definitions["f"]
    assert definition["schema"]["required"] == ["query", "user"]
    offered = definition["metadata"]["model_schema"]
    assert (list(offered["properties"]), offered["required"]) == (["query"], ["query"])
    assert host.call("f", query="q", user="ada").message == "ada"


def test_an_output_schema_describes_the_returned_data(plugin):
    host = plugin("""
        @dataclass
        class Tree:
            label: str | None = None
            depth: int = field(init=False, default=0)
            children: list["Tree"] = field(default_factory=list)

        @tool(output_schema=Tree)
        def f():
            "Doc."
            return Tree(children=[Tree("leaf")])
    """)
    schema = host.definitions["f"]["metadata"]["output_schema"]
    assert (schema["type"], schema["required"]) == ("object", ["label", "depth", "children"])
    jsonschema.validate(host.call("f").data, schema)
