import errno
import json
import re
import signal
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from scripted import THREE_STEPS, WRITE, Reply, failure, plan, step
from services import COMMAND, running, wait_until
from texts import report, write_reports

from context_engine import AgentRegistry, Engine, InputError, run_batch
from context_engine.batch.job import Outcome, Report
from context_engine.batch.results import ResultsFile
from context_engine.batch.worker import Worker
from context_engine.core.errors import AccountError
from context_engine.readers import limits

GOAL = "Write a brief for traders"
OUT = Path("results.jsonl")


@pytest.fixture
def reports(tmp_path):
    write_reports(tmp_path / "reports", 3)
    return Path("reports")


@pytest.fixture
def batch(server, reports):
    """Runs the batch in this process, which spares each test the start of new ones."""
    server.planner = THREE_STEPS
    defaults = {"base_url": server.url, "model": "gpt-6.2-sol", "summarizer_model": "gpt-6-luna", "budget": 2000}
    return lambda goal=GOAL, paths=reports, **more: run_batch(goal, paths, **defaults | {"processes": 0} | more)


@pytest.fixture
def command(server, reports):
    server.planner = THREE_STEPS
    server.summarizer = lambda seen: f"A note on {code(seen)}."
    models = ["--base-url", server.url, "--model", "gpt-6.2-sol", "--summarizer-model", "gpt-6-luna", "--budget", 2000]
    return ["batch", GOAL, reports, "--out", OUT, *models]


def lines():
    return sorted(map(json.loads, OUT.read_text().splitlines()), key=lambda line: line["source"])


def statuses():
    return [line["status"] for line in lines()]


def code(seen):
    return re.search(r"\bR\d+", seen.text)[0]


def test_it_plans_once_and_gives_each_report_a_line_a_thread_and_a_trace(batch, server):
    summary = batch()
    assert [line["source"] for line in lines()] == [f"reports/0000{n}.txt" for n in range(3)]
    assert statuses() == ["completed"] * 3 and (summary.completed, summary.failed, summary.remaining) == (3, 0, 0)
    (planning,) = server.of("planner")
    assert "R0" not in planning.text and "00000.txt" not in planning.text
    with Engine() as engine:
        traces = [engine.threads.trace(line["thread_id"]) for line in lines()]
    assert [trace.sources[0].name for trace in traces] == [f"0000{n}.txt" for n in range(3)]
    assert summary.spent.tokens == server.input_tokens + server.output_tokens
    assert summary.saved_cost == pytest.approx(sum(t.ledger.saved_cost for t in traces) - planning_cost(summary))
    assert summary.monthly_bill(100) == pytest.approx(summary.spent.cost / 3 * 3000)


def planning_cost(summary):
    return summary.spent.cost - sum(line["ledger"]["cost"] for line in lines())


def test_a_short_report_is_not_summarized_for_the_sake_of_the_shared_plan(batch, server, reports):
    (reports / "00000.txt").write_text("Sales rose by a tenth.")
    batch()
    assert len(server.of("summarizer")) == 2 and any("by a tenth" in seen.text for seen in server.of("answer"))


def test_a_rerun_pays_only_for_failed_changed_and_fallen_back_reports(batch, server, reports, tmp_path):
    write_reports(reports, 4)
    server.summarizer = lambda seen: "It was 987654321." if code(seen) == "R1" else f"A note on {code(seen)}."
    server.answer = lambda seen: failure(400) if "R2" in seen.text else "The first answer."
    first = batch()
    assert (first.completed, first.fallbacks, first.failed) == (3, 1, 1)
    (reports / "00003.txt").write_text(f"Report R3.\n\n{report(2500, 99)}")
    server.requests.clear()
    server.summarizer, server.answer = lambda seen: f"A note on {code(seen)}.", "The answer."
    second = batch(paths=[tmp_path / "reports", "./reports/00000.txt"])
    assert sorted(map(code, server.of("summarizer"))) == ["R1", "R3"] and not server.of("planner")
    assert sorted(map(code, server.of("answer"))) == ["R1", "R2", "R3"]
    assert not any("first answer" in seen.text for seen in server.requests)
    assert statuses() == ["completed"] * 4 and (second.resumed, second.fallbacks) == (1, 0)
    assert second.spent.tokens == server.input_tokens + server.output_tokens


