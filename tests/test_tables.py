"""Finding tables, typing their columns, and querying them."""

import random
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from context_engine.readers import read_bytes
from context_engine.reduction import count_tokens
from context_engine.specialists.tables import QueryError, describe, query_by_rule, read_tables, run_query


def barred(*rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def tables(text):
    return read_tables([(text, ())])


def table(*rows):
    (found,) = tables(barred(*rows))
    return found


def column(*cells):
    return table(("Name", "Value"), *((f"row {n}", cell) for n, cell in enumerate(cells))).columns[1]


def contents(found):
    return {column.name: column.values for column in found.columns}


SALES = [("Region", "Item", "Market Cap", "销售额"), ("North", "Bolt", "$0.10", 5), ("North", "Nut", "$0.20", 7)]
SALES += [("South", "Gear", "$1,000.70", 7), ("Total", "", "$1,001.00", 19)]


@pytest.mark.parametrize(
    "text",
    [
        "Stock\n| Item | Units |\n| Bolt | 4 |\n| Nut | 5 |\n\nThat is all.",
        "|Item|Units|\n|:--|--:|\n|**Bolt**|4|\n| Nut   | 5 |",
        "Item | Units\n--- | ---\nBolt | 4\nNut | 5",
        "| Item | Units |\r\n| Bolt | 4 |\r\n| Nut | 5 |\r\n",
        "| Item  | Units |\n| Bolt  | 4     |\n| Nut   | 5     |",
        "Add these up, please:\nItem,Units\nBolt,4\nNut,5",
        "Stock\n\nItem\tUnits\nBolt\t4\nNut\t5\n",
        '{"stock": [{"Item": "Bolt", "Units": 4}, {"Item": "Nut", "Units": 5}]}',
        '{"Item": "Bolt", "Units": 4}\n{"Item": "Nut", "Units": 5}',
        "| Item | Units |\n| Bolt | 4 |\n| Item | Units |\n| Nut | 5 |\n| Source: the stock count |  |",
    ],
)
def test_a_table_is_found_however_it_is_written(text):
    assert [contents(found) for found in tables(text)] == [{"Item": ["Bolt", "Nut"], "Units": ["4", "5"]}]


def test_prose_holds_no_table():
    assert tables("Dear Ann, thanks for writing.\nWell, the goods came late.\nSadly, two were broken.") == []


def test_tables_are_numbered_across_sources_and_know_their_place():
    first = "Costs\n| a | b |\n| x | 1 |\n\n| c | d |\n| y | 2 |"
    found = read_tables([(first, [(0, "a.xlsx, sheet One"), (27, "a.xlsx, sheet Two")]), (barred("ef", "z3"), ())])
    assert [(t.name, t.source, t.place, t.title) for t in found] == [
        ("t1", 0, "a.xlsx, sheet One", "Costs"),
        ("t2", 0, "a.xlsx, sheet Two", ""),
        ("t3", 1, "", ""),
    ]


def test_a_table_that_runs_over_a_page_is_one():
    page = "| Item | Units |\n| Bolt | 4 |\n\n"
    assert [len(found) for found in read_tables([(page * 2, [(0, "p. 1"), (len(page), "p. 2")])])] == [2]


def test_a_first_row_of_figures_is_data_unless_they_are_years():
    assert contents(table(("Ann", 30), ("Bo", 40))) == {"column1": ["Ann", "Bo"], "column2": ["30", "40"]}
    assert list(contents(table(("", 2023, 2024), ("Sales", 30, 40)))) == ["column1", "2023", "2024"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234", "12", "", "—"], ["1234", "12", "", ""]),
        (["1.234,50", "7,5", "2.000"], ["1234.50", "7.5", "2000"]),
        (["1 234,50 €", "1'000 €"], ["1234.50", "1000"]),
        (["$(1,200)", "($5.50)", "-$3", "$ 4", "7-", "−8"], ["-1200", "-5.50", "-3", "4", "-7", "-8"]),
        (["12.5%", "(3)%", "-0.5 %"], ["12.5", "-3", "-0.5"]),
        (["12,34,567", "１２３"], ["1234567", "123"]),
        (["1.2万", "3亿元", "$1.5M"], ["12000", "300000000", "1500000"]),
        (["RM1,500", "Rs. 20", "2.5x"], ["1500", "20", "2.5"]),
        (["0.125", "1.250"], ["0.125", "1.250"]),
        (["0,125", "1,250"], ["0.125", "1.250"]),
        (["1001", "1002", "A-17"], ["1001", "1002", "A-17"]),
        (["00501", "10001"], ["00501", "10001"]),
        (["2024-03-05", "2024年3月6日", "7 Mar 2024", "March 8, 2024"], [f"2024-03-0{day}" for day in "5678"]),
        (["01/02/2024", "25/02/2024"], ["2024-02-01", "2024-02-25"]),
        (["01/02/2024", "2/25/24 1:05 PM"], ["2024-01-02", "2024-02-25 13:05:00"]),
        (["01.02.2024", "2024-02-30"], ["2024-02-01", ""]),
    ],
)
def test_cells_are_typed_as_people_write_them(cells, values):
    assert column(*cells).values == values


