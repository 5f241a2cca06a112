"""The guard that keeps personal data out of requests. Every address and number here is made up."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langchain_core.vectorstores import InMemoryVectorStore
from scripted import THREE_STEPS, calling, failure
from texts import report

from context_engine import Document, build_graph
from context_engine.core.redaction import outside_personal_data, redact

PERSONAL = {
    "EMAIL": ["ana.li+x@example.com", "josé@example.org", "o'neil@example.co.uk", "ａｎａ＠ｅｘａｍｐｌｅ．ｃｏｍ"],
    "CREDIT_CARD": ["4111111111111111", "4111 1111 1111 1111", "3782-822463-10005", "6205 5000 0000 0000 004"],
    "PHONE": [
        "13812345678",
        "+86 138-1234-5678",
        "１３８１２３４５６７８",
        "010-62345678",
        "(415) 555-0132",
        "+44 20 7946 0958",
    ],
    "ID": ["11010519491231002X", "078-05-1120"],
    "IP": ["203.0.113.7", "2001:db8::8a2e:370:7334"],
}
EVERY = [(kind, value) for kind, values in PERSONAL.items() for value in values]
CONTACT = "Reach Halvern at ana@example.com，电话13812345678，卡号4111111111111111。"


def leaks(text):
    return [part for part in ("@example", "ana@", "13812345678", "41111111") if part in text]


@pytest.mark.parametrize("frame", ["请联系{}谢谢", "Use {}.", "7,{},12", '{{"a":"{}"}}', "号码：{}。", "{}"])
def test_personal_data_is_found_in_any_surroundings(frame):
    assert [redact(frame.format(value)) for _, value in EVERY] == [frame.format(f"[REDACTED_{k}]") for k, _ in EVERY]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"备注": "电话13812345678"}),
        "x," * 147 + "ana@example.com",
        "Phone: 138 1234 5678",
        "My phone number is 415 555 0132",
        "Passport no. E55501327",
        "电话62345678",
    ],
)
def test_escapes_long_lines_and_bare_digits_after_a_telling_word_hide_nothing(text):
    assert "[REDACTED_" in redact(text)
    assert not leaks(redact(text))


@pytest.mark.parametrize(
    "text",
    [
        "Revenue was $13,812,345,678.90, up 12.5% from 1.234.567.890 and 383285000000.",
        "营业收入13812345678元，净利润15200000000，同比增长+12.35%。",
        "On 2021-03-14, 14.03.2021 and 03/14/2021 at 10:30:45, for 2019-2020. Call me on 2021-03-14.",
        "2018 2019 2020 2021 | 450 320 1100 | +12 345 678 | (123) 456 7890 | 0.4111111111111111 | 315.250 1200",
        "iPhone 137781 142381; Mobile 2019 2020; 手机 1234567",
        "See Section 4.2.1.3, version 1.2.3.4, x[::2] and 5 @ 3.50.\n7.1.2.1 Termination",
        "ISBN 9780306406157, time 1700000000004, $4111111111111111",
    ],
)
def test_figures_and_dates_are_not_damaged(text):
    assert redact(text) == text


def test_in_a_table_a_column_of_amounts_stays_and_a_column_of_phone_numbers_goes():
    rows = ["15869188096 | 13812345678", "237677527040 | 62345678", "53869188096 | 4155550132", "1234 | 13912345678"]
    table = "\n".join(rows)
    assert redact(table) == table.replace("13812345678", "[REDACTED_PHONE]").replace("13912345678", "[REDACTED_PHONE]")


@pytest.mark.slow
@pytest.mark.parametrize("piece", ["a", "1", "1 ", "a@", "a.", "+1", "1.", "ab:", "电话", "'"])
def test_a_megabyte_of_one_pattern_is_no_trouble(piece):
    assert redact(piece * (1_000_000 // len(piece)) + " ana@example.com").endswith(" [REDACTED_EMAIL]")


@given(st.sampled_from(EVERY), st.text(max_size=20), st.text(max_size=20), st.integers(0, 25))
def test_a_value_is_hidden_beside_any_text_and_wherever_the_text_is_cut(found, before, after, offset):
    text = f"{before}，{found[1]}，{after}"
    cut = outside_personal_data(text, len(before) + offset)
    assert "[REDACTED_" in redact(text[:cut]) + redact(text[cut:])
    assert found[1] not in redact(text)


def test_nothing_personal_reaches_the_planner_the_summarizer_or_the_writer(make_engine, server):
    engine = make_engine(redact=True, budget=2000)
    engine.profiles.set("ana", "contact", CONTACT)
    server.planner, text = THREE_STEPS, CONTACT + report(4000, fact=CONTACT)
    result = engine.run(f"Brief us. {CONTACT}", files=[Document("ana@example.com.txt", text)], user="ana")
    assert {seen.kind for seen in server.requests if "[REDACTED_" in seen.text} == {"planner", "summarizer", "answer"}
    assert not leaks(json.dumps([seen.body for seen in server.requests]))
    assert list(engine.threads.sources(result.thread_id).values()) == [text]


def test_nothing_personal_returns_through_tools_rules_summaries_or_recall(make_engine, server):
    look = tool("look", description="Look.")(lambda: CONTACT)
    engine = make_engine(redact=True, budget=1500, tools=[look], plan="Assistant", thread="t")
    inside = [calling("read_source", name="c", start=CONTACT.index(part) + 3) for part in ("ana@", "138", "4111")]
    server.answer = [calling("look"), *inside, report(300)]
    engine.run(f"Remember this. {CONTACT}", files=[Document("c", CONTACT)])
    assert not any(half in server.requests[-1].text for half in ("12345678", "1111"))
    for _ in range(4):
        engine.run("How do I reach Halvern?")
    assert server.of("summarizer")
    assert "[REDACTED_PHONE]" in server.requests[-1].last
    assert not leaks(json.dumps([seen.body for seen in server.requests]))


def test_tool_calls_and_data_blocks_in_a_given_history_are_redacted(server):
    call = {"name": "dial", "id": "c", "args": {"number": 13812345678, "ana@example.com": [CONTACT]}}
    result = ToolMessage([{"type": "json", "json": {"contact": CONTACT}}], tool_call_id="c")
    messages = [HumanMessage("Dial."), AIMessage("", tool_calls=[call]), result, HumanMessage("And?")]
    build_graph(base_url=server.url, redact=True, plan="Assistant").invoke({"messages": messages})
    assert "[REDACTED_PHONE]" in json.dumps(server.requests[0].body)
    assert not leaks(json.dumps(server.requests[0].body))


@pytest.mark.parametrize("has_store", [False, True])
def test_nothing_personal_reaches_the_embedding_model(make_engine, tmp_path, has_store):
    sent = []

    class Recording(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            return [self.embed_query(text) for text in texts]

        def embed_query(self, text):
            sent.append(text)
            return super().embed_query(text)

    model = Recording(size=8)
    engine = make_engine(
        redact=True, embedding_model=model, vector_store=InMemoryVectorStore(model) if has_store else None
    )
    (tmp_path / "contact.txt").write_text(CONTACT, encoding="utf-8")
    engine.ingest(["contact.txt"])
    assert "ana@example.com" in engine.search("Halvern ana@example.com").text
    assert sum("[REDACTED_EMAIL]" in text for text in sent) >= 2
    assert not leaks("\n".join(sent))


@pytest.mark.parametrize(("began", "resumes"), [(True, False), (False, True)])
def test_a_run_is_redacted_if_it_began_or_resumes_with_the_guard(make_engine, server, began, resumes):
    server.answer = [failure(400), "Done."]
    make_engine(redact=began).run(CONTACT, plan="Assistant", thread="t")
    assert make_engine(redact=resumes).resume("t").output == "Done."
    assert not leaks(server.requests[-1].text)
