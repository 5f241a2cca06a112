"""Today's models, through each maker's real client and by base URL."""

import json
import re
from pathlib import Path

import pytest
from langchain_core.tools import tool
from makers import SEAL, Makers, client
from scripted import THREE_STEPS, Reply, calling, failure
from texts import FACT, report

from context_engine import ContextEngineError, Document, Engine

SCHEMA = {"type": "object", "properties": {"left": {"type": "integer"}}, "required": ["left"]}
HEAVY = ("anthropic", "gemini")  # their SDKs take seconds to import
SLOW = (*HEAVY, "azure", "deepseek", "gpt-5.6-terra")  # the rest of these differ little from a quick case
OPENAI_KEY = "sk-of-openai-0123456789"


def each(*cases):
    listed = [case if isinstance(case, tuple) else (case,) for case in cases]
    return [pytest.param(*case, marks=[pytest.mark.slow] * (case[0] in SLOW)) for case in listed]


OBJECTS = ("openai", "azure", "deepseek", "ollama", *HEAVY)
BY_URL = ("gpt-6.2-sol", "gpt-5.6-terra", "deepseek-flash", "gemini-3.5-flash")


@tool
def stock(item: str) -> str:
    """How many are left."""
    return f"7 {item}"


@pytest.fixture
def server():
    with Makers() as running:
        yield running


@pytest.fixture
def connect(make_engine, server):
    def made(maker, own=None, **parts):
        if maker in OBJECTS:
            parts |= {"base_url": None, "model": client(maker, server, **own or {})}
        return make_engine(**{"model": maker, "summarizer_model": None} | parts)

    return made


def streamed(engine, *arguments, **options):
    events, tokens = list(engine.stream(*arguments, **options)), []
    for event in events:
        tokens = [] if event.kind == "restart" else tokens + [event.text] * (event.kind == "token")
    return events[-1].data, tokens


@pytest.mark.parametrize("maker", each(*OBJECTS))
def test_a_maker_s_client_plans_summarizes_and_writes(connect, server, maker):
    server.planner = THREE_STEPS
    result = connect(maker, budget=3000).run("Summarize", files=[Document("a.txt", report(4000))])
    assert (result.status, result.warnings, server.refused) == ("completed", [], []) and server.of("summarizer")
    assert result.ledger.input_tokens == server.input_tokens and (result.ledger.cost is None) == (maker == "ollama")


@pytest.mark.parametrize("maker", each(*OBJECTS, *BY_URL))
def test_thoughts_go_back_with_tool_results_over_several_turns_streamed_and_with_a_schema(connect, server, maker):
    engine = connect(maker, tools=[stock])
    server.answer = [calling("stock", item="bolts"), calling("stock", item="nuts"), "There are 7 of each."]
    result, tokens = streamed(engine, "How many?", plan="Assistant", thread="t")
    assert "".join(tokens) == result.output == "There are 7 of each." and len(tokens) > 1
    assert server.requests[-1].last == "7 nuts"
    server.answer = [calling("stock", item="pins"), {"left": 7}]
    result = engine.run("And pins?", plan="Assistant", thread="t", schema=SCHEMA)
    assert (result.output, result.warnings, server.refused) == ({"left": 7}, [], [])
    assert all('"left"' in json.dumps(seen.raw).replace("\\", "") for seen in server.requests[-2:])
    assert engine.run("In short?", plan="Writer", thread="t", schema=SCHEMA).output == {"left": 7}
    assert server.refused == [] and len(server.requests) == 6


@pytest.mark.parametrize("maker", each("openai", "deepseek-flash", *HEAVY))
def test_a_resumed_tool_turn_still_has_its_thoughts(connect, server, maker):
    engine = connect(maker, tools=[stock])
    server.answer = ["Hello.", calling("stock", item="bolts"), failure(402), "Seven."]
    engine.run("Hello", plan="Assistant", thread="t")
    assert engine.run("How many?", plan="Assistant", thread="t").status == "failed"
    assert (engine.resume("t").output, server.refused, len(server.requests)) == ("Seven.", [], 4)