@given(
    st.lists(st.decimals(-(10**12), 10**12, places=2), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", "CHF {}"]),
    st.sampled_from(["-{}", "({})"]),
)
def test_any_amount_in_any_style_keeps_its_value(amounts, marks, money, negative):
    cells = [money.format(f"{abs(amount):,}".translate(str.maketrans(",.", marks))) for amount in amounts]
    typed = column(
        *(negative.format(cell) if amount < 0 else cell for cell, amount in zip(cells, amounts, strict=True))
    )
    assert (list(map(Decimal, typed.values)), typed.doubts) == (amounts, [])


@given(st.lists(st.lists(st.text("a1|\\ ,.-%(总", max_size=4), min_size=2, max_size=2), max_size=6))
def test_no_row_is_lost_between_the_file_and_the_table(rows):
    lines = ["Key,A,B", *(f'k{n},"{a}","{b}"' for n, (a, b) in enumerate([("x", "y"), *rows]))]
    (found,) = tables(read_bytes("\n".join(lines).encode(), "a.csv").text)
    assert contents(found)["Key"] == [f"k{n}" for n in range(len(rows) + 1)]


def test_an_ambiguous_column_is_never_guessed_silently():
    assert "1.234 could be meant the other way" in column("1.234", "5.678").doubts[0]
    dates = column("01/02/2024", "03/04/2024")
    assert dates.is_text and "day or the month first" in dates.doubts[0]
    assert "mixes $ and €" in column("$5", "€6").doubts[0]


def test_other_columns_settle_a_doubt():
    found = table(("a", "b", "c", "d"), ("1.234", "7,5", "01/02/2024", "25/02/2024"))
    assert [(c.values[0], c.doubts) for c in found.columns[::2]] == [("1234", []), ("2024-02-01", [])]


def test_a_cell_that_cannot_be_typed_is_null_and_reported_to_those_who_use_it():
    found = [table(("Item", "Units"), ("a", 4), ("b", "about 9"), ("c", 6))]
    rows = run_query(found, 'SELECT avg("Units"), min("Units (as written)") FILTER ("Units" IS NULL) FROM t1')
    assert rows.rows == [["5", "about 9"]]
    assert rows.doubts == ['t1: The column "Units" has 1 cell that is no number, left out as NULL: "about 9".']
    assert run_query(found, 'SELECT count("Item") FROM t1').doubts == []


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("a 1; b 2; Total 3", "a b"),
        ("甲 1; 乙 2; 小计 3; 丙 4; 华南小计 4; 合计 7", "甲 乙 丙"),
        ("a 1; b 2; North_Total 3; c 4; d 5; Total_South 9; Grand_total 12", "a b c d"),
        ("Total 30; a 10; b 20", "a b"),
        ("a 33.3; b 33.3; c 33.3; TOTAL: 100.0", "a b c"),
        ("a 10; b 20; Total 35", "a b"),
        ("a 10; b 20; c 60; _ 90", "a b c"),
        ("a 10; b 20; c 60; Total 90; Average 30", "a b c"),
        ("Shell 380; BP 240; Total_SE 200", "Shell BP Total_SE"),
        ("Shell 380; Total 200; BP 240", "Shell Total BP"),
        ("Partial 40; None 90; Total 7", "Partial None Total"),
        ("会计 5; 统计 6; 设计 11", "会计 统计 设计"),
    ],
)
def test_totals_rows_are_set_apart_and_names_are_not(rows, kept):
    found = table(("Name", "Value"), *([c.replace("_", " ").strip() for c in row.split()] for row in rows.split(";")))
    assert found.columns[0].values == [name.replace("_", " ") for name in kept.split()]
    assert bool(found.notes) == (len(found) < len(rows.split(";")))


