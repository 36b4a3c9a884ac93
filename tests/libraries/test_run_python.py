"""The standard plugin `python`, built with one more package, and calling the tools of a second plugin."""

import base64
import json
import shutil
import threading
import zipfile

import pytest
from harness import REPOSITORY, first_block

GRANT = 'calls = ["*"]\n'
OTHERS = '''
from typing import Any, TypedDict
from toolcrib import Attachment, Output, ToolError, http, tool

class Count(TypedDict):
    words: int

@tool(output_schema=Count)
def word_count(text: str) -> Count:
    """Counts the words in a text."""
    return {"words": len(text.split())}

@tool(name="say-it")
def say(value: Any) -> str:
    """Repeats a value."""
    return f"said {value}"

def refuse() -> None:
    """Fails."""
    raise ToolError("no", data={"code": 7})

def draw() -> Output:
    """Makes a picture."""
    return Output("drawn", attachments=[Attachment("image/png", b"png", name="dot.png")])

def fetch(url: str) -> str:
    """Gets a page."""
    return http.get(url).text
'''
PACKAGE = {
    "hello/__init__.py": "WORD = 'hello'",
    "hello/extra.py": "WORD = 'extra'",
    "py_greeter-1.0.dist-info/METADATA": "Metadata-Version: 2.2\nName: py-greeter\nVersion: 1.0\n",
    "py_greeter-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
}


class Plugin:
    def __init__(self, project):
        self.project = project

    def answer(self, code, *flags, config=GRANT):
        done = self.project.run(
            "call", "--json", *flags, "run_python", json.dumps({"code": code}), config=config
        )
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def result(self, code, *flags, config=GRANT):
        """Returns the message and the data of a script that must succeed."""
        answer = self.answer(code, *flags, config=config)
        assert answer["status"] == "success", answer["error"]["message"]
        return answer.get("message"), answer.get("data")

    def data(self, code, *flags, config=GRANT):
        return self.result(code, *flags, config=config)[1]

    def error(self, code, *flags, config=GRANT):
        answer = self.answer(code, *flags, config=config)
        assert answer["status"] == "error", answer
        return answer["error"]["message"].removeprefix("run_python: ")


@pytest.fixture(scope="module")
def python(workshop):
    project = workshop.project("python")
    shutil.copytree(REPOSITORY / "plugins/python", project.source, ignore=shutil.ignore_patterns(".*"))
    wheel = project.home / "py_greeter-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        record = "py_greeter-1.0.dist-info/RECORD"
        for path, text in (PACKAGE | {record: "".join(f"{it},,\n" for it in [*PACKAGE, record])}).items():
            archive.writestr(path, text)
    settings = project.source / "pyproject.toml"
    settings.write_text(settings.read_text().replace("= []", f'= ["Py_Greeter @ {wheel.as_uri()}"]'))
    project.build()
    others = workshop.build("others", {"tools.py": OTHERS})
    shutil.copy(others.home / "plugins/others.wasm", project.home / "plugins")
    return Plugin(project)


def test_a_script_calls_tools_and_gets_their_data_or_else_their_message(python):
    code = """
import datetime
from tools import word_count
counts = [await tools.word_count(text=t) for t in ["a b", "c"]]
print(await tools["say-it"](value={datetime.date(2020, 1, 2): "é"}), await word_count({"text": ""}))
sum(c["words"] for c in counts)
"""
    assert python.result(code) == ("said {'2020-01-02': 'é'} {'words': 0}", 3)


def test_gathered_calls_and_requests_run_at_once(python, web):
    everyone = threading.Barrier(3, timeout=20)
    web.routes["/meet"] = lambda _: (200, [], b"%d" % everyone.wait())
    code = f"""
from toolcrib import http
from toolcrib._component.adapters.event_loop import send  # what httpx and aiohttp use
url = "{web.url}/meet"
async def get():
    return (await send(http.Request("GET", url))).text
sorted(await asyncio.gather(tools.fetch(url=url), get(), tools.fetch(url=url)))
"""
    assert python.data(code, config=f"{GRANT}{web.grant}[plugins.others]\n{web.grant}") == ["0", "1", "2"]


def test_a_timeout_cancels_a_call(python, web):
    web.routes["/never"] = lambda _: web.closing.wait(60) and None
    code = f"""
try:
    async with asyncio.timeout(0.1):
        await tools.fetch(url="{web.url}/never")
except TimeoutError:
    return await tools.word_count(text="late")
"""
    assert python.data(code, config=f"{GRANT}[plugins.others]\n{web.grant}") == {"words": 1}


def test_a_failed_call_raises_with_its_kind(python):
    code = """
errors = await asyncio.gather(tools.refuse(), tools.nope(), tools.word_count(), return_exceptions=True)
try:
    await tools.refuse()
except ToolError as error:
    return [it.kind for it in errors], error.message, error.data
"""
    assert python.data(code) == [
        ["tool-error", "unknown-tool", "invalid-arguments"],
        "refuse: no",
        {"code": 7},
    ]


