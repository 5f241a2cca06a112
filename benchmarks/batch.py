"""Batches at full size: faults, kills, memory, throughput, and the saving by length of report.

    python benchmarks/batch.py [scale] [kills] [cluster] [latency] [speed] [saving] [--reports 10000] [--data FOLDER]

Each part runs the real command against a loopback server whose replies are scripted. `cluster` needs PostgreSQL and
the dask and postgres extras. `saving` needs the public data (`--data` or PUBLIC_DATA): the earnings calls of ECTSum
(Mukherjee et al. 2022) and the filings of FinanceBench (Islam et al. 2023).
"""

import argparse
import gzip
import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from scripted import THREE_STEPS, Reply, Server, failure
from services import COMMAND, dask_cluster, postgres, running, wait_until
from texts import write_reports

GOAL = "Write a short brief for traders"
CONCURRENCY = 16
LONGEST = 3600  # seconds for any one command


class Provider(Server):
    """Refuses a share of the requests, and counts the replies for each call of each report."""

    def __init__(self, faults=0.0, delay=0):
        super().__init__(keep=False)
        self.delay, self.refused, self.answered, chance = delay, 0, Counter(), random.Random(0)

        def reply(seen):
            code = match[0] if (match := re.search(r"\bR\d+", seen.text)) else ""
            with self.lock:
                if chance.random() < faults:
                    self.refused += 1
                    return failure(chance.choice([429, 500]))
                self.answered[seen.kind, code] += 1
            # As a real note does, it repeats figures of its text, which the engine then has to check.
            points = re.findall(r"district \d+ by \d+ percent", seen.text)
            note = f"A note on {code}: {', '.join(points[:: len(points) // 5 + 1])}."
            return THREE_STEPS if seen.kind == "planner" else note

        self.planner = self.summarizer = self.answer = reply

    @property
    def repeated(self):
        return self.answered.total() - len(self.answered)


@contextmanager
def workplace(reports):
    with tempfile.TemporaryDirectory() as name:
        write_reports(Path(name, "reports"), reports, 5000)
        yield Path(name)


def started(folder, server, *options, budget=2000):
    models = [
        "--base-url",
        server.url,
        "--model",
        "gpt-6.2-sol",
        "--summarizer-model",
        "gpt-6-luna",
        "--budget",
        budget,
    ]
    command = [
        *COMMAND,
        "batch",
        GOAL,
        "reports",
        "--out",
        "out.jsonl",
        "--concurrency",
        CONCURRENCY,
        *models,
        *options,
    ]
    env = os.environ | {"CONTEXT_ENGINE_HOME": str(folder / "home")}
    return running(command, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def timed(*commands):
    """The seconds until all have ended, and the peak of the resident megabytes of all their processes."""
    began, peak = time.monotonic(), 0
    with ExitStack() as stack:
        processes = [stack.enter_context(command) for command in commands]
        family = [psutil.Process(process.pid) for process in processes]
        while any(process.poll() is None for process in processes) and time.monotonic() < began + LONGEST:
            try:
                family = family[: len(processes)] + family[0].children()
                peak = max(peak, sum(member.memory_info().rss for member in family))
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.25)
        assert [process.returncode for process in processes] == [0] * len(processes)
    return time.monotonic() - began, peak / 1e6


def completed(folder):
    """The output's lines, which must be one completed line for each file."""
    lines = [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()]
    assert sorted(Path(line["source"]).name for line in lines) == sorted(p.name for p in (folder / "reports").iterdir())
    assert all(line["status"] == "completed" and not line["batch"]["fallback"] for line in lines)
    return lines


def table(*header):
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")


def row(*cells):
    print(f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else cell for cell in cells)} |", flush=True)


