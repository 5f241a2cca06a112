import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from context_engine.core.errors import InputError
from context_engine.reduction import cite, clip, count_tokens, split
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
def test_fault_01_counts_come_from_the_models_tokenizer(text, model, tokens):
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


def test_fault_03_special_tokens_nul_and_lone_surrogates_are_ordinary_text():
    assert count_tokens("<|endoftext|>") > 1
    assert count_tokens("a\0b\ud800c") == count_tokens("a\0b\ufffdc")


def test_fault_04_a_million_spaces_are_counted():
    assert 7_000 < count_tokens(" " * 1_000_000) < 20_000


def test_fault_05_an_unknown_model_counts_as_gpt_5():
    assert count_tokens("お誕生日おめでとう", "qwen3:8b") == 8


def test_fault_05_counting_needs_no_network_and_no_numpy():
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
