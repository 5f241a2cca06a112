"""Runs each example of docs/cookbook.md, and checks what the model really received."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from scripted import calling

PAGE = (Path(__file__).parents[1] / "docs" / "cookbook.md").read_text(encoding="utf-8")
BLOCKS = dict(re.findall(r"^#+ ([^\n]+)\n(?:(?!^#).)*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))


@pytest.fixture
def run(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")

    def example(title, *replies):
        server.answer, names = list(replies) or "The answer.", {"__name__": __name__}
        exec(BLOCKS["Cookbook"] + BLOCKS[title], names)
        return SimpleNamespace(**names)

    return example


def prompts(server):
    return [seen.texts[0].splitlines()[0] for seen in server.requests]


def test_every_example_has_a_test():
    assert len(BLOCKS) == PAGE.count("```python")
    tested = re.findall(r'run\(\s*"([^"]+)"', Path(__file__).read_text(encoding="utf-8"))
    assert BLOCKS.keys() - set(tested) == {"Cookbook"}


def test_the_prompt_follows_the_context(run, server):
    run("A prompt from context")
    assert prompts(server) == ["Explain simply.", "Be technical."]


def test_the_prompt_follows_the_state(run, server):
    run("A prompt from state")
    short = "You work for company C-42."
    assert prompts(server) == [short, short, f"{short} This is a long conversation, so be brief."]


def test_the_prompt_follows_the_store(run, server):
    run("A prompt from the Store")
    assert prompts(server) == ["Take your examples from sailing, chess.", "Be helpful."]


def test_a_message_from_context_lasts_one_request(run, server):
    run("A message from context")
    assert server.requests[0].last == "I live in Sichuan."
    assert server.requests[1].texts[1:] == ["Suggest a day trip.", "The answer.", "And now?", "I live in Galicia."]


def test_a_message_lists_the_files(run, server):
    run("A message from state")
    assert server.requests[0].last == "My files: lease.txt"


def test_tools_follow_the_role(run, server):
    run("Tools by role", *[calling("delete_seal", number=7), "Done."] * 2)
    clerk, refused, admin, removed = server.requests
    assert (clerk.tools, admin.tools) == (["read_seal"], ["read_seal", "delete_seal"])
    assert (refused.last[:7], removed.last) == ("Refused", "Seal 7 is removed.")
    assert "The number on the seal." in str(clerk.body["tools"][0]["function"]["parameters"])


def test_tools_follow_the_state_and_the_store(run, server):
    run("Tools by state or by the Store")
    assert [seen.tools for seen in server.requests] == [["balance"], ["forecast"]]


def test_the_model_is_chosen_at_run_time(run, server):
    run("A model chosen at run time")
    assert [seen.model for seen in server.requests] == ["gpt-6-luna", "gpt-6.2-sol", "gpt-6.1-terra"]


def test_the_schema_follows_the_role(run, server):
    made = run("A schema by role", {"name": "Li Na", "title": "Engineer", "salary": 90000})
    assert ["salary" in str(seen.body["response_format"]) for seen in server.requests] == [False, True]
    assert (made.short, made.detailed.salary) == ({"name": "Li Na", "title": "Engineer"}, 90000)
    assert "She earns 90000." in server.requests[0].last


def test_a_run_takes_a_json_schema(run, server):
    made = run("A schema for one run", {"rent": 900})
    asked = server.requests[0].body["response_format"]["json_schema"]["schema"]
    assert asked["properties"].pop("_cited") and (made.rent, asked) == (900, made.schema)


def test_a_user_s_key_is_used_but_neither_sent_nor_stored(run, server, tmp_path):
    key = run("A user's API key", calling("my_orders"), "Two.").VAULT["ana"]
    assert "A-2" in server.requests[-1].last
    assert not any(key in str(seen.body) or "runtime" in str(seen.body) for seen in server.requests)
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert (b"A-2" in stored, key.encode() in stored) == (True, False)


def test_a_tool_writes_the_state_and_the_store(run, server):
    run("Writing state and the Store", calling("join_company", company_id="C-42"), "Done.")
    expected = [(None, None), ("C-42", "C-42"), ("C-42", "C-42"), (None, "C-42")]
    assert prompts(server) == [f"This thread: {here}. Last used: {last}." for here, last in expected]


def test_hooks_run_in_order(run):
    log = run("Logging", calling("clock"), "Noon.").log
    assert log[:3] == ["asking with 1 message(s)", "got 1 tool call(s)", "clock gave noon"]
    assert log[3:] == ["asking with 3 message(s)", "got 0 tool call(s)"]


def test_a_guardrail_answers_without_the_model(run, server):
    assert (run("A guardrail").refusal, server.requests) == ("I cannot help with passwords.", [])


def test_an_approval_outlasts_its_engine(run, server):
    made = run("Approval that survives a restart", calling("refund", euros=40), "Done.")
    assert (made.waiting[0]["args"], made.result.output) == ({"euros": 40}, "Done.")
    assert [seen.last for seen in server.requests] == ["Refund 40 euros.", "Refunded 40 euros."]
