"""Endings, bills and tool calls, in the shapes of many servers."""

import asyncio

import pytest
from langchain_core.tools import StructuredTool
from makers import Makers, Raw, delta, error, events
from scripted import Reply, calling, compact

STOCK = StructuredTool.from_function(lambda item="all": f"7 {item}", name="stock", description="How many are left.")


@pytest.fixture
def server(no_waiting):
    with Makers() as running:
        yield running


def whole(message, finish="stop", **more):
    return Raw(compact({"choices": [{"message": {"role": "assistant"} | message, "finish_reason": finish}], **more}))


def answer(engine, streams, plan="Writer"):
    return list(engine.stream("Go", plan=plan))[-1].data if streams else engine.run("Go", plan=plan)


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(
    "finish", ["network_error", "error_finish", "LENGTH", "timeout", "repetition", "token_limit", "SPII", "LANGUAGE"]
)
def test_half_an_answer_never_stands_whatever_its_ending_is_called(engine, server, finish, streams):
    server.answer = Reply("Half an", finish=finish)
    assert finish in answer(engine, streams).error


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("finish", ["eos", "eos_token", "stop_sequence", "end_turn", "normal", "COMPLETE", "unknown"])
def test_a_whole_answer_stands_whatever_its_ending_is_called(engine, server, finish, streams):
    server.answer = Reply("Whole.", finish=finish)
    assert answer(engine, streams).output == "Whole."


def test_a_stream_that_breaks_off_after_the_word_null_is_tried_again(engine, server):

    server.answer = [events(delta("Half an", "null")), "Whole."]
    assert answer(engine, streams=True).output == "Whole."


USAGE = {"prompt_tokens": 100, "completion_tokens": 60}
BROKEN = {
    "an error as text": events(delta("Half"), {"error": "upstream hung up"}),
    "an error with no status": events(delta("Half"), {"error": {"message": "Connection reset by peer"}}),
    "vllm": events(delta("Half"), {"object": "error", "message": "Engine died", "code": 500}, delta(finish="stop")),
    "llama.cpp": events(delta("Half"), end='error: {"code":500,"message":"Slot lost"}\n\ndata: [DONE]\n\n'),
    "an empty reason": events(delta("Half", finish="")),
    "not an object": events(delta("Half"), end="data: null\n\n"),
    "a page": Raw("<html>Bad gateway</html>", kind="text/html"),
}


@pytest.mark.parametrize("how", BROKEN)
def test_a_stream_that_breaks_in_any_way_is_asked_for_again(engine, server, how):
    server.answer = [BROKEN[how], "Whole."]
    assert answer(engine, True).output == "Whole."


def test_a_server_that_answers_whole_when_asked_to_stream_is_understood(engine, server):
    server.answer = whole({"content": "Whole."})
    assert answer(engine, True).output == "Whole."


def test_a_refusal_in_a_stream_is_paid_once(engine, server):
    server.answer = events({"choices": [{"delta": {"refusal": "I cannot."}}]}, delta(finish="stop"))
    assert "refused to answer" in answer(engine, True).error and len(server.requests) == 1


BILLS = {
    "moonshot": events(delta("Hi"), {"choices": [{"delta": {}, "finish_reason": "stop", "usage": USAGE}]}),
    "groq": events(delta("Hi"), delta(finish="stop", x_groq={"usage": USAGE})),
    "zeros at the end": events(delta("Hi", "stop", usage=USAGE), {"choices": [], "usage": dict.fromkeys(USAGE, 0)}),
    "thoughts apart": whole(
        {"content": "Hi"}, usage={"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 160}
    ),
    "null details": whole({"content": "Hi"}, usage=USAGE | {"prompt_tokens_details": None, "total_tokens": None}),
}


@pytest.mark.parametrize("maker", BILLS)
def test_the_ledger_has_the_bill_wherever_it_is_put(engine, server, maker):
    server.answer = BILLS[maker]
    ledger = answer(engine, "stream" in BILLS[maker].kind).ledger
    assert (ledger.input_tokens, ledger.output_tokens) == (100, 60)


@pytest.mark.parametrize("name", ["prompt_cache_hit_tokens", "cached_tokens"])
def test_cached_tokens_are_counted_under_any_name(engine, server, name):
    server.answer = whole({"content": "Hi"}, usage=USAGE | {name: 80})
    assert answer(engine, False).ledger.cached_tokens == 80


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(
    ("arguments", "result"), [({"item": "nuts"}, "7 nuts"), ("", "7 all"), (None, "7 all"), ("null", "7 all")]
)
def test_a_tool_runs_however_its_arguments_are_sent(make_engine, server, arguments, result, streams):
    said = {"tool_calls": [{"id": "c", "function": {"name": "stock", "arguments": arguments}}]}
    first = events({"choices": [{"delta": said, "finish_reason": "tool_calls"}]}) if streams else whole(said)
    server.answer = [first, lambda seen: seen.last]
    assert answer(make_engine(model="house", tools=[STOCK]), streams, "Assistant").output == result


def test_streamed_calls_that_share_an_index_each_run(make_engine, server):
    calls = [{"index": 0, "id": x, "function": {"name": "stock", "arguments": compact({"item": x})}} for x in "ab"]
    chunks = [{"choices": [{"delta": {"tool_calls": [call]}}]} for call in calls]
    server.answer = [events(*chunks, delta(finish="tool_calls")), lambda seen: " ".join(seen.texts[-2:])]
    assert answer(make_engine(model="house", tools=[STOCK]), True, "Assistant").output == "7 a 7 b"


def test_a_streamed_call_that_repeats_its_name_runs_once(make_engine, server):
    calls = [{"index": 0, "id": "a", "function": {"name": "stock", "arguments": x}} for x in ('{"item":', '"a"}')]
    chunks = [{"choices": [{"delta": {"tool_calls": [call]}}]} for call in calls]
    server.answer = [events(*chunks, delta(finish="tool_calls")), lambda seen: seen.last]
    assert answer(make_engine(model="house", tools=[STOCK]), True, "Assistant").output == "7 a"


def test_a_streamed_call_whose_arguments_break_off_does_not_run(make_engine, server):
    call = {"index": 0, "id": "a", "function": {"name": "stock", "arguments": '{"item": "nu'}}
    server.answer = [events({"choices": [{"delta": {"tool_calls": [call]}}]}, delta(finish="tool_calls")), "Done."]
    result = answer(make_engine(model="house", tools=[STOCK]), True, "Assistant")
    assert result.output == "Done." and result.trace.tool_uses == []


def test_a_call_that_the_server_could_not_parse_is_asked_for_again(make_engine, server):
    failed = error(400, "Failed to call a function.", code="tool_use_failed")
    server.answer = [failed, calling("stock"), "Done."]
    assert answer(make_engine(model="house", tools=[STOCK]), False, "Assistant").output == "Done."


@pytest.mark.parametrize("streams", [False, True])
def test_content_in_blocks_gives_its_text(engine, server, streams):
    blocks = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "Who"}]
    chunks = events(delta(blocks[:1]), delta(blocks[1:]), delta("le."), delta(finish="stop"))
    server.answer = chunks if streams else whole({"content": [*blocks, {"type": "text", "text": "le."}]})
    assert answer(engine, streams).output == "Whole."


def test_an_async_run_with_a_schema_takes_no_half_answer(engine, server):
    server.answer = [Reply('{"age": 7}', finish="timeout"), {"age": 71}]
    schema = {"type": "object", "properties": {"age": {"type": "integer"}}}
    assert asyncio.run(engine.arun("How old?", plan="Writer", schema=schema)).output == {"age": 71}
