"""Time the Comparer beside difflib, and the Analyst beside loading the same file with a SQL engine alone.

    python benchmarks/exact.py [versions] [tables]

The texts and the table are generated from a fixed seed. Each figure is the least CPU time of three runs, with child
processes. The Analyst's model is the tests' scripted server, so its requests are real and its replies are not.
"""

import csv
import difflib
import os
import random
import sqlite3
import sys
import tempfile
from pathlib import Path

import duckdb

from context_engine import Engine
from context_engine.readers import read
from context_engine.specialists.tables import read_tables, run_query
from context_engine.specialists.versions import compare

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from contracts import LAYOUTS, clauses, numbered, plant
from scripted import Server, plan, step

ROWS = 200_000
SQL = 'SELECT "region", sum("amount") AS amount FROM t1 GROUP BY 1 ORDER BY 2 DESC'


def timed(work, repeat=3):
    """The least CPU time, and the last result."""
    times = []
    for _ in range(repeat):
        start = sum(os.times()[:4])
        result = work()
        times.append(sum(os.times()[:4]) - start)
    return min(times), result


def contract_pair(pages):
    before = numbered(clauses(8 * pages))
    after, planted = plant(before, random.Random(0), pages // 2)
    return before, LAYOUTS["page numbers"](after, 80), len(planted)


def repetitive_pair(pages):
    lines = ["The Buyer shall pay the fee within 30 days of each invoice."] * 50 * pages
    edited, planted = list(lines), random.Random(0).sample(range(0, len(lines), 5), pages // 2)
    for line in planted:
        edited[line] = lines[line].replace("30", "60")
    return " ".join(lines), " ".join(edited), len(planted)


def by_difflib(before, after):
    """Word by word, since wrapping changes every line."""
    return sum(tag != "equal" for tag, *_ in difflib.SequenceMatcher(None, before.split(), after.split()).get_opcodes())


def versions():
    print("| Text | Pages | Edits planted | Reported | Seconds | difflib reported | difflib seconds |")
    for name, make in (("contract", contract_pair), ("one sentence repeated", repetitive_pair)):
        for pages in (100, 1000):
            before, after, planted = make(pages)
            seconds, comparison = timed(lambda: compare(before, after))  # noqa: B023
            peer = timed(lambda: by_difflib(before, after), 1) if pages == 100 else None  # noqa: B023
            beside = f"{peer[1]} | {peer[0]:.2f}" if peer else "not run | not run"
            print(f"| {name} | {pages} | {planted} | {len(comparison.changes)} | {seconds:.2f} | {beside} |")


def write_orders(path):
    rng = random.Random(0)
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "date", "region", "product", "customer", "units", "price", "amount"])
        for n in range(ROWS):
            units, cents = rng.randint(1, 40), rng.randint(100, 99_999)
            day, region = (
                f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
                rng.choice(["North", "South", "East"]),
            )
            names = f"P{rng.randint(1, 200)}", f"Customer {rng.randint(1, 9000)}"
            rows.writerow([n, day, region, *names, units, cents / 100, units * cents / 100])


def load_in_sqlite(path):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (a INTEGER, b, c, d, e, f INTEGER, g REAL, h REAL)")
    with path.open(newline="") as file:
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?, ?)", csv.reader(file))


def run_in_a_new_home(server, path, folder):
    """A home that has seen the file would not read it again."""
    with Engine(base_url=server.url, model="gpt-6.2-sol", home=tempfile.mkdtemp(dir=folder)) as engine:
        return engine.run("What is the amount for each region?", files=[path])


def tables():
    with tempfile.TemporaryDirectory() as folder:
        write_orders(path := Path(folder, "orders.csv"))
        database = duckdb.connect()
        load = "CREATE OR REPLACE TABLE t AS FROM read_csv(?)"
        seconds = {"DuckDB alone": timed(lambda: database.execute(load, [str(path)]))[0]}
        seconds["SQLite alone"], _ = timed(lambda: load_in_sqlite(path))
        seconds["reading the file"], document = timed(lambda: read(path))
        seconds["typing its columns"], found = timed(lambda: read_tables([(document.text, ())]))
        seconds["the query"], _ = timed(lambda: run_query(found, SQL))
        seconds["of which start-up"], _ = timed(lambda: run_query([], "SELECT 1"))
        with Server() as server:
            server.planner = plan(step("Analyst", tables="$$SOURCE_1$$"), step("Writer", facts="$$STEP_1_OUTPUT$$"))
            server.answer = lambda seen: SQL if "DuckDB" in seen.texts[0] else "The North leads [#1]."
            seconds["Engine.run, all told"], result = timed(lambda: run_in_a_new_home(server, path, folder))
    tokens = result.ledger.input_tokens + result.ledger.output_tokens
    print(f"{result.status}: {result.ledger.calls} calls, {tokens} tokens")
    for name, figure in seconds.items():
        print(f"| {name} | {figure:.2f} |")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["versions", "tables"]:
        {"versions": versions, "tables": tables}[part]()
