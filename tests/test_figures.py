import pytest
from hypothesis import given
from hypothesis import strategies as st

from context_engine.reduction import unsupported

TABLE = "Net sales (in millions)\nYears ended September 24,\n2022 2021\nServices 78,129 68,425\nOther 1,200 (350)"


@pytest.mark.parametrize(
    ("summary", "source"),
    [
        ("收入为12亿美元。", "Revenue was $1.2 billion."),
        ("Revenue was 1.2 billion.", "收入为12亿元。"),
        ("Revenue was $1,200 million.", "Revenue was $1.2bn."),
        ("Revenue was $1,200,000,000.", "Revenue was 1.2 billion."),
        ("Other was $1.2 billion, after a loss of $350 million.", TABLE),
        ("Services made $78.1 billion, or $78,129 million, or about $78B, or 781.29亿.", TABLE),
        ("The year ended on September 24, 2022.", TABLE),
        ("It made 3.5 million yuan.", "单位:万元\n收入 350"),
        ("Up 5%.", "It rose 5 percent."),
        ("Up 5%.", "增长百分之五。"),
        ("Up 14%.", "It rose 14.2%."),
        ("A rate of 12.5%.", '{"rate": 0.125}'),
        ("5 sites and 25 staff.", "Five sites employ twenty-five people."),
        ("It costs $2,500.", "It costs two thousand five hundred dollars."),
        ("It costs 3 million.", "价格为三百万元。"),
        ("Signed 2022-09-24.", "Signed on September 24, 2022."),
        ("于2022年9月24日签署。", "Signed this 24th day of September, 2022."),
        ("Signed 24 Sept. 2022, so in September 2022.", "签于二〇二二年九月二十四日。"),
        ("Signed September 24, 2022.", "Signed 9/24/22."),
        ("Due on May 5.", "Due 2024-05-05T10:00:00Z."),
        ("共１２３４人，５６７台。", "1,234 people and 567 machines"),
        ("It cost 1,234.56.", "Es kostete 1.234,56."),
        ("It cost 1234567.", "Il a coûté 1 234 567 euros."),
        ("Between $3.5 billion and $3.7 billion.", "We expect $3.5 to $3.7 billion."),
        ("Earnings of $0.45.", "We earned 45 cents a share."),
        ("In Q4 FY22 and FY2022, by mid-2022.", "the fourth quarter of 2022"),
        ("1. First [10-k.pdf, p. 23]\n2) Second [3]\n- 3. Third 【年报，第4页】", "Nothing numeric."),
        ("Three risks stand out, and one matters.", "Fire, flood and theft."),
        ("Invoice inv-20417 on 10.0.0.7, COVID-19-related.", "files/INV-20417_final.pdf at 10.0.0.7 during COVID-19"),
        ('{"revenue_2022": 1200}', "In 2022 revenue was 1,200."),
        ("ACME had 250 units at 300.", "name,units,price\nACME,250,300"),
        ("Signed December 19, 2018.", "made this 19t h day of December, 2018"),
        ("On December 19, 2018 it paid $3 million.", "On Decem ber 19, 2018 it paid 3 mil-\nlion."),
        ("See §3.2(c).", "(c) The tenant pays.\n\n3.3 Notices"),
        ("See Section 3.2(c).", "3. Rent\n2. Late payment\n(a) None.\n(c) The tenant pays."),
        ("In fiscal 2022 and 2021.", "Q4FY22 beat fiscal '21."),
        ("It has 3 segments: food, health and home.", "Food, health and home."),
        ("It names 2 risks:\n\n- fire\n- flood", "Fire and flood."),
        ("Version 2.14.1.", "Upgrade to v2.14.1 now."),
    ],
)
def test_a_figure_in_another_form_is_supported(summary, source):
    assert unsupported(summary, source) == []


@pytest.mark.parametrize(
    ("summary", "source", "invented"),
    [
        ("Services made $78.4 billion.", TABLE, "78.4 billion"),
        ("Services made 78,128.", TABLE, "78,128"),
        ("Services made $78.1 million.", TABLE, "78.1 million"),
        ("Revenue was 1.2 million.", "Revenue was 1.2 billion.", "1.2 million"),
        ("收入为1.2亿。", "Revenue was 1.2 billion.", "1.2亿"),
        ("It costs three million.", "It costs 2 million.", "three million"),
        ("Up 15%.", "It rose 14.2%.", "15%"),
        ("Signed September 23, 2022.", "Signed 2022-09-24, with 23 people.", "September 23, 2022"),
        ("Signed 2021-09-24.", "Signed September 24, 2022, after talks in 2021.", "2021-09-24"),
        ("Invoice INV-20418.", "Invoice INV-20417 for 20418 dollars.", "INV-20418"),
        ("Commit a3f9c3.", "Commit a3f9c2.", "a3f9c3"),
        ("Host 10.0.0.8.", "Host 10.0.0.7 has 8 cores.", "10.0.0.8"),
        ('{"amounts": [1200, 999]}', "It was 1,200.", "999"),
        ("See §4.2(c).", "3.2 Rent\n(c) The tenant pays.", "4.2"),
        ("It has 4 segments: food, health and home.", "Food, health and home.", "4"),
        ("It has 12 plants.", "[#12]\nIt has plants.", "12"),
        ("Notice is 45 days.", "Notice is thirty (30) days.", "45"),
    ],
)
def test_a_changed_figure_date_or_identifier_is_caught(summary, source, invented):
    assert unsupported(summary, source) == [invented]


WORDS = [
    "1",
    "20",
    "345",
    "2022",
    ",",
    ".",
    "-",
    "/",
    " ",
    "\n",
    "May ",
    "million",
    "万",
    "三",
    "十",
    "点",
    "月",
    "年",
    "%",
    "FY",
    "A",
    "v",
    "five ",
]


@given(st.lists(st.sampled_from(WORDS), max_size=25).map("".join) | st.text())
def test_any_text_supports_itself(text):
    assert unsupported(text, text) == []


@given(st.integers(1000, 10**12), st.integers(1, 9))
def test_an_amount_off_by_a_digit_is_caught(amount, error):
    assert unsupported(f"It cost ${amount + error:,}.", f"The price is {amount} dollars.") == [f"{amount + error:,}"]
