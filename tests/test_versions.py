"""Comparing two versions of a text."""

import gzip
import json
import random
import textwrap
from itertools import pairwise

import docx
import pytest
from contracts import LAYOUTS, clauses, numbered, plant, wrapped
from hypothesis import given
from hypothesis import strategies as st
from reportlab.pdfgen.canvas import Canvas

from context_engine.readers import read
from context_engine.specialists.versions import compare

BODIES = clauses(24)
CONTRACT = numbered(BODIES)
CHINESE = [
    "甲方应于收到发票后六十日内支付货款人民币1,200,000元。逾期付款的，按日万分之五支付违约金。",
    "乙方不得将本合同项下的权利义务转让给任何第三方。",
    "货物的所有权自交付之日起转移，毁损灭失的风险同时转移。",
    "因本合同发生的争议，提交上海仲裁委员会仲裁。",
]


def edits(before, after):
    comparison = compare(before, after)
    assert comparison.related
    return [(before[slice(*old)], after[slice(*new)]) for change in comparison.changes for old, new in change.edits]


def kinds(before, after):
    return [change.kind for change in compare(before, after).changes]


def articles(bodies):
    return "\n".join(f"第{number}条 {body}" for number, body in zip("一二三四五六", bodies, strict=False))


def assert_finds_just_what_was_planted(text, rng):
    edited, planted = plant(text, rng, 6)
    changes = compare(text, rng.choice(list(LAYOUTS.values()))(edited, rng.randint(30, 100))).changes
    assert len(changes) == len(planted)
    for change, (start, end) in zip(changes, planted, strict=True):
        assert change.before.start - 2 <= end and start <= change.before.end + 2


@pytest.fixture
def real_contracts(public_data):
    with gzip.open(public_data / "eval/dev/cuad.docs.jsonl.gz") as lines:
        return [json.loads(line)["text"] for line in lines]


@pytest.mark.parametrize("seed", range(12))
def test_every_planted_edit_is_found_under_any_layout_and_nothing_else(seed):
    assert_finds_just_what_was_planted(numbered(clauses(30, seed)), random.Random(seed))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_is_no_change(layout):
    assert edits(CONTRACT, LAYOUTS[layout](CONTRACT, 47)) == edits(LAYOUTS[layout](CONTRACT, 71), CONTRACT) == []


@pytest.mark.slow
def test_planted_edits_are_found_in_real_contracts(real_contracts):
    for seed, text in enumerate(real_contracts * 3):
        assert_finds_just_what_was_planted(text, random.Random(seed))


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_real_contracts_laid_out_anew_have_no_changes(real_contracts, layout):
    assert [edits(text, LAYOUTS[layout](text, 64)) for text in real_contracts] == [[]] * len(real_contracts)


@pytest.mark.slow
def test_different_real_contracts_are_unrelated(real_contracts):
    assert not any(compare(a, b).related for a, b in pairwise(real_contracts))


@given(*[st.lists(st.sampled_from(["pay", "not", "Buyer", "Fees", "7%", "$9", ".", ";", "款"]), max_size=40)] * 2)
def test_what_is_not_reported_is_the_same_in_both(old, new):
    before, after = " ".join(old), " ".join(new)
    comparison = compare(before, after)
    rest = [list(before), list(after)]
    for change in comparison.changes:
        for pair in change.edits or [(change.before, change.after)]:
            for text, (start, end), quote in zip(rest, pair, (change.before, change.after), strict=True):
                assert start == end or quote.start <= start < end <= quote.end
                text[start:end] = " " * (end - start)
    assert not comparison.related or "".join(rest[0]).split() == "".join(rest[1]).split()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Pay within 60 days.", "Pay within 15 days."),
        ("The fee is $1,000.", "The fee is $1.000."),
        ("The fee is $10,00.", "The fee is $1,000."),
        ("The fee is $500.", "The fee is €500."),
        ("The margin is 5%.", "The margin is -5%."),
        ("Margin:\n- 5%\nas agreed.", "Margin:\n+ 5%\nas agreed."),
        ("The result was 500.", "The result was (500)."),
        ("Fee: 1.5 Million Dollars.", "Fee: 2.5 Million Dollars."),
        ("Give thirty\n(30) days.", "Give thirty\n(60) days."),
        ("The cap is\n25.\nIt is final.", "The cap is\n26.\nIt is final."),
        ("Seats\n\n12\n\nPrice", "Seats\n\n13\n\nPrice"),
        ("It is not able to.", "It is notable to."),
        ("Use the Products.", "Use the products."),
        ("Cover loss, damage and theft.", "Cover loss damage and theft."),
        ("| Bolts | 1 | 23 |", "| Bolts | 12 | 3 |"),
        ("| Bolts | 40 |  |", "| Bolts |  | 40 |"),
        ("See Section 4.", "See Section 5."),
        ("See Section 4(a).", "See Section 4(b)."),
        ("See\nSection 4. It applies.", "See\nSection 5. It applies."),
        ("Use Exhibit A.", "Use Exhibit B."),
        ("The bonus is 2 * salary.", "The bonus is 2 salary."),
        ("The area is 2*width*height.", "The area is 2*width height."),
        ("The price* is final.", "The price is final."),
        ("总价为单价*数量。", "总价为单价数量。"),
    ],
)
def test_a_small_change_of_meaning_is_found(old, new):
    assert kinds(f"{CONTRACT}\n\n{old}", f"{CONTRACT}\n\n{new}") == kinds(old, new) == ["changed"]


