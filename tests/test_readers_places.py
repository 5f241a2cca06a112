import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from context_engine.readers import plain_places, read_bytes

WORDS = "The parties agree to what follows, as it is set out here at some length."


def place_of(words, text):
    return [place for offset, place in plain_places(text) if offset <= text.index(words)][-1]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("3.1 Rent.\n3.2 Term.\n(a) One;\n(b) HERE;\n(i) inside.\n", "§3.2(b)"),
        ("3.2 Term.\n(a) One:\n(i) HERE.\n", "§3.2(a)"),
        ("4.2 Fees. Due monthly. 5. TERM 5.1 Length. HERE. See Section 9.1. 5.2 End.\n6. Law.", "§5.1"),
        ("4.2 Fees.\n(a) One. (b) HERE.\n", "§4.2(b)"),
        ("1.1 Rent.\n1.2 Term and so on 1.3 HERE.\n1.4 Law.", "line 2"),
        ("ARTICLE III\nRent.\n\nARTICLE IV\nHERE.\n", "ARTICLE IV"),
        ("第一条 租金\n每月支付。\n第十二条 期限\nHERE.\n", "第十二条"),
        ("一、总则\n略。\n二、付款方式\nHERE.\n", "二、付款方式"),
        ("Notes.\n\nRisks\n-----\nHERE.\n", "Risks"),
        (f"1. Rent.\n2. {WORDS} It is subject to\nSection 9. HERE it costs\n3.5 million.\n", "§2"),
        (
            "[2024-03-15 9:02] Ana: a\n[2024-03-15 9:03] Bo: b\n[2024-03-16 9:00] Ana: HERE\n[2024-03-16 9:01] Bo: c",
            "Ana, 2024-03-16",
        ),
        (
            "张三 2024-03-15 9:02\n好\n李四 2024-03-15 9:03\nHERE\n张三 2024-03-16 9:02\n好\n李四 2024-03-16 9:03\n好",
            "李四, 2024-03-15",
        ),
        ("Ana: a\nBo: b\nAna: HERE\nBo: c\n", "Ana, line 3"),
    ],
)
def test_plain_text_is_cited_by_its_own_structure(text, place):
    assert place_of("HERE", text) == place


def test_a_heading_lapses_into_lines():
    assert place_of("HERE", "INCOME TAXES\n" + f"{WORDS}\n" * 200 + "HERE.").startswith("lines ")


def test_a_short_text_without_structure_is_cited_by_its_name():
    assert read_bytes(b"The rent is due.\nPay it.", "a.txt").labels == [(0, "a.txt")]


def test_short_turns_share_a_place_that_names_no_speaker():
    text = "Ana: Yes.\nBo: No.\n" * 500 + f"Ana: {WORDS * 5}\n" + "Bo: No.\nAna: Yes.\n" * 500
    named = [place for _, place in plain_places(text) if not place.startswith("lines ")]
    assert named == ["Ana, line 1001"] and len(plain_places(text)) < 20


def test_a_long_table_is_cited_by_the_lines_of_its_file():
    content = "id,name\n" + "".join(f"{line},Customer\n" for line in range(2, 2000))
    document = read_bytes(content.encode(), "a.csv")
    for offset, place in document.places[1:]:
        assert place.startswith(f"lines {document.text[offset:].split()[1]}-")
    assert 10 < len(document.places) < 40


@given(
    st.lists(
        st.sampled_from(["", " ", WORDS, WORDS * 20, "1. Rent", "(a) x", "Ana: hi", "Bo: hi", "2024-03-15", "第一条"])
    )
)
def test_places_start_at_lines_and_count_them_right(lines):
    text = "\n".join(lines)
    places = plain_places(text)
    offsets = [offset for offset, _ in places]
    assert offsets == sorted(set(offsets)) and offsets[:1] in ([], [0])
    for offset, place in places:
        assert offset < len(text) and (not offset or text[offset - 1] == "\n")
        if (found := re.search(r"lines? (\d+)", place)) and text[offset:].strip():
            assert int(found[1]) == 1 + text[: len(text) - len(text[offset:].lstrip())].count("\n")