def test_a_result_that_fell_back_outlives_a_redo_that_fails(batch, server):
    server.summarizer = "It was 987654321."
    batch()
    server.summarizer = failure(401)
    assert batch().stopped and statuses() == ["completed"] * 3


def test_a_report_that_finished_without_its_line_is_not_paid_for_again(batch, server):
    batch()
    whole, asked = lines(), len(server.requests)
    OUT.write_bytes(OUT.read_bytes()[:1500])  # one line, and part of the next
    batch()
    assert [line["ledger"] for line in lines()] == [line["ledger"] for line in whole] and len(server.requests) == asked


@pytest.mark.parametrize("other", [{"goal": "List the risks"}, {"budget": 3000}, {"model": "gpt-4.1"}, {"plan": WRITE}])
def test_an_output_of_other_settings_is_neither_overwritten_nor_resumed(batch, server, other):
    batch(paths="reports/00000.txt")
    before, asked = OUT.read_bytes(), len(server.requests)
    with pytest.raises(InputError, match=f"made with another {next(iter(other))}"):
        batch(**other)
    Path(".results.jsonl.batch").unlink()
    with pytest.raises(InputError, match="other settings"):
        batch(**other)
    assert OUT.read_bytes() == before and len(server.requests) == asked


@pytest.mark.parametrize("text", ["my notes", '{"source": "a.txt", "status": "completed"}\n', "[1]\n"])
def test_a_file_that_no_batch_wrote_is_left_alone(batch, text):
    OUT.write_text(text)
    with pytest.raises(InputError, match="not a batch's"):
        batch()
    assert OUT.read_text() == text


def test_a_worker_tells_the_coordinator_no_setting_that_may_hold_a_key():
    worker = Worker({"extra_body": {"auth": "open-sesame"}})
    assert "open-sesame" not in repr(worker.describe())


def test_a_second_batch_on_one_output_is_refused(batch):
    with ResultsFile(OUT), pytest.raises(InputError, match="Another batch"):
        batch()


def test_an_output_among_the_reports_is_not_one_of_them(batch):
    assert [batch(out="reports/out.jsonl").files for _ in range(2)] == [3, 3]


def test_a_bad_file_fails_its_own_line_and_no_other(batch, reports, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 50_000)
    for name, data in {"a.pdf": b"%PDF-1.7 torn", "b.txt": b"", "c.txt": b"word " * 20_000}.items():
        (reports / name).write_bytes(data)
    errors = []
    summary = batch(paths=[reports, "zz.txt"], on_progress=lambda done, total, error: errors.append(error))
    assert statuses() == ["completed"] * 3 + ["failed"] * 4 and (summary.failed, summary.stopped) == (4, None)
    for line, cause in zip(lines()[3:], ["cut off", "empty", "over the limit", "no such file"], strict=True):
        assert cause in line["error"] and line["error"] in errors


@pytest.mark.parametrize("refusal", [failure(401), failure(429, code="insufficient_quota")])
def test_a_bad_key_or_an_empty_quota_stops_the_batch_at_once(batch, server, reports, refusal):
    write_reports(reports, 20)
    server.summarizer = refusal
    summary = batch(concurrency=2)
    assert summary.stopped and summary.remaining == 20 and len(server.of("summarizer")) <= 2


def test_a_model_that_refuses_every_report_stops_the_batch(batch, server, reports, monkeypatch):
    monkeypatch.setattr("context_engine.batch.coordinator.MOST_REFUSED", 2)
    server.summarizer = failure(404, "No such model")
    summary = batch(concurrency=1)
    assert "gpt-6-luna: No such model" in summary.stopped and summary.remaining == 1
    assert batch(concurrency=1).remaining == 0


def test_a_batch_that_could_not_plan_may_be_run_with_other_settings(batch, server):
    server.planner = [failure(401), THREE_STEPS]
    with pytest.raises(AccountError):
        batch()
    assert batch(budget=2100).completed == 3


def test_a_plan_that_reads_no_report_is_refused_and_not_kept(batch, server):
    server.planner = [plan(step("Researcher", topic_query="prices")), THREE_STEPS]
    with pytest.raises(InputError, match="reads no report"):
        batch()
    assert batch().completed == 3


