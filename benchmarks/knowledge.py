"""The knowledge base beside BM25 on 200-token chunks: evidence kept, and time and memory at scale.

    python benchmarks/knowledge.py evidence [--budget 2000]
    python benchmarks/knowledge.py scale [--documents 1000 10000] [--peer-up-to 1000]

`--data` (or PUBLIC_DATA) is the folder of public documents that docs/benchmarks.md describes: FinanceBench,
TAT-QA, QMSum, HotpotQA and CMRC 2018, with evidence labelled by their authors. Its eval/ holds the scorer and the
peer, which needs bm25s, pystemmer and langchain-text-splitters.
"""

import argparse
import os
import random
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from context_engine.storage.libraries import KnowledgeStore

SETS = ["cmrc2018", "financebench", "hotpotqa", "qmsum", "tatqa"]


def load(data, name):
    from score import rows

    texts = {row["doc_id"]: row["text"] for row in rows(data / f"eval/dev/{name}.docs.jsonl.gz")}
    return texts, [case for case in rows(data / f"eval/dev/{name}.cases.jsonl.gz") if case["evidence"]]


def write(folder, texts):
    """Files are numbered, so that their names give us no hint that the peer lacks."""
    folder.mkdir()
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_text(text, encoding="utf-8")


def kept(texts, cases, budget, search):
    """The mean share of evidence kept. `search` gives spans of the joined documents; an invalid result scores 0."""
    from score import is_valid, share_kept

    joined, starts = "\n\n".join(texts.values()), dict(zip(texts, offsets(texts), strict=False))
    shares = []
    for case in cases:
        result, start = search(joined, case["objective"], budget), starts[case["doc_id"]]
        moved = {"evidence": [(start + a, start + b) for a, b in case["evidence"]]}
        shares.append(share_kept(joined, moved, result) if is_valid(joined, result, budget) else 0)
    return 100 * mean(shares)


def offsets(texts):
    return list(accumulate((len(text) + 2 for text in texts.values()), initial=0))


def searcher(store, texts):
    starts = offsets(texts)

    def search(joined, objective, budget):
        found = store.search(objective, budget=budget)
        spans = [(starts[int(Path(p.name).stem)], p) for p in found.passages]
        return SimpleNamespace(text=found.text, spans=[(at + p.start, at + p.end) for at, p in spans])

    return search


def evidence(args):
    from peers import PEERS

    print("| Set | Documents | Cases | `search` | `bm25` |\n|---|---|---|---|---|")
    scores = []
    for name in SETS:
        texts, cases = load(args.data, name)
        with TemporaryDirectory() as home:
            write(Path(home, "files"), texts.values())
            store = KnowledgeStore(Path(home))
            assert not store.ingest([Path(home, "files")]).failed
            scores.append([kept(texts, cases, args.budget, s) for s in (searcher(store, texts), PEERS["bm25"])])
        print(f"| {name} | {len(texts)} | {len(cases)} | {scores[-1][0]:.1f} | {scores[-1][1]:.1f} |", flush=True)
    print("| Mean | | | {:.1f} | {:.1f} |".format(*map(mean, zip(*scores, strict=True))))


def corpus(data, documents):
    """Stretches of 5,000 tokens, cut at seeded places from the sets' documents, and 20 questions of each set."""
    from score import ENCODING

    seeded, sets = random.Random(0), [load(data, name) for name in SETS]
    tokens = [token for texts, _ in sets for text in texts.values() for token in ENCODING.encode_ordinary(text)]
    starts = (seeded.randrange(len(tokens) - 5000) for _ in range(documents))
    queries = [case["objective"] for _, cases in sets for case in seeded.sample(cases, 20)]
    return (ENCODING.decode(tokens[at : at + 5000], errors="ignore") for at in starts), queries


def ours(home):
    store = KnowledgeStore(home)
    assert not store.ingest([home / "files"]).failed
    return store.search


def peer(home):
    from peers import PEERS, bm25_index

    joined = "\n\n".join(path.read_text(encoding="utf-8") for path in (home / "files").iterdir())
    bm25_index(joined)
    return lambda query: PEERS["bm25"](joined, query, 2000)


def measure(build, home, queries):
    """Runs in a process of its own, so that the peak of memory is this build's alone."""
    started = time.process_time()
    search = build(home)
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    search("warm up")
    times = []
    for query in queries:
        started = time.process_time()
        search(query)
        times.append(1000 * (time.process_time() - started))
    searches = f"{median(times):.0f} | {quantiles(times, n=20)[-1]:.0f} | {max(times):.0f}"
    return f"{seconds:.0f} | {peak:.0f} | {searches}"


def scale(args):
    print("| Documents | | Ingest, s | Peak memory, MB | Search, ms: median | 95% | slowest |\n" + "|---" * 7 + "|")
    for documents in args.documents:
        with TemporaryDirectory() as home:
            texts, queries = corpus(args.data, documents)
            write(Path(home, "files"), texts)
            for name, build in [("`search`", ours), ("`bm25`", peer)][: 1 + (documents <= args.peer_up_to)]:
                with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
                    row = pool.submit(measure, build, Path(home), queries).result()
                print(f"| {documents:,} | {name} | {row} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["evidence", "scale"])
    parser.add_argument("--data", type=Path, default=os.getenv("PUBLIC_DATA"), required="PUBLIC_DATA" not in os.environ)
    parser.add_argument("--budget", type=int, default=2000)
    parser.add_argument("--documents", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--peer-up-to", type=int, default=1000, help="the most documents that the peer is given")
    args = parser.parse_args()
    sys.path.insert(0, str(args.data / "eval"))
    {"evidence": evidence, "scale": scale}[args.what](args)
