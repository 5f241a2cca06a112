import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from context_engine.reduction.arithmetic import unverified

EVIDENCE = """[#7]
Statements of income (in millions, except per share data)
Years ended June 30, 2022 2021 2020
Revenue 5,121 4,900 4,317
Cost of sales 3,233 3,148 2,871
Other income (expense) (350) 127 64
Net income 742 689 577
Diluted shares 418 423 431
Payables 856 791
[#8]
The tax rate was 21.6%, against 24.6%. Debt is $2.4 billion, and cash is $930 million. Stores fell from 982 to 969.
The lease begins on June 16, 2009 and runs for five years. Notice is due ninety (90) days before it ends.
Rent is $4,250 a month. The segments are Food, Health and Home."""

RIGHT = [
    "Revenue grew 4.5% [#7]: (5,121 − 4,900) / 4,900 = 4.5%.",
    "(5,121 - 4,900) ÷ 4,900 × 100 ≈ 4.51%",
    "[(5,121 − 4,900) / 4,900] × 100% = 4.5%",
    "(5,121 − 4,900) / 4,900 = 221 / 4,900 = 0.0451 = **4.5%**",
    "5,121 − 4,900 = 221 / 4,900 = 4.5%",
    "(5121-4900)/4900*100=4.5%",
    "$5,121 million − $4,900 million = $221 million, or about $0.2 billion.",
    "**$5,121M** (FY2022) – **$4,900M** (FY2021) = **$221M**",
    "5,121 + 4,900 = $10.0 billion",
    "$2.4 billion − $930 million = $1.47 billion",
    "$2.4 billion / 5,121 = 46.9%",
    "$5.1 billion − $4.9 billion = $221 million",
    "742 + (350) = 392, and 127 − (350) = 477, and 127 − (−350) = 477",
    "(4,900 − 5,121) / 5,121 = (4.3)%, or 4,900 − 5,121 = −221",
    "(4,900 − 5,121) / 5,121 = 4.3% lower",
    "The mean is (5,121 + 4,900 + 4,317) / 3 = 4,779.33, so roughly 4,800.",
    "(5,121 / 4,317)^(1/2) − 1 = 8.9%",
    "√(5,121 / 4,317) − 1 = 8.9%",
    "24.6% − 21.6% = 3.0 percentage points, or 300 basis points",
    "742 × (1 − 21.6%) = $581.7 million",
    "$742 million / 418 million shares = $1.78 per share",
    "Margin = net income 742 / revenue 5,121 = 14.5% - up from 14.1% (689 / 4,900).",
    "2022 revenue − 2021 revenue = 5,121 − 4,900 = 221",
    "**92.97 days**.\n\nDPO = 365 × AP / costs\n = 365 × 823.5 / 3,233\n = 92.97\n\n- (856 + 791) / 2 = 823.5",
    "- 742 / 5,121 = 14.5%\n- 689 / 4,900 = 14.1%\n- 14.5% − 14.1% = 0.43 points",
    r"\[ \frac{5{,}121 - 4{,}900}{4{,}900} \times 100 \approx \mathbf{4.5\%} \]",
    r"$$\text{Margin} = \frac{\$742\text{ million}}{\$5,121\text{ million}} = 14.5\%$$",
    "收入增长4.5%：（5,121－4,900）÷4,900＝4.5%，即增加2.21亿美元[#7]。",
    "51.21亿美元 − 49亿美元 = 2.21亿美元",
    "$4,250 x 12 = $51,000 a year",
    "Gross profit was $1,888 million (5,121 − 3,233).",
    "Stores fell by 13, or 1.32%, from 982 to 969.",
    "Revenue was $5,121 million, against $4,900 million. That is $221 million more, or 4.5%.",
    "| Item | 2022 | 2021 | Change |\n|---|---|---|---|\n| Net income | 742 | 689 | +7.7% |",
    "Revenue was over $5.1 billion [10-k.pdf, p. 23], as the Form 10-K says, and the ratio is above 1.0.",
    "It began on June 16, 2009 and ran five years, to June 15, 2014. Notice was due 90 days before, on March 17, 2014.",
    "- 742 / 5,121 = 14.5%\n- 577 / 4,317 = 13.4%\n\nThat is good. It is steady. It rose 1.1 points, or 112 bps.",
    "It runs five years (60 months).",
    "There are 3 segments: Food, Health and Home.",
]
WRONG_SUMS = [
    ("(5,121 − 4,900) / 4,900 = 4.6%", "4.5102%"),
    ("5,121 − 4,900 = 418", "221"),
    ("5,121 − 4,900 = −221", "221"),
    ("5,121 − 4,900 = $221 billion", "0.221 billion"),
    ("742 / 5,121 = 0.145%", "14.49%"),
    ("$2.4 billion − $930 million = $1.57 billion", "1.47 billion"),
    ("(5,121 − 4,900) / 4,900 = 231 / 4,900", "0.0451"),
    ("5,121 − 4,900 / 4,900 = 4.5%", "512,000%"),
    ("（5,121－4,900）÷4,900＝5.4%", "4.5102%"),
]


@pytest.mark.parametrize("answer", RIGHT)
def test_a_right_answer_is_not_sent_back(answer):
    assert unverified(answer, EVIDENCE) == []


