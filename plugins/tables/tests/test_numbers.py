import csv
import io
import json
import unittest
from typing import Any

import tools
from toolcrib import Output, ToolError
from toolcrib.testing import Host

call = Host(tools).call


def table(*cells: str, delimiter: str = ",", **more: str) -> dict[str, str]:
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("id", "amount"), *enumerate(cells)])
    return {"text": out.getvalue(), **more}


def query(sql: str, source: dict[str, str]) -> Output:
    return call("query_tables", sql=sql, tables=[source])


def values(source: dict[str, str], expression: str = "amount") -> list[Any]:
    return [row[0] for row in query(f"SELECT {expression} FROM t", source).data["rows"]]


NOTATIONS = [
    {"1,234.50": 1234.5, "20.25": 20.25},
    {"10,50": 10.5, "20,25": 20.25, "1.234": 1234},
    {"1.234.567": 1234567, "1.000": 1000},
    {"1,234,567": 1234567, "12,34,567": 1234567, "1,000": 1000},
    {"1 234,5": 1234.5, "1\u00a0000": 1000, "2\u202f000\u202f000": 2000000},
    {"1'234.5": 1234.5, "1\u2019000": 1000},
    {"$1,200.00": 1200, "-$5": -5, "$-6": -6, " $ (7.50) ": -7.5, "($8)": -8, " $ -   ": None, "9": 9},
    {"1.200,50 €": 1200.5, "€3": 3},
    {"EUR 5": 5, "1.5 EUR": 1.5},
    {"Rs. 1,00,000": 100000, "Rs.5": 5, "Rs.00": 0},
    {"R$ 1.200,50": 1200.5},
    {"12%": 0.12, "(2.5 %)": -0.025, "50%-": -0.5, "n/a": None},
    {"(12)": -12, "13-": -13, "\u221214": -14, "+5": 5, " 6 ": 6, "-": None},
    {".5": 0.5, "-.5": -0.5, "1E+05": 100000, "2e-3": 0.002, "0.125": 0.125},
    {"1,5E+03": 1500, "0,125": 0.125},
    {"7": 7} | dict.fromkeys(["N/A", "#N/A", "NA", "NULL", "#DIV/0!", "#VALUE!", "NaN", "\u2014", " ", ""]),
]


class NotationTest(unittest.TestCase):
    def test_each_notation_gives_its_value_in_every_tool(self) -> None:
        for numbers in NOTATIONS:
            for delimiter in ",;\t":
                with self.subTest(numbers=numbers, delimiter=delimiter):
                    source, expected = table(*numbers, delimiter=delimiter), list(numbers.values())
                    self.assertEqual(values(source), expected)
                    converted = str(call("convert_table", table=source, to="json").message)
                    self.assertEqual([row["amount"] for row in json.loads(converted)], expected)
                    summary = call("describe_table", table=source).data["columns"][1]
                    self.assertEqual(summary["min"], min(it for it in expected if it is not None))
                    compared = call("compare_tables", before=source, after={"text": converted}, key=["id"])
                    self.assertEqual(compared.data["changed"], [])

    def test_a_missing_value_is_not_greater_than_a_number(self) -> None:
        found = query("SELECT count(*) FROM t WHERE amount > 100", table("50", "N/A", "150"))
        self.assertEqual(found.data["rows"], [[1]])

    def test_text_and_codes_stay_as_written(self) -> None:
        for cells in [
            ["NA", "NO", "SE"],
            ["NA"],
            ["0150", "5003"],
            ["12345678901234567890", "1"],
            ["+4712345678", "+4687654321"],
            ["2024-01-05", "-"],
            ["CAD100", "CAD200"],
            ["1e999", "1"],
        ]:
            with self.subTest(cells):
                self.assertEqual(values(table(*cells)), cells)

    def test_a_percentage_is_explained(self) -> None:
        self.assertIn("5% is 0.05", str(query("SELECT amount FROM t", table("12%")).message))

    def test_a_late_cell_decides_for_the_whole_column(self) -> None:
        source = {"text": "id;amount\n" + "1;1.000\n" * 40_000 + "2;0,5\n"}
        self.assertEqual(values(source, "sum(amount)"), [40_000_000.5])

    def test_numbers_in_json_strings_are_numbers_in_a_query(self) -> None:
        source = {"text": '[{"amount": "1,234.50"}, {"amount": 20.25}, {"amount": ""}]'}
        self.assertEqual(values(source, "sum(amount)"), [1254.75])

    def test_json_keeps_its_types_in_a_query(self) -> None:
        text = '[{"a": 1234567890123456789, "b": true, "c": "", "d": 1.234}, {"b": false, "c": "x"}]'
        self.assertEqual(
            query("SELECT * FROM t", {"text": text}).data["rows"],
            [[1234567890123456789, 1, "", 1.234], [None, 0, "x", None]],
        )

    def test_conversion_rounds_nothing(self) -> None:
        text = '[{"a": 123456789012345678901234567890, "b": 0.12345678901234567890123, "c": [1e400]}]'
        as_csv = str(call("convert_table", table={"text": text}, to="csv").message)
        self.assertEqual(as_csv, "a,b,c\n123456789012345678901234567890,0.12345678901234567890123,[1e400]\n")
        self.assertEqual(call("convert_table", table={"text": text}, to="json").message, text)
        self.assertIn(
            '"b": 0.12345678901234567890123,',
            str(call("convert_table", table={"text": as_csv}, to="json").message),
        )

    def test_a_changed_currency_or_last_digit_is_a_change(self) -> None:
        for was, now in [("$5", "€5"), ("0.10000000000000000001", "0.1")]:
            with self.subTest(was):
                data = call("compare_tables", before=table(was), after=table(now), key=["id"]).data
                self.assertEqual(data["changed"][0]["cells"], {"amount": {"from": was, "to": now}})


