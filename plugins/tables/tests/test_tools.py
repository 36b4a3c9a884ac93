import json
import tempfile
import unittest
from pathlib import Path
from typing import Any

import tools
from toolcrib import ToolError
from toolcrib.testing import Host

SALES = 'city,zip,unit price\nOslo,0150,10\nBergen,5003,2.5\n"Oslo",0151,\n'
call = Host(tools).call


def query(sql: str, text: str = SALES, **more: object) -> Any:
    return call("query_tables", sql=sql, tables=[{"text": text}], **more).data


def convert(text: str, to: str) -> str:
    return str(call("convert_table", table={"text": text}, to=to).message)


class DescribeTest(unittest.TestCase):
    def test_numbers_get_a_range_and_postcodes_stay_text(self) -> None:
        city, zip_code, price = call("describe_table", table={"text": SALES}).data["columns"]
        self.assertEqual(city["commonest"], {"Oslo": 2, "Bergen": 1})
        self.assertEqual(zip_code["type"], "text")
        self.assertEqual(
            (price["type"], price["empty"], price["min"], price["mean"]), ("number", 1, 2.5, 6.25)
        )

    def test_a_header_alone_is_a_table(self) -> None:
        data = call("describe_table", table={"text": "a,b\n"}).data
        self.assertEqual((data["rows"], data["columns"][1]["type"]), (0, "empty"))

    def test_files_are_read_in_the_encodings_of_spreadsheets(self) -> None:
        for encoding in ["utf-8", "utf-8-sig", "utf-16", "cp1252"]:
            with self.subTest(encoding), tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "a.csv")
                path.write_text("by;n\nTromsø;1,5\n", encoding=encoding)
                # Called directly, because the sandbox is not granted this folder.
                data = tools.describe_table(tools.Source(path=str(path))).data
                self.assertEqual((data["columns"][0]["name"], data["first_rows"]), ("by", [["Tromsø", 1.5]]))

    def test_bad_tables_are_explained(self) -> None:
        for table, reason in [
            ({}, "`text` or its `path`"),
            ({"text": " "}, "empty"),
            ({"text": "a,b\n1,2,3"}, "row 2 has 3 cells"),
            ({"text": "[1]", "format": "json"}, "list of objects"),
        ]:
            with self.subTest(table), self.assertRaisesRegex(ToolError, reason):
                call("describe_table", table=table)


class QueryTest(unittest.TestCase):
    def test_groups_and_totals(self) -> None:
        data = query('SELECT city, sum("unit price") AS total FROM t GROUP BY city ORDER BY total')
        self.assertEqual(
            (data["columns"], data["rows"]), (["city", "total"], [["Bergen", 2.5], ["Oslo", 10]])
        )

    def test_joins_tables_of_different_formats(self) -> None:
        tables = [{"name": "a", "text": "id,x\n1,p\n2,q"}, {"name": "b", "text": '[{"id": "2", "y": [1]}]'}]
        data = call("query_tables", sql="SELECT x, y FROM a JOIN b USING (id)", tables=tables).data
        self.assertEqual(data["rows"], [["q", "[1]"]])

    def test_says_when_rows_were_left_out(self) -> None:
        self.assertTrue(query("SELECT city FROM t", limit=2)["truncated"])
        self.assertFalse(query("SELECT city FROM t", limit=3)["truncated"])

    def test_a_mistake_lists_the_columns(self) -> None:
        with self.assertRaisesRegex(ToolError, r'no such column: town.*t\("city", "zip", "unit price"\)'):
            query("SELECT town FROM t")

    def test_only_select_runs(self) -> None:
        for sql in ["DELETE FROM t", "ATTACH ':memory:' AS other"]:
            with self.subTest(sql), self.assertRaisesRegex(ToolError, "only SELECT"):
                query(sql)

    def test_repeated_and_blank_headers_get_names(self) -> None:
        self.assertEqual(query("SELECT * FROM t", "a,A,\n1,2,3")["columns"], ["a", "A_2", "column_3"])


class ConvertTest(unittest.TestCase):
    def test_every_format_survives_a_round_trip(self) -> None:
        original = 'name,note,n\nÅse,"a|b, ""c""\nd",1\nBo,,2\n'
        for to in ["csv", "tsv", "json", "jsonl", "markdown"]:
            with self.subTest(to):
                self.assertEqual(convert(convert(original, to), "csv"), original)

    def test_text_formats_keep_a_number_as_written(self) -> None:
        self.assertEqual(convert("a,b\n1.50,1e3", "tsv"), "a\tb\n1.50\t1e3\n")

    def test_json_gets_numbers_and_nulls(self) -> None:
        self.assertEqual(
            json.loads(convert(SALES, "json"))[2], {"city": "Oslo", "zip": "0151", "unit price": None}
        )


class CompareTest(unittest.TestCase):
    def test_finds_each_kind_of_change(self) -> None:
        before, after = {"text": "id,n\n1,5\n2,6\n3,7"}, {"text": "id,n,new\n2,6,x\n3,eight,y\n4,9,z"}
        data = call("compare_tables", before=before, after=after, key=["id"]).data
        self.assertEqual(data["counts"], {"added": 1, "removed": 1, "changed": 1})
        self.assertEqual(
            data["changed"], [{"key": {"id": "3"}, "cells": {"n": {"from": "7", "to": "eight"}}}]
        )
        self.assertEqual((data["added_columns"], data["removed"]), (["new"], [{"id": "1", "n": "5"}]))

    def test_the_key_must_exist_and_be_unique(self) -> None:
        for key, reason in [("town", "no column `town`"), ("city", "two rows with the key Oslo")]:
            with self.subTest(key), self.assertRaisesRegex(ToolError, reason):
                call("compare_tables", before={"text": SALES}, after={"text": SALES}, key=[key])
