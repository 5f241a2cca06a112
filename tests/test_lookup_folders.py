"""No file of a folder is crowded out of a lookup, and one that cannot be kept is named."""

import re

import pytest
from scripted import plan, step

from context_engine import Document

NAMES = [f"lease_agreement_{number:02}.txt" for number in range(40)]
LEASES = [
    Document(name, f"Company {number} pays {900 + number} euros a month. " + "The landlord mends the roof. " * 8)
    for number, name in enumerate(NAMES)
]
READ = step("Summarizer", text_to_summarize="$$ALL_SOURCES$$", summary_objective="The rent") | {"work": "lookup"}
PLANS = {
    "planned": plan(READ, step("Writer", facts="$$STEP_1_OUTPUT$$")),
    "by the gate": plan(step("Writer", facts="$$ALL_SOURCES$$") | {"work": "lookup"}),
}
RENT = r"Company \d+ pays \d+ euros a month\."
each_plan = pytest.mark.parametrize("steps", PLANS.values(), ids=PLANS)


def rents(seen):
    found = re.findall(rf"(?:(\[#\d+\]) )?({RENT})(?: (\[#\d+\]))?", seen.last.partition("</text>")[0])
    return [f"{rent} {before or after}".strip() for before, rent, after in found]


def keeping(most):
    return lambda seen: {"found": rents(seen)[:most], "missing": []}


def ask(engine, steps, files=LEASES, **options):
    return engine.run("What is the rent in each?", files=files, plan=steps, **{"budget": 1000} | options)


@each_plan
@pytest.mark.parametrize("most", [None, 2], ids=["a merge that keeps all", "a merge that keeps two"])
def test_every_files_answer_reaches_the_writer_with_its_label(engine, server, steps, most):
    server.summarizer, server.answer = keeping(most), lambda seen: "\n".join(rents(seen))
    result = ask(engine, steps)
    assert [cited.source for cited in result.citations] == NAMES
    assert all(seen.tokens <= 1000 for seen in server.of("answer"))
    assert ["a few files at a time" in warning for warning in result.warnings] == [True]


def test_notes_with_no_labels_stay_under_their_files_names(engine, server):
    server.summarizer = lambda seen: "\n".join(re.findall(RENT, seen.last))
    ask(engine, PLANS["planned"], budget=700)
    shown = "".join(seen.last for seen in server.of("answer"))
    assert sorted(re.findall(rf"From all of (\S+):\n{RENT}", shown)) == NAMES


def test_notes_that_fit_cost_a_call_a_file_and_one_answer(engine, server):
    server.summarizer = keeping(None)
    result = ask(engine, PLANS["planned"], budget=4000)
    assert result.ledger.calls == len(LEASES) + 1 and not result.warnings


def test_parts_that_answer_nothing_do_not_claim_a_full_reading(engine, server):
    server.summarizer, server.answer = keeping(None), "NOT_FOUND"
    assert ask(engine, PLANS["planned"]).output == "Nothing on this was found in what was read."


@each_plan
@pytest.mark.parametrize("most", [None, 2])
@pytest.mark.parametrize(
    "options",
    [{"schema": {"type": "object", "properties": {"rents": {}}}}, {"strategy": "thorough"}, {"strategy": "extract"}],
    ids=["schema", "thorough", "extract"],
)
def test_files_that_are_crowded_out_are_named(engine, server, steps, most, options):
    server.summarizer = lambda seen: keeping(most if "landlord" not in seen.last else None)(seen)
    server.answer = {"rents": None} if "schema" in options else "Done."
    result = ask(engine, steps, **options)
    shown = {NAMES[int(number)] for number in re.findall(r"Company (\d+) pays", server.requests[-1].last)}
    named = {name for name in NAMES if name in " ".join(result.warnings)}
    assert result.status == "completed" and shown and named == set(NAMES) - shown
