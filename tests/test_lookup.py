"""What was found is kept, what is missing is looked for, and absence is claimed only after a full reading."""

import re

import pytest
from scripted import plan, step
from texts import FACT, label, report

from context_engine import Document, InputError

PENALTY = "Late delivery costs the supplier a forfeit of 3% a week."
TEXT = report(50_000) + f"\n\n{PENALTY}\n\n" + report(50_000, 1).replace(FACT, "")
LONG = Document("r.txt", TEXT)


def steps(work="lookup", text="$$SOURCE_1$$", objective="The Halvern turbine contract"):
    read = step("Summarizer", text_to_summarize=text, summary_objective=objective) | {"work": work}
    return plan(read, step("Writer", facts="$$STEP_1_OUTPUT$$"))


def finds(*facts, missing=()):
    def reply(seen):
        text = seen.last.partition("</text>")[0]
        found = [f"{fact} {label(seen, fact)}" for fact in facts if fact in text]
        return {"found": found, "missing": [] if facts[-1] in text else list(missing)}

    return reply


def test_the_summarizer_sees_the_question_and_the_writer_how_much_was_read(engine, server):
    server.summarizer = finds(FACT)
    result = engine.run("When was it signed?", files=[LONG], plan=steps())
    (seen,) = server.of("summarizer")
    assert "When was it signed?" in seen.last and "The Halvern turbine contract" in seen.last
    assert f"From {result.ledger.sources[0].read_share:.0%} of r.txt" in server.requests[-1].last


def test_what_was_found_is_kept_while_a_second_look_finds_the_rest(engine, server):
    server.summarizer = finds(FACT, PENALTY, missing=["forfeit for late delivery"])
    result = engine.run("When was it signed?", files=[LONG], plan=steps(), summarizer_budget=3000)
    first, second = server.of("summarizer")
    assert PENALTY not in first.last and FACT not in second.last.partition("</text>")[0]
    assert FACT in server.requests[-1].last and PENALTY in server.requests[-1].last
    assert result.ledger.sources[0].read_share < 0.1


def test_a_second_look_at_a_table_has_the_unit_and_header_that_the_first_look_read(engine, server):
    rows = "".join(f"| Shop{n} | {'Quay' if n == 2500 else 'East'} | {n * 7} |\n" for n in range(3000))
    server.summarizer = [{"found": [], "missing": ["Quay"]}, "A note."]
    sales = Document(
        "s.md", f"# Sales\n\n(In thousands of euros)\n\n| Shop | Region | Revenue |\n|---|---|---|\n{rows}"
    )
    engine.run("When was it signed?", files=[sales], plan=steps(), summarizer_budget=3000)
    second = server.of("summarizer")[1].last
    assert "(In thousands of euros)" in second and "| Shop | Region | Revenue |" in second


def test_what_stays_missing_is_read_for_to_the_end_and_no_note_repeats(engine, server):
    server.summarizer = finds(FACT, "There is no such sentence.", missing=["arbitration"])
    result = engine.run("Is there an arbitration clause?", files=[LONG], plan=steps())
    assert result.ledger.sources[0].read_share == 1 and not result.warnings
    assert "From all of r.txt" in server.requests[-1].last and server.requests[-1].last.count(FACT) == 1


@pytest.mark.parametrize(
    "reply", ["Not found guilty: Halvern.", {"found": ["Not found guilty: Halvern."], "missing": []}]
)
def test_a_finding_that_sounds_like_none_is_kept(engine, server, reply):
    server.summarizer = reply
    engine.run("Who was acquitted?", files=[LONG], plan=steps())
    assert len(server.of("summarizer")) == 1 and "Not found guilty: Halvern." in server.requests[-1].last


@pytest.mark.parametrize(
    "reply",
    [
        "Not found.",
        "The text does not mention the number of pets.",
        "There is no information about pets in the provided excerpts.",
        "文中未提及宠物数量。",
        "未找到相关信息。",
        {"found": ["Not mentioned in the text."], "missing": []},
    ],
)
def test_a_not_found_in_plain_words_is_no_finding_and_the_engine_reads_on(engine, server, reply):
    server.summarizer = reply
    result = engine.run("How many pets? 有几只宠物？", files=[LONG], plan=steps())
    assert result.ledger.sources[0].read_share == 1 and "All of r.txt was read" in server.requests[-1].last


@pytest.mark.parametrize(
    "note",
    [
        "The dog was not found.",
        "The text does not mention a dog since pets are banned.",
        "The lease doesn't specify a breed.",
        "文中未提及狗但允许养猫。",
    ],
)
def test_a_note_that_may_be_a_not_found_is_kept_while_the_engine_reads_on(engine, server, note):
    server.summarizer = [note, "NOT_FOUND"]
    result = engine.run("Was the dog found?", files=[LONG], plan=steps())
    assert result.ledger.sources[0].read_share == 1 and note in server.requests[-1].last