@pytest.mark.slow
def test_a_signed_thought_that_no_longer_holds_is_left_out(connect, server):
    from langchain.agents.middleware import wrap_model_call

    fewer = wrap_model_call(lambda asked, ask: ask(asked.override(tools=asked.tools[: 9 - 9 * len(server.requests)])))
    server.answer = [calling("stock", item="bolts"), "Seven."]
    assert connect("anthropic", tools=[stock], middleware=[fewer]).run("How many?", plan="Assistant").output == "Seven."
    assert len(server.refused) == 1


def test_a_model_that_refuses_a_forced_tool_choice_is_told_in_words(connect, server):
    from langchain.agents.middleware import wrap_model_call
    from langchain.agents.structured_output import ToolStrategy

    by_tool = wrap_model_call(lambda asked, ask: ask(asked.override(response_format=ToolStrategy(SCHEMA))))
    server.answer = calling("answer", left=7)
    assert connect("deepseek-flash", middleware=[by_tool]).run("How many?", plan="Writer").output == {"left": 7}
    assert "by calling answer" in server.requests[0].text


def test_a_thread_moves_from_one_maker_to_another(connect, server):
    server.answer = [calling("stock", item="bolts"), "Seven.", "Still seven."]
    connect("gpt-6.2-sol", tools=[stock]).run("How many?", plan="Assistant", thread="t")
    assert connect("house", tools=[stock]).run("Now?", plan="Assistant", thread="t").output == "Still seven."
    assert server.refused == [] and SEAL not in json.dumps(server.requests[-1].raw)


def test_openai_is_not_left_to_keep_a_request_that_we_moved_to_its_responses_api(connect, server):
    connect("gpt-6.2-sol", tools=[stock]).run("Hello", plan="Assistant")
    assert (server.requests[0].api, server.requests[0].raw["store"]) == ("Responses", False)


@pytest.mark.slow
def test_with_only_a_key_a_question_about_a_filing_is_answered_and_priced(cli, server, monkeypatch, public_data):
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    monkeypatch.setenv("OPENAI_API_BASE", server.url)  # LangChain's own variable: the engine sees no base URL
    server.planner = THREE_STEPS
    goal, filing = "What drove Services net sales growth in 2022?", public_data / "files/apple_2022_10k.pdf"
    report = json.loads(cli("run", goal, "-f", filing, "--json").out)
    assert (report["status"], report["warnings"], server.refused) == ("completed", [], [])
    assert report["ledger"]["cost"] > 0 and {seen.model for seen in server.of("summarizer")} == {"gpt-6-luna"}


@pytest.mark.parametrize(("setting", "efforts"), [(None, ["low", "none", None]), ("high", ["high"] * 3)])
def test_plans_and_notes_get_little_reasoning_unless_the_user_says(make_engine, server, setting, efforts):
    server.planner = THREE_STEPS
    make_engine(reasoning_effort=setting, budget=3000).run("Summarize", files=[Document("a.txt", report(4000))])
    assert [server.of(kind)[0].raw.get("reasoning_effort") for kind in ("planner", "summarizer", "answer")] == efforts


@pytest.mark.parametrize(
    ("maker", "own", "sent"),
    each(
        ("openai", {"reasoning_effort": "high"}, '"reasoning_effort": "high"'),
        ("anthropic", {}, '"effort": "low"'),
        ("gemini", {}, 'level": "low"'),
        ("house", {}, None),
    ),
)
def test_an_effort_is_sent_in_the_maker_s_terms_and_only_to_a_model_that_takes_one(connect, server, maker, own, sent):
    server.planner = {"plan": [{"agent": "Assistant"}]}
    connect(maker, own).run("Hello")
    body = json.dumps(server.requests[0].raw).lower()
    assert sent in body if sent else "reasoning_effort" not in body


