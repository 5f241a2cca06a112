"""A table's rows are never shown without its title and what its figures are counted in."""

import pytest

from context_engine.reduction import lead_ins, reduce, split

ROWS = "".join(f"| Shop{n} | East | {n * 7} | {n * 3} |\n" for n in range(400))
TABLE = f"| Shop | Region | Revenue | Cost |\n|---|---|---|---|\n{ROWS}"
SMALL = "| Depot | Cost |\n|---|---|\n| North | 12 |\n| South | 14 |\n"
MEASURES = [
    "单位：万元",
    "金额单位：人民币千元",
    "**单位：** 万元",
    "（人民币百万元）",
    "本表金额以万元列示。",
    "(In thousands of euros)",
    "All amounts in EUR m.",
    "Unit: tonnes",
    "£'000",
]


def views(text):
    """What is shown of the row for Shop333: by `reduce`, and in its part."""
    parts = split(text, 600)
    read = [
        "\n".join(text[a:b] for a, b in [*above, part])
        for part, above in zip(parts, lead_ins(text, parts), strict=True)
    ]
    shown = [view for view in (reduce(text, "Shop333", 300).text, *read) if "| Shop333 |" in view]
    assert len(shown) == 2
    return shown


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("title", ["# 门店销售", "Shop sales"])
@pytest.mark.parametrize("note", ["", "The shops are listed by age. None was audited.\n\n"])
def test_a_row_keeps_its_title_and_measure_however_that_is_stated(title, measure, note):
    assert all(title in view and measure in view for view in views(f"{title}\n\n{measure}\n\n{note}{TABLE}"))


@pytest.mark.parametrize("title", ["Table 2: Shop sales", "表2：门店销售"])
def test_a_title_with_a_colon_is_not_taken_for_a_speakers_turn(title):
    assert all(title in view for view in views(f"It was a good year.\n\n{title}\n\n{TABLE}"))


def test_a_part_that_begins_anywhere_under_a_title_repeats_what_it_missed():
    head = ["STATEMENTS OF OPERATIONS", "(In millions, except per share amounts)", "Years ended"]
    text = "It was a good year.\n\n{}\n{}\n\n{}\n{}".format(*head, TABLE)
    for count, opening in enumerate([*head, "| Shop |"]):
        start = text.index(opening)
        assert [text[a:b] for a, b in lead_ins(text, [(0, start), (start, len(text))])[1]] == head[:count]


def test_neither_a_wide_header_nor_a_long_introduction_crowds_out_the_measure():
    header = "| Shop " + "| Revenue before returns and discounts " * 14 + "|\n"
    text = f"Sales {'of the shops that we own, ' * 14}were as follows (dollars in millions):\n\n{header}{ROWS}"
    assert all("(dollars in millions)" in view for view in views(text))


def test_a_measure_in_a_sheets_first_rows_is_kept():
    text = f"| 门店销售 |  |  |  |\n|---|---|---|---|\n| 单位：万元 |  |  |  |\n{ROWS}"
    assert all("单位：万元" in view for view in views(text))


@pytest.mark.parametrize(
    ("measure", "is_shared"),
    [
        ("The following tables show costs (in millions):", True),
        ("除特别注明外，金额单位为万元。", True),
        ("The following table shows costs (in millions):", False),
        ("单位：万元", False),
    ],
)
def test_a_measure_passes_to_a_later_table_only_if_it_says_so(measure, is_shared):
    assert all((measure in view) == is_shared for view in views(f"{measure}\n\n{SMALL}\n## Shops\n\n{TABLE}"))
