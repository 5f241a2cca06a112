from importlib.metadata import version

import pytest
from scripted import THREE_STEPS, WRITE, Reply
from texts import report

from context_engine import Document
from context_engine.models import prices

USAGE = {
    "prompt_tokens": 200,
    "completion_tokens": 1000,
    "prompt_tokens_details": {"cached_tokens": 100},
    "completion_tokens_details": {"reasoning_tokens": 600},
}


def test_cached_and_reasoning_tokens_have_their_own_prices(make_engine, server):
    server.answer = Reply("Done.", usage=USAGE)
    listed = make_engine().run("Write", plan="Writer").ledger
    prices = {"house": {"input": 2, "output": 4, "cached": 1, "reasoning": 8}}
    private = make_engine(model="house", prices=prices).run("Write", plan="Writer").ledger
    assert (listed.cached_tokens, listed.reasoning_tokens) == (100, 600)
    assert listed.cost == pytest.approx((100 * 2 + 100 * 0.1 + 1000 * 10) / 1e6)
    assert private.cost == pytest.approx((100 * 2 + 100 * 1 + 400 * 4 + 600 * 8) / 1e6)


def test_a_reply_with_no_usage_is_estimated_and_marked_so(engine, server):
    server.answer = Reply("Done.", usage=None)
    ledger = engine.run("Write", plan="Writer").ledger
    assert ledger.input_tokens == server.requests[0].tokens and ledger.estimated_tokens > ledger.input_tokens


def test_the_saving_is_net_of_every_call(engine, server):
    server.planner = ["No plan here.", THREE_STEPS]
    ledger = engine.run("Summarize", files=[Document("a.txt", report(50_000))]).ledger
    prices = {"gpt-6.2-sol": 2, "gpt-6-luna": 0.1}
    assert ledger.calls == len(server.requests)
    assert ledger.cost > sum(seen.tokens * prices[seen.model] for seen in server.requests) / 1e6
    assert ledger.baseline_cost == pytest.approx(ledger.source_tokens * 2 / 1e6, rel=0.01)
    assert 0 < ledger.saved_cost == ledger.baseline_cost - ledger.cost


def test_a_loss_is_shown_as_a_loss(cli, server, tmp_path):
    (tmp_path / "a.txt").write_text(report(3000))
    server.planner = THREE_STEPS
    done = cli("run", "Summarize", "-f", "a.txt", "--base-url", server.url, "--budget", 2000, "--thread", "t")
    assert "Saved   -$" in done.err and "a loss" in done.err


@pytest.mark.parametrize("limit", [0, 0.001, 0.004, 0.008, 0.015])
def test_max_cost_holds_when_every_reply_uses_its_whole_allowance(engine, server, limit):
    def greedy(seen):
        return Reply("A note.", usage={"completion_tokens": min(seen.body["max_completion_tokens"], 1500)})

    server.summarizer = server.answer = greedy
    result = engine.run("Summarize", files=[Document("a.txt", report(100_000))], plan=WRITE, max_cost=limit)
    assert result.status == "failed" and "--max-cost" in result.error and result.ledger.cost <= limit
    finished = engine.resume(result.thread_id, max_cost=1)
    assert finished.status == "completed" and len({seen.text for seen in server.requests}) == len(server.requests)


def test_a_small_limit_that_is_enough_lets_the_run_finish(engine):
    result = engine.run("Summarize", files=[Document("a.txt", report(20_000))], plan=WRITE, max_cost=0.01)
    assert result.status == "completed"


def test_max_cost_refuses_to_run_when_any_price_is_unknown(make_engine, server):
    server.planner = THREE_STEPS
    for unknown in ({"model": "house"}, {"summarizer_model": "house"}):
        result = make_engine(max_cost=5, **unknown).run("Summarize", files=[Document("a.txt", report(20_000))])
        assert result.status == "failed" and "price of house is unknown" in result.error and not server.requests


@pytest.mark.parametrize("model", prices.COPIED)
@pytest.mark.parametrize("prompt", [1000, prices.LONG_PROMPT, prices.LONG_PROMPT + 1])
def test_the_prices_that_are_copied_for_speed_are_the_table_s(model, prompt):
    assert version("genai-prices") == prices.COPIED_FROM, "compare the rows again, or every run will load the table"
    bill = prices.Bill(input_tokens=prompt, cached_tokens=300, written_tokens=200, output_tokens=70, reasoning_tokens=9)
    assert prices.cost(model, bill, {}) == pytest.approx(prices.cost(f"openai:{model}", bill, {}))
