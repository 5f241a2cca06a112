"""The engine's own time through each interface, at sizes from a page to 10 MB.

    python benchmarks/speed.py [crowd] [startup] [whole_run] [baseline] [interfaces] [growth]

Texts come from a seed. The model is a loopback server in another process, which replies at once except in `crowd`.
Each time is a median. `whole_run` reads `files/apple_2022_10k.pdf` from the folder that PUBLIC_DATA names.
"""

import asyncio
import itertools
import multiprocessing
import os
import resource
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from scripted import THREE_STEPS, Reply, Server  # noqa: E402
from texts import report  # noqa: E402

QUESTION = "When was the turbine contract signed?"
SLOWLY = "Take half a second"
seeds = itertools.count()
runner = asyncio.Runner()  # one loop, as in a service


def median(work, make=lambda: None, times=5):
    """The seconds that the work takes on what `make` gives, which is new each time so that no cache helps."""
    seconds = []
    for _ in range(times + 1):
        given, started = make(), time.perf_counter()
        work(given)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[1:])


def fresh(tokens):
    return lambda: report(tokens, next(seeds))


def command(*arguments, status=0):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=False)
    assert done.returncode == status, done.stderr


def saved(text):
    Path("text.txt").write_text(text)
    return "text.txt"


def make_engine(url):
    from context_engine import Engine

    return Engine(base_url=url, model="gpt-6.2-sol", summarizer_model="gpt-6-luna")


def three_steps(engine, text, method="run"):
    from context_engine import Document

    result = getattr(engine, method)("Summarize this", files=[Document("text.txt", text)])
    result = runner.run(result) if method == "arun" else list(result)[-1].data if method == "stream" else result
    assert result.status == "completed" and not result.warnings, result.error


def startup(url):
    saved(report(3000))
    imports = median(lambda _: command("-c", "import langgraph.graph, langchain_openai"))
    print(f"| Command | Seconds | Of importing LangGraph and langchain-openai ({imports:.2f} s) |\n|---|--:|--:|")
    for words in (
        "--help",
        "count text.txt",
        "reduce text.txt --budget 500",
        "ingest text.txt",
        "search turbine",
        "threads",
    ):
        seconds = median(lambda _, words=words: command(ROOT / "run.py", *words.split()))
        print(f"| `{words}` | {seconds:.2f} | {seconds / imports:.0%} |")


def whole_run(url):
    """The commands take turns, so that a busy machine slows them alike. Each run has a new home, and so no cache."""
    if "PUBLIC_DATA" not in os.environ:
        return print("Set PUBLIC_DATA to time a whole run.")
    pdf = Path(os.environ["PUBLIC_DATA"], "files/apple_2022_10k.pdf")
    run = [ROOT / "run.py", "run", "What drove Services net sales growth in 2022?", "-f", pdf]
    jobs = {
        "Importing LangGraph and langchain-openai": ["-c", "import langgraph.graph, langchain_openai"],
        "`run`, instant replies": [*run, "--base-url", url, "--summarizer-model", "gpt-6-luna"],
        "`run`, no model": run,
    }
    seconds = {name: [] for name in jobs}
    for _, name in itertools.product(range(8), jobs):
        os.environ["CONTEXT_ENGINE_HOME"], started = tempfile.mkdtemp(dir=Path.cwd()), time.perf_counter()
        command(*jobs[name])
        seconds[name].append(time.perf_counter() - started)
    medians = [statistics.median(times[1:]) for times in seconds.values()]
    print("| Apple's 10-K as a PDF | Seconds | Of the import |\n|---|--:|--:|")
    for name, taken in zip(jobs, medians, strict=True):
        print(f"| {name} | {taken:.2f} | {taken / medians[0]:.2f} |")


def baseline(url):
    import map_reduce
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite import SqliteSaver

    saver = SqliteSaver(sqlite3.connect("baseline.sqlite", check_same_thread=False))
    with make_engine(url) as engine:
        ours = median(lambda text: three_steps(engine, text), fresh(100_000), 9)
    print("| 100,000 tokens, warm | Seconds | Ours as a share |\n|---|--:|--:|")
    print(f"| Planner and three steps | {ours:.3f} | |")
    for chunk in (1000, 15_000):
        plain = map_reduce.build(ChatOpenAI(base_url=url, api_key="none"), chunk, saver)
        seconds = median(lambda text, plain=plain: plain(text, "Summarize this"), fresh(100_000), 9)
        print(f"| Map-reduce, {chunk:,}-token chunks | {seconds:.3f} | {ours / seconds:.0%} |")


