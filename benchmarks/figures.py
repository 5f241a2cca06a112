"""How often the check of an answer's figures sends a right answer back, and how many wrong ones it catches.

    python benchmarks/figures.py DATA_DIR

Right answers are the reference answers of the dev sets, and equations that this script writes from the rows of their
tables. The evidence is the marked evidence with what `reduce` keeps of the document in 4,000 tokens. A wrong answer
is a right one with one digit of one figure changed. It is left out if that very figure is in the evidence, which the
check cannot see, and the number of those is printed. "Reference, other" holds digits that its evidence lacks: mostly
a result with no working and no operands, which the check is meant to send back.
"""

import argparse
import gzip
import json
import random
import re
import time
from collections import Counter
from pathlib import Path

from context_engine import reduce
from context_engine.reduction.arithmetic import unverified

FIGURE = re.compile(r"(?<![\w.,#])\d(?:[\d,.]*\d)?", re.ASCII)
ROW = re.compile(r"(?<![\d.,])(\d{1,3}(?:,\d{3})+)[ |$]+(\d{1,3}(?:,\d{3})+)(?![.,]?\d)")


def rows(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def worked(a, b):
    """Right answers about two figures, with their working shown, and then without."""
    shown = [
        f"It changed by {(a - b) / b:.1%} [#2]: ({a:,} − {b:,}) / {b:,} = {(a - b) / b:.1%}.",
        f"The mean is ({a:,} + {b:,}) ÷ 2 = **{(a + b) / 2:,.1f}**.",
        f"The ratio is {a:,} / {b:,} ≈ {a / b:.2f}.",
        f"${a:,} - ${b:,} = {a - b:,}, and {abs(a - b):,} / {b:,} × 100 = {abs(a - b) / b:.2%}.",
        f"合计为{a + b:,}（{a:,}＋{b:,}＝{a + b:,}）。",
    ]
    unshown = [
        f"It went from {b:,} to {a:,} [#2], a change of {abs(a - b):,}, or {abs(a - b) / b:.1%}.",
        f"They were {a:,} and {b:,}. Together they come to {a + b:,}.",
    ]
    return {"working shown": shown, "no working shown": unshown}


def spoiled(answer, chance):
    """The answer with one digit of one figure changed, and that figure."""
    found = chance.choice([m for m in FIGURE.finditer(answer) if m[0] not in ("2", "100")] or [None])
    if not found:
        return None
    at = chance.choice([i for i, digit in enumerate(found[0]) if digit.isdigit()])
    digit = chance.choice([d for d in "0123456789"[at == 0 :] if d != found[0][at]])
    wrong = found[0][:at] + digit + found[0][at + 1 :]
    return answer[: found.start()] + wrong + answer[found.end() :], wrong


def cases(folder, chance):
    for path in sorted(folder.glob("*.cases.jsonl.gz")):
        name = path.name.split(".")[0]
        texts = {doc["doc_id"]: doc["text"] for doc in rows(folder / f"{name}.docs.jsonl.gz")}
        for case in rows(path):
            answer, text = case["answer"] or "", texts[case["doc_id"]]
            if not re.search(r"\d", answer):
                continue
            marked = "\n".join(text[start:end] for start, end in case["evidence"])
            evidence = "\n".join([case["objective"], marked, reduce(text, case["objective"], 4000).text])
            is_copied = set(FIGURE.findall(answer.replace(",", ""))) <= set(FIGURE.findall(evidence.replace(",", "")))
            kind = "reference, copied" if is_copied else "reference, other"
            yield kind, re.sub(r" \((thousand|million|billion|percent)\)$", r" \1", answer), evidence
            if pairs := ROW.findall(marked):
                a, b = (int(cell.replace(",", "")) for cell in chance.choice(pairs))
                yield from ((kind, each, evidence) for kind, answers in worked(a, b).items() for each in answers)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="the dev sets")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="print each false alarm and each miss")
    options = parser.parse_args()
    chance, counts, seconds = random.Random(options.seed), {}, 0.0
    for kind, answer, evidence in cases(options.folder, chance):
        count, started = counts.setdefault(kind, Counter()), time.process_time()
        faults = unverified(answer, evidence)
        seconds += time.process_time() - started
        count.update(right=1, refused=bool(faults))
        if faults and options.show:
            print(f"refused, {kind}: {[fault.text for fault in faults]} in {answer[:150]!r}")
        for wrong, figure in filter(None, (spoiled(answer, chance) for _ in range(0 if faults else 3))):
            if figure in FIGURE.findall(evidence) and "=" not in answer:
                count.update(elsewhere=1)
                continue
            is_caught = bool(unverified(wrong, evidence))
            count.update(wrong=1, caught=is_caught)
            if not is_caught and options.show:
                print(f"missed, {kind}: {figure} in {wrong[:150]!r}")
    counts["all"] = sum(counts.values(), Counter())
    print(f"{'':26}{'right':>7}{'sent back':>11}{'wrong':>7}{'caught':>8}{'in the evidence':>17}")
    for kind, c in counts.items():
        caught = c["caught"] / max(c["wrong"], 1)
        print(f"{kind:26}{c['right']:7}{c['refused']:11}{c['wrong']:7}{caught:8.1%}{c['elsewhere']:17}")
    print(f"{1000 * seconds / counts['all']['right']:.1f} ms of CPU time an answer")


if __name__ == "__main__":
    main()
