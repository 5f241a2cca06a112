"""The product as separate processes: killed, installed, and served by Studio."""

import json
import multiprocessing
import os
import re
import runpy
import shutil
import socket
import subprocess
import sys
import threading
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from scripted import THREE_STEPS
from texts import FACT, report

ROOT = Path(__file__).parent.parent
PROGRAM = [sys.executable, ROOT / "run.py"]

pytestmark = pytest.mark.slow


def shell(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    """The tracked files as they stand, committed in a folder whose name has a hyphen."""
    folder = tmp_path / "my-clone"
    for name in shell("git", "ls-files", cwd=ROOT).splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        shell("git", *arguments, cwd=folder)
    return folder


@pytest.mark.parametrize("dies_at", [("planner", 1), ("summarizer", 3), ("answer", 1)])
def test_after_kill_9_resume_repeats_no_finished_call(server, tmp_path, dies_at):
    (tmp_path / "r.txt").write_text(report(54_000))
    reached, released = threading.Event(), threading.Event()

    def hanging(reply):
        def answer(seen):
            if (seen.kind, len(server.of(seen.kind))) == dies_at:
                reached.set()
                released.wait(60)
            return reply

        return answer

    server.planner, server.summarizer, server.answer = hanging(THREE_STEPS), hanging("A note."), hanging("Done.")
    options = ["--base-url", server.url, "--summarizer-model", "gpt-6-luna", "--budget", "2000", "--user", "ana"]
    command = [*PROGRAM, "run", "Summarize", "-f", "r.txt", "--thread", "t", *options]
    with subprocess.Popen(command, env=os.environ | {"CONTEXT_ENGINE_PARALLEL_CALLS": "1"}) as process:
        assert reached.wait(120)
        process.kill()
    released.set()
    (tmp_path / "r.txt").unlink()
    resumed = json.loads(shell(*PROGRAM, "resume", "t", "--json"))
    assert resumed["output"] == "Done." and resumed["ledger"]["calls"] == len({seen.text for seen in server.requests})
    assert len(server.requests) == resumed["ledger"]["calls"] + 1
    assert all(seen.tokens <= 2000 for seen in server.requests if seen.model == "gpt-6.2-sol")


def test_the_wheel_holds_every_file_of_the_package(clone, tmp_path):
    shell(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, clone)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        held = {name.removeprefix("context_engine/") for name in wheel.namelist() if name.startswith("context_engine/")}
    tracked = shell("git", "ls-files", cwd=clone).splitlines()
    packages = {name.split("/")[0] for name in tracked if name.endswith("/__init__.py")}
    wanted = {
        name for name in tracked if name.split("/")[0] in packages or re.fullmatch(r"\w+\.py|examples/juno.*", name)
    }
    assert held == wanted | {"py.typed"}


def test_the_readme_command_and_both_installs_run_the_example(clone, tmp_path):
    shell(sys.executable, "-m", "venv", tmp_path / "venv")
    scripts = tmp_path / "venv/bin"
    fresh = os.environ | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
    command = re.search(r"^pip install -e \. && .*$", (clone / "README.md").read_text(), re.MULTILINE)[0]
    assert "Juno" in shell("bash", "-c", command, cwd=clone, env=fresh)
    shell(scripts / "pip", "wheel", "--no-deps", "-w", tmp_path, clone)
    for origin in (next(tmp_path.glob("*.whl")), f"git+{clone.as_uri()}"):
        shell(scripts / "pip", "install", "--no-deps", "--force-reinstall", origin)
        assert "site-packages" in shell(scripts / "python", "-c", "import context_engine as c; print(c.__file__)")
        assert "Juno" in shell(scripts / "context-engine")


def test_studio_shows_the_context_form_and_completes_a_run(server, tmp_path):
    shutil.copy(ROOT / "langgraph.json", tmp_path)
    (tmp_path / "r.txt").write_text(report(9000))
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    quiet = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "OPENAI_BASE_URL": server.url}
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload", "--port", str(port)]
    server.planner = [THREE_STEPS, {"plan": [{"agent": "Assistant"}]}]
    with (
        subprocess.Popen(command, env=os.environ | quiet) as studio,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=90) as api,
    ):
        try:
            for _ in range(600):
                with suppress(httpx.TransportError):
                    if assistants := api.post("/assistants/search", json={}).json():
                        break
                time.sleep(0.2)
            schemas = api.get(f"/assistants/{assistants[0]['assistant_id']}/schemas").json()
            thread = api.post("/threads", json={}).json()["thread_id"]

            def run(**inputs):
                body = {"assistant_id": "context_engine", "input": inputs, "context": {"budget": 2000, "user": "ana"}}
                return api.post(f"/threads/{thread}/runs/wait", json=body).json()

            first, second = run(goal="Summarize", files=["r.txt"]), run(messages=[{"role": "user", "content": "More"}])
        finally:
            studio.terminate()
    assert "tokens" in schemas["context_schema"]["properties"]["budget"]["description"]
    assert {"goal", "messages", "files"} <= schemas["input_schema"]["properties"].keys()
    assert first["output"] == second["output"] == "The answer." and len(second["messages"]) == 4
    assert max(seen.tokens for seen in server.requests) <= 2000


