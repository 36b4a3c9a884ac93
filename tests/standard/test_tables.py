"""The tables plugin in the sandbox. Its rules for numbers and layouts are tested in plugins/tables/tests."""

import datetime

import openpyxl
import pytest


@pytest.fixture
def tables(standard):
    return standard("tables")


@pytest.fixture
def grant(tmp_path):
    return f"dirs = [{{ host = '{tmp_path}', guest = '/files' }}]\n"


def query(sql, path):
    return {"sql": sql, "tables": [{"path": path}]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_european_export_gives_the_right_total(tables, tmp_path, grant, encoding):
    text = "sep=;\r\nby;beløp;\r\nTromsø;1.210,50 €;\r\n\r\nTromsø;(20,25 €);\r\nTromsø;#N/A;\r\n"
    (tmp_path / "sales.csv").write_bytes(text.encode(encoding))
    data = tables.call("query_tables", query('SELECT "by", sum(beløp) FROM t', "sales.csv"), grant)
    assert data["rows"] == [["Tromsø", 1190.25]]


def test_a_workbook_is_described_and_its_sheets_are_named(tables, tmp_path, grant):
    book = openpyxl.Workbook()
    book.active.append(["day", "paid", "amount"])
    book.active.append([datetime.date(2024, 2, 29), True, 1.5])
    book.create_sheet("Costs").append(["item"])
    book.save(tmp_path / "book.xlsx")
    data = tables.call("describe_table", {"table": {"path": "/files/book.xlsx"}}, grant)
    assert (data["first_rows"], data["other_sheets"]) == ([["2024-02-29", True, 1.5]], ["Costs"])
    costs = {"path": "book.xlsx", "sheet": "Costs"}
    assert tables.call("convert_table", {"table": costs, "to": "csv"}, grant) == "item\n"


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("sale.csv", "no such file; /files has sales.csv"),
        ("/files", "it is a folder"),
        ("/elsewhere/sales.csv", "outside the granted folders"),
        ("../sales.csv", "outside the granted folders"),
    ],
)
def test_a_bad_path_is_explained(tables, tmp_path, grant, path, reason):
    (tmp_path / "sales.csv").write_text("a\n1\n")
    assert reason in tables.failure("describe_table", {"table": {"path": path}}, grant)


def test_a_path_with_no_grant_says_how_to_add_one(tables):
    assert 'guest = "/files"' in tables.failure("describe_table", {"table": {"path": "sales.csv"}})


def test_the_plugin_asks_for_a_folder(tables):
    done = tables.run("check", tables.home / "plugins/tables.wasm")
    assert "/files" in done.stdout + done.stderr


def test_deep_json_is_read_up_to_the_limit_and_refused_beyond_it(tables):
    def nested(depth):
        return {"table": {"text": '{"a": ' * depth + "1" + "}" * depth}}

    assert tables.call("describe_table", nested(64))["rows"] == 1
    assert "nested too deeply" in tables.failure("describe_table", nested(5000))


def test_a_table_that_does_not_fit_in_memory_is_explained(tables, tmp_path, grant):
    (tmp_path / "large.json").write_text("[" + "[]," * 3_000_000 + "[]]")
    config = grant + 'limits = { memory = "64MiB" }'
    assert "ran out of memory: the limit is 64 MiB" in tables.failure(
        "query_tables", query("SELECT 1", "large.json"), config
    )


def test_a_million_rows_are_grouped_within_the_default_memory_and_fuel(tables, tmp_path, grant):
    regions, cents = ["east", "north", "south", "west"], [0] * 4
    with open(tmp_path / "orders.csv", "w", encoding="utf-8") as file:
        file.write("id,day,region,product,quantity,price\n")
        for row in range(1_000_000):
            price = row * 7919 % 300_000
            cents[row % 4] += price
            file.write(
                f"{row},2026-01-{1 + row % 28:02},{regions[row % 4]},part {row % 5000},7,{price / 100}\n"
            )
    sql = "SELECT region, count(*), round(sum(price) * 100) FROM t GROUP BY region"
    data = tables.call("query_tables", query(sql, "orders.csv"), grant + 'limits = { timeout = "10min" }')
    assert data["rows"] == [[region, 250_000, total] for region, total in zip(regions, cents, strict=True)]


@pytest.mark.parametrize(
    ("day", "warns"), [("31/12/2026", True), ("1-Jan-26 10:00", True), ("2026-12-31", False)]
)
def test_dates_that_do_not_sort_as_text_get_a_warning(tables, day, warns):
    answer = tables.answer(
        "query_tables", {"sql": "SELECT max(day) FROM t", "tables": [{"text": f"day\n{day}"}]}
    )
    assert ("do not sort" in answer.get("message", "")) == warns


def test_comment_lines_above_two_columns_are_skipped(tables):
    table = {"text": "# Exported: 2024-05-05\n# By: Ada\ncity,amount\nOslo,2\nBodø,3\n"}
    assert tables.call("query_tables", {"sql": "SELECT sum(amount) FROM t", "tables": [table]})["rows"] == [
        [5]
    ]
