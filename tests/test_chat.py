"""`chat`, on piped input and in a real terminal."""

import json
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from scripted import Reply, failure
from texts import FACT


@pytest.fixture
def chat(cli, server):
    return lambda stdin, *more: cli("chat", "--base-url", server.url, "--plan", "Assistant", *more, stdin=stdin)


def test_each_piped_line_is_a_turn_and_a_later_chat_continues_the_thread(chat, server):
    server.answer = ["One.", "二。", "Three."]
    ended = chat("First\r\n\n  \n第二", "--thread", "t")
    assert (ended.status, ended.out) == (0, "One.\n二。\n")
    chat("Third\n", "--thread", "t")
    assert server.requests[-1].texts[1:] == ["First", "One.", "第二", "二。", "Third"]


def test_exit_leaves_and_is_not_sent_to_the_model(chat, server):
    assert chat("First\n/exit\nSecond\n").status == 0
    assert [seen.last for seen in server.requests] == ["First"]


def test_a_file_stays_available_after_the_first_turn(chat, server, tmp_path):
    (tmp_path / "deal.txt").write_text(FACT)
    chat("First\nSecond\n", "-f", "deal.txt")
    assert [seen.text.count("deal.txt") for seen in server.requests] == [1, 1]


def test_a_failed_turn_is_reported_and_the_chat_goes_on(chat, server):
    server.answer = [failure(400, "No"), "Two."]
    ended = chat("First\nSecond\n", "--json")
    assert [json.loads(line)["status"] for line in ended.out.splitlines()] == ["failed", "completed"]
    assert (ended.status, ended.err.count("Error:")) == (1, 1)


def test_a_line_that_is_not_text_is_refused_and_the_chat_goes_on(chat, server):
    lines = b"First\n" + b"\x81\x00\xff\x01\x02" * 9 + "\n第三个问题是什么\n".encode("gbk")
    ended = chat(SimpleNamespace(encode=lambda: lines))
    assert [seen.last for seen in server.requests] == ["First", "第三个问题是什么"]
    assert ended.status == 1 and "Line 2 is not text" in ended.err


def test_an_answer_cannot_steer_the_terminal(chat, server):
    server.answer = "\x1b[2JGone"
    assert chat("Hi\n").out == "\\u001b[2JGone\n"


def test_another_user_s_thread_is_refused(chat, server):
    chat("Mine\n", "--thread", "t", "--user", "ana")
    ended = chat("Theirs\n", "--thread", "t", "--user", "bob")
    assert (ended.status, len(server.requests)) == (2, 1)
    assert "belongs to another user" in ended.err


def test_with_no_model_it_answers_from_the_file_and_says_so_once(cli, tmp_path):
    (tmp_path / "deal.txt").write_text(f"It rained. {FACT}")
    ended = cli("chat", "-f", "deal.txt", stdin="Who signed the contract?\nWhat did the turbine cost?\n")
    assert (ended.status, ended.out.count("$4.7 million"), ended.err.count("No model was used")) == (0, 2, 1)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_in_a_terminal_lines_are_edited_and_recalled_and_ctrl_c_stops_only_the_turn(server):
    def tmux(*arguments):
        return subprocess.run(["tmux", "-u", "-S", "socket", *arguments], capture_output=True, text=True).stdout

    def until(happened):
        deadline = time.monotonic() + 60
        while not happened(screen := tmux("capture-pane", "-p")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)

    def at_prompt_after(text):
        until(lambda screen: "\n>\n" in screen.partition(text)[2] and "of 8,000" in screen)

    server.answer = ["One.", Reply("Late.", delay=30), "Three."]
    program = [sys.executable, str(Path(__file__).parents[1] / "run.py"), "chat", "--plan", "Assistant"]
    tmux("new-session", "-d", f"{shlex.join([*program, '--base-url', server.url])}; echo Left with $?; read _")
    try:
        at_prompt_after("Ctrl-D leaves.")
        tmux("send-keys", "irst", "C-a", "F", "Enter")
        at_prompt_after("One.")
        until(lambda screen: f"{server.requests[0].tokens} of 8,000" in screen)
        tmux("send-keys", "Slow", "Enter")
        until(lambda _: len(server.requests) == 2)
        tmux("send-keys", "C-c")
        at_prompt_after("Stopped.")
        tmux("send-keys", "Up", "Up", " again", "Enter")
        at_prompt_after("Three.")
        tmux("send-keys", "C-d")
        until(lambda screen: "Left with 0" in screen and "Traceback" not in screen)
    finally:
        tmux("kill-session")
    assert server.requests[-1].texts[1:] == ["First", "One.", "Slow", "First again"]
