"""The bill for a 100,000-token report, against sending it whole to the main model.

    python benchmarks/cost.py [FOLDER]

FOLDER (or PUBLIC_DATA) holds `eval/dev`, with FinanceBench's filings (Islam et al. 2023). A loopback server counts the
tokens, and they are priced as gpt-6.2-sol and gpt-6-luna. Its replies are scripted: only their length means anything.
"""

import gzip
import json
import os
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from scripted import Reply, Server, compact, plan, step

from context_engine import Document, Engine, count_tokens
from context_engine.reduction import clip

PRICES = {"gpt-6.2-sol": (2, 10), "gpt-6-luna": (0.1, 0.5)}  # dollars for a million tokens, in and out
QUESTION = "What were the capital expenditures, and what were they spent on?"
JOBS = {  # the goal, its scope, and how many looks find nothing
    "A question, answered at the first look": (QUESTION, "focused", 0),
    "A question, answered after reading all": (QUESTION, "focused", 2),
    "A summary": ("Summarize this report", "whole", 0),
}


def longest_filing(folder):
    with gzip.open(folder / "eval/dev/financebench.docs.jsonl.gz", "rt", encoding="utf-8") as lines:
        return clip(max((json.loads(line)["text"] for line in lines), key=len), 100_000)


def run(text, goal, scope, misses, reply_tokens, delay=0):
    """The dollars at the server, the number of calls, the seconds, and the seconds of waiting for replies."""
    steps = plan(
        step("Summarizer", text_to_summarize="$$SOURCE_1$$", summary_objective=goal, scope=scope),
        step("Librarian", intent_query="a trader's brief"),
        step("Writer", blueprint="$$STEP_2_OUTPUT$$", facts="$$STEP_1_OUTPUT$$"),
    )
    billed = {"completion_tokens": reply_tokens}
    words = Reply("Spending" + " rose" * (reply_tokens - 1), usage=billed)
    with Server() as server, tempfile.TemporaryDirectory() as home:
        server.planner, server.answer, server.delay = Reply(compact(steps), usage=billed), words, delay
        server.summarizer = [Reply("NOT_FOUND", usage=billed)] * misses + [words]
        with Engine(home=home, base_url=server.url, model="gpt-6.2-sol", summarizer_model="gpt-6-luna") as engine:
            started = time.monotonic()
            result = engine.run(goal, files=[Document("report.txt", text)])
            seconds = time.monotonic() - started
    assert result.status == "completed" and not result.warnings, (result.error, result.warnings)
    dollars = sum(
        seen.tokens * PRICES[seen.model][0] + reply_tokens * PRICES[seen.model][1] for seen in server.requests
    )
    assert abs(dollars / 1e6 - result.ledger.cost) < 1e-9
    arrivals = sorted(seen.time for seen in server.requests)
    waiting = delay + sum(min(later - earlier, delay) for earlier, later in pairwise(arrivals))
    return dollars / 1e6, len(server.requests), seconds, waiting


def main():
    text = longest_filing(Path(sys.argv[1] if sys.argv[1:] else os.environ["PUBLIC_DATA"]))
    print(f"{count_tokens(text):,} tokens\n")
    print("| Job | Reply tokens | Calls | Cost | Sent whole | Share |\n|---|--:|--:|--:|--:|--:|")
    for reply_tokens in (100, 1000):
        for name, (goal, scope, misses) in JOBS.items():
            dollars, calls, *_ = run(text, goal, scope, misses, reply_tokens)
            whole = (
                count_tokens(text + goal) * PRICES["gpt-6.2-sol"][0] + reply_tokens * PRICES["gpt-6.2-sol"][1]
            ) / 1e6
            print(f"| {name} | {reply_tokens:,} | {calls} | ${dollars:.4f} | ${whole:.4f} | {dollars / whole:.1%} |")
    _, calls, seconds, waiting = run(text, *JOBS["A summary"], 100, delay=1)
    print(f"\nWith 1 s replies, reading it all takes {seconds:.1f} s: {waiting:.1f} s of waiting for {calls} calls.")


if __name__ == "__main__":
    main()
