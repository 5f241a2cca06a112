import json
import socket

import pytest
from scripted import THREE_STEPS, WRITE, Reply, failure
from texts import FACT, chinese_report, report

from context_engine import Document, Engine, InputError

KEY = "sk-test-0123456789abcdef"
OVERFLOWS = {
    "openai": failure(400, "This model's maximum context length is 2500 tokens.", "context_length_exceeded"),
    "llama.cpp": Reply(status=400, error={"type": "exceed_context_size_error", "message": "too big", "n_ctx": 2500}),
    "qwen": failure(400, "Range of input length should be [1, 2500]", "invalid_parameter_error"),
    "proxy": failure(413, "Request Entity Too Large"),
}


def write(engine, text=None, **options):
    return engine.run(
        "When was the contract signed?", files=[Document("a.txt", text or report(5000))], plan=WRITE, **options
    )


@pytest.mark.parametrize("provider", OVERFLOWS)
def test_an_overflow_is_reduced_and_sent_again(make_engine, server, provider):
    server.answer = lambda seen: OVERFLOWS[provider] if seen.tokens > 2500 else "Fits."
    result = write(make_engine())
    assert result.output == "Fits." and FACT in server.requests[-1].last and "extracted" in result.warnings[0]
    assert result.ledger.sources[0].read_share < 0.6


@pytest.mark.parametrize("window", [2048, 3000, 4096])
def test_a_silent_cut_is_noticed_from_the_usage(make_engine, server, window):
    server.answer = lambda seen: Reply(
        "Cut." if seen.tokens > window else "Whole.", usage={"prompt_tokens": min(seen.tokens, window)}
    )
    result = write(make_engine())
    assert result.output == "Whole." and result.ledger.input_tokens == server.input_tokens


def test_a_tokenizer_that_counts_less_is_not_taken_for_a_cut(make_engine, server):
    server.answer = lambda seen: Reply("好。", usage={"prompt_tokens": int(seen.tokens * 0.62)})
    assert write(make_engine(), chinese_report(5000)).warnings == [] and len(server.requests) == 1


def test_a_tokenizer_that_counts_more_shrinks_the_requests_after_it(make_engine, server):
    server.planner = lambda seen: Reply(json.dumps(WRITE), usage={"prompt_tokens": seen.tokens * 2})
    make_engine(budget=4000, strategy="extract").run("Summarize", files=[Document("a.txt", report(9000))])
    assert 1500 < server.of("answer")[0].tokens <= 2000


def test_a_reply_allowance_that_the_window_cannot_hold_is_lowered(make_engine, server):
    message = (
        "'max_tokens' or 'max_completion_tokens' is too large: 8000. This model's maximum context length is 8192 tokens"
    )
    server.answer = lambda seen: failure(400, message) if seen.tokens + seen.body["max_tokens"] > 8192 else "Fits."
    result = write(make_engine(model="qwen"), report(4000))
    assert result.output == "Fits." and result.warnings == [] and len(server.requests) == 2


@pytest.mark.parametrize(
    "bad",
    [
        Reply("", finish="length"),
        Reply("Half a sen", finish="length"),
        Reply("Half", finish="abort"),
        Reply("<think>Hm"),
        Reply(" "),
    ],
)
def test_an_empty_or_cut_off_reply_is_retried_with_more_room_or_fails(engine, server, bad):
    server.answer = [bad, "Whole."]
    result = write(engine, FACT)
    first, second = (seen.body["max_completion_tokens"] for seen in server.requests)
    assert result.output == "Whole." and second > first and result.ledger.input_tokens == server.input_tokens
    server.answer = bad
    assert write(engine, FACT).status == "failed"


def test_a_rate_limit_waits_as_long_as_it_is_told(engine, server, no_waiting):
    server.answer = [failure(429, "Slow down", retry_after="0.3"), "Done."]
    assert write(engine, FACT).output == "Done."
    assert server.requests[1].time - server.requests[0].time >= 0.3


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(
    "fault",
    [
        failure(500),
        failure(503),
        failure(429),
        Reply("Late.", delay=3),
        Reply("Half of this is lost on the way." * 9, breaks_off=True),
    ],
)
def test_passing_faults_are_retried_within_a_bound(make_engine, server, no_waiting, fault, streams):
    engine = make_engine(timeout=0.5 if fault.delay else 30, max_retries=1)

    def run():
        if not streams:
            return engine.run("Write", plan="Writer")
        events, shown = list(engine.stream("Write", plan="Writer")), ""
        for event in events:
            shown = "" if event.kind == "restart" else shown + event.text
        assert shown == (events[-1].data.output or shown)
        return events[-1].data

    server.answer = [fault, "Done."]
    assert run().output == "Done."
    server.answer, server.requests = fault, []
    assert run().status == "failed" and len(server.requests) == 2


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (failure(401, f"Incorrect API key provided: {KEY}", "invalid_api_key"), "Check OPENAI_API_KEY"),
        (failure(429, "You exceeded your current quota", "insufficient_quota"), "Add credit"),
        (failure(402, "Insufficient Balance"), "Add credit"),
    ],
)
def test_a_bad_key_or_no_quota_stops_at_once_and_no_key_is_kept(make_engine, server, tmp_path, caplog, fault, remedy):
    server.summarizer = fault
    with caplog.at_level("DEBUG", "context_engine"), make_engine(api_key=KEY, budget=2000) as engine:
        result = write(engine)
    assert result.status == "failed" and remedy in result.error and len(server.requests) == 1
    assert server.requests[0].key == f"Bearer {KEY}"
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert KEY not in result.trace.model_dump_json() + result.error + caplog.text and KEY.encode() not in stored


