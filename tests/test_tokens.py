import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from context_engine.core.errors import InputError
from context_engine.reduction import cite, clip, count_tokens, lead_ins, passages, split
from context_engine.reduction.tokens import encoding_for, fits

PIECES = ["word ", "Don't. ", "\n", "\n\n", "  ", "12,345.6 ", "中文。", "😀", "/path", "<|endoftext|>", "\r\n", "é"]
texts = st.lists(st.sampled_from(PIECES), max_size=300).map("".join)


@pytest.mark.parametrize(
    ("text", "model", "tokens"),
    [
        # The examples of OpenAI's cookbook page "How to count tokens with tiktoken".
        ("antidisestablishmentarianism", "gpt-5", 6),
        ("2 + 2 = 4", "gpt-5", 7),
        ("お誕生日おめでとう", "gpt-5", 8),
        ("お誕生日おめでとう", "gpt-4", 9),
    ],
)
def test_counts_come_from_the_models_tokenizer(text, model, tokens):
    assert count_tokens(text, model) == tokens


@pytest.mark.parametrize("model", ["gpt-5", "gpt-4"])
def test_a_long_text_counts_the_same_in_slices_as_whole(model):
    text = "".join(PIECES[i * i % 97 % len(PIECES)] for i in range(50_000))
    assert count_tokens(text, model) == len(encoding_for(model).encode_ordinary(text))


@pytest.mark.parametrize(("model", "table"), [("gpt-5", "o200k_base"), ("gpt-4", "cl100k_base")])
def test_counts_agree_with_tiktokens_own_loader(public_data, monkeypatch, model, table):
    import tiktoken

    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(public_data / "tiktoken"))
    text = "".join(
        (public_data / "files" / name).read_text("utf-8")
        for name in ("zh_style_guide.md", "sp500_financials.csv", "autogen_blog.html")
    )
    assert count_tokens(text, model) == len(tiktoken.get_encoding(table).encode_ordinary(text))


def test_special_tokens_nul_and_lone_surrogates_are_ordinary_text():
    assert count_tokens("<|endoftext|>") > 1
    assert count_tokens("a\0b\ud800c") == count_tokens("a\0b\ufffdc")


def test_a_million_spaces_are_counted():
    assert 7_000 < count_tokens(" " * 1_000_000) < 20_000


def test_an_unknown_model_counts_as_gpt_5():
    assert count_tokens("お誕生日おめでとう", "qwen3:8b") == 8


