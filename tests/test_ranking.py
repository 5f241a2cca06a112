"""What `reduce` puts first: by meaning, by the kind of answer, and by the shape of the document."""

import pytest
from test_reduce import STATES, THINGS, buried, filler

from context_engine.readers import read
from context_engine.reduction import reduce, similarity
from context_engine.runtime.conversation.recall import recall


def answer(text, question, **options):
    return text[slice(*reduce(text, question, 200, relevant_only=True, **options).best[0])]


@pytest.mark.parametrize(
    ("question", "sentence"),
    [
        ("Who is the lawyer?", "Our attorney is Mina Okafor."),
        ("What does the automobile cost?", "The car was $9,100."),
        ("Who is the CEO?", "Mina Okafor is our chief executive officer."),
        ("who is the ceo", "Mina Okafor is our chief executive officer."),
        ("What was spent on R&D?", "Research and development took $410 million."),
        ("What was spent on R&D?", "R&D took $410 million."),
    ],
)
def test_an_answer_in_other_words_is_found(question, sentence):
    assert answer(buried(sentence), question) == sentence


@pytest.mark.parametrize("count", ["We have 4,100 full-time employees.", "In June we employed 4,100 people."])
def test_a_count_comes_before_talk_of_what_is_counted(count):
    talk = "Employees matter, and we train our employees.\n\nWe paid $3,500 to employees."
    assert answer(f"{buried(talk)}{buried(count)}", "How many employees are there?") == count


def test_a_name_comes_before_talk_of_the_title():
    talk, named = "The treasurer reviews the books with a deputy treasurer.", "Our treasurer is Mina Okafor."
    assert answer(f"{buried(talk)}{buried(named)}", "Who is the treasurer?") == named


def test_a_signature_keeps_its_name_and_title_together():
    signature = "By: /s/ Mina Okafor\nMina Okafor\nTreasurer"
    assert answer(buried(signature), "Who is the treasurer?") == signature


@pytest.mark.parametrize(
    "entry", ["{thing} Pension Plan {page}", "10.{page} Amended {thing} Pension Plan of June 2019"]
)
def test_an_index_ranks_under_the_text_that_it_lists(entry):
    index = "\n".join(entry.format(thing=thing.title(), page=3 * n + 1) for n, thing in enumerate(THINGS))
    sentence = "The pension plan was closed to new members."
    assert answer(f"{index}\n\n{buried(sentence)}", "pension plan").startswith(sentence)


def test_a_table_that_matters_comes_whole_with_its_units():
    rows = [f"{THINGS[n % 11].title()} {STATES[n % 7]} 1,{n}00 2,{n}00" for n in range(1, 10)]
    table = "\n".join(["Results", "(in millions)", "2022 2021", *rows[:6], "Zebra tax 1,310 1,290", *rows[6:]])
    others = "".join(f"The zebra was seen at gate {n}.\n\n{filler(8, 8 * n)}" for n in range(60))
    assert table in reduce(f"{others}{table}\n\n{filler(40)}", "How much was the zebra tax?", 600).text


def test_a_section_that_the_answer_names_comes_with_it():
    sections = [f"## {thing.title()} Road\n\n{filler(20, 20 * n)}" for n, thing in enumerate(THINGS)]
    text = f"## Kestrel House\n\nIt dates from 1871.\n\n{''.join(sections)}The zebra lives in Kestrel House."
    assert "It dates from 1871." in reduce(text, "How old is the home of the zebra?", 120).text


def test_a_brief_has_the_headline_figures():
    headlines = "Sales of $2.5 Billion for the Quarter\n\nStore Visits Increased 8.0%"
    body = "".join(f"Item {n} rose 1.{n}% to ${n}.25 million from ${n}.15 million.\n\n" for n in range(60))
    assert headlines in reduce(f"# Results\n\n{headlines}\n\n{body}", "Write a brief for traders", 120).text


@pytest.mark.parametrize("question", ["How tall is Mount Everest?", "Which vaccine does the zebra's keeper refuse?"])
def test_nothing_is_kept_when_nothing_answers(question):
    cut = reduce(buried("The zebra escaped."), question, 400, relevant_only=True)
    assert (cut.text, cut.spans, cut.best) == ("", [], [])


def test_the_caller_decides_between_a_lookup_and_a_summary():
    text = buried("The main report is late.")
    assert answer(text, "the main report", focused=True) == "The main report is late."
    assert len(reduce(text, "the main report", 200, relevant_only=True).spans) > 3
    assert reduce(text, "Where is the zebra?", 200, relevant_only=True, focused=False).spans


def test_similarity_follows_meaning():
    same, other, chinese = similarity("staff wages", ["employee salaries", "a river in winter", "违约金"])
    assert same > 0.4 > other and chinese == 0


def test_a_turn_is_recalled_by_a_synonym():
    turns = [f"User: {filler(1, n).strip()}\nAssistant: Noted." for n in range(60)]
    turns[7] = "User: Our attorney wants 412 an hour.\nAssistant: Noted."
    assert "412" in recall("\n\n".join(turns), "And the lawyer?", 200, "gpt-5", str)


@pytest.mark.parametrize(
    ("name", "objective", "wanted"),
    [
        ("ulta_2023q2_earnings.pdf", "Write a brief for traders", ["$2.5 Billion", "8.0%", "$300.1 Million"]),
        pytest.param("apple_2022_10k.pdf", "Who is the CEO?", ["Timothy D. Cook"], marks=pytest.mark.slow),
    ],
)
def test_plain_requests_about_real_reports(public_data, name, objective, wanted):
    document = read(public_data / "files" / name)
    cut = reduce(document.text, objective, 400, places=document.labels, relevant_only=True)
    assert all(each in document.text[slice(*cut.best[0])] for each in wanted)


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("押金什么时候退还？", "三十日"),
        ("那租金呢？", "八千元"),
        ("押金几天能退还？", "三十日"),
        ("熊猫吃什么？", ""),
    ],
)
def test_a_chinese_question_is_answered_despite_its_asking_words(question, wanted):
    text = "第四条 每月租金为八千元。\n第五条 押金应在合同终止后三十日内退还。\n第六条 乙方不得转租。"
    kept = reduce(text, question, 400, relevant_only=True).text
    assert wanted in kept and bool(kept) == bool(wanted)