class DoubtTest(unittest.TestCase):
    DOUBTS = (
        (table("1,234", "5"), "`1,234`.*`decimal`"),
        (table("1.234", "5", delimiter=";"), "`1.234`.*`decimal`"),
        (table("$5", "€6"), r"`\$5` and `€6`"),
        (table("5%", "6"), "`6` and `5%`"),
        (table("12", "about 15"), "`about 15`"),
        (table("1.5", "2,5"), "`2,5`"),
    )

    def test_calculating_with_a_doubtful_column_is_an_error(self) -> None:
        for source, reason in self.DOUBTS:
            for use in [
                "sum(amount)",
                'max(t."amount")',
                "amount > 100",
                "2 * [amount]",
                "CAST(amount AS REAL)",
            ]:
                with (
                    self.subTest(source=source, use=use),
                    self.assertRaisesRegex(ToolError, f"`amount`.*{reason}"),
                ):
                    values(source, use)

    def test_any_other_use_of_it_gets_a_warning_from_every_tool(self) -> None:
        for source, reason in self.DOUBTS:
            with self.subTest(source):
                found = query("SELECT sum(x) FROM (SELECT amount AS x FROM t)", source)
                for text in [
                    found.message,
                    found.data["warnings"][0],
                    call("describe_table", table=source).message,
                    call("convert_table", table=source, to="json").instruction,
                    call("compare_tables", before=source, after=table("1"), key=["id"]).message,
                ]:
                    self.assertRegex(str(text), f"Warning: column `amount`.*{reason}")

    def test_a_query_that_does_not_read_it_gets_none(self) -> None:
        self.assertIsNone(query("SELECT sum(id) FROM t", table("12", "about 15")).message)

    def test_decimal_settles_it(self) -> None:
        self.assertEqual(values(table("1,234", decimal=".")), [1234])
        self.assertEqual(values(table("1,234", decimal=",")), [1.234])
        self.assertEqual(values(table("1.234", decimal=",")), [1234])

    def test_another_column_settles_it_and_is_named(self) -> None:
        found = query("SELECT amount FROM t", {"text": "price;amount\n2,5;1.234"})
        self.assertEqual(found.data["rows"], [[1234]])
        self.assertIn("as in column `price`", str(found.message))

    def test_a_plain_point_is_decimal_in_a_comma_separated_file(self) -> None:
        self.assertEqual(values(table("1.234")), [1.234])

    def test_the_function_that_the_message_offers_gives_the_numbers(self) -> None:
        source = table("1.200,5", "about 15", "€3")
        with self.assertRaisesRegex(ToolError, r"""number\("amount", ','\)"""):
            values(source, "sum(amount)")
        self.assertEqual(values(source, "number(amount, ',')"), [1200.5, None, 3])

    def test_a_sum_of_plain_text_gets_a_warning(self) -> None:
        found = query("SELECT sum(amount) FROM t", table("12 kg", "1,200 kg"))
        self.assertIn("`amount` is text", str(found.message))
