"""How much of the labelled evidence `reduce` keeps under a budget, and how fast, beside its peers.

    python benchmarks/evidence.py --data FOLDER [--plot docs/images/evidence.svg] [SECTION ...]

FOLDER (or the PUBLIC_DATA variable) holds `eval/`: the scorer `score.py`, the peers `peers.py`, and in `dev/` documents
and labels from FinanceBench, TAT-QA, QMSum, HotpotQA, CMRC 2018, CUAD and ECTSum. They have their own licences and are
not part of the project. The peers need bm25s, langchain-text-splitters and headroom-ai, and the plot matplotlib.
"""

import argparse
import json
import os
import re
import sys
import time
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path
from statistics import mean

from context_engine.reduction import ranking, reduce, tokens

BUDGETS = (250, 500, 1000, 2000, 4000)
PEERS = ("bm25", "headroom", "truncate")
SHIPPED = ranking.SIGNALS
WORDY = (
    "I am preparing a briefing for a colleague who has not read the material. {} "
    "Pull out every passage that bears on this, keep the exact wording, and leave out anything irrelevant."
)


def flattened(text):
    """Without line breaks, heading marks or table rules. Offsets stay the same, so the labels still apply."""
    return re.sub(r"[\n#|]", " ", text)


VARIANTS = {
    "As given": reduce,
    "Objective inside a wordy request": lambda text, objective, budget: reduce(text, WORDY.format(objective), budget),
    "Objective in lower case, without punctuation": lambda text, objective, budget: reduce(
        text, re.sub(r"[^\w\s]", " ", objective.lower()), budget
    ),
    "Text on one line, without `#` or rules": lambda text, objective, budget: reduce(
        flattened(text), objective, budget
    ),
}