def interfaces(url):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    from context_engine import ContextBudgetMiddleware, build_graph, count_tokens, reduce

    agent = create_agent(ChatOpenAI(base_url=url, api_key="none"), middleware=[ContextBudgetMiddleware(budget=4000)])
    graph = build_graph(base_url=url, summarizer_model="gpt-6-luna")
    models = ["--base-url", url, "--summarizer-model", "gpt-6-luna"]
    with make_engine(url) as engine:
        jobs = {
            "`count_tokens`": count_tokens,
            "`reduce`": lambda text: reduce(text, QUESTION, 500),
            "`engine.run`": lambda text: three_steps(engine, text),
            "`engine.arun`": lambda text: three_steps(engine, text, "arun"),
            "`engine.stream`": lambda text: three_steps(engine, text, "stream"),
            "`graph.invoke`": lambda text: graph.invoke({"goal": "Summarize this", "documents": [{"text": text}]}),
            "Middleware, `invoke`": lambda text: agent.invoke({"messages": [text]}),
            "Middleware, `ainvoke`": lambda text: runner.run(agent.ainvoke({"messages": [text]})),
            "Command `count`": lambda text: command(ROOT / "run.py", "count", saved(text)),
            "Command `reduce`": lambda text: command(ROOT / "run.py", "reduce", saved(text), "--objective", QUESTION),
            "Command `run`, no model": lambda text: command(ROOT / "run.py", "run", QUESTION, "-f", saved(text)),
            "Command `run`": lambda text: command(ROOT / "run.py", "run", "Summarize this", "-f", saved(text), *models),
        }
        print("| Milliseconds | 1,000 tokens | 100,000 | 1,000,000 |\n|---|--:|--:|--:|")
        for name, work in jobs.items():
            cells = (f"{1000 * median(work, fresh(tokens), 3):,.1f}" for tokens in (1000, 100_000, 1_000_000))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def grown(url, job, megabytes):
    """In a process of its own: the seconds, and the megabytes that the peak of memory rose by."""
    from context_engine import reduce

    with make_engine(url) as engine:
        work = (lambda text: reduce(text, QUESTION)) if job == "reduce" else lambda text: three_steps(engine, text)
        work(report(20_000, -1))
        text = report(megabytes * 240_000, time.time_ns())[: megabytes * 1_000_000]
        before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
        work(text)
        return time.perf_counter() - started, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def growth(url):
    print("| Seconds, and added memory | 1 MB | 3 MB | 10 MB |\n|---|--:|--:|--:|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), max_tasks_per_child=1) as pool:
        for job in ("reduce", "engine.run"):
            cells = (pool.submit(grown, url, job, size).result() for size in (1, 3, 10))
            print(f"| `{job}` | {' | '.join(f'{seconds:.2f} s, {memory:.0f} MB' for seconds, memory in cells)} |")
    with Path("huge.txt").open("wb") as file:
        file.truncate(2**31)
    refusal = median(lambda _: command(ROOT / "run.py", "run", QUESTION, "-f", "huge.txt", status=2))
    print(f"\n`run` refuses a 2 GB file in {refusal:.2f} s.")


async def crowded(engine, runs):
    """The runs that completed, with the most threads and resident megabytes seen meanwhile."""
    together = asyncio.gather(*(engine.arun(f"{SLOWLY}, {number}.", plan="Writer") for number in range(runs)))
    threads = memory = 0
    while not together.done():
        threads, memory = max(threads, threading.active_count()), max(memory, psutil.Process().memory_info().rss)
        await asyncio.sleep(0.05)
    return sum(result.status == "completed" for result in together.result()), threads, memory / 1e6


def crowd(url):
    print("| `arun` calls at once, 0.5 s replies | Completed | Threads | Peak memory (MB) | Seconds |")
    print("|---|--:|--:|--:|--:|")
    with make_engine(url) as engine:
        for runs in (1, 300, 1000):
            started = time.perf_counter()
            completed, threads, memory = runner.run(crowded(engine, runs))
            print(f"| {runs:,} | {completed:,} | {threads} | {memory:.0f} | {time.perf_counter() - started:.1f} |")


def serve(address):
    with Server(keep=False) as server:
        server.planner = THREE_STEPS
        server.answer = lambda seen: Reply("The answer.", delay=0.5 * (SLOWLY in seen.last))
        address.send(server.url)
        time.sleep(3600)


def main():
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    url = ours.recv()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["CONTEXT_ENGINE_HOME"] = folder
        for section in (crowd, startup, whole_run, baseline, interfaces, growth):  # first, while memory is low
            if section.__name__ in sys.argv or not sys.argv[1:]:
                section(url)
                print(flush=True)


if __name__ == "__main__":
    main()
