from context_engine.runtime.summarizing.points import readable

EXTRACT = """…
[a.md, Costs]
## Costs
…
Rent is high.
…
Prices by item:
| Item | Euros |
…
| Tea | 2 |
…
[b.pdf, p. 2]
Drinks

The price of tea rose.
…"""


def test_points_keep_tables_as_lines_and_drop_a_heading_that_their_citation_repeats():
    assert readable(EXTRACT, "").splitlines() == [
        "- Rent is high. [a.md, Costs]",
        "- Prices by item:",
        "  | Item | Euros |",
        "  …",
        "  | Tea | 2 | [a.md, Costs]",
        "- Drinks",
        "  The price of tea rose. [b.pdf, p. 2]",
    ]


def test_for_a_question_the_closest_point_comes_first():
    assert readable(EXTRACT, "What is the price of tea?").startswith("- Drinks")
