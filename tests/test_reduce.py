import json
import pickle
import subprocess
import sys
import textwrap
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from texts import report

from context_engine.core.errors import InputError
from context_engine.reduction import cite, count_tokens, is_general, reduce, search_terms

THINGS = [
    "harbour",
    "orchard",
    "library",
    "foundry",
    "stable",
    "chapel",
    "market",
    "quarry",
    "tavern",
    "bridge",
    "mill",
]
STATES = ["quiet", "crowded", "repainted", "closed", "flooded", "admired", "swept"]
TIMES = ["at dawn", "in winter", "after the fair", "for a week", "before the storm"]


def filler(count, first=0):
    """Paragraphs of distinct sentences on no subject."""
    sentences = [f"The {THINGS[n % 11]} was {STATES[n % 7]} {TIMES[n % 5]}." for n in range(first, first + count)]
    return "".join(" ".join(sentences[n : n + 4]) + "\n\n" for n in range(0, count, 4))


def buried(text):
    return f"{filler(120)}{text}\n\n{filler(120, 120)}"


PIECES = [
    *(
        "The fee is not due. ",
        "Dr. Roe paid $1.5 million! ",
        "a wrapped line that goes on\n",
        "\n",
        "\n\n",
        "\r\n",
        " ",
        "\t",
    ),
    *(
        "## Fees\n",
        "| a | 1 |\n",
        "| --- | --- |\n",
        "Total 1,200 3,400\n",
        "Ana: The fee rose.\n",
        "[x.pdf, p. 2]\n",
        "…\n",
    ),
    *("费用不退。", "😀", "<|endoftext|>", "\0", "\ud800", '{"fee": 1},', "Costs:\n", "x" * 700),
]
texts = st.lists(st.sampled_from(PIECES), max_size=80).map("".join) | st.text(max_size=200)
objectives = st.sampled_from(
    ["", "summarize", "What is the total fee?", "费用", "zebra", "Who is the CEO?", "How many R&D fees?"]
) | st.text(max_size=20)


@given(texts, objectives, st.integers(1, 200), st.booleans(), st.booleans())
def test_any_result_fits_and_is_verbatim_and_in_order(text, objective, budget, labelled, relevant_only):
    places = [(at, f"p. {at}") for at in range(0, len(text), 70)] if labelled else []
    cut = reduce(text, objective, budget, places=places, relevant_only=relevant_only)
    assert cut.tokens_after == count_tokens(cut.text) <= budget
    assert cut.tokens_before == count_tokens(text)
    assert sorted(cut.best) == cut.spans
    in_source = in_result = 0
    for start, end in cut.spans:
        assert in_source <= start < end <= len(text)
        in_source, in_result = end, cut.text.index(text[start:end], in_result) + end - start


@given(texts, objectives)
def test_text_that_fits_comes_back_unchanged(text, objective):
    assert reduce(text, objective, max(1, count_tokens(text))).text == text


@given(texts, objectives, st.integers(0, 30))
def test_the_result_is_never_empty_when_a_sentence_would_fit(text, objective, spare):
    assert reduce(f"{text}\n\nCats purr.", objective, count_tokens("Cats purr.") + spare).spans


@given(st.integers(1, 250), st.sampled_from([40, 72, 2000]), objectives)
def test_a_sentence_is_kept_whole_or_left_out(budget, width, objective):
    sentences = [
        f"Dr. Roe of Acme Inc. will not pay the U.S. Treasury ${n}.50 on Jan. 5, except under No. A-{n}."
        for n in range(12)
    ]
    text = textwrap.fill(" ".join(sentences), width, break_on_hyphens=False)
    for start, end in reduce(text, objective, budget).spans:
        kept = " ".join(text[start:end].split())
        assert kept == " ".join(sentence for sentence in sentences if sentence in kept)


@pytest.mark.parametrize("row", ["| {} | {} | {} |", "{} {} {}", "{},{},{}", "{}\t{}\t{}"])
def test_rows_keep_their_title_and_header_and_gaps_are_marked(row):
    header, wanted = row.format("Depot", 2021, 2022), row.format("Tromso", 4471, 5120)
    rows = [row.format(f"{THINGS[n % 11].title()} {STATES[n % 7]}", 1000 + n, 2000 + n) for n in range(70)]
    table = "\n".join(["Crates shipped", "", header, *rows[:40], wanted, *rows[40:]])
    lines = reduce(buried(table), "Tromso", 100).text.splitlines()
    assert lines.index("Crates shipped") < lines.index(header) < lines.index(wanted)
    assert "…" in lines[lines.index(header) : lines.index(wanted)] and lines[-1] == "…"