def test_a_change_quotes_both_sentences_and_points_out_the_words():
    before = "1. Term. It runs for a year.\n\n2. The Buyer shall not assign it within 60 days. Notices are written."
    after = before.replace("not ", "").replace("60", "15")
    (change,) = compare(before, after).changes
    assert before[slice(*change.before)] == "2. The Buyer shall not assign it within 60 days."
    assert after[slice(*change.after)] == "2. The Buyer shall assign it within 15 days."
    assert edits(before, after) == [("not", ""), ("60", "15")]


def test_markup_is_no_change():
    plain = "Fees\nThe Buyer pays:\nthe price\nthe duty\nItem Price\nBolts 1,200"
    marked = (
        "## Fees\n\nThe **Buyer** _pays_:\n\n- the price\n- the duty\n\n| Item | Price |\n|---|--:|\n| Bolts | 1,200 |"
    )
    assert edits(plain, marked) == []


def test_asterisks_of_emphasis_bullets_and_rules_are_no_change_nor_is_a_sign_that_wrapping_puts_first():
    plain = "1. Fees\n2. The Buyer pays, in full:\nthe price\nthe duty\nIt is 2 * pay."
    marked = "*1.* Fees\n2. The *Buyer* pays, ***in full***:\n* the price\n* *the duty*\n\n* * *\n\nIt is 2\n* pay."
    assert edits(plain, marked) == []


def test_renumbering_and_the_references_that_follow_it_are_no_changes():
    def contract(extra, first, second):
        return numbered([*BODIES[:2], *extra, *BODIES[2:9], f"Sections {first} and {second} survive. See Section 1."])

    before, added = contract([], 5, 7), ["Samples. They are free of charge."]
    assert edits(before, contract(added, 6, 8)) == [("", added[0])]
    assert compare(before, contract(added, 6, 8)).renumbered == 8
    assert edits(before, contract(added, 6, 9))[1:] == [("5 and 7", "6 and 9")]


def test_a_reference_that_renumbering_left_behind_is_pointed_out():
    bodies = [*BODIES[:6], "Section 5 survives. So does Section 1."]
    after = numbered([bodies[0], "Samples. They are free of charge.", *bodies[1:]])
    assert [after[slice(*span)] for span in compare(numbered(bodies), after).left_behind] == ["Section 5"]


def test_items_are_renumbered_too():
    before = "1. Scope. All goods.\n2. Duties:\n(a) pack the goods;\n(b) ship the goods.\n3. Section 2(b) is vital."
    after = before.replace("(b) ship", "(b) insure the load;\n(c) ship").replace("2(b)", "2(c)")
    assert edits(before, after) == [("", "insure the load;")]


@pytest.mark.parametrize("seed", range(4, 8))
def test_a_moved_clause_is_a_move_and_an_edit_in_it_is_reported_too(seed):
    rng, bodies = random.Random(seed), list(BODIES)
    clause = bodies.pop(rng.randrange(8))
    at = rng.randrange(12, 23)
    after = wrapped(numbered([*bodies[:at], clause, *bodies[at:]]), 60)
    (move,) = compare(CONTRACT, after).changes
    assert (move.kind, CONTRACT[slice(*move.before)].split(". ", 1)[1]) == ("moved", clause)
    after = numbered([*bodies[:at], clause.replace("shall", "may", 1), *bodies[at:]])
    assert (kinds(CONTRACT, after), edits(CONTRACT, after)) == (["moved", "changed"], [("shall", "may")])