def test_a_company_called_total_is_data_even_if_the_rows_above_add_up_to_it():
    assert len(table(("Name", "Seat", "Staff"), ("Eni", "Rome", 1), ("BP", "London", 2), ("Total SE", "Paris", 3))) == 3


def test_a_label_that_keeps_coming_back_is_judged_once():
    rng = random.Random(0)
    fills = [(rng.choice(["Shell", "BP", "Total"]), rng.randint(1, 9)) for _ in range(500)]
    assert len(table(("Brand", "Litres"), *fills)) == 500
    assert len(table(("Product", "Units"), *((f"Total Care {n}", rng.randint(1, 99)) for n in range(500)))) == 500
    census = [(year, *row) for year in range(1800, 2000) for row in (("Total", year + 9), ("Men", year), ("Women", 9))]
    assert set(table(("Year", "Sex", "People"), *census).columns[1].values) == {"Men", "Women"}


def test_a_total_in_a_column_of_dates_is_no_bad_cell():
    found = table(("Day", "Units"), ("2024-01-01", 1), ("2024-01-02", 2), ("Total", 3))
    assert (len(found), found.columns[0].type, found.columns[0].doubts) == (2, "DATE", [])


def test_money_adds_up_exactly_and_totals_stay_within_reach():
    sql = """SELECT sum("Market Cap") - 1000.7, sum("销售额") / 2, (SELECT "销售额" FROM t1_totals) FROM t1"""
    assert run_query([table(*SALES)], sql).rows == [["0.30", "9.5", "19"]]


def test_odd_headers_can_be_queried():
    found = table(("", "Price", "price", 'Size "L"', "a \\| b"), ("x", 1, 2, 3, "it's"))
    rows = run_query([found], 'SELECT column1, "Price", "price_2", "Size ""L""", "a | b" FROM t1')
    assert rows.rows == [["x", "1", "2", "3", "it's"]]


def test_a_mistyped_column_is_an_error_that_names_the_right_one():
    with pytest.raises(QueryError, match=r'"Regoin" not found.*"Region"'):
        run_query([table(*SALES)], 'SELECT "Regoin" FROM t1')


@pytest.mark.slow
def test_a_long_result_says_how_many_rows_it_has():
    rows = run_query([], "SELECT * FROM range(25000)")
    assert rows.text(2) == "Result (25,000 rows, of which only the first 2 are shown):\n| range |\n| 0 |\n| 1 |"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM 'secret.csv'",
        "SELECT 1; COPY t1 TO 'out.csv'",
        *(
            pytest.param(sql, marks=pytest.mark.slow)
            for sql in (
                "SELECT * FROM read_csv('secret.csv')",
                "SELECT * FROM query('SELECT 1')",
                "COPY t1 TO 'out.csv'",
                "ATTACH 'out.db'",
                "LOAD json",
                "PRAGMA version",
                "SET enable_external_access = true",
                "DELETE FROM t1",
                "SELECT * FROM duckdb_settings()",
                "SELECT current_setting('secret_directory')",
            )
        ),
    ],
)
def test_a_query_can_only_read_the_tables(sql, tmp_path):
    (tmp_path / "secret.csv").write_text("a,b\n1,2\n")
    with pytest.raises(QueryError):
        run_query([table(*SALES)], sql)
    assert [path.name for path in tmp_path.iterdir()] == ["secret.csv"]


@pytest.mark.slow
def test_a_query_is_stopped_at_the_limits_on_time_and_memory():
    with pytest.raises(QueryError, match="more than 1 seconds"):
        run_query([], "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r", seconds=1)
    with pytest.raises(QueryError, match="memory"):
        run_query([], "SELECT length(repeat('x', 2000000000))")


def test_the_model_sees_types_units_values_and_rows():
    text = describe([table(("Region", "Share"), ("North", "12.5%"), ("South", "80%"), ("Total", "92.5%"))], "", 500)
    assert "\"Region\" VARCHAR; values: 'North', 'South'" in text
    assert '"Share" DECIMAL, percent: 12.5 means 12.5%' in text
    assert "| North | 12.5 |" in text and "t1_totals" in text


def test_the_model_sees_how_the_table_spells_what_the_question_names():
    found = table(("Sector", "Staff"), *((f"Trade {n}", n) for n in range(500)), ("Semiconductors", 1))
    assert "'Semiconductors'" in describe([found], "staff of semiconductor firms", 200)