def scale(args):
    table("Reports", "Completed", "Requests refused", "Seconds", "Peak memory (MB)", "Database (MB)", "Deleting all")
    for reports in (args.reports // 10, args.reports):
        with workplace(reports) as folder, Provider(faults=0.05) as server:
            seconds, peak = timed(started(folder, server))
            database, env = folder / "home/engine.sqlite", os.environ | {"CONTEXT_ENGINE_HOME": str(folder / "home")}
            stored = round(database.stat().st_size / 1e6)
            deleting, _ = timed(running([*COMMAND, "threads", "delete", "--older-than", 0], env=env))
            left = f"{deleting:.0f} s, leaves {database.stat().st_size / 1e6:.2f} MB"
            row(reports, len(completed(folder)), server.refused, round(seconds), round(peak), stored, left)


def kills(args):
    table("Killed with -9", "Reports", "Completed lines", "Calls repeated", "Most in flight at the kills")
    with workplace(args.reports) as folder, Provider(faults=0.05) as server:
        for share in (0.2, 0.5, 0.8):
            with started(folder, server):
                wait_until(lambda share=share: len(server.answered) > share * 2 * args.reports, LONGEST)
        timed(started(folder, server))
        row("The command, three times", args.reports, len(completed(folder)), server.repeated, 3 * CONCURRENCY)


def cluster(args):
    table("Killed with -9", "Reports", "Completed lines", "Calls repeated", "Most in flight at the kill", "Seconds")
    with (
        workplace(reports := args.reports // 5) as folder,
        Provider(faults=0.05) as server,
        postgres() as database,
        dask_cluster(folder, CONTEXT_ENGINE_DATABASE_URL=database.url) as dask,
        started(folder, server, "--scheduler", dask.address) as process,
    ):
        began = time.monotonic()
        wait_until(lambda: len(server.answered) > reports, LONGEST)
        dask.workers[0].kill()
        assert process.wait(LONGEST) == 0
        seconds = round(time.monotonic() - began)
        row("One of two Dask workers", reports, len(completed(folder)), server.repeated, CONCURRENCY, seconds)


def latency(args):
    table("Replies take", "Reports", "Ideal seconds", "Seconds", "Share of the ideal throughput")
    with workplace(reports := args.reports // 10) as folder, Provider(delay=1) as server:
        seconds, _ = timed(started(folder, server))
        ideal = sum(line["ledger"]["calls"] for line in completed(folder)) / CONCURRENCY
        row("1 s", reports, round(ideal), round(seconds), f"{ideal / seconds:.0%}")


def speed(args):
    table("Instant replies", "Calls a report", "Reports a second", "Ours is faster by")
    with workplace(reports := args.reports // 4) as folder:
        with Provider() as server:
            ours, _ = timed(started(folder, server))
        row("`batch`", f"{server.answered.total() / len(completed(folder)):.1f}", f"{reports / ours:.1f}", "")
        for chunk, shares in ((1000, 1), (16_000, 1), (1000, 2), (16_000, 2)):
            with Provider() as server:
                command = [sys.executable, __file__, "--baseline", server.url, folder, chunk, shares]
                seconds, _ = timed(*(running([*command, share]) for share in range(shares)))
            name = f"Map-reduce, {chunk:,}-token chunks{', split by hand over two processes' * (shares > 1)}"
            row(name, f"{server.answered.total() / reports:.1f}", f"{reports / seconds:.1f}", f"{seconds / ours:.2f}×")


def baseline(url, folder, chunk, shares, share):
    import map_reduce
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite import SqliteSaver

    saver = SqliteSaver(sqlite3.connect(Path(folder, f"{chunk}-{shares}-{share}.sqlite"), check_same_thread=False))
    summarize = map_reduce.build(ChatOpenAI(model="gpt-6-luna", base_url=url, api_key="none"), int(chunk), saver)
    paths = sorted(Path(folder, "reports").iterdir())[int(share) :: int(shares)]
    with ThreadPoolExecutor(CONCURRENCY // int(shares)) as pool:
        list(pool.map(lambda path: summarize(path.read_text(), GOAL), paths))


def saving(args):
    if args.data is None:
        return print("\nThe saving needs the public data. Pass --data.")
    with workplace(0) as folder, Server(keep=False) as server:
        for name in ("ectsum", "financebench"):
            with gzip.open(args.data / f"eval/dev/{name}.docs.jsonl.gz", "rt", encoding="utf-8") as documents:
                for number, document in enumerate(map(json.loads, documents)):
                    (folder / "reports" / f"{name}-{number}.txt").write_text(document["text"], encoding="utf-8")
        server.planner = THREE_STEPS
        server.summarizer = server.answer = Reply("Sales" + " rose" * (args.reply_tokens - 1))
        timed(started(folder, server, budget=8000))
        ledgers = [line["ledger"] for line in completed(folder)]
        planning = json.loads((folder / ".out.jsonl.batch").read_text())["planning"]["cost"] / len(ledgers)
    table("Tokens in the report", "Reports", "Cost each", "Sent whole", "Net saving", "Least saving")
    for low, high in ((0, 4000), (4000, 7500), (7500, 20_000), (20_000, 60_000), (60_000, 1_000_000)):
        if group := [(g["cost"] + planning, g["baseline_cost"]) for g in ledgers if low <= g["source_tokens"] < high]:
            ours, whole = (sum(costs) / len(group) for costs in zip(*group, strict=True))
            least = min(1 - cost / sent for cost, sent in group)
            row(
                f"{low:,} to {high:,}",
                len(group),
                f"${ours:.4f}",
                f"${whole:.4f}",
                f"{1 - ours / whole:.0%}",
                f"{least:.0%}",
            )


def main():
    parts = {part.__name__: part for part in (scale, kills, cluster, latency, speed, saving)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), help="by default, all")
    parser.add_argument("--reports", type=int, default=10_000)
    parser.add_argument("--data", type=Path, default=os.getenv("PUBLIC_DATA"))
    parser.add_argument("--reply-tokens", type=int, default=400, help="of each note and brief, for the saving")
    parser.add_argument("--baseline", nargs=5, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.baseline:
        return baseline(*args.baseline)
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
