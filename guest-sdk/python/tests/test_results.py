"""What the model reads when a tool returns or raises."""

import pytest

from toolcrib import Attachment, Output, ToolError


@pytest.fixture
def run(plugin):
    return lambda statement: plugin(f"def f():\n    'Doc.'\n    {statement}").call("f")


@pytest.mark.parametrize(
    ("expression", "output"),
    [
        ("'text'", Output("text")),
        ("''", Output("")),
        ("None", Output()),
        ("False", Output(data=False)),
        ("date(2024, 1, 2)", Output("2024-01-02")),
        ("'a' + chr(0xDC80)", Output("a?")),
        ("[iter([1]), {date(2024, 1, 2): {1: 2}.values()}]", Output(data=[[1], {"2024-01-02": [2]}])),
        ("{2, 1}", Output(data=[1, 2])),
        ("(n for n in range(2))", Output(data=[0, 1])),
        ("[Decimal('1.10'), Path('/a'), b'\\xff']", Output(data=["1.10", "/a", "/w=="])),
        ("dataclasses.make_dataclass('P', ['x'])(enum.Enum('E', 'A').A)", Output(data={"x": 1})),
        ("Attachment('a/b', bytearray(1))", Output(attachments=(Attachment("a/b", b"\0"),))),
    ],
)
def test_a_return_value_becomes_text_or_data(run, expression, output):
    assert run(f"return {expression}") == output


def test_every_part_of_an_output_arrives(run):
    output = Output(
        "made",
        data={"n": 1},
        attachments=(Attachment("image/png", b"\xff", name="a.png", uri="file:///a.png"),),
        instruction="Be brief.",
        status="queued",
        client_event={"type": "done"},
        audio_url="https://a.test/a.mp3",
    )
    assert run(f"return {output!r}") == output


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("raise ValueError('no such city')", "no such city"),
        ("raise NotImplementedError", "NotImplementedError"),
        ("{}['a']", "KeyError: 'a'"),
        ("raise ExceptionGroup('many', [ValueError('a'), OSError('b')])", "a; b"),
        ("return object()", "a value of type object cannot be written as JSON"),
        ("return {(1, 2): 3}", "a key of type tuple cannot be written as JSON"),
        ("return float('nan')", "Out of range float"),
        ("return Output(5)", "`message` must be a str, not int"),
        ("return Output(client_event=[1])", "`client_event` must be a dict"),
        ("return Attachment('a/b', 'text')", "expected bytes, not str"),
    ],
)
def test_an_exception_is_an_error_with_its_message(run, statement, message):
    with pytest.raises(ToolError) as raised:
        run(statement)
    assert raised.value.output.message.startswith(message)


def test_a_tool_error_carries_data_and_an_instruction(run):
    with pytest.raises(ToolError) as raised:
        run("raise ToolError('no', data={'on': date(2024, 1, 2)}, instruction='Apologise.')")
    assert raised.value.output == Output("no", data={"on": "2024-01-02"}, instruction="Apologise.")


def test_an_async_tool_is_awaited(plugin):
    host = plugin("""
        async def f(n: int):
            "Doc."
            return await asyncio.gather(asyncio.sleep(0, n), asyncio.sleep(0.001, n + 1))
    """)
    assert host.call("f", n=1).data == [1, 2]