def test_what_the_question_names_is_described_among_200_columns_or_100_tables():
    wide = [barred([*(f"Measure {n}" for n in range(199)), "Freight cost"], ["1"] * 200)]
    many = [barred(("Name", f"Measure {n}"), ("x", 1)) for n in range(99)] + [barred(("Name", "Freight cost"), "x1")]
    for texts in (wide, many):
        text = describe(tables("\n\n".join(texts)), "What is the total freight cost?", 600)
        assert count_tokens(text) <= 600
        assert '"Freight cost" BIGINT' in text and "not shown" in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("the 2 highest by market cap", [["South", "Gear", "1000.70"], ["North", "Nut", "0.20"]]),
        ("销售额最高的是哪个item？", [["Nut", "7"], ["Gear", "7"]]),
        ("What is the total market cap by region?", [["South", "1000.70"], ["North", "0.30"]]),
        ("销售额的总和是多少？", [["19"]]),
        ("How many rows are there?", [["3"]]),
    ],
)
def test_a_plain_question_gets_its_query_by_rule(question, rows):
    found = [table(*SALES)]
    assert sorted(run_query(found, query_by_rule(question, found)).rows) == sorted(rows)


@pytest.mark.parametrize(
    "question",
    [
        "total market cap in the North",
        "total market cap in 2023",
        "the 2 highest by market cap, except Gear",
        "average market cap per 销售额",
        "the top 2 regions by market cap",
        "How many regions are there?",
        "total market cap > 5",
        "北方的销售额合计",
        "summarize this table",
    ],
)
def test_a_question_with_a_word_left_unexplained_gets_no_query(question):
    assert query_by_rule(question, [table(*SALES)]) is None


def test_sql_written_as_for_sqlite_gives_the_same_values():
    found = table(("地区", "Day", "Amount"), ("North", "2024-03-05", "1,234,567.8912"), ("South", "2024-04-01", "1"))
    expected = {
        "max(CAST(Amount AS REAL)) FILTER (地区 <> '华东')": "1234567.8912",
        "max(CAST(Amount AS NUMERIC))": "1234567.8912",
        "max(Amount::FLOAT)": "1234567.8912",
        "max(CAST(Amount AS DECIMAL(12, 1)))": "1234567.9",
        "total(iif(地区 LIKE 'north', 1, 0))": "1",
        "total(iif(地区 NOT LIKE 'north', 1, 0))": "1",
        "count(*) FILTER (Day LIKE '2024-03%')": "1",
        "min(substr(Day, 1, 7))": "2024-03",
        "julianday(min(Day))": "2460374.5",
    }
    assert run_query([found], f"SELECT {', '.join(expected)} FROM t1").rows == [list(expected.values())]


def test_a_total_whose_formula_was_never_computed_is_no_row_of_data():
    found = table(("Item", "Amount"), ("Bolt", 4), ("Nut", 5), ("Total", "=SUM(B2:B3)"))
    assert contents(found) == {"Item": ["Bolt", "Nut"], "Amount": ["4", "5"]}


def test_values_that_differ_only_in_case_are_pointed_out():
    assert '"East", "east"' in column("East", "West", "east").doubts[0]
    assert column("East", "West", "East").doubts == []


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["7 kg", "12kg"], ["7", "12"], "kg"),
        (["1 day", "12 days"], ["1", "12"], "day"),
        (["7千克", "12千克"], ["7", "12"], "千克"),
        (["7mm", "12mm"], ["7", "12"], "mm"),
        (["Dec 2023", "2024年1月"], ["2023-12-01", "2024-01-01"], ""),
    ],
)
def test_measures_and_months_are_ordered_by_value_and_not_as_text(cells, values, unit):
    found = column(*cells)
    assert (found.values, found.unit, found.doubts) == (values, unit, [])


def test_a_row_of_units_under_the_header_is_no_row_of_data():
    found = table(("Item", "Cost", "Weight"), ("", "$", "(kg)"), ("Bolt", 4, 1), ("Nut", 5, 2))
    assert len(found) == 2 and found.notes == ["Units: Cost in $, Weight in (kg)."]


def test_a_total_by_another_name_is_pointed_out():
    rows = [("Land", "People"), ("World", 67), ("Peru", 10), ("Chad", 22), ("Laos", 35)]
    assert '"World" equals the sum' in table(*rows).doubts[0]
    assert table(*rows, ("Fiji", 1)).doubts == []