def test_a_colon_in_a_wrapped_sentence_is_not_taken_for_a_speaker():
    sentence = "The zebra is insured against every kind of loss that befalls it,\nexcept the following: fire and theft."
    for budget in range(10, 40):
        kept = reduce(buried(sentence), "zebra", budget).text
        assert sentence in kept or "zebra" not in kept


def test_special_tokens_nul_and_surrogates_survive_as_text():
    odd = "The zebra wrote <|endoftext|> and \0 and \ud800 here."
    assert odd in reduce(buried(odd), "zebra", 60).text


@pytest.mark.parametrize(("piece", "times"), [(" ", 10**6), ("lorem ipsum ", 420_000), ("字", 200_000), ("a", 10**6)])
def test_a_huge_run_gives_a_result_that_fits_and_is_not_empty(piece, times):
    cut = reduce(piece * times, "ipsum", 50)
    assert cut.text and count_tokens(cut.text) <= 50


def test_the_answer_comes_with_its_heading_and_the_sentence_after_it():
    section = f"## Warranty\n\n{filler(40, 250)}The zebra guarantee ended early. That was because of a recall."
    cut = reduce(buried(section), "Why did the zebra guarantee end?", 80)
    assert "## Warranty\n" in cut.text and "The zebra guarantee ended early. That was because of a recall." in cut.text
    assert cut.matched and cut.trusted


@pytest.mark.parametrize("name", ["Ana Lima:", "[2024-03-01 10:15] Ana:", "**Ana**:"])
def test_part_of_a_long_turn_keeps_its_speaker(name):
    speech = " ".join(filler(60).split())
    cut = reduce(f"Bo: Go ahead.\n{name} {speech} I sold the zebra.\nBo: Fine.", "zebra", 50)
    assert cut.text.index(name) < cut.text.index("I sold the zebra.")


def test_chinese_and_mixed_text_is_searched():
    text = "".join(f"第{n}号仓库今天照常开放。" for n in range(200))
    cut = reduce(f"{text}违约金为合同总额的5%，由Acme支付。{text}", "Acme的违约金是多少？", 40)
    assert "违约金为合同总额的5%，由Acme支付。" in cut.text and cut.trusted


def test_words_match_across_endings_case_and_accents():
    assert "CAFÉS" in reduce(buried("Both CAFÉS were terminated."), "cafe termination", 20).text


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_record_is_kept_whole(indent):
    records = [{"id": f"ord-{n}", "item": THINGS[n % 11], "total": n * 3} for n in range(400)]
    kept = "".join(reduce(json.dumps(records, indent=indent), "order ord-217", 120).text.split())
    assert '"id":"ord-217","item":"tavern","total":651' in kept


@pytest.mark.parametrize("objective", ["summarize", "What went wrong with the worker?"])
def test_the_unusual_line_of_a_log_is_kept(objective):
    lines = [f"2024-03-01 10:{n // 60:02}:{n % 60:02} INFO worker {n % 9} finished batch {n}" for n in range(900)]
    lines[611] = "2024-03-01 10:10:11 ERROR worker 3 ran out of disk space"
    assert lines[611] in reduce("\n".join(lines), objective, 200).text


def test_a_repeated_line_is_kept_once():
    text = "".join(f"Zebra Corp confidential notice.\n\n{filler(8, n * 8)}" for n in range(20))
    assert reduce(text, "zebra notice", 200).text.count("Zebra Corp") == 1


