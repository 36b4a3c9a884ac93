import unittest
from typing import Any

import tools
from toolcrib import ToolError
from toolcrib.testing import Host

call = Host(tools).call


def select(text: str, sql: str = "SELECT * FROM t") -> Any:
    return call("query_tables", sql=sql, tables=[{"text": text}])


class LayoutTest(unittest.TestCase):
    def test_untidy_files_give_the_clean_result(self) -> None:
        clean = select("city,n\nOslo,1\nBergen,2\n").data
        for text in [
            "\ufeffsep=;\r\ncity;n\r\nOslo;1\r\nBergen;2",
            "sep=:\ncity:n\nOslo:1\nBergen:2\n",
            "city,n\rOslo,1\rBergen,2\r",
            "\n\ncity,n\n\nOslo,1\n  \n,\nBergen,2\n,\n\n",
            "city,n,\nOslo,1,\nBergen,2,\n",
            "city,n\nOslo,1,\n,,\nBergen,2,\n",
            ",city,n\n,Oslo,1\n,Bergen,2\n",
            'city, n\n"Oslo", "1"\nBergen, 2\n',
            "```csv\ncity,n\nOslo,1\nBergen,2\n```\n",
            "Sales\n\ncity;n\nOslo;1\nBergen;2\n",
            "Sales,\n,\ncity,n\nOslo,1\nBergen,2\n",
        ]:
            with self.subTest(text):
                self.assertEqual(select(text).data, clean)

    def test_a_skipped_title_and_a_row_of_totals_are_mentioned(self) -> None:
        found = select("Sales,,\ncity,2023,2024\nOslo,1,2\nTotal,1,2\n")
        self.assertEqual(found.data["columns"], ["city", "2023", "2024"])
        self.assertRegex(found.message, "(?s)skipped: `Sales`.*`Total`, looks like a total")

    def test_a_single_column_may_have_decimal_commas(self) -> None:
        self.assertEqual(select("amount\n10,50\n20,25\n").data["rows"], [[10.5], [20.25]])

    def test_quoted_lines_may_cross_batches(self) -> None:
        text = "n,note\n" + '1,"a\nb,c\nd"\n' * 30_000 + "2,plain\n" * 30_000
        rows = select(text, "SELECT note, sum(n) FROM t GROUP BY note").data["rows"]
        self.assertEqual(rows, [["a\nb,c\nd", 30_000], ["plain", 60_000]])

    def test_an_unnamed_column_with_a_late_value_is_kept(self) -> None:
        text = "n,\n" + "1,\n" * 60_000 + "1,late\n"
        self.assertEqual(select(text, "SELECT max(column_2) FROM t").data["rows"], [["late"]])

    def test_a_fault_names_its_row(self) -> None:
        for text, reason in [
            ("a,b\n" + "1,2\n" * 50_000 + "1\n1,2,3\n", "row 50003 has 3 cells"),
            ('a,b\n1,2\n3,"x\n4,5\n', "row 3 opens a quote"),
            ('{"a": 1}\n\n{"a": }\n', "line 3"),
            ("a\0,\0b\0", "UTF-16"),
            ('[{"a": ' + "[" * 5000 + "]" * 5000 + "}]", "nested too deeply"),
        ]:
            with self.subTest(reason), self.assertRaisesRegex(ToolError, reason):
                select(text)


class LoadingTest(unittest.TestCase):
    def test_columns_that_a_query_does_not_name_still_join_and_count(self) -> None:
        tables = [{"name": "a", "text": "x,the id\np,1\nq,2"}, {"name": "B", "text": "y,The ID\nr,2"}]
        for sql, rows in [
            ("SELECT x, y FROM a NATURAL JOIN b", [["q", "r"]]),
            ('SELECT X, Y FROM A JOIN b USING ("the id")', [["q", "r"]]),
            ("SELECT count(*) FROM a", [[2]]),
        ]:
            with self.subTest(sql):
                self.assertEqual(call("query_tables", sql=sql, tables=tables).data["rows"], rows)

    def test_a_result_over_the_output_limit_is_explained(self) -> None:
        with self.assertRaisesRegex(ToolError, "16 MiB. Select fewer columns"):
            select("n\n" + "1\n" * 20, "SELECT hex(zeroblob(500000)) FROM t")
        with self.assertRaisesRegex(ToolError, "16 MiB. Use query_tables"):
            call("convert_table", table={"text": "n" * 10_000 + "\n" + "1\n" * 2000}, to="json")

    def test_rows_are_compared_by_key_whatever_their_order(self) -> None:
        before, after = "a,b,n\nx,1,5\nx,2,6\ny,1,7\n", "a,b,n\ny,1,8\nz,1,0\nx,2,6.0\nx,1,9\n"
        data = call(
            "compare_tables", before={"text": before}, after={"text": after}, key=["a", "b"], limit=1
        ).data
        self.assertEqual(data["counts"], {"added": 1, "removed": 0, "changed": 2})
        self.assertEqual(data["added"], [{"a": "z", "b": "1", "n": "0"}])
        self.assertEqual(
            data["changed"], [{"key": {"a": "x", "b": "1"}, "cells": {"n": {"from": "5", "to": "9"}}}]
        )

    def test_a_repeated_key_is_found_on_either_side(self) -> None:
        once, twice = {"text": "id\n1"}, {"text": "id\n1\n1"}
        for side, before, after in [("before", twice, once), ("after", once, twice)]:
            with (
                self.subTest(side),
                self.assertRaisesRegex(ToolError, f"`{side}` has two rows with the key 1"),
            ):
                call("compare_tables", before=before, after=after, key=["id"])
