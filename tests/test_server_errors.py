"""Errors, in the words and shapes of many servers."""

import pytest
from makers import Makers, Raw, client, delta, error, events
from scripted import WRITE, compact
from texts import report

from context_engine import Document


@pytest.fixture
def server(no_waiting):
    with Makers() as running:
        yield running


def write(engine, tokens=5000):
    return engine.run("When was it signed?", files=[Document("a.txt", report(tokens))], plan=WRITE)


def answer(engine, streams, plan="Writer"):
    return list(engine.stream("Go", plan=plan))[-1].data if streams else engine.run("Go", plan=plan)


SPENT = {
    "zhipu": error(429, "余额不足或无可用资源包,请充值。", code="1113"),
    "moonshot": error(429, "Your account is suspended, please check your plan", type="exceeded_current_quota_error"),
    "litellm": error(429, "Budget has been exceeded! Current cost: 5.0, Max budget: 1.0", type="budget_exceeded"),
    "anthropic": error(400, "You have reached your specified API usage limits. You will regain access on 2027-02-01"),
    "openai": error(429, "No more this month", code="project_spend_limit_exceeded"),
    "openai with no code": error(429, "No credit", code="credit_balance_exhausted"),
    "gemini": error(429, "Quota", details=[{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]),
    "bedrock": error(429, "Too many tokens per day, please wait before trying again."),
    "dashscope": error(429, "Free allocated quota exceeded.", code="Throttling.AllocationQuota"),
    "minimax": Raw(
        compact({"choices": None, "base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}})
    ),
}


@pytest.mark.parametrize("maker", SPENT)
def test_a_spent_quota_is_not_asked_again(engine, server, maker):
    server.summarizer = server.answer = SPENT[maker]
    assert "no quota left" in write(engine).error and len(server.requests) == 1


THROTTLES = {
    "bedrock by a proxy": error(400, "ThrottlingException: Too many tokens, please wait before trying again."),
    "bedrock in a stream": error(200, "Too many tokens, please wait before trying again."),
    "litellm": error(500, "litellm.RateLimitError: Too many tokens, please wait before trying again."),
    "groq": error(413, "Rate limit reached on tokens per minute (TPM): Limit 6000, Used 5034, Requested 1443."),
    "groq for a day": error(429, "Rate limit reached on tokens per day (TPD): Limit 500000. Please try again in 20ms."),
    "groq flex": error(498, "Flex tier capacity exceeded"),
    "upstream": error(504, "Post: context deadline exceeded while reading tokens"),
    "zhipu": error(200, "您当前使用该API的并发数过高，请降低并发", code="1302"),
    "no words": error(200, "Internal server error"),
}


@pytest.mark.parametrize("maker", THROTTLES)
def test_a_busy_server_gets_the_same_request_again(make_engine, server, maker):
    server.answer = [*[THROTTLES[maker]] * 3, "Done."]
    assert write(make_engine()).output == "Done." and len({seen.text for seen in server.requests}) == 1


def test_a_wait_that_is_named_only_in_words_is_kept(engine, server):
    server.answer = [error(429, "Rate limit reached. Please try again in 0.3s."), "Done."]
    assert answer(engine, False).output == "Done." and server.requests[1].time - server.requests[0].time >= 0.3


OVERFLOWS = {
    "xai": error(400, "This model's maximum prompt length is 2500 but the request contains 5378 tokens"),
    "bedrock": error(400, "Input is too long for requested model."),
    "moonshot": error(400, "Invalid request: Your request exceeded model token limit: 2500"),
    "moonshot of old": error(400, "model max length exceeded, max length:2500"),
    "zhipu": error(400, "Prompt exceeds max length", code="1261"),
    "vllm": error(400, "Input prompt (5047 tokens) is too long and exceeds limit of 2500"),
    "together": error(400, "Input length 5047 exceeds the maximum allowed input length of 2500 tokens."),
    "tgi": error(422, "Input validation error: `inputs` must have less than 2500 tokens. Given: 5047"),
    "characters": error(400, "Invalid 'messages[1].content': string too long.", code="string_above_max_length"),
    "openrouter": error(400, "Provider returned error", metadata={"raw": "prompt is too long: 5047 > 2500 maximum"}),
    "nginx": Raw("<html>413 Request Entity Too Large</html>", status=413, kind="text/html"),
}


@pytest.mark.parametrize("maker", OVERFLOWS)
def test_an_overflow_is_reduced_whoever_reports_it(make_engine, server, maker):
    server.answer = lambda seen: OVERFLOWS[maker] if seen.tokens > 2500 else "Fits."
    assert write(make_engine()).output == "Fits."


@pytest.mark.parametrize(
    "complaint",
    [
        error(400, "`max_tokens` must be less than or equal to `2048`, which is less than the `context_window`"),
        error(400, "max_tokens (8000) exceeds model's maximum output tokens (2048) for model nemotron"),
        error(400, "max_tokens参数非法：限制数值范围[1,2048]", code="1210"),
    ],
)
def test_a_reply_limit_that_is_too_high_is_lowered_and_the_prompt_stays_whole(make_engine, server, complaint):
    server.answer = lambda seen: complaint if seen.limit > 2048 else "Fits."
    assert write(make_engine(model="house")).output == "Fits." and len({seen.text for seen in server.requests}) == 1


def test_a_request_over_a_minute_s_tokens_is_made_to_fit_them(make_engine, server):
    def groq(seen):
        asked = seen.tokens + seen.limit
        words = f"Request too large on tokens per minute (TPM): Limit 6000, Requested {asked}, please reduce your size"
        return error(413, words, code="rate_limit_exceeded") if asked > 6000 else "Fits."

    server.answer = groq
    assert write(make_engine(model="house")).output == "Fits."


@pytest.mark.parametrize(
    "reply",
    [
        error(400, "Provider returned error", metadata={"raw": compact({"error": {"message": "Region closed"}})}),
        Raw(compact({"detail": "Region closed"}), status=400),
        Raw(compact({"error": "Region closed"})),
    ],
)
def test_the_cause_is_shown_however_it_is_wrapped(engine, server, reply):
    server.answer = reply
    assert "Region closed" in answer(engine, False).error


@pytest.mark.parametrize(
    "maker", ["openai", *(pytest.param(m, marks=pytest.mark.slow) for m in ("anthropic", "gemini"))]
)
def test_the_key_of_a_model_object_is_not_stored_when_the_server_repeats_it(make_engine, server, maker):
    server.answer = error(401, "Invalid key: key-of-the-maker")
    result = answer(make_engine(model=client(maker, server)), False)
    assert "key-of-the-maker" not in result.error + result.trace.model_dump_json()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("maker", "reply"),
    [
        ("ollama", Raw('{"message":{"role":"assistant","content":"Half"},"done":false}\n{"error":"unexpected EOF"}')),
        (
            "anthropic",
            events({"type": "error", "error": {"type": "api_error", "message": "Internal server error"}}, end=""),
        ),
    ],
)
def test_an_error_in_a_maker_s_stream_is_retried(make_engine, server, maker, reply):
    server.answer = [reply, "Whole."]
    assert answer(make_engine(model=client(maker, server)), True).output == "Whole."


@pytest.mark.parametrize(
    "reply",
    [
        events(delta("Half"), {"error": {"code": "data_inspection_failed", "message": "May be inappropriate content"}}),
        error(200, "Region closed", code=400),
        error(429, "Rate limit reached on tokens per day (TPD). Please try again in 7m12.5s."),
    ],
)
def test_a_stream_that_cannot_succeed_soon_is_not_asked_for_again(engine, server, reply):
    server.answer = reply
    assert answer(engine, True).status == "failed" and len(server.requests) == 1
