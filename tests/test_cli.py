import io
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from rich.cells import cell_len
from scripted import THREE_STEPS, WRITE, failure
from services import COMMAND
from texts import FACT, chinese_report, report

from context_engine import count_tokens
from context_engine.cli import main
from context_engine.readers import limits

ESCAPES = "\x1b[2J\x1b]0;title\x07\x9b31m[bold red]"


@pytest.fixture
def files(tmp_path):
    texts = {
        "r.txt": report(9000),
        "empty.txt": "",
        "plan.json": json.dumps(WRITE),
        "bad.json": "{",
        "null.json": "null",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "cut.pdf").write_bytes(b"%PDF-1.7\n1 0 obj")


def test_the_example_runs_with_no_model_and_ends_with_its_steps(cli):
    done = cli()
    assert done.status == 0 and "instruments" in done.out and "[juno.md" in done.out
    assert (
        "Summarizer" in done.err
        and "→" in done.err
        and "No model was used" in done.err
        and "OPENAI_API_KEY" in done.err
    )


def test_the_example_trips_the_gate_and_writes_with_a_model(cli, server):
    server.planner = THREE_STEPS
    done = cli("--base-url", server.url)
    assert (done.status, done.out) == (0, "The answer.\n") and server.of("summarizer")
    assert all(word in done.err for word in ("Summarizer", "Librarian", "Writer", "Spent", "100% of juno.md"))


def test_json_is_one_object_also_when_the_run_fails_or_never_begins(cli, server, files):
    keys = {"status", "mode", "output", "thread_id", "warnings", "steps", "ledger"}
    for answer, file, status in [("Done.", "r.txt", 0), (failure(400), "r.txt", 1), ("Done.", "gone.txt", 2)]:
        server.answer = answer
        done = cli("run", "Sum up", "-f", file, "--plan", "plan.json", "--base-url", server.url, "--json")
        printed = json.loads(done.out)
        assert done.status == status and keys <= printed.keys() and (printed["status"] == "failed") == bool(status)
        assert {"input_tokens", "output_tokens", "source_tokens"} <= printed["ledger"].keys()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "Sum up", "-f", "gone.txt"], "gone.txt"),
        (["run", "Sum up", "-f", "empty.txt"], "empty.txt"),
        (["run", "Sum up", "-f", "cut.pdf"], "cut.pdf"),
        (["run", "Sum up", "-f", "*.docx"], "no files at"),
        (["run", "Sum up", "-f", "r.txt", "-f", "gone.txt"], "gone.txt"),
        (["run", "Sum up", "--fields", "rent: money"], "unknown type"),
        (["run", "Sum up", "--fields", "rent, rent"], "each field once"),
        (["run", "Sum up", "--fields", " "], "no field"),
        (["run", "Sum up", "--fields", "rent", "--schema", "plan.json"], "one of them"),
        (["run", "Sum up", "--out", "answer.pdf"], ".docx"),
        (["run", "Sum up", "--out", "nowhere/answer.md"], "folder of yours"),
        (["run", "Sum up", "-f", "plan.json", "--out", "./plan.json"], "another name"),
        (["run", "  "], "goal is empty"),
        (["run", "Sum up", "--budget", 0], "budget"),
        (["run", "Sum up", "-f", "r.txt", "--budget", 5], "--budget"),
        (["run", "Sum up", "--strategy", "magic"], "strategy"),
        (["run", "Sum up", "--base-url", "localhost:8000"], "http"),
        (["run", "Sum up", "--plan", "bad.json"], "bad.json"),
        (["run", "Sum up", "--plan", "null.json"], "plan is invalid"),
        (["run", "Sum up", "--plan", "gone.json"], "gone.json"),
        (["run", "Sum up", "--plan", "plan.json"], "SOURCE_1"),
        (["resume", "nowhere"], "no thread"),
        (["threads", "--user", "ana", "delete", "--older-than", 0], "Options go last"),
        (["--budget", 500, "run", "Sum up"], "Options go last"),
        (["trace", "nowhere"], "no thread"),
        (["threads", "delete", "nowhere"], "no thread"),
        (["reduce", "r.txt", "--budget", 0], "budget"),
        (["count", "gone.txt"], "gone.txt"),
        (["blueprints", "add", "plan.json"], "no blueprint"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli, files, arguments, cause):
    done = cli(*arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1) and cause in done.err


def test_a_bad_key_gets_one_line_and_status_1(cli, server):
    server.planner = failure(401, "Incorrect API key")
    done = cli("run", "Hello", "--base-url", server.url)
    assert (done.status, done.err.count("\n")) == (1, 1) and "OPENAI_API_KEY" in done.err