def test_counting_needs_no_network_and_no_numpy():
    script = (
        "import socket, sys; socket.socket.connect = None\n"
        "from context_engine.reduction import count_tokens\n"
        "assert count_tokens('two words') == 2 and 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_threads_get_their_own_texts_counts():
    texts = [f"{n} words " * 3000 + "x " * n for n in range(16)]
    with ThreadPoolExecutor(8) as pool:
        assert (
            list(pool.map(count_tokens, texts * 2))
            == [len(encoding_for("gpt-5").encode_ordinary(t)) for t in texts] * 2
        )


@given(texts, st.integers(1, 400))
def test_fits_agrees_with_the_count(text, budget):
    assert fits(text, budget, "gpt-5") == (count_tokens(text) <= budget)


@given(texts, st.integers(1, 200))
def test_a_clip_is_an_opening_within_the_budget(text, budget):
    opening = clip(text, budget)
    assert count_tokens(opening) <= budget
    if count_tokens(text) <= budget:
        assert opening == text
    else:
        assert opening.endswith("…") and text.startswith(opening[:-1])


def test_cite_labels_each_place_once():
    places = [(0, "p. 1"), (5, "p. 1"), (10, "p.\n2")]
    assert cite("One. Two.\nThree.", places) == "[p. 1]\nOne. Two.\n[p. 2]\nThree."
    assert cite("One. Two.\nThree.", places, 5, 9) == "[p. 1]\nTwo."


@given(texts, st.integers(12, 300), st.booleans())
def test_parts_cover_the_text_and_each_fits(text, budget, labelled):
    places = [(at, f"p. {at}") for at in range(0, len(text), 90)] if labelled else []
    parts = split(text, budget, places=places)
    assert "".join(text[start:end] for start, end in parts) == text
    assert all(count_tokens(cite(text, places, *part)) <= budget for part in parts)


def test_parts_are_even_and_end_at_paragraphs():
    text = "".join(f"Paragraph {n} begins. It says a little more, and ends.\n\n" for n in range(1000))
    parts = [text[start:end] for start, end in split(text, 4000)]
    sizes = [count_tokens(part) for part in parts]
    assert len(parts) == 4 and min(sizes) > 0.9 * max(sizes)
    assert all(part.endswith("\n\n") for part in parts)


def test_split_refuses_a_budget_that_a_label_fills():
    with pytest.raises(InputError, match="at least"):
        split("Some words here.", 3, places=[(0, "a long report.pdf, p. 1")])


def shown_above(text, opening):
    start = text.index(opening)
    return [text[a:b] for a, b in lead_ins(text, [(0, start), (start, len(text))])[1]]


@pytest.mark.parametrize("budget", [45, 130, 700])
@pytest.mark.parametrize(
    "unit",
    [
        "Item {} is sold by Dr. Roe at $1.50, on the terms that were agreed with\nThe Acme Company in the spring. ",
        '{},"Acme, Inc.",Paid. No more is due,4.50\n',
        "Ana: We shipped order {} on time\n",
        "第{}号仓库今天照常开放，明天关闭。",
    ],
)
def test_a_part_starts_at_a_sentence_a_row_or_a_turn(unit, budget):
    units = [unit.format(n) for n in range(200)]
    text = "".join(units)
    assert {start for start, _ in split(text, budget)} <= {0, *accumulate(map(len, units))}


def test_a_part_starts_at_a_section_rather_than_under_its_heading():
    text = "".join(f"## Depot {n}\n\nIt opens at nine. It shuts at five.\n\nIt has a yard.\n\n" for n in range(300))
    assert all(text.startswith("## ", start) for start, _ in split(text, 400))


def test_every_part_of_a_table_gets_its_header():
    text = "id,customer,total\n" + "".join(f'{n},"Acme, Inc.",{n}.50\n' for n in range(900))
    first, *others = lead_ins(text, split(text, 600))
    assert first == [] and len(others) > 5 and all(spans == [(0, 17)] for spans in others)


def test_a_row_gets_its_tables_title_and_units():
    text = "Sales by depot\n(in millions)\n2022 2021\n" + "".join(f"Depot {n} 1,{n} 2,{n}\n" for n in range(100, 140))
    assert shown_above(text, "Depot 130") == ["Sales by depot", "(in millions)", "2022 2021"]


def test_an_item_gets_the_clause_that_it_belongs_to():
    text = (
        "ARTICLE 2 TERM\n\n2.1 The term is one year.\n\nARTICLE 3 RENT\n\n3.1 Rent is due monthly.\n\n"
        "3.2 The tenant also pays:\n\n(a) water;\n\n(b) power, namely:\n\n(i) light;\n\n(ii) heat;\n\n(c) taxes."
    )
    assert shown_above(text, "(c)") == ["ARTICLE 3 RENT", "3.2 The tenant also pays:"]
    assert shown_above(text, "(ii)") == ["ARTICLE 3 RENT", "3.2 The tenant also pays:", "(b) power, namely:"]
    assert shown_above(text, "ARTICLE 3") == []


def test_the_rest_of_a_turn_gets_its_date_and_speaker():
    speech = "The yard was swept again today. " * 12
    text = f"March 3, 2024\nBo: Hello.\n\nMarch 4, 2024\nBo: Since May 1, 2020?\nAna: {speech}We sold it."
    assert shown_above(text, "We sold it") == ["March 4, 2024", "Ana:"]


def test_passages_are_sentences_rows_headings_and_items():
    wanted = [
        "## Payments and their due dates",
        "Dr. Roe of Acme Inc. pays $1.50 a crate to the U.S. Treasury, as agreed with\nThe Harbour Board. No more.",
        "The depot pays the rest by Jan. 5 each year.",
        "| North depot | Paid. In full | 4,100 |",
        "- the first item of a short list",
        "Cash and cash equivalents 1,775 2,689",
        "Trade receivables, net of doubtful accounts and of discounts given 1,935 1,875",
        "违约金为合同总额的百分之五。",
    ]
    text = "{}\n{} {}\n\n{}\n\n  {}\n{}\n{}\n{}\n".format(*wanted)
    assert [text[start:end] for start, end in passages(text)] == wanted


@given(texts, st.integers(0, 300), st.integers(0, 3000))
def test_passages_are_short_and_hold_all_of_their_range_but_its_white_space(text, start, length):
    spans = passages(text, start, start + length)
    assert all(0 < b - a <= 700 and text[a:b] == text[a:b].strip() for a, b in spans)
    assert "".join("".join(text[a:b].split()) for a, b in spans) == "".join(text[start : start + length].split())


@given(texts, st.integers(12, 300))
def test_a_lead_in_is_short_and_comes_before_its_part(text, budget):
    parts = split(text, budget)
    for (start, _), spans in zip(parts, lead_ins(text, parts), strict=True):
        assert all(a < b <= start for a, b in spans) and sum(b - a for a, b in spans) <= 450


def test_a_short_turn_does_not_join_another_speakers():
    turns = ["Ana: Mm-hmm.", "Bo: We sold the northern depot in May.", "Ana: Good."]
    text = "\n".join(turns)
    assert [text[start:end] for start, end in passages(text)] == turns


def test_a_text_that_is_counted_on_several_threads_counts_the_same():
    text = "".join(PIECES[i * i % 97 % len(PIECES)] for i in range(50_000)).replace(".", "!") * 3
    assert count_tokens(text) == len(encoding_for("gpt-5").encode_ordinary(text))