def test_without_the_grant_it_is_a_plain_interpreter(python):
    error = python.error("print(dir(tools), search_tools('words'))\nawait tools.draw()", config="")
    assert "(kind: not-allowed)\n  line 2: " in error
    assert "[] # There are no tools." in error


def test_an_error_gives_the_scripts_lines_then_what_was_printed_then_the_calls(python):
    code = (
        "def share(n):\n    return 1 / n\nprint('so far')\nshare((await tools.word_count(text=''))['words'])"
    )
    own, _, calls = python.error(code).partition("so far")
    assert own == (
        "ZeroDivisionError: division by zero\n"
        "  line 4: share((await tools.word_count(text=''))['words'])\n"
        "  line 2, in share: return 1 / n\n"
        "Printed before the error:\n"
    )
    assert "word_count" in calls


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("```python\nx = 1\ny = (\n```", "SyntaxError: '(' was never closed\n  line 3: y = ("),
        ("  x = 1\n# note\n  y = = 2", "SyntaxError: invalid syntax\n  line 3: y = = 2"),
        ("x = 1\nbreak\nreturn x", "SyntaxError: 'break' outside loop\n  line 2: break"),
        ("word_count(text='a')", "(the tool is `await tools.word_count(...)`)\n  line 1"),
        ("saved.key = 1", "AttributeError: 'Saved' object has no attribute 'key'"),
        ("\ntools.refuse()", "ToolError: refuse: no (kind: tool-error)\n  line 2: tools.refuse()"),
        ("await asyncio.sleep(0)\nnext(iter([]))", "StopIteration\n  line 2"),
        ("total = 1\ntotl", "Did you mean: 'total'?\n  line 2: totl"),
        ("tools.draw()[0]", "(is an `await` missing?)\n  line 1"),
        ("await tools.word_count('a')", "TypeError: word_count takes keyword arguments"),
        ("await tools.word_count(text=object())", "TypeError: a value of type object cannot be written"),
        ("import sys\nsys.exit(3)", "SystemExit: the script exited with 3\n  line 2: sys.exit(3)"),
        (
            "def f():\n    f()\nf()",
            "RecursionError: maximum recursion depth exceeded\n  line 3: f()\n  line 2,",
        ),
        ("x = 1\nawait asyncio.Event().wait()", "can never happen\n  line 2: await asyncio.Event().wait()"),
        ("try:\n    {}['a']\nexcept KeyError as e:\n    raise OSError from e", "by KeyError: 'a'\n  line 2"),
        (
            "async with asyncio.TaskGroup() as group:\n    group.create_task(tools.refuse())",
            "ToolError: refuse: no (kind: tool-error)\n  line 1",
        ),
    ],
)
def test_errors_are_clear(python, code, expected):
    error = python.error(code)
    assert expected in error
    assert ".py" not in error
    assert "Future" not in error


MAIN = "import asyncio\nasync def main():\n    return (await tools.word_count(text='a b'))['words']\n"