def test_chinese_is_compared_by_character_whatever_the_wrapping():
    before = articles(CHINESE)
    after = textwrap.fill(before.replace("六十", "十五").replace("不得", "可以").replace("，", ","), 17)
    assert edits(before, textwrap.fill(before, 11)) == []
    assert [change for change in edits(before, after) if "十" not in "".join(change)][-1] == ("不得", "可以")
    assert kinds(before, after) == ["changed", "changed"]


def test_chinese_articles_are_renumbered_and_moved():
    before = articles([*CHINESE, "本合同第三条在合同终止后继续有效。"])
    after = articles([CHINESE[0], "样品免费提供。", *CHINESE[1:], "本合同第四条在合同终止后继续有效。"])
    assert edits(before, after) == [("", "第二条 样品免费提供。")]
    assert kinds(articles(CHINESE), articles([CHINESE[3], *CHINESE[:3]])) == ["moved"]


def test_one_edit_in_text_that_repeats_itself_is_one_change():
    for line in ("The Buyer shall pay the fee. ", "pay the fee and ", "Rent is $100\n"):
        before, after = line * 3000, line * 1000 + line.replace("e", "o", 1) + line * 1999
        assert len(edits(before, after)) == 1


def test_edits_in_text_that_repeats_itself_do_not_put_the_rest_out_of_step():
    lines = ["The Buyer shall pay within 30 days."] * 3000
    edited = [*lines[:100], "The Buyer shall pay within 15 days.", *lines[:2000], "The Buyer may pay within 30 days."]
    found = edits(" ".join(lines), " ".join([*edited, *lines[:897]]))
    assert sorted(found) == [("30", "15"), (lines[0], ""), ("shall", "may")]


def test_a_running_header_that_differs_is_named_though_it_is_no_change():
    before = LAYOUTS["form feeds"](CONTRACT, 70)
    comparison = compare(before, before.replace("Confidential", "Final"))
    assert comparison.changes == []
    assert comparison.headers == (["Supply Agreement – Confidential"], ["Supply Agreement – Final"])


def test_unrelated_documents_are_told_from_versions():
    assert not compare(
        CONTRACT, "The river rose in the night, and by morning the lower fields were gone. " * 30
    ).related
    assert not compare(articles(CHINESE), "今年春天雨水很多，河水上涨，村里的稻田都被淹了。").related
    assert kinds(numbered(BODIES[:4]), CONTRACT) == ["added"]


def test_one_contract_as_word_pdf_and_text_has_no_changes(tmp_path):
    word, pdf = docx.Document(), Canvas(str(tmp_path / "a.pdf"))
    for body in BODIES:
        word.add_paragraph(body, style="List Number")
    word.save(tmp_path / "a.docx")
    lines = LAYOUTS["hyphenated"](CONTRACT, 80).split("\n")
    for page, start in enumerate(range(0, len(lines), 40), 1):
        pdf.drawString(60, 810, "Supply Agreement")
        for row, line in enumerate(lines[start : start + 40]):
            pdf.drawString(60, 760 - 16 * row, line)
        pdf.drawString(280, 30, f"Page {page}")
        pdf.showPage()
    pdf.save()
    (tmp_path / "a.txt").write_text(wrapped(CONTRACT, 66), encoding="utf-8")
    a, b, c = (read(tmp_path / f"a.{suffix}") for suffix in ("docx", "pdf", "txt"))
    for old, new in ((a, b), (b, c), (c, a)):
        comparison = compare(old.text, new.text, old.places, new.places)
        assert (comparison.related, comparison.changes) == (True, [])


def test_a_hyphen_is_a_change_unless_a_line_ends_there():
    before = f"{CONTRACT}\n\nThe manager may re-sign in May."
    assert edits(before, before.replace("re-sign", "resign")) == [("re-sign", "resign")]
    assert edits(before.replace("re-sign", "re-\nsign"), before.replace("re-sign", "resign")) == []


def test_a_clause_that_is_moved_with_its_number_is_one_move():
    paragraphs = CONTRACT.split("\n\n")
    paragraphs.insert(3, paragraphs.pop(15))
    assert kinds(CONTRACT, "\n\n".join(paragraphs)) == ["moved"]
