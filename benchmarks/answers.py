"""Questions answered end to end, beside BM25's best 8,000 tokens in one call to the main model.

    python benchmarks/answers.py DATA_DIR --base-url URL     answer, into answers.jsonl
    python benchmarks/answers.py DATA_DIR --judge-url URL    grade what is in that file

Both steps may be given at once. Each goes on from where the file ends, so remove it to start again. The key is taken
from OPENAI_API_KEY. DATA_DIR holds the dev sets that docs/benchmarks.md describes.
"""

import argparse
import gzip
import json
import os
import random
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import openai

from context_engine import Document, Engine, count_tokens
from context_engine.core.defaults import MAIN_MODEL, SUMMARIZER_MODEL
from context_engine.core.footnotes import footnoted
from context_engine.core.trace import Citation, Usage
from context_engine.models.prices import cost
from context_engine.readers.document import by_place
from context_engine.reduction import clip

QUESTIONS = {"financebench": 20, "cuad": 10, "cmrc2018": 5, "qmsum": 5}
SIDES = ("engine", "bm25")
BM25_TOKENS = 8000
ANSWER = "Answer the question from these excerpts, in the question's language. If they lack the answer, say so."
JUDGE = """Grade each answer against the reference. An answer is right if it gives what the reference gives and \
contradicts nothing in it; wording, rounding and further detail do not matter. One that declines to answer is wrong.
Then say of each citation whether its quote bears out its claim. Where a claim has several citations, each needs to \
bear out only a part of it.
Reply with JSON alone: {"right": {"A": true, "B": false}, "citations": [true, false]}, with one key for each answer \
and one item for each citation."""


def rows(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def chosen(folder, counts, seed):
    """A seeded choice of the questions that have a reference answer. A larger count keeps the smaller one's."""
    for name, count in counts.items():
        texts = {doc["doc_id"]: doc["text"] for doc in rows(folder / f"{name}.docs.jsonl.gz")}
        cases = [case for case in rows(folder / f"{name}.cases.jsonl.gz") if case["answer"]]
        random.Random(f"{seed} {name}").shuffle(cases)
        yield from (case | {"set": name, "text": texts[case["doc_id"]]} for case in cases[:count])


def document(case):
    pages = case["text"].split("\f")
    content = by_place((f"p. {n}", page) for n, page in enumerate(pages, 1)) if pages[1:] else (case["text"],)
    return Document(f"{case['doc_id'][:60]}.txt", *content)


def priced(model, sent, written):
    return cost(model, Usage(input_tokens=sent, output_tokens=written), {})


def by_engine(case, engine):
    result = engine.run(case["objective"], files=[document(case)])
    if result.status != "completed":
        raise RuntimeError(result.error)
    main, calls = result.trace.options.model, result.trace.calls
    return {
        "answer": result.output,
        "thread": result.thread_id,
        "citations": result.to_json().get("citations", []),
        "warnings": result.warnings,
        "sent_back": any(call.purpose == "Writer" and call.status == "rejected" for call in calls),
        "ledger": result.ledger.model_dump(),
        "cost": sum(
            priced(
                MAIN_MODEL if call.model == main else SUMMARIZER_MODEL,
                call.usage.input_tokens,
                call.usage.output_tokens - call.usage.reasoning_tokens,
            )
            for call in calls
        ),
        "whole_cost": priced(MAIN_MODEL, count_tokens(case["text"] + case["objective"]), count_tokens(result.output)),
    }


def best_chunks(text, question):
    """BM25 over chunks of 200 tokens, with stems for English and pairs of characters for Chinese, in reading order."""
    import bm25s
    import Stemmer
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    def terms(texts):
        paired = [re.sub(r"(?=([一-鿿]{2}))[一-鿿]|[一-鿿]", r" \1 ", each) for each in texts]
        return bm25s.tokenize(paired, stemmer=Stemmer.Stemmer("english"), return_ids=False, show_progress=False)

    marks = ["\n\n", "\n", ". ", "。", " ", ""]
    splitter = RecursiveCharacterTextSplitter(
        marks, "end", chunk_size=200, chunk_overlap=0, length_function=count_tokens
    )
    chunks, index = splitter.split_text(text), bm25s.BM25()
    index.index(terms(chunks), show_progress=False)
    kept, room = [], BM25_TOKENS
    for at in (-index.get_scores(terms([question])[0] or ["-"])).argsort(kind="stable"):
        if (room := room - count_tokens(chunks[at]) - 1) < 0:
            break
        kept.append(at)
    return "\n\n".join(chunks[at] for at in sorted(kept))


def by_bm25(case, ask):
    excerpts = best_chunks(case["text"], case["objective"])
    return {"answer": ask(ANSWER, f"<excerpts>\n{excerpts}\n</excerpts>\n\nQuestion: {case['objective']}")}


def asker(url, model, timeout):
    client = openai.OpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY", "none"), timeout=timeout)

    def ask(system, user):
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        return client.chat.completions.create(model=model, messages=messages).choices[0].message.content or ""

    return ask


def graded(case, record, ask, seed):
    """The judge is not told whose answer is whose, and sees ours without the brackets that would tell it."""
    sides = [side for side in SIDES if side in record]
    random.Random(f"{seed} {case['case_id']}").shuffle(sides)
    citations = [Citation(**cited) for cited in record.get("engine", {}).get("citations", [])]
    marked = clip(" … ".join(case["text"][start:end] for start, end in case["evidence"]), 400)
    parts = [f"Question: {case['objective']}", f"Reference: {case['answer']}", f"The reference rests on: {marked}"]
    for letter, side in zip("AB", sides, strict=False):
        segments = footnoted(record[side]["answer"], citations if side == "engine" else []).segments
        parts.append(f"Answer {letter}: {''.join(segment.text for segment in segments if not segment.numbers)}")
    parts += [f"Citation {n}\nClaim: {cited.claim}\nQuote: {cited.quote}" for n, cited in enumerate(citations, 1)]
    reply = ask(JUDGE, "\n\n".join(parts))
    verdict = json.loads(reply[reply.find("{") : reply.rfind("}") + 1])
    right = {side: verdict["right"][letter] for letter, side in zip("AB", sides, strict=False)}
    held = verdict.get("citations", [])
    if len(held) != len(citations) or not all(isinstance(each, bool) for each in [*right.values(), *held]):
        raise ValueError(f"the judge's reply does not fit the request: {reply[:200]}")
    return {"right": right, "citations": held}


def fill(records, jobs, options):
    """Run (case, key, work) jobs at once. The file is written after each, so that nothing is paid for twice."""
    with ThreadPoolExecutor(options.at_once) as pool:
        running = {pool.submit(work, case): (case, key) for case, key, work in jobs}
        for done, job in enumerate(as_completed(running), 1):
            case, key = running[job]
            print(f"{done}/{len(running)} {key} {case['case_id']} {job.exception() or ''}", file=sys.stderr)
            if not job.exception():
                about = {name: case[name] for name in ("case_id", "set", "objective")} | {"reference": case["answer"]}
                record = records.setdefault(case["case_id"], about)
                record.pop("grade", None)  # it was given without this answer
                record[key] = job.result()
                draft = options.out.with_suffix(".part")
                draft.write_text("".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records.values()), "utf-8")
                draft.replace(options.out)


