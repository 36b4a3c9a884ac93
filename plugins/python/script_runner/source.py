"""Compiles a script as a model wrote it. Line numbers stay those of the text that it sent."""

import ast
import inspect
import linecache
import re
import textwrap
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

FILE = "<script>"
# The global that receives the last expression, and the function that holds a script with a `return`.
# No script can use these names, since they are not identifiers.
RESULT, BODY = "<result>", "<body>"

_FENCED = re.compile(r"(\s*)(`{3,}|~{3,})[^\n`]*(\n.*?)(?:\2`*\s*)?", re.S)
_INDENTED = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]")
_MAIN_TESTS = ("__name__ == '__main__'", "'__main__' == __name__")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.expr)


class Script(NamedTuple):
    code: CodeType
    """Running it sets the global `RESULT`, or defines `BODY`, or neither."""
    has_body: bool
    last_line: int
    """Where its last statement starts."""


def compile_script(text: str) -> Script:
    tree = _parse(_unwrap(text))
    block = _last_block(tree.body)
    last_line = block[-1].lineno if block else 1
    last = block[-1] if block and isinstance(block[-1], ast.Expr) else None
    if "return" in text and any(isinstance(node, ast.Return) for node, _ in _statements(tree.body)):
        if last:
            block[-1] = ast.Return(last.value, **_position(last))
        return Script(_compile_as_function(tree), has_body=True, last_line=last_line)
    if last:
        position = _position(last)
        block[-1] = ast.Assign([ast.Name(RESULT, ast.Store(), **position)], last.value, **position)
    return Script(_compile(tree), has_body=False, last_line=last_line)


def line(number: int) -> str:
    """Returns a line of the latest script."""
    return linecache.getline(FILE, number)


def _unwrap(text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if text.lstrip().startswith(("```", "~~~")) and (fenced := _FENCED.fullmatch(text)):
        text = "\n" * fenced[1].count("\n") + fenced[3]
    return textwrap.dedent(text) if _INDENTED.match(text) else text


def _parse(text: str) -> ast.Module:
    # `traceback`, `warnings` and `inspect` find the source here.
    linecache.cache[FILE] = (len(text), None, [f"{it}\n" for it in text.split("\n")], FILE)
    if not _INDENTED.match(text):
        return ast.parse(text, FILE)
    # A comment or the inside of a string is further left than the code, so dedenting did not help.
    try:
        tree = ast.parse(f"if 1:\n{text}", FILE)
    except SyntaxError as error:
        error.lineno = error.lineno and error.lineno - 1
        raise
    wrapper = ast.increment_lineno(tree, -1).body[0]
    assert isinstance(wrapper, ast.If)
    tree.body[:1] = wrapper.body
    return tree


def _last_block(body: list[ast.stmt]) -> list[ast.stmt]:
    """The script's last expression may be under `if __name__ == "__main__"`."""
    if body and isinstance(last := body[-1], ast.If) and isinstance(test := last.test, ast.Compare):
        names = [it.id for it in (test.left, *test.comparators) if isinstance(it, ast.Name)]
        if names == ["__name__"] and ast.unparse(test) in _MAIN_TESTS:
            return last.body
    return body


def _statements(block: list[Any]) -> Iterator[tuple[ast.AST, list[Any]]]:
    """Yields each statement that is outside any function or class, with the list that holds it."""
    for node in block:
        yield node, block
        if not isinstance(node, _SCOPES):
            for field in ("body", "orelse", "finalbody", "handlers", "cases"):
                yield from _statements(getattr(node, field, []))


def _compile_as_function(tree: ast.Module) -> CodeType:
    """Only a function can return. Its variables are declared global, so that it still acts as a module."""
    futures = [it for it in tree.body if isinstance(it, ast.ImportFrom) and it.module == "__future__"]
    body = [it for it in tree.body if it not in futures]
    for node, block in _statements(body):
        if isinstance(node, ast.AnnAssign):
            node.simple = 0  # Otherwise the name could not be global.
        elif isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            # A function may not contain this statement.
            call = ast.parse(f"exec({ast.unparse(node)!r}, globals())").body[0]
            block[block.index(node)] = ast.increment_lineno(call, node.lineno - 1)

    def compile_with(kind: type[ast.FunctionDef | ast.AsyncFunctionDef]) -> CodeType:
        arguments = ast.arguments([], [], None, [], [], None, [])
        function = kind(BODY, arguments, body, [], None, None, [], **_position(body[0]))
        return _compile(ast.Module([*futures, function], []))

    # A script that awaits nothing must run outside the event loop, since it may start one itself.
    kind: type[ast.FunctionDef | ast.AsyncFunctionDef] = ast.FunctionDef
    try:
        module = compile_with(kind)
    except SyntaxError:
        module = compile_with(kind := ast.AsyncFunctionDef)
    code = next(it for it in module.co_consts if isinstance(it, CodeType) and it.co_name == BODY)
    if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR):
        raise SyntaxError("'yield' outside function")
    if names := [name for name in (*code.co_varnames, *code.co_cellvars) if name.isidentifier()]:
        body.insert(0, ast.Global(names, **_position(body[0])))
    return compile_with(kind)


def _compile(tree: ast.Module) -> CodeType:
    return compile(tree, FILE, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)  # type: ignore[no-any-return]


def _position(node: ast.stmt) -> dict[str, Any]:
    return {"lineno": node.lineno, "col_offset": node.col_offset}
