"""Answers in a schema: checked, repaired, or refused, on any server and any chat model."""

import datetime
import json
import typing
from dataclasses import dataclass

import pytest
from langchain.agents.middleware import wrap_model_call
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from pydantic import BaseModel, ConfigDict, field_validator
from scripted import calling, failure
from texts import report

from context_engine import Document, InputError, build_graph

SCHEMA = {"type": "object", "properties": {"age": {"type": "integer"}}, "required": ["age"]}


class Person(BaseModel):
    age: int


@dataclass
class Record:
    age: int


class Plain(typing.TypedDict):
    age: int


@pytest.mark.parametrize(
    ("schema", "answer"),
    [(SCHEMA, {"age": 7}), (Person, Person(age=7)), (Record, Record(7)), (Plain, {"age": 7})],
)
def test_a_mismatch_is_sent_back_and_the_answer_has_the_caller_s_type(engine, server, schema, answer):
    server.answer = [{"age": "seven"}, {"age": 7}]
    result = engine.run("How old?", plan="Writer", schema=schema)
    assert (result.output, result.to_json()["output"]) == (answer, {"age": 7})
    assert server.requests[0].body["response_format"]["json_schema"]["schema"]["required"] == ["age"]
    assert "age" in server.requests[1].last


def test_a_typed_dict_keeps_its_nulls_and_optional_keys_at_any_depth(engine, server):
    class Lease(typing.TypedDict, total=False):
        deposit: typing.Required[int | None]
        tenants: list[Plain] | None
        note: typing.Annotated[str, "free text"]
        pet: typing.NotRequired[Plain]

    server.answer = [{"tenants": []}, answer := {"deposit": None, "tenants": [{"age": 7}]}]
    assert engine.run("Who?", plan="Writer", schema=Lease).output == answer


def test_a_class_s_own_validators_run_once_and_lead_to_a_repair(engine, server):
    class Visit(BaseModel):
        model_config = ConfigDict(strict=True)
        day: datetime.date
        cents: int

        @field_validator("cents")
        @classmethod
        def from_euros(cls, euros):
            assert euros > 0, "must be positive"
            return euros * 100

    server.answer = [{"day": "2021-03-14", "cents": euros} for euros in (-1, 2)]
    visit = engine.run("When?", plan="Assistant", schema=Visit).output
    assert (visit.day, visit.cents) == (datetime.date(2021, 3, 14), 200)
    assert "must be positive" in server.requests[1].last


def test_a_reply_that_never_matches_is_a_clear_failure(engine, server):
    server.answer = {"years": 7}
    result = engine.run("How old?", plan="Writer", schema=SCHEMA)
    assert (result.status, result.output, len(server.requests)) == ("failed", None, 3)
    assert "'age' is a required property" in result.error


@pytest.mark.parametrize("unaware", [failure(400, "response_format is not supported"), "She is seven."])
def test_a_server_that_rejects_or_ignores_the_schema_is_told_it_in_words(engine, server, unaware):
    server.answer = lambda seen: (
        unaware if "response_format" in seen.body else '<think>{}</think>```json\n{"age": 7}\n```'
    )
    assert engine.run("How old?", plan="Writer", schema=SCHEMA).output == {"age": 7}
    assert '"required":["age"]' in server.requests[-1].texts[0]


def test_a_list_is_asked_for_in_words_since_providers_take_only_objects(engine, server):
    server.answer = '[{"age": 7}]'
    assert engine.run("Who?", plan="Writer", schema=list[Person]).output == [Person(age=7)]
    assert "response_format" not in server.requests[0].body


@pytest.mark.parametrize("strategy", [ProviderStrategy, ToolStrategy])
def test_middleware_may_choose_a_strategy_and_tools_still_run_first(make_engine, server, strategy):
    choose = wrap_model_call(lambda request, handler: handler(request.override(response_format=strategy(Person))))
    server.answer = [calling("look"), calling("Person", age=7) if strategy is ToolStrategy else {"age": 7}]
    engine = make_engine(tools=[tool("look", description="Look.")(lambda: "Seven.")], middleware=[choose])
    assert engine.run("How old?", plan="Assistant").output == Person(age=7)
    assert server.requests[1].last == "Seven."
    assert ("Person" in server.requests[0].tools) == (strategy is ToolStrategy)


def test_another_provider_s_model_gives_the_answer_through_a_tool():
    bound = []

    class WithTools(GenericFakeChatModel):
        def bind_tools(self, tools, **settings):
            bound.append((tools[-1]["function"]["parameters"], settings["tool_choice"]))
            return self

    replies = (AIMessage("", tool_calls=[{"name": "answer", "id": "c", "args": {"age": age}}]) for age in ("x", 7))
    graph = build_graph(model=WithTools(messages=replies), plan="Writer")
    assert graph.invoke({"goal": "How old?", "schema": SCHEMA})["output"] == {"age": 7}
    assert bound == [(SCHEMA, "any")] * 2


def test_a_model_with_no_tools_gives_the_answer_as_text():
    graph = build_graph(model=GenericFakeChatModel(messages=iter(["Seven.", 'Here: {"age": 7}'])), plan="Writer")
    assert graph.invoke({"goal": "How old?", "schema": Person})["output"] == {"age": 7}


def test_a_large_schema_counts_toward_the_budget(engine, server):
    server.answer = {"age": 7}
    schema = SCHEMA | {"description": report(1000)}
    engine.run("How old?", files=[Document("r", report(1400))], plan="Writer", schema=schema, strategy="extract")
    assert 1200 < server.requests[-1].tokens <= 2000


@pytest.mark.parametrize("schema", [{"type": "thing"}, {"$schema": []}, "person.json", 7, Exception])
def test_what_is_no_schema_is_refused_before_any_call(engine, server, schema):
    with pytest.raises(InputError, match="schema"):
        engine.run("How old?", plan="Writer", schema=schema)
    assert server.requests == []


def test_a_reference_to_a_schema_elsewhere_is_not_fetched(engine, server):
    server.answer = {"age": 7}
    schema = {"type": "object", "properties": {"age": {"$ref": f"{server.url}/age.json"}}}
    assert "Put that definition in the schema" in engine.run("How old?", plan="Writer", schema=schema).error


def test_the_command_line_takes_a_schema_file(cli, server, tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    server.answer = {"age": 7}
    ended = cli("run", "How old?", "--plan", "Writer", "--schema", "schema.json", "--base-url", server.url)
    assert (ended.status, json.loads(ended.out)) == (0, {"age": 7})
