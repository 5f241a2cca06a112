"""What compatible servers do besides answering."""

import asyncio
import itertools
import threading
import time

import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import StructuredTool
from makers import HANG, Makers, Raw, client, delta, events
from scripted import WRITE, Reply, Server, calling, compact, failure
from texts import chinese_report, report

from context_engine import Document, build_graph, count_tokens

SCHEMA = {"type": "object", "properties": {"age": {"type": "integer"}}}


@pytest.fixture
def server():
    with Makers() as running:
        yield running


def write(engine, text, **options):
    return engine.run("When was it signed?", files=[Document("a.txt", text)], plan=WRITE, **options)


def looking_up(name="look"):
    return StructuredTool.from_function(lambda: "Seven.", name=name, description="Look it up.")


def test_a_server_with_only_chat_completions_runs_tools_under_the_default_names(make_engine):
    with Server() as plain:
        plain.answer = [calling("look"), "Seven."]
        engine = make_engine(base_url=plain.url, model=None, summarizer_model=None, tools=[looking_up()])
        result = engine.run("How many?", plan="Assistant")
    assert (result.output, result.warnings, result.ledger.calls) == ("Seven.", [], 2)


def test_a_server_that_wants_tools_on_the_responses_api_gets_them_there(make_engine, server):
    wanted = failure(400, "Function tools with reasoning_effort are not supported here. Use /v1/responses.")
    server.answer = lambda seen: wanted if seen.api == "Chat" else "Done."
    assert make_engine(model="our-alias", tools=[looking_up()]).run("Go", plan="Assistant").output == "Done."


def test_a_busy_proxy_is_not_taken_for_one_without_the_responses_api(make_engine, server, no_waiting):
    server.answer = [failure(503), "Done."]
    assert make_engine(tools=[looking_up()]).run("Go", plan="Assistant").output == "Done." and server.refused == []


def test_a_thought_too_long_for_the_budget_is_left_out(make_engine, server):
    call = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    message = {"role": "assistant", "reasoning_content": report(3000), "tool_calls": [call]}

    def thinker(seen):
        is_back = "reasoning_content" in seen.messages[-2]
        return "Done." if is_back else failure(400, "The `reasoning_content` must be passed back to the API.")

    server.answer = [Raw(compact({"choices": [{"message": message, "finish_reason": "tool_calls"}]})), thinker]
    result = make_engine(model="house", tools=[looking_up()], budget=2000).run("Go", plan="Assistant")
    assert result.output == "Done." and count_tokens(compact(server.requests[-1].raw)) < 2000


@pytest.mark.parametrize(
    "broken",
    [
        events(delta("Half an"), end='data: {"choices": [{"delta": {"cont'),
        events(delta("Half an"), end='data: {"choices": [{"delta": {"cont\n\n'),
        events(delta("Half an"), {"error": {"code": 502, "message": "The upstream hung up"}}),
        events(delta("Half an"), delta(finish="length"), delta(finish="length")),
        events(),
    ],
)
def test_a_stream_that_breaks_is_withdrawn_and_asked_for_again(engine, server, no_waiting, broken):
    server.answer, shown = [broken, "Whole."], ""
    for event in engine.stream("Write", plan="Writer"):
        shown = "" if event.kind == "restart" else shown + event.text
    assert shown == event.data.output == "Whole."


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 429, "message": "Slow down"}},
        {"error": {"code": "502", "message": "Provider returned error"}},
        {"choices": [{"message": {"content": "Ha"}, "error": {"code": 503, "message": "Busy"}}]},
        {"choices": None},
        "<html>Bad gateway",
    ],
)
def test_a_passing_fault_under_the_status_200_is_retried(engine, server, no_waiting, body):
    server.answer = [Raw(body if isinstance(body, str) else compact(body)), "Done."]
    assert engine.run("Write", plan="Writer").output == "Done."


@pytest.mark.parametrize(("status", "wrap"), [(400, lambda body: [body]), (200, lambda body: body)])
def test_a_lasting_fault_is_shown_in_the_server_s_words(engine, server, status, wrap):
    server.answer = Raw(compact(wrap({"error": {"code": 400, "message": "Your region is closed."}})), status=status)
    assert "(Your region is closed)" in engine.run("Write", plan="Writer").error and len(server.requests) == 1