def test_a_printed_plan_runs_and_a_failed_run_resumes_with_no_options(cli, server, files, tmp_path):
    server.planner, server.answer, common = THREE_STEPS, [failure(400), "Done."], ("-f", "-", "--base-url", server.url)
    printed = cli("run", "Sum up", *common, "--plan-only", stdin=report(9000)).out
    assert json.loads(printed)["estimate"]["cost"] > 0
    (tmp_path / "edited.json").write_text(printed, encoding="utf-16")
    assert cli("run", "Sum up", *common, "--plan", "edited.json", "--thread", "t", stdin=report(9000)).status == 1
    assert "failed" in cli("trace", "t").out
    assert cli("resume", "t").out == "Done.\n" and len(server.of("planner")) == 1
    assert json.loads(cli("trace", "t", "--json").out)["steps"][2]["output"] == "Done."
    assert cli("threads", "delete", "t").status == 0 and "t" not in [
        t["thread_id"] for t in json.loads(cli("threads", "--json").out)
    ]


def test_escape_codes_stay_text_and_chinese_fits_80_columns(cli, server, tmp_path):
    name = f"{'很长的年度报告' * 8}\x1b[2J.txt"
    (tmp_path / name).write_text(chinese_report(9000) + ESCAPES)
    server.planner, server.answer = THREE_STEPS, f"答案{ESCAPES}"
    ran = cli("run", f"总结{'这份报告' * 30}{ESCAPES}", "-f", name, "--base-url", server.url, "--thread", "t")
    views = [ran.err, cli("trace", "t").out, cli("threads").out]
    raw = [
        ran.out,
        cli("trace", "t", "--json").out,
        cli("reduce", name, "--budget", 99_999).out,
        cli("count", name).out,
    ]
    assert "[bold red]" in ran.out and json.loads(raw[1])["output"] == server.answer
    assert not any(code in text for text in views + raw for code in "\x1b\x07\x9b")
    assert max(cell_len(line) for text in views for line in text.splitlines()) <= 80


@pytest.mark.parametrize(
    "arguments",
    [
        ["Rain?", "-f", "in/a.txt", "in/b.txt"],
        ["-f", "in/a.txt", "in/b.txt", "Rain?"],
        ["-f", "in/a.txt", "in/b.txt", "--budget", 3000, "Rain?"],
        ["-f", "in/a.txt", "Rain?", "--file", "in/b.txt"],
        ["-f", "in/a.txt", "in/b*", "--", "Rain?"],
        ["Rain?", "-f", "in/*.txt"],
        ["Rain?", "-f", "in"],
    ],
    ids=lambda arguments: " ".join(map(str, arguments)),
)
def test_files_come_as_a_shell_expands_them_or_as_a_folder_or_a_pattern(cli, tmp_path, arguments):
    (tmp_path / "in").mkdir()
    for name in "ab":
        (tmp_path / f"in/{name}.txt").write_text(f"Rain fell on town {name}.")
    assert cli("run", "--thread", "t", *arguments).status == 0
    trace = json.loads(cli("trace", "t", "--json").out)
    assert trace["goal"] == "Rain?" and [Path(s["name"]).name for s in trace["sources"]] == ["a.txt", "b.txt"]


def test_a_file_is_never_taken_for_a_goal_that_was_left_out(cli, files):
    done = cli("run", "-f", "r.txt", "plan.json")
    assert done.status == 2 and "Missing argument" in done.err


def test_the_plan_line_and_the_trace_show_each_steps_kind_of_work(cli, files):
    done = cli("run", "When was the contract signed?", "-f", "r.txt", "--thread", "t")
    assert "(lookup)" in done.err.splitlines()[0] and re.search(r"Work +lookup", cli("trace", "t").out)


def test_a_short_file_ends_with_a_line_that_it_fitted_and_not_with_a_loss(cli, server, tmp_path):
    (tmp_path / "short.txt").write_text(FACT)
    server.planner = WRITE
    done = cli("run", "Write a brief", "-f", "short.txt", "--base-url", server.url)
    assert "fitted" in done.err and "loss" not in done.err and "Spent" in done.err


@pytest.mark.parametrize("thread", ["Q3 review; it's $HOME", "-x"])
def test_the_command_that_a_paused_run_offers_finishes_it(cli, server, thread):
    server.planner = {"plan": [{"agent": "Assistant"}]}
    paused = cli("run", "Hello", "--base-url", server.url, "--approve-plan", f"--thread={thread}")
    offered = shlex.split(paused.err.partition("Answer with: ")[2].partition(" (or ")[0])
    assert cli(*offered[1:]).out == "The answer.\n"