@pytest.mark.parametrize(
    ("maker", "own"),
    each(
        *((maker, {}) for maker in OBJECTS),
        ("openai", {"max_tokens": 50_000}),
        ("openai", {"use_responses_api": True, "max_tokens": 50_000}),
        ("azure", {"max_completion_tokens": 50_000}),
        ("deepseek", {"extra_body": {"max_tokens": 50_000}}),
        ("ollama", {"num_predict": -1}),
        ("gemini", {"max_output_tokens": 50_000}),
    ),
)
def test_the_reply_limit_goes_under_the_maker_s_name_so_that_max_cost_holds(connect, server, maker, own):
    server.answer = lambda seen: Reply("Done.", usage={"completion_tokens": seen.limit or 100_000})
    names = ("gpt-6.2-sol", "deepseek-flash", "qwen3:8b", "claude-sonnet-5-6", "gemini-3.5-flash")
    engine = connect(maker, own, prices=dict.fromkeys(names, {"input": 1, "output": 10}), max_cost=0.01)  # noqa: RUF024
    result = engine.run("Write", plan="Writer")
    assert result.output == "Done." and 0.009 < result.ledger.cost <= 0.01


@pytest.mark.parametrize(
    ("maker", "finish", "tries"),
    each(
        ("ollama", "length", 3),
        ("openai", "refusal", 1),
        ("deepseek", "content_filter", 1),
        ("anthropic", "refusal", 1),
        ("anthropic", "model_context_window_exceeded", 3),
        ("gemini", "SAFETY", 1),
        ("gemini", "RECITATION", 1),
        ("gemini", "MAX_TOKENS", 3),
    ),
)
@pytest.mark.parametrize("streams", [False, True])
def test_half_an_answer_fails_with_its_cause_and_a_refusal_is_paid_once(connect, server, maker, finish, tries, streams):
    engine, server.answer = connect(maker), Reply("Half an ans", finish=finish)
    goal, options = "Say it", {"plan": "Assistant", "files": [Document("a.txt", FACT)]}
    result = streamed(engine, goal, **options)[0] if streams else engine.run(goal, **options)
    assert result.status == "failed" and len(server.requests) <= tries and result.ledger.output_tokens > 0
    assert "refused to answer" in result.error if tries == 1 else finish in result.trace.calls[0].error


@pytest.mark.parametrize("maker", each(*OBJECTS))
def test_a_stream_that_ends_without_a_reason_is_asked_for_again(connect, server, maker, no_waiting):
    server.answer = [Reply("Half an ans", finish=None), "The whole answer."]
    result, tokens = streamed(connect(maker, tools=[stock]), "Say it", plan="Assistant")
    assert "".join(tokens) == result.output == "The whole answer." and result.trace.calls[0].usage.output_tokens


@pytest.mark.parametrize("maker", each(*OBJECTS))
def test_a_client_s_own_retries_are_off_so_that_the_ledger_has_every_try(connect, server, maker, no_waiting):
    server.answer = [failure(503), failure(429), "Done."]
    result = connect(maker).run("Write", plan="Writer")
    assert (result.output, result.ledger.calls) == ("Done.", 3)


@pytest.mark.slow
def test_writes_to_anthropic_s_cache_cost_more_than_plain_input(connect, server):
    def cost(**usage):
        server.answer = Reply("Done.", usage={"input_tokens": 0, "output_tokens": 0} | usage)
        return connect("anthropic").run("Write", plan="Writer").ledger.cost

    plain, hour = cost(input_tokens=200), {"ephemeral_1h_input_tokens": 200, "ephemeral_5m_input_tokens": 0}
    assert cost(cache_creation_input_tokens=200) == pytest.approx(1.25 * plain)
    assert cost(cache_creation_input_tokens=200, cache_creation=hour) == pytest.approx(2 * plain)


@pytest.mark.parametrize(
    ("provider", "name", "variable"),
    each(
        ("deepseek", "deepseek-flash", "DEEPSEEK_API_KEY"),
        ("ollama", "qwen3:8b", None),
        ("anthropic", "claude-sonnet-5-6", "ANTHROPIC_API_KEY"),
        ("gemini", "gemini-3.5-flash", "GOOGLE_API_KEY"),
    ),
)
def test_provider_and_name_reach_that_maker_with_its_key_also_on_resume(
    cli, server, tmp_path, provider, name, variable
):
    (tmp_path / ".env").write_text(f"OPENAI_API_KEY={OPENAI_KEY}\n{variable}=key-of-the-maker\n")
    server.answer, model = [failure(400), "Done."], f"{provider.replace('gemini', 'google_genai')}:{name}"
    assert cli("run", "Write", "--plan", "Writer", "--model", model, "--base-url", server.root, "--thread", "t").status
    assert cli("resume", "t").out.strip() == "Done."
    assert {(seen.model, seen.api) for seen in server.requests} == {(name, server.requests[0].api)}
    assert all(
        OPENAI_KEY not in seen.key and ("of-the-maker" in seen.key) == bool(variable) for seen in server.requests
    )