@pytest.mark.parametrize(("equation", "right"), WRONG_SUMS)
def test_a_wrong_sum_is_found_with_its_right_value(equation, right):
    answer = f"**It rose** [#7]: {equation}."
    [fault] = unverified(answer, EVIDENCE)
    assert (fault.kind, answer[slice(*fault.at)]) == ("arithmetic", equation)
    assert fault.message.endswith(f"it comes to {right}.")


@pytest.mark.parametrize(
    ("answer", "invented"),
    [
        ("收入，为**5,131**百万美元。", ["5,131百万"]),
        ("5,131 − 4,900 = 231", ["5,131"]),
        ("Revenue rose 5.4%, from 4,900 to 5,121.", ["5.4%"]),
        ("Revenue was $5,121 billion.", ["5,121 billion"]),
        ("It went from 4,900 to 5,120 (5,121 / 4,900 − 1 = 4.5%).", ["5,120"]),
        ("The rate fell from 24.6% to 21.6%, by 3.4 points.", ["3.4 points"]),
        ("There are 7 plants [#7].", ["7"]),
        ("There are 4 segments: Food, Health and Home.", ["4"]),
        ("It began on June 16, 2009 and ran five years, to June 16, 2015.", ["June 16, 2015"]),
        ("8,000 + 742 = 8,742, since 8,742 − 742 = 8,000", ["8,000", "8,742"]),
    ],
)
def test_a_figure_from_nowhere_is_found(answer, invented):
    assert [(fault.kind, fault.text) for fault in unverified(answer, EVIDENCE)] == [("figure", t) for t in invented]


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        ("It starts on 1 March 2024.", "It starts on March 1, 2024.", "It starts on 1 May 2024."),
        ("The fee is $3 million.", "The fee is over $3m.", "The fee is $1 million."),
        ("Notice is 6 months.", "Notice is six months, so under 12 months.", "Notice is 12 months."),
        ("Notice is 4 weeks.", "Notice is 28 days.", "Notice is 1 month."),
        ("Interest is 4%.", "Interest is 4%, and 100% of it is due.", "Interest is 0%."),
        ("It is 1.5% a month from 03/15/2024, in 15 shops.", "It is 1.5% a month.", "It is 15% a month."),
        ("The term is twenty-four months.", "The term is 2 years.", "The term is 3 years."),
        ("期限为三年。", "期限为36个月。", "期限为24个月。"),
        ("违约金为每日万分之五。", "每日0.05%。", "每日5%。"),
        ("违约金为每日万分之5。", "每日0.5‰。", "每日千分之五。"),
        ("违约金为每日0.5‰。", "每日万分之五。", "每日0.5%。"),
        ("毛利率为35%。", "毛利率为百分之三十五。", "毛利率为百分之四十五。"),
    ],
)
def test_common_figures_rates_and_lengths_are_told_apart(source, right, wrong):
    assert unverified(right, source) == []
    assert [fault.kind for fault in unverified(wrong, source)] == ["figure"]


SCRAPS = [*"()[]{}=+-−×/^√%$ \n.,x*²", "5,121", "0", "2", "9" * 400, "2022", " million", "May 5", r"\frac", "万", "and"]


@given(st.lists(st.sampled_from(SCRAPS), max_size=30).map("".join) | st.text())
def test_any_text_can_be_checked(answer):
    assert all(0 <= fault.at[0] < fault.at[1] <= len(answer) for fault in unverified(answer, EVIDENCE))


def test_wrong_figures_and_wrong_sums_put_into_right_answers_are_caught():
    chance = random.Random(13)
    rows = [(chance.randint(1000, 99999), chance.randint(1000, 99999)) for _ in range(60)]
    evidence = "(in millions)\n" + "\n".join(f"Item | {a:,} | {b:,} | {chance.uniform(1, 40):.1f}%" for a, b in rows)
    caught = []
    for a, b in rows[:25]:
        for answer in (
            f"It was ${a:,} million [#3].",
            f"It moved {abs(a - b) / b:.1%}: ({a:,} − {b:,}) / {b:,} = {(a - b) / b:.1%}.",
            f"Together, ${a:,} million + ${b:,} million ≈ ${(a + b) / 1000:.1f} billion.",
            f"It went from {b:,} to {a:,}, a change of {abs(a - b):,}, or {abs(a - b) / b:.1%}.",
        ):
            assert unverified(answer, evidence) == []
            at = chance.choice([found.start() for found in re.finditer(r"(?<!#)\d", answer)])
            digit = chance.choice("123456789".replace(answer[at], ""))
            caught.append(bool(unverified(answer[:at] + digit + answer[at + 1 :], evidence)))
    assert sum(caught) >= 0.95 * len(caught)


def test_a_tables_ranks_and_operands_in_the_results_scale_are_no_faults():
    evidence = "(In thousands)\nOperating cash 428,808\nCapital expenditures (204,748)"
    table = "| # | Item | Thousands |\n| 1 | Cash | 428,808 |\n| 2 | Capex | 204,748 |\n| 17 | Other | |"
    assert [fault.text for fault in unverified(table, evidence)] == ["17"]
    assert not unverified("That left $428.8 - $204.7 = $224.1 million.", evidence)
    assert unverified("That left $438.8 - $204.7 = $234.1 million.", evidence)