@pytest.mark.parametrize(
    "words",
    [
        "Total tokens of image and text exceed max message tokens",
        "The input token count (5000) exceeds the maximum number of tokens allowed (2500).",
        "Prompt length is greater than what the model allows",
        "Prompt 超长",
    ],
)
def test_an_overflow_in_any_words_is_reduced_and_sent_again(make_engine, server, words):
    server.answer = lambda seen: failure(400, words) if seen.tokens > 2500 else "Fits."
    assert write(make_engine(), report(5000)).output == "Fits."


def test_a_running_total_on_every_chunk_is_billed_once(engine, server):
    chunks = (delta("word ", usage={"prompt_tokens": 100, "completion_tokens": n}) for n in range(1, 61))
    server.answer = events(*chunks, delta(finish="stop"))
    *_, last = engine.stream("Write", plan="Writer")
    assert (last.data.ledger.input_tokens, last.data.ledger.output_tokens) == (100, 60)


def test_a_write_to_the_cache_has_its_own_price(make_engine, server):
    usage = {"prompt_tokens": 200, "completion_tokens": 0, "prompt_tokens_details": {"cache_write_tokens": 100}}
    server.answer = Reply("Done.", usage=usage)
    assert make_engine().run("Write", plan="Writer").ledger.cost == pytest.approx((100 * 2 + 100 * 2.5) / 1e6)


@pytest.mark.parametrize(
    ("model", "complaint"),
    [("gemma", failure(500)), ("gpt-6-luna", failure(400, "Roles must alternate")), ("gpt-6-luna", failure(400))],
)
def test_after_a_failed_turn_roles_still_alternate(make_engine, server, model, complaint):
    def strict(seen):
        roles = [message["role"] for message in seen.messages]
        return complaint if any(a == b for a, b in itertools.pairwise(roles)) else "Done."

    engine, server.answer = make_engine(model=model), ["Hello.", failure(402), strict]
    results = [engine.run(goal, plan="Writer", thread="t") for goal in ("Hello", "It is Monday", "Which day?", "Sure?")]
    assert [result.status for result in results] == ["completed", "failed", "completed", "completed"]
    assert "It is Monday" in server.requests[-1].text


@pytest.mark.parametrize("ids", [[None], ["", ""], ["same", "same"]])
@pytest.mark.parametrize("streams", [False, True])
def test_tool_calls_with_no_id_of_their_own_run(make_engine, server, ids, streams):
    calls = [{"id": id_, "type": "function", "function": {"name": "look", "arguments": "{}"}} for id_ in ids]
    choice = {"delta" if streams else "message": {"role": "assistant", "tool_calls": calls}, "finish_reason": "stop"}
    server.answer = [events({"choices": [choice]}) if streams else Raw(compact({"choices": [choice]})), "Done."]
    engine = make_engine(model="house", tools=[looking_up()])
    result = list(engine.stream("Go", plan="Assistant"))[-1].data if streams else engine.run("Go", plan="Assistant")
    assert result.output == "Done." and server.requests[-1].texts[-len(ids) :] == ["Seven."] * len(ids)


@pytest.mark.parametrize("model", ["house", "gpt-6.2-sol"])
def test_a_tool_may_have_any_name(make_engine, server, model):
    names = ["查库存", "查价格", "stock.lookup", "stock lookup", "x" * 70]
    server.answer = [lambda seen: Reply(calls=[(name, {}) for name in seen.tools[-5:]]), "Done."]
    result = make_engine(model=model, tools=[*map(looking_up, names)]).run("Go", plan="Assistant")
    assert result.output == "Done." and "查库存" in compact(server.requests[0].raw["tools"])
    assert sorted((use.name, use.status) for use in result.trace.tool_uses) == sorted((n, "completed") for n in names)