@pytest.mark.parametrize(
    "code",
    [
        "\ufeff```py\r\n    x = 1\r\n    x + 1\r\n```\r\n",
        "    text = '''a\nb'''\n    len(text.split())",
        f"{MAIN}if __name__ == '__main__':\n    asyncio.run(main())",
        f"{MAIN}await asyncio.sleep(0)\nn = asyncio.run(main())\nawait asyncio.sleep(0.001)\nn",
        f"{MAIN}asyncio.get_event_loop().run_until_complete(main())",
        f"{MAIN}return asyncio.run(main())",
        f"{MAIN}main()",
        f"{MAIN}await asyncio.to_thread(len, [asyncio.current_task().get_name(), await main()])",
        "from __future__ import annotations\nfrom math import *\nn: int = 0\ndef add():\n    global n\n"
        "    n += floor(2.5)\nadd()\ntry:\n    return n\nexcept:\n    pass\n5",
        "import dataclasses, pickle\n@dataclasses.dataclass\nclass A:\n    n: 'int'\n"
        "pickle.loads(pickle.dumps(A(2))).n",
        "import colorsys, netrc\nlen(colorsys.rgb_to_hsv(0, 0, 0)) - 1",
    ],
)
def test_scripts_work_as_models_write_them(python, code):
    assert python.result(code) == (None, 2)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x = 1", ("The script printed nothing, and has no result.", None)),
        ("print('a')\nexit()\nprint('b')", ("a", None)),
        (
            "import datetime, decimal\n(0, {2, 1}, datetime.date(2020, 1, 2), decimal.Decimal('0.10'))",
            (None, [0, [1, 2], "2020-01-02", "0.10"]),
        ),
        (
            "[2**64 - 1, 2**64]",
            ("[integers of more than 64 bits are given as strings]", [2**64 - 1, str(2**64)]),
        ),
        ("print('a')\n[float('nan')]", ("a\n[nan]", None)),
        ("x = []\nfor _ in range(150): x = [x]\nx", ("[" * 151 + "]" * 151, None)),
        ("[['\\\"[' * 200]] * 2", (None, [['"[' * 200]] * 2)),
        ("asyncio.gather(tools.word_count(text='a'))", (None, [{"words": 1}])),
        (
            "import logging, sys, threading\nprint(1, file=sys.stderr)\nlogging.warning(2)\n"
            "threading.Thread(target=print, args=['\\ud800']).start()",
            ("1\nWARNING:root:2\n\\ud800", None),
        ),
        ("tools.draw()\n0", ("RuntimeWarning: coroutine 'tools.draw' was never awaited (line 1)", 0)),
        (
            "asyncio.create_task(asyncio.sleep(60))\nawait asyncio.sleep(0)",
            ("[the script ended without awaiting 1 of its tasks, which were cancelled]", None),
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_the_result_is_exact_json_or_else_text(python, code, expected):
    assert python.result(code) == expected


def test_printed_text_has_a_limit(python):
    message, data = python.result("print('x' * (4 << 20) + 'y' * 9)\n1")
    assert (message.lstrip("x"), data) == ("\n[10 more bytes were dropped: a script may print 4 MiB]", 1)


def test_stubs_come_from_the_schemas(python):
    code = "[dir(tools), search_tools('count words', 1), await describe_tool('say-it', 'word_cont')]"
    names, found, described = python.data(code)
    assert {"say-it", "word_count"} <= set(names)
    assert "class WordCountResult(TypedDict):\n    words: int" in found
    assert "async def word_count(*, text: str) -> WordCountResult:" in found
    assert 'tools["say-it"]' in described
    assert "# There is no tool 'word_cont'." in described


def test_saved_values_reach_the_sessions_next_script(python):
    session = ("--session", "one")
    python.result("saved['a'] = []\nsaved['a'].append(1)\nsaved['b'] = saved['c'] = 0", *session)
    python.result("saved['a'].append(2)\ndel saved['c']", *session)
    python.error("saved['a'].append(3)\nsaved['b'] = 1\n1 / 0", *session)
    assert "saved['a'] must be JSON" in python.error("saved['b'] = 1\nsaved['a'].append({3})", *session)
    assert "a key must be a str, not 1\n  line 1" in python.error("saved['d'] = [{1: 2}]", *session)
    assert python.data("saved", *session) == {"a": [1, 2], "b": 0}
    assert python.data("len(saved)", "--session", "two") == 0
    assert "`saved` needs a session" in python.error("saved.get('a')")


def test_attachments_come_back_up_to_the_hosts_limit(python):
    files = python.answer("await tools.draw()\nattach('é', 'text/csv', 'a.csv')")["attachments"]
    parts = [(it["mime_type"], it["metadata"]["name"], base64.b64decode(it["data"])) for it in files]
    assert parts == [("text/csv", "a.csv", "é".encode()), ("image/png", "dot.png", b"png")]
    answer = python.answer("await tools.draw()\nfor n in range(65): attach(bytes([n]))")
    assert len(answer["attachments"]) == 64
    assert "2 of 66 attachments were left out" in answer["message"]


def test_an_added_package_is_imported_and_named(python):
    code = "import sys\nearly = 'hello' in sys.modules\nimport hello.extra\n[early, hello.extra.WORD]"
    assert python.data(code) == [True, "extra"]
    assert "standard library, py-greeter (as hello)." in python.data("describe_tool('run_python')")


def test_a_script_has_the_plugins_limits(python):
    assert python.answer("while True: pass", "--fuel", "50000000")["error"]["kind"] == "out-of-fuel"
    assert python.answer("bytearray(1 << 30)")["error"]["kind"] == "out-of-memory"


def test_a_script_and_its_calls_take_little_fuel(python):
    def fuel(code):
        answer = python.answer(code)
        assert answer["status"] == "success"
        return answer["usage"]["fuel"]

    assert fuel("1 + 1") < 1_500_000
    assert fuel("for _ in range(50): await tools.word_count(text='a b')") < 6_000_000


@pytest.mark.parametrize("page", ["docs/scripts.md", "plugins/python/README.md"])
def test_the_manuals_script_runs(python, page):
    assert python.data(first_block(page, "python")) == 3


def test_a_call_that_is_kept_and_never_awaited_is_reported(python):
    message, _ = python.result("calls = [tools.draw() for _ in 'ab']\nprint('drew', len(calls))")
    assert message.startswith("drew 2") and "'tools.draw' was never awaited" in message
