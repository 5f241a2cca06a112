"""Rows that are no data: statistics, balances carried over, footers, subtotals and parts of other rows."""

import pytest

from context_engine.readers import read_bytes
from context_engine.specialists.tables import query_by_rule, read_tables, run_query

STAFF = "Ann,100;Bob,200;Cy,600"


def table(rows, header="Name,Amount"):
    (found,) = read_tables([(read_bytes(f"{header};{rows}".replace(";", "\n").encode(), "a.csv").text, ())])
    return found


def read(*arguments):
    found = table(*arguments)
    return " ".join(found.columns[0].written), found.doubts


@pytest.mark.parametrize(
    "summary",
    [
        "Total,900;Average,300;Min,100;Max,600",
        "合计,900;平均,300;最高,600;最低,100",
        "Mean,300;Median,200;Count,3;Std dev,264.58",
        "Max,600;Min,100",
        "Count,3;Total,900",
        "Highest salary,600",
        "平均工资,300;人数,3",
    ],
)
def test_statistics_under_the_data_are_set_apart(summary):
    assert read(f"{STAFF};{summary}") == ("Ann Bob Cy", [])


def test_the_average_of_each_group_is_set_apart():
    assert read("a,1;b,3;East Average,2;c,10;d,20;West Average,15;Grand Average,8.5") == ("a b c d", [])


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("Ann,100;Max,600;Cy,200", "Ann Max Cy"),
        ("Ann,100;Bob,200;Max,50", "Ann Bob Max"),
        ("Ann,100;Bob,200;Max,200;Min,100;Total,600", "Ann Bob Max Min"),
        ("Max,1;Max,2;Max,3;Cy,9;Total,15;Max,9", "Max Max Max Cy"),
        ("Good,10;Poor,20;Fair,30;Average,20;Total,80", "Good Poor Fair Average"),
        ("Phone,5;Phone Pro,9;Phone Pro Max,9", "Phone Phone Pro Phone Pro Max"),
    ],
)
def test_a_row_that_is_only_named_like_a_statistic_stays_data(rows, kept):
    assert read(rows) == (kept, [])


def test_a_statistic_that_cannot_be_proved_is_pointed_out():
    kept, (doubt,) = read(f"{STAFF};Max,600")
    assert kept == "Ann Bob Cy Max" and '"Max" is counted as data' in doubt
    kept, (doubt,) = read(f"{STAFF};Total,900;Average,310")
    assert kept == "Ann Bob Cy" and '"Average" is taken for a summary' in doubt


@pytest.mark.parametrize(
    "carried", ["Carried forward,300;Brought forward,300", "过次页,300;承前页,300", "本月合计,300;本年累计,300"]
)
def test_an_amount_carried_over_is_counted_once(carried):
    assert read(f"A,100;B,200;{carried};C,50;Total,350") == ("A B C", [])


def test_the_amount_due_on_an_invoice_is_a_total():
    assert read("A,10;B,30;Subtotal,40;Tax,4;Amount due,44") == ("A B Tax", [])


def test_the_count_of_each_group_is_set_apart():
    rows = "E,a,10;E,b,35;E Count,,2;W,c,5;W,d,6;W Count,,2;Grand Count,,4"
    assert read(rows, "Region,Name,Amount") == ("E E W W", [])


def test_an_account_is_not_added_to_its_subaccounts():
    rows = "1001,现金,50;1002,存款,300;100201,工行,100;100202,建行,200;1122,应收,70;112201,甲,70;,合计,420"
    assert read(rows, "编码,科目,余额") == ("1001 100201 100202 112201", [])


def test_an_opening_balance_stays_data_and_a_closing_one_does_not():
    assert read("Balance b/f,70;A,100;B,-20;Closing balance,150")[0] == "Balance b/f A B"


@pytest.mark.parametrize(
    "footer",
    [
        "合计,900;制表人：张三,",
        "制表人：张三,审核：李四",
        "Total,900;;Prepared by J. Smith",
        "Total,900;Confidential,",
        "Prepared by:,J. Smith;Acme Ltd,",
        ",第1页 共1页",
    ],
)
def test_a_footer_is_a_note_and_no_row(footer):
    found = table(f"{STAFF};{footer}")
    assert (len(found), found.doubts, found.columns[1].doubts) == (3, [], []) and "Notes under" in found.notes[0]


def test_a_page_break_is_no_row():
    assert read("A,1;Page 1 of 2,;Acme Ltd;Name,Amount;B,4;Page 2 of 2", "Acme Ltd;Name,Amount") == ("A B", [])


def test_a_row_with_no_amount_and_a_page_with_one_stay_data():
    assert read("Page 1,5;Page 2,7;Subtotal,12;Di,") == ("Page 1 Page 2 Di", [])


@pytest.mark.parametrize(
    "rows",
    [
        "East,300;a,100;b,200;West,70;c,70;Grand Total,370",
        "Asia,370;East,300;a,100;b,200;West,70;c,70;Grand Total,370",
        "a,100;b,200;,300;c,70;,70;Total,370",
        "a,100;b,200;*,300;c,70;*,70;**,370",
        "East,305;a,100;b,200;c,5;Grand Total,305",
        "Travel,300;a,100;b,200;c,70;Total expenses,370",
        "a,1000;其中：出口,400;b,200;c,5;合计,1205",
        "a,1000;其中：出口,400;内销,600;b,200;c,5;合计,1205",
        "a,1000;of which exports,400;b,200;Subtotal,1200;c,5;Total,1205",
        "a,1000;b,200;c,5;合计,1205;其中：出口,400;内销,805",
    ],
)
def test_subtotals_and_parts_are_set_apart_when_the_total_proves_them(rows):
    assert read(rows) == ("a b c", [])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,1000;of which exports,400;b,200", '"of which exports" seems to be part'),
        ("a,1000;其中：出口,400;b,200;合计,1300", '"其中：出口" seems to be part'),
        ("East,300;a,100;b,200;West,70;c,30;d,40", '"East" seem to be subtotals'),
        ("a,100;b,200;c,300;d,50;Total,600", "out of date"),
        ("a,70;b,100;c,100;Total,170", "out of date"),
    ],
)
def test_what_no_total_proves_stays_data_and_the_warning_names_the_cause(rows, cause):
    kept, doubts = read(rows)
    assert kept.startswith(" ".join(row.split(",")[0] for row in rows.split(";")[:3])) and cause in doubts[-1]


def test_rows_that_add_up_by_chance_stay_data_when_the_total_counts_them():
    assert read("a,3;b,1;c,2;d,7;e,3;f,4;Total,20") == ("a b c d e f", [])


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("Which client has the highest total amount?", [["A", "12"]]),
        ("哪个client平均amount最高？", [["B", "9"]]),
        ("哪个client amount最低？", [["C", "3", "1"]]),
    ],
)
def test_the_leading_group_is_found_by_rule(question, rows):
    found = [table("A,6;A,6;B,9;C,1;C,2", "Client,Amount")]
    assert run_query(found, query_by_rule(question, found)).rows == rows


def test_no_group_is_named_when_the_readings_differ_or_a_row_has_no_group():
    assert query_by_rule("Which name has the highest amount?", [table("A,6;A,6;B,9")]) is None
    assert query_by_rule("Which name has the highest total amount?", [table("A,6;,7;B,9")]) is None
