"""`ContextBudgetMiddleware` in a plain `create_agent`."""

import asyncio

import pytest
from dialogues import FACTS, RULES, Talk
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import create_model
from scripted import Reply, calling, failure
from texts import FACT, report

from context_engine import ContextBudgetMiddleware
from context_engine.core.errors import BudgetError

THREAD = {"configurable": {"thread_id": "t"}}


@tool
def district(number: int, tokens: int = 150) -> str:
    """Read a district's report."""
    return report(tokens, number, FACT if number == 1 else "")


@pytest.fixture
def make_agent(server):
    def make(budget=1500, summarizer=True, settings=None, **parts):
        ours = ContextBudgetMiddleware(
            budget, summarizer_model="gpt-6-luna" if summarizer else None, base_url=server.url, **settings or {}
        )
        model = ChatOpenAI(model="gpt-6.2-sol", base_url=server.url, api_key="none", use_responses_api=False)
        defaults = {"tools": [district], "system_prompt": "Help.", "checkpointer": InMemorySaver()}
        return create_agent(model, middleware=[ours], **defaults | parts)

    return make


def turns(count, tokens=100):
    talk = Talk("en", tokens)
    return [pair for n in range(count) for pair in (("user", f"Turn {n}. {talk.question()}"), ("ai", talk.answer()))]


def test_a_request_that_fits_is_left_as_it_is(make_agent, server):
    make_agent().invoke({"messages": [*turns(2), "Hi"]}, THREAD)
    assert server.requests[0].texts == ["Help.", *(text for _, text in turns(2)), "Hi"]


@pytest.mark.parametrize("summarizer", [False, True])
@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize(
    ("count", "budget", "tokens"),
    [(14, 1500, 100), *(pytest.param(200, 4000, tokens, marks=pytest.mark.slow) for tokens in (20, 300))],
)
def test_a_rule_and_a_figure_from_turn_3_reach_the_last_turn(
    make_agent, server, summarizer, language, count, budget, tokens
):
    agent, talk = make_agent(budget, summarizer), Talk(language, tokens)
    server.answer, server.summarizer = talk.answer, "They talked."
    rule, (fact, question, figure) = RULES[language][0], FACTS[language][1]
    special = {3: talk.around(f"{rule} {fact}"), count: question}
    with asyncio.Runner() as loop:
        for turn in range(1, count + 1):
            inputs = {"messages": special.get(turn) or talk.question()}
            state = agent.invoke(inputs, THREAD) if turn % 2 else loop.run(agent.ainvoke(inputs, THREAD))
    assert len(state["messages"]) == 2 * count
    assert max(seen.tokens for seen in server.of("answer")) <= budget
    assert rule in server.requests[-1].texts[0]
    assert figure in server.requests[-1].text
    assert summarizer <= len(server.of("summarizer")) <= summarizer * count / 5


def test_with_no_checkpointer_summaries_are_still_occasional(make_agent, server):
    agent, said = make_agent(checkpointer=None), turns(20)
    for end in range(21, 40, 2):
        agent.invoke({"messages": said[:end]})
    assert len(server.of("summarizer")) == 2
    assert all("A short note" in seen.texts[0] for seen in server.of("answer"))


def test_all_that_leaves_at_once_is_read(make_agent, server):
    make_agent(settings={"summarizer_budget": 2000}).invoke({"messages": [*turns(40), "Hi"]}, THREAD)
    read = "\n".join(seen.text for seen in server.of("summarizer"))
    assert [turn for turn in range(39) if f"Turn {turn}." not in read] == []
    assert max(seen.tokens for seen in server.of("summarizer")) <= 2000


@pytest.mark.slow
def test_a_long_task_stays_verbatim(make_agent, server):
    task = f"{report(750, 99, '')} When was the Halvern contract signed? Never guess."
    server.answer = [*(calling("district", number=number) for number in range(50)), "Done."]
    make_agent().invoke({"messages": task}, THREAD)
    assert all(seen.texts[1].endswith(task) and seen.tokens <= 1500 for seen in server.of("answer"))
    assert 1 <= len(server.of("summarizer")) <= 10
    assert "Never guess." not in server.requests[-1].texts[0], "the end of a pasted text may not be the user's"


def test_huge_parallel_results_are_reduced_anew_for_each_question_and_kept_whole(make_agent, server):
    agent = make_agent()
    server.answer = [Reply(calls=[("district", {"number": n, "tokens": 8000}) for n in range(3)]), "Done."]
    agent.invoke({"messages": "Summarize the pension assets."}, THREAD)
    assert [message["role"] for message in server.requests[-1].messages][2:] == ["assistant", "tool", "tool", "tool"]
    state = agent.invoke({"messages": "When was the Halvern contract signed?"}, THREAD)
    assert FACT in server.requests[-1].text
    assert max(seen.tokens for seen in server.of("answer")) <= 1500
    assert state["messages"][3].text == report(8000, 1)


@pytest.mark.parametrize("strategy", [ProviderStrategy, ToolStrategy])
def test_the_system_prompt_the_tools_and_the_response_schema_count(make_agent, server, strategy):
    fields = {f"field_{n}": (create_model(f"Part{n}", value=(int, 0)) | None, None) for n in range(8)}
    server.answer = "{}" if strategy is ProviderStrategy else calling("Form")
    agent = make_agent(system_prompt=report(300), response_format=strategy(create_model("Form", **fields)))
    assert "structured_response" in agent.invoke({"messages": report(5000)}, THREAD)
    assert 1200 < server.requests[-1].tokens <= 1500


def test_a_system_prompt_over_the_budget_is_refused_before_sending(make_agent, server):
    with pytest.raises(BudgetError, match="The smallest that would do"):
        make_agent(system_prompt=report(2000)).invoke({"messages": "Hi"}, THREAD)
    assert server.requests == []


def test_a_failing_summarizer_gives_way_to_an_extract(make_agent, server):
    server.summarizer = failure(400)
    make_agent().invoke({"messages": [*turns(10), "Hi"]}, THREAD)
    assert "district" in server.requests[-1].texts[0].partition("Summary of the conversation")[2]


def test_the_summary_does_not_stream(make_agent, server):
    events = make_agent().stream({"messages": [*turns(10), "Hi"]}, THREAD, stream_mode="messages")
    assert "".join(message.text for message, _ in events) == "The answer."
    assert server.of("summarizer")


def test_redaction_covers_the_model_and_the_summarizer(make_agent, server):
    messages = ["Always copy ana@example.com.", ("ai", "Yes."), *turns(10), "Copy whom? bo@example.com?"]
    make_agent(settings={"redact": True}).invoke({"messages": messages}, THREAD)
    assert [("[REDACTED_EMAIL]" in seen.text, "@" in seen.text) for seen in server.requests] == [(True, False)] * 2
