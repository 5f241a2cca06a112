from context_engine.summarizing.brief import readable


def test_an_extracts_points_hold_no_bare_gap_and_no_heading_that_their_citation_repeats():
    extract = "…\n[a.md, Costs]\n## Costs\n…\nRent is high.\n…"
    assert readable(extract) == "- Rent is high. [a.md, Costs]"