def test_a_main_model_that_cannot_be_reached_is_no_reason_to_extract(no_waiting):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with Engine(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1", model="local") as engine:
            result = engine.run(
                "Summarize", files=[Document("a", report(3000))], plan={"plan": THREE_STEPS["plan"][:1]}
            )
    assert result.status == "failed" and "Check --base-url" in result.error


def test_settings_reach_the_wire_and_an_argument_beats_a_variable(server, monkeypatch, tmp_path):
    (tmp_path / ".env").write_text(
        f"OPENAI_BASE_URL={server.url}\nOPENAI_API_KEY={KEY}\nCONTEXT_ENGINE_MODEL=from-file\n"
    )
    monkeypatch.setenv("CONTEXT_ENGINE_MODEL", "from-variable")
    monkeypatch.setenv("CONTEXT_ENGINE_EXTRA_BODY", '{"enable_thinking": false}')
    for parts in (
        {},
        {"model": "from-argument", "api_key": "other-key", "reasoning_effort": "low", "max_reply_tokens": 99},
    ):
        with Engine(**parts) as engine:
            engine.run("Write", plan="Writer")
    first, second = server.requests
    assert (first.model, first.key, first.body["enable_thinking"]) == ("from-variable", f"Bearer {KEY}", False)
    assert (second.model, second.key, second.body["reasoning_effort"]) == ("from-argument", "Bearer other-key", "low")
    assert second.body["max_tokens"] == 99 and "max_completion_tokens" not in second.body


@pytest.mark.parametrize(
    "throttle",
    [
        failure(429, "Tokens per minute limit exceeded - too many tokens processed"),
        failure(429, "You exceeded your current quota. See error-code#token-limit", "insufficient_quota"),
        failure(500, "Context size has been exceeded."),
    ],
)
def test_a_throttle_that_speaks_of_tokens_is_waited_out_and_shrinks_nothing(make_engine, server, no_waiting, throttle):
    server.answer = [throttle, "Done."]
    assert write(make_engine()).output == "Done." and server.requests[0].text == server.requests[1].text


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 8000 output tokens",
        "max_tokens=8000 cannot be greater than max_model_len=4096.",
        "Range of max_tokens should be [1, 3000]",
    ],
)
def test_a_server_that_cannot_give_the_reply_allowance_is_asked_for_what_it_can(make_engine, server, message):
    server.answer = lambda seen: failure(400, message) if seen.tokens + seen.body["max_tokens"] > 4096 else "Hi."
    assert make_engine(model="qwen").run("Say hi", plan="Writer").output == "Hi."
    assert len(server.requests) == 2 and server.requests[1].body["max_tokens"] >= 3000


def test_a_translation_whose_reply_outgrows_the_server_is_split(make_engine, server):
    def translate(seen):
        if seen.body["max_tokens"] > 1000:
            return failure(400, "Range of max_tokens should be [1, 1000]")
        return Reply("Cut", finish="length") if seen.tokens > 1000 else seen.last

    server.answer = translate
    result = make_engine(model="qwen").run("Translate this", files=[Document("a", report(3000))], plan=WRITE)
    assert all(paragraph in result.output for paragraph in report(3000).split("\n\n"))


@pytest.mark.parametrize(
    ("message", "field"),
    [
        ("Your organization must be verified to stream this model.", "stream"),
        ("Use 'max_completion_tokens' instead.", "max_tokens"),
    ],
)
def test_a_feature_that_the_server_refuses_is_done_without(make_engine, server, message, field):
    server.answer = lambda seen: failure(400, message) if seen.body.get(field) else "Done."
    assert "".join(event.text for event in make_engine(model="house").stream("Write", plan="Writer")) == "Done."


def test_thinking_with_only_a_closing_tag_is_no_part_of_the_answer(engine, server):
    server.answer = ["Let me see.\n</think>\n\nDone.", "Close it with </think> at the end."]
    assert [engine.run("Write", plan="Writer").output for _ in range(2)] == ["Done.", server.answer[0]]


def test_resuming_never_sends_one_providers_key_to_another(make_engine, server):
    server.answer = [failure(400), failure(400), "Done."]
    keyed, keyless = (make_engine(api_key=key).run("Write", plan="Writer") for key in (KEY, None))
    with Engine(api_key="key-of-another-provider") as later:
        with pytest.raises(InputError, match="another key"):
            later.resume(keyed.thread_id)
        assert later.resume(keyless.thread_id).output == "Done." and server.requests[-1].key == "Bearer none"