@pytest.mark.parametrize("model", ["deepseek:deepseek-flash", "azure_openai:gpt-6.2-sol"])
def test_a_maker_s_client_with_no_key_does_not_borrow_openai_s(server, monkeypatch, model):
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01-preview")
    with (
        Engine(model=model, base_url=server.url) as engine,
        pytest.raises(ContextEngineError, match=r"[KI]_API_KEY\.$"),
    ):
        engine.run("Write", plan="Writer")
    assert server.requests == []


def test_a_run_that_began_on_a_maker_s_object_does_not_resume_on_openai(connect, server, monkeypatch):
    server.answer = [failure(400), "Done."]
    connect("ollama").run("Write", plan="Writer", thread="t")
    monkeypatch.setenv("OLLAMA_HOST", server.root)
    monkeypatch.setenv("OPENAI_API_BASE", server.url)
    with Engine(api_key=OPENAI_KEY) as engine, pytest.raises(ContextEngineError, match="model object"):
        engine.resume("t")
    assert len(server.requests) == 1


def test_openai_s_base_url_is_not_another_maker_s_address(server, monkeypatch):
    server.answer = [failure(400), "Done."]
    monkeypatch.setenv("OLLAMA_HOST", server.root)
    with Makers() as proxy:
        monkeypatch.setenv("OPENAI_BASE_URL", proxy.url)
        with Engine(model="ollama:qwen3") as engine:
            engine.run("Write", plan="Writer", thread="t")
        monkeypatch.delenv("OPENAI_BASE_URL")
        with Engine() as engine:
            assert (engine.resume("t").output, proxy.requests) == ("Done.", [])


@pytest.mark.parametrize("name", ["qwen3:8b", "mistral:instruct", "deepseek:7b", "ft:gpt-6-luna:acme::x1", "a/b:free"])
def test_a_tag_or_a_fine_tune_is_no_provider(connect, server, name):
    assert connect(name).run("Write", plan="Writer").status == "completed"
    assert (server.requests[0].model, server.requests[0].api) == (name, "Chat")


@pytest.mark.parametrize(("retired", "current"), [("gpt-5", "gpt-6.2-sol"), ("deepseek-chat", "deepseek-flash")])
def test_a_retired_model_s_error_names_a_current_one(connect, retired, current):
    assert connect(retired).run("Write", plan="Writer").error.endswith(f"--model {current}.")


def test_a_thread_begun_on_retired_models_resumes_with_the_main_model_alone(cli, server, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    monkeypatch.setenv("OPENAI_API_BASE", server.url)
    (tmp_path / "a.txt").write_text(report(9000))
    server.planner, old = THREE_STEPS, ("--model", "gpt-5", "--summarizer-model", "gpt-5-mini")
    assert cli("run", "Summarize", "-f", "a.txt", "--thread", "t", *old).status == 1
    done = json.loads(cli("resume", "t", "--model", "gpt-6.2-sol", "--json").out)
    assert (done["status"], done["warnings"], len(server.refused)) == ("completed", [], 1)
    assert {seen.model for seen in server.of("summarizer")} == {"gpt-6-luna"}


def test_no_default_and_no_model_in_the_docs_is_on_the_sdk_s_shutdown_list():
    from context_engine.core import defaults
    from context_engine.models.names import shutdowns

    root = Path(defaults.__file__).parent.parent
    pages = [*root.glob("README*.md"), *root.glob("docs/*.md"), *root.glob("examples/*.py")]
    named = {name for page in pages for name in re.findall(r"\w[\w.-]*\w", page.read_text(encoding="utf-8"))}
    assert "gpt-5" in shutdowns(), "the SDK has changed the form of its list"
    retired = {defaults.MAIN_MODEL, defaults.SUMMARIZER_MODEL, *named} & {*shutdowns(), "deepseek-chat"}
    assert retired == set()
