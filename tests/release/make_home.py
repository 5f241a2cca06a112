"""Writes home.tar.xz: all that a user of release 0.1.0 (commit 6457c59) may have stored. It needs Linux.

    git worktree add /tmp/release/context_engine 6457c59
    python tests/release/make_home.py /tmp/release

The archive holds the home, a batch's files, and facts.json: what the release itself read back, and what it paid for.
"""

import json
import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

ARCHIVE = Path(__file__).absolute().with_name("home.tar.xz")
sys.path[:0] = [sys.argv[1], f"{sys.argv[1]}/context_engine/tests"]

from langchain.agents.middleware import HumanInTheLoopMiddleware  # noqa: E402
from scripted import THREE_STEPS, Server, calling, failure, plan, step  # noqa: E402

from context_engine import Blueprint, Document, Engine, run_batch  # noqa: E402

FOLDER = Path("/tmp/acme")
# A batch names a report's thread after its absolute path. This one stays the same wherever the archive is unpacked.
REPORTS = "/proc/self/cwd/reports"
ANA, NO_QUOTA = "ana@example.com", failure(429, code="insufficient_quota")
BRIEF = "Write a short brief for traders"


def ledger(letter, entries):
    """Each sentence has a code of its own, which tells what a request has read."""
    lines = (f"Depot {letter}{n:04} shipped {100 + n * 7 % 89} crates of copper in March." for n in range(entries))
    return "".join(line + (" " if n % 5 < 4 else "\n\n") for n, line in enumerate(lines)).strip()


def read_seal(number: int) -> str:
    """Read a seal."""
    return f"Seal {number} is worn."


def delete_seal(number: int) -> str:
    """Delete a seal."""
    return f"Seal {number} is gone."


def finish(engine, server):
    server.answer = "Depot A0007 shipped 149 crates [march.txt, line 3]."
    engine.run(BRIEF, files=[Document("march.txt", ledger("A", 300))], thread="finished", user=ANA)
    server.answer = "It was 149 crates."
    engine.run("Make it shorter", plan=plan(step("Writer", facts="$$GOAL$$")), thread="finished", user=ANA)
    server.answer = "合同金额为4700万元。"
    engine.run("合同金额是多少？", files=[Document("合同.txt", "青岚水电站的合同金额为4700万元。")], thread="中文")
    schema = {"type": "object", "properties": {"crates": {"type": "integer"}}, "required": ["crates"]}
    server.answer = {"crates": 100}
    engine.run("How many?", files=[Document("one.txt", ledger("B", 1))], schema=schema, thread="schema", user="bo")


def chat(engine, server):
    server.summarizer, server.answer = "They talked about depots.", "Noted. " + ledger("N", 4)
    turns = ["Always give amounts in euros.", "The Halvern turbine contract is worth 4.7 million."]
    for goal in turns + [f"What about week {week}? {ledger('W', 3)} Is that usual?" for week in range(38)]:
        engine.run(goal, plan="Assistant", thread="chat", user=ANA)


def pause(engine, server):
    files = [Document("april.txt", ledger("C", 300))]
    engine.run(BRIEF, files=files, thread="plan-approval", user=ANA, approve_plan=True)


def pause_at_a_tool(server, settings):
    server.answer = [calling("read_seal", number=7), calling("delete_seal", number=7)]
    approval = HumanInTheLoopMiddleware({"delete_seal": True})
    with Engine(**settings, tools=[read_seal, delete_seal], middleware=[approval]) as engine:
        engine.run("Delete seal 7 if it is worn.", plan="Assistant", thread="tool-approval", user=ANA)


def fail(engine, server):
    server.summarizer, server.answer = "The depots shipped copper, says the first note.", NO_QUOTA
    engine.run(BRIEF, files=[Document("may.txt", ledger("D", 300))], thread="failed-at-writer", user=ANA)
    server.summarizer = ["An early part was read."] * 2 + [NO_QUOTA]
    files = [Document("june.txt", ledger("E", 600))]
    engine.run(BRIEF, files=files, thread="failed-in-summarizer", user=ANA, summarizer_budget=3000, strategy="thorough")


def retire(server):
    """The release's default models, with one turn finished and the next failed."""
    with Engine(base_url=server.url, model="gpt-5", summarizer_model="gpt-5-mini", budget=2000) as engine:
        server.summarizer, server.answer = "The depots shipped copper, says an old note.", ["Hello.", NO_QUOTA]
        engine.run("Hello", plan="Writer", thread="retired")
        engine.run(BRIEF, files=[Document("july.txt", ledger("F", 300))], thread="retired")


def fill_libraries(engine):
    Path("risks.md").write_text("# Supply\n\nOne supplier makes all of our battery cells.\n")
    Path("offer.txt").write_text("The starting salary is 71,000 euros. 起薪为七万一千欧元。")
    engine.ingest(["risks.md"])
    engine.ingest(["offer.txt"], user=ANA)
    engine.blueprints.add(Blueprint(name="postmortem", description="An outage postmortem.", scene_goal="Show why."))
    engine.blueprints.add(Blueprint(name="haiku", description="A haiku, a short poem.", scene_goal="Be brief."), ANA)
    engine.profiles.set(ANA, "tone", "playful")


def begin_batch(server, settings):
    """Two reports are done, the third has its summary and no answer, and the fourth is not begun."""
    Path("reports").mkdir()
    for letter in "PQRS":
        Path("reports", f"{letter}.txt").write_text(ledger(letter, 200))
    server.summarizer, server.answer = "A report on copper.", ["The first brief.", "The second brief.", NO_QUOTA]
    run_batch(BRIEF, [REPORTS], "results.jsonl", concurrency=1, processes=0, **settings)


def read_back(engine, thread):
    traces = [engine.threads.trace(thread.thread_id, turn=turn + 1) for turn in range(thread.turns)]
    return {
        "user": thread.user,
        "status": thread.status,
        "sources": sorted(engine.threads.sources(thread.thread_id).values()),
        "turns": [
            {
                "goal": trace.goal,
                "status": trace.status,
                "output": trace.output,
                "steps": [[each.agent, each.status] for each in trace.steps],
                "calls": len(trace.calls),
                "tokens": [trace.ledger.input_tokens, trace.ledger.output_tokens],
            }
            for trace in traces
        ],
    }


def main():
    FOLDER.mkdir()
    os.chdir(FOLDER)
    os.environ["CONTEXT_ENGINE_HOME"] = "home"
    read = set()

    class Noting(Server):
        def reply_to(self, seen):
            reply = super().reply_to(seen)
            if seen.kind == "summarizer" and not reply.error:
                read.update(re.findall(r"\b[A-Z]\d{4}\b", seen.text))
            return reply

    with Noting() as server:
        server.planner = THREE_STEPS
        settings = {"base_url": server.url, "model": "acme-large", "summarizer_model": "acme-small", "budget": 2000}
        with Engine(**settings, parallel_calls=1) as engine:
            fill_libraries(engine)
            for part in (finish, chat, pause, fail):
                part(engine, server)
            pause_at_a_tool(server, settings)
            retire(server)
            begin_batch(server, settings)
            threads = {thread.thread_id: read_back(engine, thread) for thread in engine.threads.all()}
    Path("facts.json").write_text(json.dumps({"threads": threads, "summarized": sorted(read)}))

    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for name in ("home", "reports", "results.jsonl", ".results.jsonl.batch", "facts.json"):
            archive.add(name, filter=anonymous)
    shutil.rmtree(FOLDER)


main()