class Benchmark:
    def __init__(self, data, sets):
        sys.path.insert(0, str(data / "eval"))
        import peers
        import score

        self.score, self.peers, self.folder = score, peers.PEERS, sets or data / "eval" / "dev"
        self.sets = {
            path.name.split(".")[0]: (
                {doc["doc_id"]: doc["text"] for doc in score.rows(path)},
                list(score.rows(path.with_name(path.name.replace(".docs.", ".cases.")))),
            )
            for path in sorted(self.folder.glob("*.docs.jsonl.gz"))
        }
        self.kept = cache(self._kept)

    def _kept(self, reducer, budget, signals=SHIPPED, source=None):
        """Evidence kept (%) by set. A result that is over the budget or not verbatim stops the benchmark."""
        ranking.SIGNALS = signals
        kept = {}
        for name, (docs, cases) in self.sets.items():
            shares = []
            for case in cases:
                if case["evidence"] or case.get("key_figures"):
                    text = docs[case["doc_id"]]
                    result = reducer(text, objective=case["objective"], budget=budget)
                    valid = self.score.is_valid(source(text) if source else text, result, budget)
                    if not valid and reducer in VARIANTS.values():
                        raise SystemExit(f"Invalid result for {name}: {case['objective']}")
                    shares.append(self.score.share_kept(text, case, result) * valid)
            kept[name] = 100 * mean(shares)
        ranking.SIGNALS = SHIPPED
        return kept

    def reducers(self):
        return {"reduce": reduce} | {name: self.peers[name] for name in PEERS}

    def evidence(self):
        rows = [
            [f"`{name}`", f"{budget:,}", *kept.values(), mean(kept.values())]
            for budget in (2000, 1000)
            for name, reducer in self.reducers().items()
            for kept in [self.kept(reducer, budget)]
        ]
        return table(["Evidence kept (%)", "Budget", *self.sets, "Mean"], rows)

    def speed(self):
        """CPU time on each document's first objective. Each reducer meets each document once, so no cache helps."""
        reducers = {
            "reduce": reduce,
            "reduce, reading tokens_before": lambda text, **options: reduce(text, **options).tokens_before,
        } | {name: self.peers[name] for name in PEERS}
        for reducer in reducers.values():
            reducer("A sentence to warm up on, 中文. " * 200, objective="warm up", budget=300)
        rates = {name: [] for name in reducers}
        for docs, cases in self.sets.values():
            first = {case["doc_id"]: case["objective"] for case in reversed(cases)}
            seconds = dict.fromkeys(reducers, 0.0)
            for doc, objective in first.items():
                for name, reducer in reducers.items():
                    tokens._COUNTS.clear()
                    text = docs[doc] + "\n"  # a text that the other sections have not left in a peer's cache
                    started = time.process_time()
                    reducer(text, objective=objective, budget=2000)
                    seconds[name] += time.process_time() - started
            size = sum(self.score.count(docs[doc]) for doc in first)
            for name in reducers:
                rates[name].append(size / seconds[name] / 1e6)
        rows = [[f"`{name}`", *(f"{rate:.2f}" for rate in own)] for name, own in rates.items()]
        for name in PEERS[:2]:
            rows.append([f"`reduce` ÷ `{name}`", *(a / b for a, b in zip(rates["reduce"], rates[name], strict=True))])
        return table(["Million tokens a second", *self.sets], rows)

    def variants(self):
        rows = []
        for name, reducer in VARIANTS.items():
            source = flattened if name.startswith("Text") else None
            rows.append([name, *(mean(self.kept(reducer, b, SHIPPED, source).values()) for b in (2000, 1000))])
        return table(["Mean evidence kept (%)", "2,000", "1,000"], rows)

    def _with(self, budget, **strengths):
        return self.kept(reduce, budget, replace(SHIPPED, **strengths))

    def signals(self):
        rows = [
            [
                f"`{signal}`",
                *(mean(self._with(b).values()) - mean(self._with(b, **{signal: 0}).values()) for b in (2000, 1000)),
            ]
            for signal in asdict(SHIPPED)
        ]
        return table(["Points lost without the signal", "2,000", "1,000"], rows)

    def held_out(self):
        """Each signal is set to nothing, its shipped strength or twice that, by the other sets' score at 1,000."""
        rows = []
        for name in self.sets:

            def others(strengths, name=name):
                return round(mean(kept for other, kept in self._with(1000, **strengths).items() if other != name), 1)

            chosen = {}
            for signal, strength in asdict(SHIPPED).items():
                chosen |= max(({signal: strength * factor} for factor in (0, 1, 2)), key=others)
            rows.append([name, *(self._with(budget, **chosen)[name] for budget in (2000, 1000))])
        rows.append(["Mean", *(mean(row[column] for row in rows) for column in (1, 2))])
        return table(["Set left out", "2,000", "1,000"], rows)

    def plain(self):
        """A question is answered when the 400 tokens kept for it hold one of its model-labelled answers."""
        filings = self.sets["financebench"][0]
        reducers = {"reduce": partial(reduce, relevant_only=True), "bm25": self.peers["bm25"]}
        rows = []
        for half, questions in json.loads(Path(__file__).with_name("plain_questions.json").read_bytes()).items():
            cases = [(filings[doc], asked, wanted) for asked, own in questions.items() for doc, wanted in own.items()]
            answered = [
                sum(holds(reducer(text, objective=asked, budget=400).text, wanted) for text, asked, wanted in cases)
                for reducer in reducers.values()
            ]
            rows.append([half, *(f"{count} of {len(cases)}" for count in answered)])
        return table(["Plain questions answered", *(f"`{name}`" for name in reducers)], rows)

    def plot(self, path):
        import matplotlib.pyplot as plt

        plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "evidence", "font.size": 11})
        figure, axes = plt.subplots(figsize=(7.2, 3.8), layout="constrained")
        for (name, reducer), colour in zip(
            self.reducers().items(), ("#0b62d6", "#c2570c", "#6b7280", "#9ca3af"), strict=True
        ):
            kept = [mean(self.kept(reducer, budget).values()) for budget in BUDGETS]
            print(f"{name}: {', '.join(f'{share:.1f}' for share in kept)} at {BUDGETS}")
            axes.plot(BUDGETS, kept, "o-", color=colour, linewidth=2.6 if name == "reduce" else 1.5, markersize=4)
            axes.annotate(name, (BUDGETS[-1], kept[-1]), (8, -3), textcoords="offset points", color=colour)
        axes.set(
            xscale="log",
            xlabel="Budget (tokens)",
            ylabel="Evidence kept (%), mean of seven sets",
            ylim=(0, 100),
            xlim=(220, 6500),
        )
        axes.set_xticks(BUDGETS, [f"{budget:,}" for budget in BUDGETS])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e5e7eb")
        figure.savefig(path, metadata={"Date": None})


def holds(text, answers):
    return any(re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", " ".join(text.split()), re.I) for answer in answers)


def table(header, rows):
    lines = [header, ["---"] * len(header), *([f"{c:.1f}" if isinstance(c, float) else c for c in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main():
    sections = ["speed", "evidence", "variants", "plain", "signals", "held_out"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(sections)}; by default all")
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("PUBLIC_DATA"), required="PUBLIC_DATA" not in os.environ
    )
    parser.add_argument("--sets", type=Path, help="another folder of sets in the same format")
    parser.add_argument("--plot", type=Path, help="also draw evidence kept against budget, to this file")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(sections):
        parser.error(f"no section is called {min(unknown)}; choose from {', '.join(sections)}")
    benchmark = Benchmark(args.data, args.sets)
    for section in args.sections or sections:
        print(getattr(benchmark, section)(), end="\n\n", flush=True)
    if args.plot:
        benchmark.plot(args.plot)


if __name__ == "__main__":
    main()