def share(flags):
    flags = list(flags)
    return f"{sum(flags)} of {len(flags)} ({sum(flags) / len(flags):.0%})" if flags else "-"


def report(records, asked):
    judged, ours = [r for r in records if "grade" in r], [r for r in records if "engine" in r]
    print(f"Of {asked} questions, the engine has answered {len(ours)}, and {len(judged)} are graded.\n")
    print("| Right answers | Engine | BM25 |\n|---|--:|--:|")
    for name in [*dict.fromkeys(r["set"] for r in judged), "all"]:
        rights = [r["grade"]["right"] for r in judged if name in (r["set"], "all")]
        print(f"| {name} |", " | ".join(share(r[side] for r in rights if side in r) for side in SIDES), "|")
    print("\nCitations that hold their claim:", share(held for r in judged for held in r["grade"]["citations"]))
    print("Answers with no citation:", share(not r["engine"]["citations"] for r in ours))
    print("Answers sent back:", share(r["engine"]["sent_back"] for r in ours))
    print(
        "Right answers sent back:", share(r["engine"]["sent_back"] for r in judged if r["grade"]["right"].get("engine"))
    )
    if filings := [r["engine"] for r in ours if r["set"] == "financebench"]:
        spent, whole = (sum(filing[key] for filing in filings) for key in ("cost", "whole_cost"))
        print(f"The filings cost ${spent:.4f}: {spent / whole:.1%} of ${whole:.4f} for sending them whole,")
        print(f"at the prices of {MAIN_MODEL} and {SUMMARIZER_MODEL}, with no cache. Reasoning tokens are not counted.")


def counts(written):
    return {name: int(count) for name, count in (each.split("=") for each in written.split(","))}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DATA_DIR")
    parser.add_argument("--base-url", help="the server that answers")
    parser.add_argument("--judge-url", help="the server that grades")
    parser.add_argument("--model", default=MAIN_MODEL)
    parser.add_argument("--summarizer-model", default=SUMMARIZER_MODEL)
    parser.add_argument("--judge-model", default=MAIN_MODEL)
    parser.add_argument("--only", choices=SIDES, help="answer with one side only")
    parser.add_argument("--questions", type=counts, default=QUESTIONS, help="such as financebench=20,cuad=10")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("answers.jsonl"))
    parser.add_argument("--home", type=Path, help="keep the engine's threads here, to read their traces")
    parser.add_argument("--at-once", type=int, default=80, help="answers or grades in progress")
    parser.add_argument("--timeout", type=float, default=7200, help="seconds for one reply")
    options = parser.parse_args(arguments)

    cases = list(chosen(options.folder, options.questions, options.seed))
    lines = options.out.read_text("utf-8").split("\n") if options.out.exists() else []
    records = {record["case_id"]: record for record in map(json.loads, filter(None, lines))}
    if options.base_url:
        ask = asker(options.base_url, options.model, options.timeout)
        settings = {name: getattr(options, name) for name in ("base_url", "model", "summarizer_model", "timeout")}
        with tempfile.TemporaryDirectory() as home, Engine(home=options.home or home, **settings) as engine:
            work = {"engine": lambda case: by_engine(case, engine), "bm25": lambda case: by_bm25(case, ask)}
            sides = [options.only] if options.only else SIDES
            jobs = [(c, side, work[side]) for c in cases for side in sides if side not in records.get(c["case_id"], ())]
            fill(records, jobs, options)
    if options.judge_url:
        judge = asker(options.judge_url, options.judge_model, options.timeout)

        def grade(case):
            return graded(case, records[case["case_id"]], judge, options.seed)

        ungraded = [case for case in cases if "grade" not in records.get(case["case_id"], ["grade"])]
        fill(records, [(case, "grade", grade) for case in ungraded], options)
    report([records[case["case_id"]] for case in cases if case["case_id"] in records], len(cases))


if __name__ == "__main__":
    main()