def test_a_full_disk_is_a_clear_error_and_what_was_finished_stays(batch, monkeypatch):
    opened = Path.open

    def filling(path, mode="r", *arguments, **more):
        if path.name == OUT.name and mode == "ab" and path.stat().st_size:
            with opened(path, mode) as file:
                file.write(b'{"source": "rep')
            raise OSError(errno.ENOSPC, "No space left on device")
        return opened(path, mode, *arguments, **more)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", filling)
        assert "disk is full" in batch().stopped
    assert statuses() == ["completed"] and batch().completed == 3


def test_max_cost_covers_the_whole_batch_over_all_its_runs(batch, server, reports):
    write_reports(reports, 8)
    server.answer = lambda seen: Reply(
        "Long.", usage={"completion_tokens": min(seen.body["max_completion_tokens"], 900)}
    )
    for _ in range(2):
        summary = batch(max_cost=0.04)
        assert "the batch past $0.04" in summary.stopped and 3 <= summary.completed < 8 and summary.spent.cost <= 0.04
    finished = batch(max_cost=1)
    assert finished.completed == len(server.of("answer")) == 8
    assert finished.spent.tokens == server.input_tokens + server.output_tokens


def test_requests_and_tokens_keep_to_their_rates(batch, server):
    began = time.monotonic()
    batch(requests_per_minute=1200, plan=THREE_STEPS)
    assert all(seen.time >= began + 0.05 * number for number, seen in enumerate(server.requests))
    server.requests.clear()
    began = time.monotonic()
    batch(out="other.jsonl", tokens_per_minute=600_000, plan=WRITE, budget=8000)
    assert server.requests[-1].time >= began + sum(seen.tokens for seen in server.requests[:-1]) / 10_000


def test_it_runs_as_many_reports_at_a_time_as_it_is_told(batch, server, reports):
    write_reports(reports, 6)
    meeting = threading.Barrier(3, timeout=30)
    server.answer = lambda seen: "ABC"[meeting.wait()]
    assert batch(concurrency=3).completed == 6
    kinds = [seen.kind for seen in server.requests[1:]]
    assert kinds[:6].count("summarizer") == 3


def test_with_no_model_it_refuses_unless_told_to_extract(cli, reports):
    command = ["batch", "When was the Halvern contract signed?", reports, "--out", OUT, "--processes", 0]
    refused = cli(*command)
    assert refused.status == 2 and "--strategy extract" in refused.err and not OUT.exists()
    assert cli(*command, "--strategy", "extract").status == 0
    assert [(line["mode"], "14 March 2021" in line["output"]) for line in lines()] == [("extractive", True)] * 3


def test_a_batch_of_tables_is_planned_as_one_and_each_gets_its_own_query(batch, server):
    for name, rows in {"a.csv": "Town,Sales\nAsh,5\nElm,70\n", "b.csv": "Sales,Shop\n90,Oak\n8,Fir\n"}.items():
        Path(name).write_text(rows)
    batch("The 1 highest by sales", ["a.csv", "b.csv"], out="other.jsonl")
    assert "report.csv" in server.of("planner")[0].last
    run_batch("The 1 highest by sales", ["a.csv", "b.csv"], OUT, strategy="extract", processes=0)
    assert [re.findall("Ash|Elm|Oak|Fir", line["output"]) for line in lines()] == [["Elm"], ["Oak"]]


def test_the_command_ends_with_the_counts_the_saving_and_the_bill(cli, command, reports):
    (reports / "empty.txt").touch()
    done = cli(*command, "--processes", 0, "--per-day", 500)
    assert done.status == 1 and "empty.txt" in done.err
    assert all(words in done.out for words in ("3 completed, 1 failed", "Saved", "Per report", "at 500 reports a day"))
    assert "Monthly" not in cli(*command, "--processes", 0).out
    again = json.loads(cli(*command, "--processes", 0, "--json", "--per-day", 10_000).out)
    assert again["resumed"] == 3 and again["monthly_bill"] == pytest.approx(again["cost_per_report"] * 300_000)


def test_agents_model_objects_and_schemas_work_from_python(batch, server):
    class Brief(BaseModel):
        words: int

    def word_count(text: str) -> str:
        """Counts words."""
        return f"It has {len(text.split())} words."

    (registry := AgentRegistry()).register(word_count)
    server.answer = {"words": 7}
    parts = {"registry": registry, "model": ChatOpenAI(model="gpt-6.2-sol", base_url=server.url, api_key="none")}
    steps = plan(step("WordCount", text="$$SOURCE_1$$"))
    batch(plan=steps, schema=Brief, processes=None, **parts)
    assert [line["output"] for line in lines()] == [{"words": 7}] * 3 and "It has" in server.requests[0].text
    with pytest.raises(InputError, match="cannot be sent"):
        batch(processes=2, **parts)