def test_a_plan_that_waits_for_approval_is_shown_as_steps_with_their_inputs(cli, files):
    shown = cli("run", "Summarize", "-f", "r.txt", "--approve-plan").err
    assert "Plan  Summarizer (summarize)\n" in shown and "text_to_summarize: <source 1>" in shown and "{" not in shown


def test_count_and_reduce_are_filters(cli, files):
    assert cli("count", "-", stdin=FACT).out == f"{count_tokens(FACT)}\n"
    assert cli("count", "r.txt", "r.txt").out.splitlines()[-1] == f"{2 * count_tokens(report(9000))}\ttotal"
    cut = cli("reduce", "r.txt", "--objective", "turbine contract", "--budget", 100).out
    assert FACT in cut and count_tokens(cut) <= 100
    assert cli("reduce", "-", stdin=f"{FACT}\n").out == f"{FACT}\n"


def test_reduce_prints_json_with_both_sizes_and_without_the_source(cli, files):
    printed = cli("reduce", "r.txt", "--objective", "turbine contract", "--budget", 100, "--json").out
    assert json.loads(printed)["tokens_before"] == count_tokens(report(9000)) and FACT in json.loads(printed)["text"]
    assert len(printed) < 2000


@pytest.mark.parametrize("arguments", [["count"], ["reduce"], ["run", "Sum up", "-f", "-"], ["chat"]])
def test_endless_input_is_refused_at_the_limit(arguments, monkeypatch, capsys):
    class Endless(io.RawIOBase):
        given = 0

        def readable(self):
            return True

        def readinto(self, buffer):
            self.given += len(buffer)
            assert self.given < 1_000_000, "read far past the limit"
            buffer[:] = b"y" * len(buffer)
            return len(buffer)

    monkeypatch.setattr(limits, "FILE_BYTES", 50_000)
    monkeypatch.setattr(sys, "argv", ["context-engine", *arguments])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Endless())))
    with pytest.raises(SystemExit, match="2"):
        main()
    assert "50,000 bytes" in capsys.readouterr().err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
@pytest.mark.parametrize("arguments", [["count", "r.txt"], pytest.param(["threads"], marks=pytest.mark.slow)])
def test_output_to_a_full_device_gets_one_line(files, arguments, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "disk is full" in done.stderr


def test_profiles_libraries_and_agents(cli, files, tmp_path):
    cli("profile", "set", "ana", "language", "中文")
    assert json.loads(cli("profile", "show", "ana").out) == {"language": "中文"}
    mixed = cli("ingest", "r.txt", "cut.pdf", "--user", "ana")
    assert mixed.status == 1 and "1 added" in mixed.out and "cut.pdf" in mixed.err
    assert FACT in cli("search", "turbine", "--user", "ana").out and cli("search", "turbine").out == ""
    assert "r.txt" in cli("knowledge", "--user", "ana").out
    (tmp_path / "b.json").write_text('{"name": "haiku", "description": "haiku", "scene_goal": "Three lines"}')
    cli("blueprints", "add", "b.json")
    assert "haiku" in cli("blueprints").out
    cli("blueprints", "remove", "haiku")
    cli("profile", "forget", "ana")
    assert "haiku" not in cli("blueprints", "list").out and cli("knowledge", "list", "--user", "ana").out == ""
    assert "Librarian" in cli("agents").out


@pytest.mark.parametrize("arguments", [["profile", "forget", "ana"], ["threads", "delete", "t"]])
def test_erasing_names_the_database(cli, files, tmp_path, arguments):
    cli("run", "Who signed?", "-f", "r.txt", "--user", "ana", "--thread", "t")
    assert str(tmp_path / "home/engine.sqlite") in cli(*arguments).err


def test_the_annual_report_gives_a_brief_that_answers_with_pages(cli, public_data):
    out = cli(
        "run", "What drove Services net sales growth in 2022?", "-f", public_data / "files/apple_2022_10k.pdf"
    ).out
    assert "advertising, cloud services and the App Store" in out and "[apple_2022_10k.pdf, p. 24]" in out
    assert count_tokens(out) < 600


def test_a_user_named_in_dot_env_ingests_privately(cli, files, tmp_path):
    (tmp_path / ".env").write_text("CONTEXT_ENGINE_USER=ana\n")
    cli("ingest", "r.txt")
    assert FACT in cli("search", "turbine").out and cli("search", "turbine", "--user", "ben").out == ""
