"""What `Caller` and `Form` offer the agents: an answer's tokens, leniency, and more than a schema asks."""

import json
import re
import sys
from typing import TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, StateGraph
from pydantic import BaseModel
from texts import report

from context_engine.core.control import Control, in_thread
from context_engine.core.errors import ModelError
from context_engine.core.settings import Settings
from context_engine.models.caller import Caller
from context_engine.models.connect import Models
from context_engine.models.messages import size
from context_engine.models.replies import RejectedError
from context_engine.models.request import Request
from context_engine.models.structured import Form


class Said(TypedDict):
    text: str


@pytest.fixture
def ask(server):
    settings = Settings.load(base_url=server.url)
    model, request = Models(settings).main(settings), Request([HumanMessage("Go")])
    return lambda config=None, **options: Caller(settings, config=config).call(model, request, 300, "Writer", **options)


def cited(text):
    return re.sub(r"\[#\d*$|\[$", "", text).replace("[#12]", "[a.txt, p. 3]")


def no_wrong(reply):
    if "Wrong" in reply.text:
        raise RejectedError("That is wrong.")


def test_a_checked_answer_streams_as_it_is_to_be_shown_and_is_withdrawn_when_sent_back(ask, server):
    server.answer, events = ["Wrong figure [#12].", "The figure [#12]."], []
    held = Control(events.append, tokens=True)
    in_thread(lambda: ask(check=no_wrong, is_answer=True, shown=cited), held).result()
    shown = "".join("|" if event.kind == "restart" else event.text for event in events)
    assert shown == "Wrong figure [a.txt, p. 3].|The figure [a.txt, p. 3]." and len(events) > 4


def test_the_same_text_reaches_a_graph_s_stream_of_messages_and_no_other_call_s_does(ask, server):
    def node(state, config):
        ask(config)
        return {"text": ask(config, check=no_wrong, is_answer=True, shown=cited).id}

    server.answer, texts = ["Private.", "Wrong figure [#12].", "The figure [#12]."], {}
    graph = StateGraph(Said).add_node(node).add_edge(START, "node").compile()
    *chunks, (_, last) = graph.stream({}, stream_mode=["messages", "updates"])
    for _, (message, _) in chunks:
        texts[message.id] = None if message.type == "remove" else texts.get(message.id, "") + message.text
    assert list(texts.values()) == [None, "The figure [a.txt, p. 3]."] and texts[last["node"]["text"]]
    assert [seen.body["stream"] for seen in server.requests] == [False, True, True]


def test_a_lenient_call_keeps_the_last_reply_when_the_repairs_are_used_up(ask, server):
    server.answer = ["Wrong once.", "Wrong twice."]
    assert ask(check=no_wrong, repairs=1, lenient=True).text == "Wrong twice."
    with pytest.raises(ModelError, match="That is wrong"):
        ask(check=no_wrong, repairs=1)


def test_a_lenient_call_keeps_a_reply_whose_correction_does_not_fit(server):
    settings, server.answer = Settings.load(base_url=server.url), "Wrong."
    model, request = Models(settings).main(settings), Request([HumanMessage(report(300))]).told_of({"a": report(500)})
    budget = request.parts(model.name)["system"] + 50
    reply = Caller(settings).call(model, request, budget, "Writer", check=no_wrong, lenient=True)
    assert reply.text == "Wrong." and len(server.requests) == 1


class Lease(BaseModel, extra="forbid"):
    states: list[str]


@pytest.mark.parametrize("wanted", [Lease, Lease.model_json_schema()])
@pytest.mark.parametrize("more", [{}, {"cited": ["#1"]}])
def test_an_extra_property_is_asked_for_and_is_no_part_of_the_cleaned_answer(wanted, more):
    form = Form(wanted, extra={"cited": {"type": "array"}}, clean=lambda text: text.removesuffix(" [#1]"))
    reply = AIMessage(json.dumps({"states": ["Texas [#1]"]} | more))
    assert form.plain(form.answer_in(reply)) == {"states": ["Texas"]}
    assert form.written_in(reply).get("cited") == more.get("cited")
    assert form.asked["properties"].keys() - form.schema["properties"].keys() == {"cited"}


def test_measuring_a_message_keeps_no_text_alive_as_a_library_s_cache_would():
    text = report(100)
    before = sys.getrefcount(text)
    assert size(HumanMessage(text)) > 4
    assert sys.getrefcount(text) == before
