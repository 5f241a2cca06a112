import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scripted import THREE_STEPS, WRITE, plan, step
from texts import FACT, chinese_report, report

from context_engine import Document, InputError, count_tokens
from context_engine.readers import read

AWKWARD = [
    "<|endoftext|>",
    "\x00",
    "\ud83d",
    "🙂👩‍👩‍👧",
    "日本語のテキスト。",
    "QUJDRA==" * 40,
    "def f(x):\n\treturn x\n",
    " " * 500,
]


def assert_within(server, result, budget, summarizer_budget=16_000):
    assert result.status == "completed", result.error
    for seen in server.requests:
        assert seen.tokens <= (summarizer_budget if seen.model == "gpt-6-luna" else budget)
    assert all(seen.tokens < 1500 for seen in server.of("planner"))
    assert (result.ledger.input_tokens, result.ledger.output_tokens) == (server.input_tokens, server.output_tokens)


@pytest.mark.parametrize("budget", [2000, 8000])
@pytest.mark.parametrize("summarizer", ["gpt-6-luna", None])
@pytest.mark.parametrize("material", ["chinese", "pasted", "annual report"])
def test_no_request_is_over_budget_and_the_ledger_is_the_servers(
    make_engine, server, request, budget, summarizer, material
):
    server.planner, server.summarizer = THREE_STEPS, "Costs fell in the district. " * 25
    engine = make_engine(budget=budget, summarizer_model=summarizer)
    if material == "pasted":
        result = engine.run(f"Summarize this:\n\n{report(30_000)}")
    elif material == "chinese":
        result = engine.run("总结这份报告", files=[Document("报告.txt", chinese_report(30_000))])
    else:
        result = engine.run(
            "Summarize", files=[read(request.getfixturevalue("public_data") / "files/apple_2022_10k.pdf")]
        )
    assert_within(server, result, budget)
    assert result.ledger.sources[0].read_share == 1 and not result.warnings


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    pieces=st.lists(st.tuples(st.sampled_from([*AWKWARD, FACT, "\n\n"]), st.integers(1, 60)), max_size=6),
    budget=st.integers(1000, 3000),
    steps=st.sampled_from([WRITE, THREE_STEPS, plan(step("Writer", previous_content="$$SOURCE_1$$"))]),
    strategy=st.sampled_from(["auto", "extract", "thorough"]),
)
def test_any_text_completes_within_any_budget(make_engine, server, pieces, budget, steps, strategy):
    server.requests, server.input_tokens, server.output_tokens, server.planner = [], 0, 0, steps
    text = FACT + "".join(piece * times for piece, times in pieces)
    with make_engine(summarizer_model=None) as engine:
        result = engine.run("Why \ud83d\x00?", files=[Document("a.txt", text)], budget=budget, strategy=strategy)
    assert_within(server, result, budget)


@pytest.mark.parametrize("text", ["a" + " " * 1_000_000 + "b", "word " * 200_000], ids=["spaces", "one line"])
def test_a_degenerate_source_gives_a_request_that_fits(engine, server, text):
    result = engine.run("Summarize", files=[Document("a.txt", text)], plan=WRITE, strategy="extract")
    assert_within(server, result, 2000)
    assert re.search(r"<facts>\n.*\w", server.requests[0].last, re.DOTALL)


def test_an_unknown_model_is_counted_and_its_price_is_unknown(make_engine, server):
    result = make_engine(model="house-model", budget=2000).run(
        "Summarize", files=[Document("a", report(9000))], plan=WRITE
    )
    assert_within(server, result, 2000)
    assert result.ledger.cost is None and result.ledger.saved_cost is None


@pytest.mark.parametrize("steps", [WRITE, THREE_STEPS])
def test_text_that_fits_costs_no_summarizer_call(engine, server, steps):
    server.planner, text = steps, report(1400)
    result = engine.run("Summarize", files=[Document("a.txt", text)])
    assert not server.of("summarizer") and text in re.sub(r"\[#\d+\] ", "", server.of("answer")[0].last)
    assert result.ledger.sources[0].read_share == 1


@pytest.mark.parametrize("steps", [None, WRITE, THREE_STEPS, plan(step("Writer", previous_content="$$SOURCE_1$$"))])
@pytest.mark.parametrize("summarizer", ["gpt-6-luna", None])
def test_an_impossible_budget_names_one_that_does(make_engine, server, steps, summarizer):
    server.planner, files = THREE_STEPS, [Document("a.txt", report(2000))]
    engine = make_engine(summarizer_model=summarizer)
    failed = engine.run("Summarize", files=files, plan=steps, budget=50)
    assert isinstance(failed.exception, InputError) and not server.requests
    needed = int(re.search(r"--budget (\d+)", failed.error)[1])
    assert needed < 900
    assert_within(server, engine.resume(failed.thread_id, budget=needed), needed)


def test_several_sources_share_the_room_and_a_small_one_stays_whole(engine, server):
    files = [Document("a.txt", report(9000, 1)), Document("b.txt", "Rain fell on the quay.")]
    steps = plan(step("Writer", facts="$$SOURCE_1$$", previous_content="$$SOURCE_2$$"))
    assert_within(server, engine.run("Add the contract", files=files, plan=steps, strategy="extract"), 2000)
    (seen,) = server.requests
    assert FACT in seen.last and "Rain fell on the quay." in seen.last and count_tokens(seen.last) > 1300


def test_a_text_past_the_limit_is_refused_before_it_is_counted_or_stored(engine, tmp_path):
    huge = "word " * 10_000_001
    for goal, files in [(huge, []), ("Summarize", [Document("a.txt", huge)])]:
        with pytest.raises(InputError, match="limit is 50,000,000"):
            engine.run(goal, files=files)
    assert sum(path.stat().st_size for path in (tmp_path / "home").glob("engine*")) < 1_000_000