@pytest.mark.parametrize(
    "note",
    [
        "The text does not mention pets [#4]",
        "Not found. [#3]",
        "Not found guilty: the jury acquitted",
        "The rent does not include pets.",
        "租户不得饲养宠物。",
    ],
)
def test_a_cited_or_ordinary_note_ends_a_lookup_at_the_first_pass(engine, server, note):
    server.summarizer = note
    engine.run("What of pets?", files=[LONG], plan=steps())
    assert len(server.of("summarizer")) == 1 and note.partition(" [#")[0] in server.requests[-1].last


def test_every_part_of_a_table_has_its_header_and_whole_rows(engine, server):
    rows = "".join(f"| Depot {number} | {number * 7} |\n" for number in range(6000))
    engine.run("Summarize", files=[Document("t.md", f"| Depot | Crates |\n{rows}")], plan=steps("summarize"))
    parts = [re.sub(r"\[#\d+\] ", "", seen.last.partition("</text>")[0]) for seen in server.of("summarizer")]
    assert len(parts) > 3 and all("| Depot | Crates |" in part for part in parts)
    assert sorted(re.findall(r"\| Depot \d+ \| \d+ \|", "".join(parts))) == sorted(rows.splitlines())


def test_notes_on_a_long_report_may_fill_the_writers_room(make_engine, server):
    make_engine().run("Write a report", files=[Document("r.txt", report(12_000))], plan=steps("summarize"))
    assert int(re.search(r"at most (\d+) words", server.requests[0].last)[1]) > 2000


def test_items_are_counted_by_code(engine, server):
    server.summarizer = lambda seen: {"found": re.findall(r"district \d+", seen.last.partition("</text>")[0])}
    text = report(20_000)
    engine.run("How many districts?", files=[Document("r.txt", text)], plan=steps("count", objective="The districts"))
    districts = set(re.findall(r"district \d+", text))
    assert (
        len(server.of("answer")) == 1 and f"all of the text has {len(districts)} of these" in server.requests[-1].last
    )


@pytest.fixture
def contracts(tmp_path):
    (folder := tmp_path / "contracts").mkdir()
    for number, state in enumerate(["Texas", "Ohio", "Utah", None]):
        clause = f"This agreement is governed by the law of {state}." if state else ""
        (folder / f"c{number}.txt").write_text(
            f"{report(9000 * (number + 1), number)}\n\n{clause}\n\n{report(9000, 9)}"
        )
    return folder


def governing_law(seen):
    clauses = re.findall(r"This agreement is governed by the law of \w+\.", seen.last.partition("</text>")[0])
    return {
        "found": [f"{each} {label(seen, each)}" for each in clauses],
        "missing": [] if clauses else ["governed law"],
    }


def test_each_file_of_a_folder_gets_its_own_selection_and_one_with_no_answer_is_named(engine, server, contracts):
    (contracts / "broken.pdf").write_bytes(b"%PDF-1.4 cut off")
    server.summarizer, asked = governing_law, steps(text="$$ALL_SOURCES$$", objective="The law that governs")
    result = engine.run("Which law governs each?", files=[contracts], plan=asked, summarizer_budget=5000)
    facts = server.requests[-1].last
    assert re.findall(r"of (c\d)\.txt:\nThis agreement is governed by the law of (\w+)", facts) == [
        ("c0", "Texas"),
        ("c1", "Ohio"),
        ("c2", "Utah"),
    ]
    assert "All of c3.txt was read, and it holds nothing" in facts
    assert [source.read_share < 0.2 for source in result.ledger.sources] == [True, True, True, False]
    assert result.status == "completed" and ["broken.pdf" in warning for warning in result.warnings] == [True]


def test_a_pattern_names_files_and_a_mistyped_name_is_refused(engine, contracts):
    result = engine.run("Tell", files=[f"{contracts}/c[01].txt"], plan="Writer")
    assert [source.name for source in result.ledger.sources] == ["c0.txt", "c1.txt"]
    with pytest.raises(InputError, match="no such file"):
        engine.run("Tell", files=[contracts / "c0.txt", contracts / "c9.txt"], plan="Writer")


def test_a_file_is_read_once_for_one_user_until_it_changes_or_its_thread_goes(engine, tmp_path, monkeypatch):
    from context_engine import readers

    names, read_bytes = [], readers.read_bytes
    monkeypatch.setattr(readers, "read_bytes", lambda data, name: names.append(name) or read_bytes(data, name))
    (file := tmp_path / "a.md").write_text("# Costs\n\nRent is high.")

    def reads(user):
        before, result = len(names), engine.run("Tell", files=[file], plan="Writer", user=user)
        assert "[a.md, Costs]" in result.trace.calls[0].messages[-1]["content"]
        return len(names) - before

    assert [reads("ana"), reads("ana"), reads("bo")] == [1, 0, 1]
    engine.threads.delete(*(info.thread_id for info in engine.threads.all("ana")))
    assert reads("ana") == 1
    file.write_text("# Costs\n\nRent is low.")
    assert reads("ana") == 1


