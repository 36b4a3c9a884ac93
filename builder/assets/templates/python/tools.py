"""Each public function here is a tool. Its type hints give the schema, and its docstring the description."""


def greet(name: str) -> str:
    """Greets a person by name.

    Args:
        name: Who to greet.
    """
    return f"Hello, {name}!"
