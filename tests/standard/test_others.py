"""The text, calculator, notes and dates plugins. Their unit tests have the breadth."""


def test_sorting_reads_a_spreadsheets_numbers_and_keeps_its_line_endings(standard):
    text = standard("text")
    column = {"text": "\ufeff1,234\r\n999\r\n−5\r\n", "order": "numeric"}
    assert "decimal_mark" in text.failure("sort_lines", column)
    assert text.call("sort_lines", column | {"decimal_mark": "."}) == "\ufeff−5\r\n999\r\n1,234\r\n"


def test_a_calculation_keeps_every_digit(standard):
    calculator = standard("calculator")
    assert (
        calculator.call("calculate", {"expression": "123456789012345678901 − 1,234.50"})
        == "123456789012345677666.5"
    )
    assert "nested too deeply" in calculator.failure("calculate", {"expression": "abs(" * 1000})


def test_replacing_a_note_returns_what_it_said(standard):
    notes = standard("notes")
    notes.call("remember", {"title": "Door", "text": "The code is 1234."})
    assert notes.call("remember", {"title": "door", "text": "It is blue."}).endswith("The code is 1234.")


def test_a_date_is_read_only_if_it_has_one_meaning(standard):
    dates = standard("dates")
    assert dates.call("add_time", {"time": "3/25/2026 2:30\u202fPM"})["time"] == "2026-03-25T14:30:00Z"
    assert "ambiguous" in dates.failure("add_time", {"time": "03/04/2026"})
