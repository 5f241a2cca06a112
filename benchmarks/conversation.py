"""Long conversations against the scripted server: the engine over 200 turns, and our middleware beside LangChain's.

    python benchmarks/conversation.py [engine] [middleware] [rules]

No real model takes part. The tables count what reaches a model, and say nothing about its answers.
"""

import sys
import tempfile
import time
from collections import Counter
from itertools import product
from pathlib import Path
from statistics import median

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from context_engine import ContextBudgetMiddleware, Engine, count_tokens, reduce
from context_engine.runtime.conversation.rules import standing

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from dialogues import FACTS, RULES, Talk
from scripted import Server, calling, plan, step

BUDGET, TURNS = 4000, 200
MAIN, SMALL = "gpt-6.2-sol", "gpt-6-luna"
LANGUAGES = {"en": "English", "zh": "Chinese"}
THREAD = {"configurable": {"thread_id": "t"}}


def table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def engine_row(language, tokens, agent):
    """The summarizer loses everything, so only the rules and recall can bring turn 3 back."""
    talk, rule, (fact, question, figure) = Talk(language, tokens), RULES[language][0], FACTS[language][0]
    special = {3: talk.around(f"{rule} {fact}"), TURNS: talk.question(question)}
    with Server() as server, tempfile.TemporaryDirectory() as home:
        server.answer, server.summarizer, server.planner = talk.answer, "They talked.", plan(step("Writer"))
        models = {"base_url": server.url, "model": MAIN, "summarizer_model": SMALL}
        with Engine(**models, home=home, budget=BUDGET, plan=None if agent == "Writer" else agent) as engine:
            seconds, summarizing = [], 0
            for turn in range(1, TURNS + 1):
                goal, started = special.get(turn) or talk.question(), time.process_time()
                result = engine.run(goal, thread="t")
                seconds.append(time.process_time() - started)
                summarizing += any(call.purpose == "summarizer" for call in result.trace.calls)
                if result.exception:
                    raise result.exception
            size = sum(path.stat().st_size for path in Path(home).rglob("*"))
    early, late, last = median(seconds[7:12]), median(seconds[-5:]), server.requests[-1].text
    return [
        f"{LANGUAGES[language]}, {tokens}",
        agent if agent == "Assistant" else "planner, Writer",
        f"{max(seen.tokens for seen in server.requests if seen.model == MAIN):,}",
        ", ".join("yes" if planted in last else "no" for planted in (rule, figure)),
        summarizing,
        f"{size / 1e6:.1f}",
        f"{early * 1000:.0f}, {late * 1000:.0f} ({late / early:.1f}×)",
    ]


def conversation(agent, server, language, tokens):
    """Ten facts are planted in the first 150 turns, and the last ten turns ask for them."""
    talk, facts = Talk(language, tokens), FACTS[language]
    server.reply = talk.answer
    planted = {3 + 16 * at: talk.around(fact) for at, (fact, _, _) in enumerate(facts)}
    for turn in range(1, TURNS - len(facts) + 1):
        agent.invoke({"messages": planted.get(turn) or talk.question()}, THREAD, durability="exit")
    return asked(agent, server, facts)