def test_what_a_reader_skipped_is_a_warning(engine):
    scan = Document("a.pdf", FACT, skipped=("Page 2 of a.pdf is a scan, and was not read.",))
    assert engine.run("Tell", files=[scan], plan="Writer").warnings == list(scan.skipped)


def test_the_planner_is_told_of_the_library_and_the_researcher_searches_again_for_what_is_missing(
    engine, server, tmp_path
):
    (tmp_path / "deals.txt").write_text(report(9000))
    (tmp_path / "terms.txt").write_text(f"{report(9000, 1).replace(FACT, '')}\n\n{PENALTY}")
    engine.ingest([tmp_path / "deals.txt", tmp_path / "terms.txt"])
    search = step("Researcher", topic_query=["Halvern turbine"]) | {"work": "lookup"}
    server.planner = plan(search, step("Writer", facts="$$STEP_1_OUTPUT$$"))
    server.summarizer = {"found": [], "missing": ["forfeit for late delivery"]}
    engine.run("When was it signed, and what if it is late?")
    planner, checker, writer = server.requests
    assert "The library holds 2 documents" in planner.last and "terms.txt" in planner.last
    assert PENALTY not in checker.last and FACT in writer.last and PENALTY in writer.last


def test_the_planner_and_the_summarizer_know_a_schemas_fields_and_a_lookup_has_the_opening(engine, server):
    server.planner, server.answer = steps(), {"forfeit": None}
    engine.run("Extract", files=[LONG], schema={"type": "object", "properties": {"forfeit": {}}})
    planner, summarizer, _ = server.requests
    assert "forfeit" in planner.last and "forfeit" in summarizer.last.partition("</text>")[2]
    assert TEXT[:40] in summarizer.last


def test_a_list_is_written_in_parts_only_if_it_must_be_and_an_empty_part_says_nothing(make_engine, server):
    server.answer = lambda seen: "Halvern." if FACT in seen.last else "NOT_FOUND"
    engine, files = make_engine(strategy="extract"), [Document("r.txt", report(6000))]
    results = [engine.run("List every contract", files=files, plan="Writer", budget=budget) for budget in (8000, 2000)]
    assert [result.output for result in results] == ["Halvern."] * 2
    assert results[0].ledger.calls == 1 < results[1].ledger.calls


FEE = "The late fee is 50 dollars a week."
LEASES = [Document(f"{name}.txt", f"{FEE} It is for the {name} shop.") for name in ("north", "south", "west")]


@pytest.mark.parametrize("work", ["list", "count"])
def test_items_in_the_same_words_from_several_files_all_count_and_are_named(engine, server, work):
    server.summarizer = lambda seen: {"found": [f"Fee. {n}" for n in re.findall(rf"(\[#\d+\]) {FEE}", seen.last)]}
    engine.run("The fees", files=LEASES, plan=steps(work, "$$ALL_SOURCES$$"))
    assert re.findall(r"Fee\. \[#\d\] \((\w+)\.txt\)", server.requests[-1].last) == ["north", "south", "west"]


@pytest.mark.parametrize(("reply", "count"), [('["Acme", "Bolt"]', 2), ("The parties:\n- Acme\n- Bolt", 2), ("{}", 0)])
def test_a_count_is_of_items_in_whatever_form_they_come(engine, server, reply, count):
    server.summarizer = ["There are no such things in this text.", reply]
    engine.run("How many?", files=LEASES[:1], plan=steps("count"))
    assert f"has {count} of these" in server.requests[-1].last


def test_reading_all_of_an_extract_is_not_reading_all_of_its_source(engine, server):
    server.summarizer = [{"found": ["It was signed. [#1]"]}, {"found": []}]
    first, _ = steps()["plan"]
    second = step("Summarizer", text_to_summarize="$$STEP_1_OUTPUT$$", summary_objective="The forfeit")
    result = engine.run("Is there a forfeit?", files=[LONG], plan={"plan": [first, second | {"work": "lookup"}]})
    assert result.output == "Nothing on this was found in a share of the text."


def test_a_part_cannot_drop_out_of_a_translation(engine, server):
    server.summarizer = lambda seen: "NOT_FOUND" if FACT in seen.texts[1] else "Traduit."
    result = engine.run(
        "Translate", files=[Document("r.txt", report(9000))], plan={"plan": steps("translate")["plan"][:1]}
    )
    assert FACT in result.output and "Traduit." in result.output and result.warnings


def test_a_file_that_is_named_twice_counts_once_and_namesakes_keep_their_names(engine, tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "r.txt").write_text(f"It is in {folder}.")
    for _ in range(2):  # the second time, nothing is read again
        result = engine.run("Tell", files=["a/r.txt", "b", "a/../a/r.txt"], plan="Writer")
        assert [source.name for source in result.ledger.sources] == ["a/r.txt", "b/r.txt"]