@pytest.mark.parametrize(
    "bad", [{"goal": " "}, {"paths": "nowhere"}, {"concurrency": 0}, {"out": "reports"}, {"tokens_per_minute": 0}]
)
def test_bad_arguments_are_refused_before_any_call(batch, server, bad):
    with pytest.raises(InputError):
        batch(**bad)
    assert not server.requests


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from("abc"), st.text(st.characters() | st.just("\udc80")))), st.integers(0, 3000))
def test_an_output_cut_at_any_byte_resumes_with_the_last_whole_line_of_each_file(written, cut):
    OUT.unlink(missing_ok=True)
    with ResultsFile(OUT) as output:
        output.resume({}, ())
        for name, text in written:
            output.add(Report(name, name, ""), Outcome.failed(text))
    OUT.write_bytes(data := OUT.read_bytes()[:cut])
    whole = written[: data.count(b"\n") + bool(re.search(rb'"cost": 0}}}\Z', data))]
    with ResultsFile(OUT) as output:
        output.resume({}, ())
    assert [(line["source"], line["error"]) for line in lines()] == sorted(dict(whole).items())


@pytest.mark.slow
def test_after_kill_9_no_worker_lives_on_and_only_the_calls_in_flight_are_repeated(command, server, reports):
    write_reports(reports, 60)
    server.delay, command = 0.05, [*COMMAND, *command, "--concurrency", 4, "--processes", 2]
    for calls in (20, 50, 80):
        with running(command) as process:
            wait_until(lambda calls=calls: len(server.requests) >= calls)
            workers = psutil.Process(process.pid).children()
        assert len(workers) == 2
        wait_until(lambda workers=workers: not any(map(is_alive, workers)), 10)
    subprocess.run(list(map(str, command)), check=True)
    assert statuses() == ["completed"] * 60 and len(server.of("planner")) == 1
    assert len(server.requests) <= 1 + 2 * 60 + 3 * 4


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_a_file_that_keeps_killing_its_worker_fails_alone(batch, server, reports):
    write_reports(reports, 6)
    others = psutil.Process().children()

    def summarize(seen):
        for worker in psutil.Process().children() if code(seen) == "R2" else ():
            if worker not in others:
                worker.kill()
        return "A note."

    server.summarizer = summarize
    summary = batch(processes=1, concurrency=4)
    assert (summary.completed, summary.failed) == (5, 1) and "crashed its worker" in lines()[2]["error"]


@pytest.mark.slow
def test_limits_hold_across_processes(batch, server, reports):
    write_reports(reports, 40)
    server.answer = lambda seen: Reply(
        "Long.", usage={"completion_tokens": min(seen.body["max_completion_tokens"], 900)}
    )
    summary = batch(processes=2, max_cost=0.25, requests_per_minute=600)
    assert summary.stopped and 0.2 < summary.spent.cost <= 0.25
    assert summary.spent.tokens == server.input_tokens + server.output_tokens
    assert max(Counter(int(seen.time) for seen in server.requests).values()) <= 15


@pytest.mark.slow
def test_a_script_needs_no_main_guard_and_its_key_is_stored_nowhere(server, reports, tmp_path):
    server.planner = THREE_STEPS
    call = f"run_batch('Brief', 'reports', base_url={server.url!r}, api_key='secret-' + 'key')"
    Path("script.py").write_text(f"from context_engine import run_batch\nprint({call}.completed)")
    assert subprocess.run([COMMAND[0], "script.py"], capture_output=True, text=True).stdout == "3\n"
    assert {seen.key for seen in server.requests} == {"Bearer secret-key"}
    assert not any(b"secret-key" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.slow
def test_ctrl_c_stops_with_a_hint_and_the_batch_resumes(command, server, reports):
    write_reports(reports, 30)
    server.delay = 0.3
    with running([*COMMAND, *command, "--concurrency", 2], stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: OUT.exists() and OUT.stat().st_size)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130 and process.stderr.read().strip().endswith("again to resume.")
    server.delay = 0
    subprocess.run([*COMMAND, *map(str, command)], check=True)
    assert statuses() == ["completed"] * 30