def test_a_general_objective_covers_the_whole_text():
    text = "".join(f"Sales of item {n} were ${n}.25 million. " for n in range(80)) + "\n\n" + filler(380)
    cut = reduce(text, "Summarize this report.", 1000)
    assert {start * 5 // len(text) for start, _ in cut.spans} == {0, 1, 2, 3, 4}
    assert not cut.trusted


def test_terms_find_what_the_objective_does_not_name():
    text = buried("Turnover reached nine crates.")
    assert not reduce(text, "收入是多少", 30).matched
    cut = reduce(text, "收入是多少", 30, terms=["revenue", "turnover"])
    assert "Turnover reached" in cut.text and cut.trusted


def test_a_ranking_is_not_trusted_when_few_terms_occur_or_all_parts_match_alike():
    assert not reduce(buried("A zebra."), "zebra migration routes across Botswana", 50).trusted
    assert not reduce(filler(380), "harbour orchard library foundry stable chapel market quarry tavern", 100).trusted


def test_relevant_only_does_not_pad_the_budget():
    text = buried("The zebra escaped. It was found on Tuesday.")
    assert reduce(text, "zebra", 9000, relevant_only=True).text.strip("…\n").startswith("The zebra escaped.")
    assert reduce(text, "zebra", 9000, relevant_only=True).tokens_after < 20
    assert reduce(text, "giraffe", 9000, relevant_only=True).text == ""


def test_pinned_text_survives_or_is_refused():
    text = buried("Never wire money to account\nDE-4471 without a call.")
    assert "Never wire money to account\nDE-4471 without" in reduce(text, "harbour", 60, pin=["account DE-4471"]).text
    assert "DE-4471" in reduce(text, "harbour", 8, pin=["DE-4471"]).text
    with pytest.raises(InputError, match="pin less"):
        reduce(text, "harbour", 3, pin=["Never wire money to account"])
    with pytest.raises(InputError, match="not in the text"):
        reduce(text, "harbour", 60, pin=["DE-9999"])


def test_labels_stand_above_kept_text_and_survive_a_second_reduction():
    text = buried("The zebra escaped.")
    places = [(0, "a.pdf, p. 1"), (len(filler(100)), "a.pdf, p. 2"), (len(text) - 200, "a.pdf, p. 3")]
    assert reduce(text, "zebra", 9000, places=places).text == cite(text, places)
    first = reduce(text, "zebra", 900, places=places).text
    for extract in (first, reduce(first, "zebra", 30).text):
        labels = [line for line in extract[: extract.index("The zebra")].splitlines() if line.startswith("[")]
        assert labels[-1] == "[a.pdf, p. 2]"


def test_a_bad_budget_or_an_enormous_text_is_refused():
    with pytest.raises(InputError, match="1 or more"):
        reduce("Text.", budget=0)
    with pytest.raises(InputError, match="in parts"):
        reduce("x" * 50_000_001)


@pytest.mark.parametrize(
    "objective",
    [
        *("", "Summarize this.", "TL;DR", "What is this about?", "Give me the key takeaways from the board meeting"),
        *(
            "Summarise the attached annual report in 3 bullet points",
            "Write a brief for traders",
            "总结一下",
            "请用三句话概括这份报告的主要内容",
        ),
    ],
)
def test_an_objective_without_a_subject_is_general(objective):
    assert is_general(objective)


@pytest.mark.parametrize(
    "objective",
    [
        "Summarize the termination clause",
        "What are the risks in this report?",
        "Who signed the contract?",
        "Who owns this patent?",
        "What were the audit results?",
        "What is the supply agreement?",
        "总结违约责任",
    ],
)
def test_an_objective_with_a_subject_is_not(objective):
    assert not is_general(objective)


def test_search_terms_drop_stop_words_and_pair_chinese():
    assert search_terms("What drove the US sales? 违约金是多少") == ["drove", "us", "sales", "违约", "约金"]


def test_a_result_gives_away_none_of_the_text_that_it_left_out():
    text = f"{buried('The zebra escaped.')}The code is 90417."
    cut = reduce(text, "zebra", 20)
    saved = pickle.dumps(cut)
    assert "90417" not in f"{cut!r} {json.dumps(asdict(cut))} {vars(cut)} {saved}"
    assert pickle.loads(saved) == cut and pickle.loads(saved).tokens_before == count_tokens(text)


@pytest.mark.slow
def test_matching_by_meaning_imports_nothing_that_downloads():
    script = (
        "import sys; from context_engine import reduce;"
        "assert 'car' in reduce('It rains. ' * 99 + 'The car is red.', 'automobile', 9).text;"
        "print(*{'wordllama', 'huggingface_hub', 'tokenizers', 'requests'}.intersection(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


def test_a_row_stays_in_each_table_that_has_it():
    tables = [
        f"{title}\n2022 2021\nZebra feed 1,093 1,874\nTotal 2,{n}00 3,100"
        for n, title in enumerate(["Costs", "Stocks"])
    ]
    assert reduce("".join(map(buried, tables)), "zebra feed", 150).text.count("Zebra feed") == 2


@pytest.mark.parametrize("tokens", [0, 50, 150, 400, 800, 1500, 3000])
@pytest.mark.parametrize(
    ("opening", "question", "answer"),
    [
        ("This lease is between Acme and Bob. The rent is 900 euros a month. ", "How much is the rent?", "900 euros"),
        (
            "This lease is between Acme and Bob. Texas law applies. Notice is 30 days. ",
            "What is the notice?",
            "30 days",
        ),
        ("本合同由甲乙双方签订。月租金为五千元。押金为一万元。", "押金是多少？", "一万元"),
    ],
)
def test_a_short_text_s_opening_does_not_crowd_out_the_answer(opening, question, answer, tokens):
    text = opening + (report(tokens, 1, "") if tokens else "")
    assert answer in reduce(text, question, relevant_only=True).text
