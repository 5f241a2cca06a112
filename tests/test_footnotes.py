from hypothesis import given
from hypothesis import strategies as st

from context_engine.core.footnotes import footnoted
from context_engine.core.trace import Citation, Doubt

TEXT = "Rent is $90 [lease.txt, §2]. It rose 7% [lease.txt, §9; §2]."
FIRST, SECOND = (12, 27), (40, 59)


def cited(start, **where):
    return Citation(source="lease.txt", place="", start=start, end=start + 5, quote="words", **where)


def test_notes_are_numbered_in_reading_order_with_one_number_for_a_span():
    segments, notes, _ = footnoted(TEXT, [cited(90, at=SECOND), cited(20, at=SECOND), cited(20, at=FIRST)])
    assert "".join(str(list(s.numbers) or s.text) for s in segments) == "Rent is $90 [1]. It rose 7% [2, 1]."
    assert [note.start for note in notes] == [20, 90]


def test_a_doubt_marks_its_own_words():
    doubt = Doubt(kind="figure", text="7%", at=(37, 39))
    segments = footnoted(TEXT, [cited(20, at=FIRST)], [doubt]).segments
    assert [segment.text for segment in segments if segment.doubt] == ["7%"]


def test_each_field_has_its_notes():
    _, notes, fields = footnoted("", [cited(1, field="tenant"), cited(9, field="rent"), cited(1, field="rent")])
    assert (len(notes), fields) == (2, {"tenant": [1], "rent": [2, 1]})


@given(st.lists(st.tuples(st.integers(0, 70), st.integers(0, 70)), max_size=4))
def test_the_text_and_its_brackets_stay_whole_wherever_the_doubts_lie(places):
    doubts = [Doubt(kind="arithmetic", text="", at=at) for at in places]
    segments = footnoted(TEXT, [cited(20, at=FIRST), cited(90, at=SECOND)], doubts).segments
    assert "".join(segment.text for segment in segments) == TEXT
    assert [s.text for s in segments if s.numbers] == ["[lease.txt, §2]", "[lease.txt, §9; §2]"]