def test_the_custom_agent_example_runs():
    assert "July 4, 2016" in shell(sys.executable, ROOT / "examples/custom_agent.py")


def test_the_service_example_streams_a_cited_answer_to_an_upload_and_keeps_users_apart():
    from fastapi.testclient import TestClient

    def ask(user, **uploads):
        question = {"goal": "When was the contract signed?", "thread": "t"}
        files = [("files", each) for each in uploads.items()]
        return client.post("/ask", data=question, files=files, headers={"X-User": user})

    with TestClient(runpy.run_path(str(ROOT / "examples/service.py"))["app"]) as client:
        streamed = ask("ana", report=report(9000).encode()).text
        assert (ask("ben").status_code, ask("ana", torn=b"%PDF-1.7 torn").status_code) == (403, 400)
    events = [json.loads(message.removeprefix("data: ")) for message in streamed.split("\n\n")[:-1]]
    assert (events[0]["kind"], events[-1]["kind"]) == ("plan", "result")
    assert FACT in "".join(event["text"] for event in events if event["kind"] == "token")
    assert any(FACT in cited["quote"] for cited in events[-1]["citations"])


READS = """
import os, sys
from context_engine import readers
from context_engine.cli import main

parent, read_bytes = os.getpid(), readers.read_bytes

def telling(data, name):
    print("READ", name, "here" if os.getpid() == parent else "ahead", file=sys.stderr, flush=True)
    if name == "fatal.txt" and os.getpid() != parent:
        os._exit(1)
    return read_bytes(data, name)

readers.read_bytes = telling
try:
    main()
finally:
    print("AGENTS", "langchain.agents" in sys.modules, file=sys.stderr)
"""


@pytest.mark.skipif(multiprocessing.get_start_method() != "fork", reason="watches the reader through a fork")
def test_a_large_file_is_read_beside_the_imports_and_only_once_and_no_model_loads_no_agents():
    def said(name):
        command = [sys.executable, "-c", READS, "run", "When was the contract signed?", "-f", name]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert FACT in done.stdout and "AGENTS False" in done.stderr, done.stderr
        return re.findall(r"READ \S+ (\w+)", done.stderr)

    for name in ("r.txt", "fatal.txt"):
        Path(name).write_text(report(40_000))
    assert (said("r.txt"), said("r.txt"), said("fatal.txt")) == (["ahead"], [], ["ahead", "here"])


COUNTS = """
import sys, tiktoken
from context_engine import Engine

encode, lengths = tiktoken.Encoding.encode_ordinary, []
tiktoken.Encoding.encode_ordinary = lambda self, text: lengths.append(len(text)) or encode(self, text)
result = Engine().run("When was the contract signed?", files=["r.txt"])
print(result.ledger.source_tokens, sum(lengths))
"""


def test_a_second_question_on_a_file_does_not_count_its_tokens_again():
    length = Path("r.txt").write_text(report(40_000))
    runs = (subprocess.check_output([sys.executable, "-c", COUNTS], timeout=300) for _ in range(2))
    (tokens, counted), (tokens_again, counted_again) = (map(int, run.split()) for run in runs)
    assert tokens == tokens_again
    assert counted_again <= counted - length