@pytest.mark.parametrize("image_tokens", [85, 3000])
def test_what_an_image_is_billed_changes_no_request(server, image_tokens):
    graph = build_graph(base_url=server.url, plan="Writer")
    long = {"goal": "When?", "documents": [{"name": "a", "text": report(5000)}], "plan": WRITE}
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    graph.invoke(long)
    server.answer = [lambda seen: Reply("A cat.", usage={"prompt_tokens": seen.tokens + image_tokens}), "Done."]
    looked = graph.invoke({"messages": [HumanMessage([{"type": "text", "text": report(700)}, image, image])]})
    graph.invoke(long)
    before, _, after = server.requests
    assert looked["output"] == "A cat." and after.raw == before.raw


def test_one_user_s_schema_or_script_changes_nobody_else_s_request(make_engine, server):
    engine, other = make_engine(), SCHEMA | {"title": "other"}
    server.answer = [failure(400, "The schema of 'answer' is too deep"), {"age": 7}]
    assert engine.run("How old?", plan="Writer", schema=SCHEMA, user="ana").output == {"age": 7}
    engine.run("How old?", plan="Writer", schema=other, user="bo")
    assert "response_format" in server.requests[-1].raw
    server.answer = [lambda seen: Reply("Done.", usage={"prompt_tokens": 3 * seen.tokens}), "Done."]
    write(engine, chinese_report(2000), user="ana")
    assert write(engine, report(5000), user="bo").ledger.sources[0].read_share == 1


@pytest.mark.parametrize("kept", [4095, 4096, 4092])
def test_a_prompt_that_is_cut_a_little_is_sent_again_smaller(make_engine, server, kept):
    server.answer = lambda seen: Reply(str(seen.tokens <= kept), usage={"prompt_tokens": min(seen.tokens, kept)})
    assert write(make_engine(), report(4500)).output == "True" and server.requests[0].tokens > kept


def test_dropped_messages_are_noticed_once_the_server_s_tokenizer_is_known(make_engine, server):
    engine = make_engine()
    write(engine, report(1000))
    server.answer = lambda seen: Reply(str(seen.tokens <= 3900), usage={"prompt_tokens": min(seen.tokens, 3900)})
    assert write(engine, report(4500)).output == "True"


@pytest.mark.parametrize(("english", "chinese"), [(0.75, 0.75), (0.86, 0.86), (1, 0.6)])
def test_a_leaner_tokenizer_is_never_taken_for_a_cut(make_engine, server, english, chinese):
    engine = make_engine()
    for ratio, text in ((english, report(1000)), (english, report(4500)), (chinese, chinese_report(4000))):
        server.answer = lambda seen, ratio=ratio: Reply("Done.", usage={"prompt_tokens": int(seen.tokens * ratio)})
        assert write(engine, text).ledger.calls == 1


@pytest.mark.parametrize(
    "maker", [None, "openai", "ollama", *(pytest.param(m, marks=pytest.mark.slow) for m in ("anthropic", "gemini"))]
)
def test_cancelling_a_run_whose_server_hangs_ends_the_connection_and_the_threads(make_engine, server, maker):
    engine = make_engine(**{"model": client(maker, server)} if maker else {})
    engine.run("Warm up", plan="Writer")
    server.answer, before = HANG, set(threading.enumerate())

    async def cancel():
        running = asyncio.ensure_future(engine.arun("Write", plan="Writer", thread="t"))
        await asyncio.to_thread(server.hanging.wait, 10)
        running.cancel()

    asyncio.run(cancel())
    assert server.hung_up.wait(5)
    deadline = time.monotonic() + 5
    while set(threading.enumerate()) - before and time.monotonic() < deadline:
        time.sleep(0.01)
    trace = engine.threads.trace("t")
    assert not set(threading.enumerate()) - before and len(server.requests) == 2
    assert trace.status == "interrupted" and trace.ledger.estimated_tokens > 0


def test_a_call_that_times_out_hangs_up(make_engine, server):
    server.answer = HANG
    result = make_engine(model=client("openai", server), timeout=0.2, max_retries=0).run("Write", plan="Writer")
    assert "no answer in 0.2 seconds" in result.error and server.hung_up.wait(5)