def tool_loop(agent, server, language, tokens):
    """One task of fifty tool calls, whose results hold the ten facts. Ten turns then ask for them."""
    talk, facts, pages = Talk(language, tokens), FACTS[language], iter(range(50))
    server.pages = [talk.around(facts[page // 5][0]) if page % 5 == 2 else talk.answer() for page in range(50)]
    server.reply = lambda _: "Done." if (page := next(pages, None)) is None else calling("read_page", number=page)
    agent.invoke({"messages": "Read all fifty pages."}, THREAD, durability="exit")
    return asked(agent, server, facts)


def asked(agent, server, facts):
    found = 0
    for _, question, figure in facts:
        agent.invoke({"messages": question}, THREAD, durability="exit")
        found += figure in server.requests[-1].text
    return found


def summary(seen):
    """Both sides get the same stand-in: a general extract of 300 tokens from the text that they send it."""
    opening, closing = ("<text>", "</text>") if seen.kind == "summarizer" else ("<messages>", "</messages>")
    text = seen.last.rpartition(opening)[2].partition(closing)[0]
    return reduce(text, "", min(300, count_tokens(text) // 2 + 1)).text


def measure(make, script, language, tokens):
    with Server() as server:

        def read_page(number: int) -> str:
            """Read one page of the report."""
            return server.pages[number]

        connection = {"base_url": server.url, "api_key": "none", "use_responses_api": False}
        main, small = (ChatOpenAI(model=name, **connection) for name in (MAIN, SMALL))
        server.summarizer = summary
        server.answer = lambda seen: summary(seen) if seen.model == SMALL else server.reply(seen)
        agent = create_agent(main, [read_page], middleware=[make(small)], checkpointer=InMemorySaver())
        found = script(agent, server, language, tokens)
    sent = [seen.tokens for seen in server.requests if seen.model == MAIN]
    over, summaries = sum(size > BUDGET for size in sent), len(server.requests) - len(sent)
    spent = server.input_tokens + server.output_tokens
    return Counter(over=over, requests=len(sent), found=found, facts=10, summaries=summaries, tokens=spent)


def exactly(messages):
    return sum(4 + count_tokens(m.text + str(getattr(m, "tool_calls", "") or "")) for m in messages)


def middleware_rows():
    sides = {
        "ours": lambda small: ContextBudgetMiddleware(BUDGET, summarizer_model=small),
        "LangChain": lambda small: SummarizationMiddleware(small, trigger=("tokens", 3200), keep=("tokens", 800)),
        "LangChain, exact counter": lambda small: SummarizationMiddleware(
            small, trigger=("tokens", 3200), keep=("tokens", 800), token_counter=exactly
        ),
    }
    scripts = [
        ("200 turns of 20 tokens", conversation, 20),
        ("200 turns of 300 tokens", conversation, 300),
        ("50 tool results of 500 tokens", tool_loop, 500),
        ("50 tool results of 5,000 tokens", tool_loop, 5000),
    ]
    for (name, script, tokens), (side, make) in product(scripts, sides.items()):
        n = sum((measure(make, script, language, tokens) for language in LANGUAGES), Counter())
        shares = f"{n['over']} of {n['requests']}", f"{n['found']} of {n['facts']}"
        yield [name, side, *shares, n["summaries"], f"{n['tokens']:,}"]


def rules_row(language, tokens):
    """Each wording alone, at turn 3 or turn 50, among the small talk of 200 turns that competes for the room."""

    def stands(rule, at):
        talk, rules = Talk(language, tokens), []
        said = [HumanMessage(talk.around(rule) if turn == at else talk.question()) for turn in range(1, TURNS + 1)]
        for start in range(0, TURNS, 10):
            rules = standing(rules, said[start : start + 10], BUDGET // 10, start)
        return any(rule in kept for kept in rules)

    counts = (sum(stands(rule, at) for rule in RULES[language]) for at in (3, 50))
    return [f"{LANGUAGES[language]}, {tokens}", *(f"{count} of {len(RULES[language])}" for count in counts)]


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["engine", "middleware", "rules"]
    if "engine" in wanted:
        header = ["Language, tokens a message", "Plan", "Largest request", "Rule, figure at turn 200"]
        header += ["Turns that summarize", "Data, MB", "CPU ms at turn 10, 200"]
        table(header, (engine_row(*case) for case in product(LANGUAGES, (20, 300), ("Assistant", "Writer"))))
    if "middleware" in wanted:
        header = ["Script", "Middleware", "Requests over budget", "Facts that reach the model"]
        table([*header, "Summarizer calls", "Total tokens"], middleware_rows())
    if "rules" in wanted:
        header = ["Language, tokens a message", "Rules from turn 3 that stand", "From turn 50"]
        table(header, (rules_row(*case) for case in product(LANGUAGES, (20, 300))))
