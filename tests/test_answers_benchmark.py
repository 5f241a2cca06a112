"""The end-to-end benchmark's own wiring. The replies are scripted, so its scores here mean nothing."""

import gzip
import json
import re
import runpy
from pathlib import Path

import pytest
from scripted import WRITE
from texts import FACT


@pytest.mark.slow
def test_it_answers_with_both_sides_grades_blind_and_repeats_nothing(server, tmp_path, capsys):
    main = runpy.run_path(str(Path(__file__).parent.parent / "benchmarks" / "answers.py"))["main"]
    case = {"doc_id": "d", "evidence": [[0, 5]], "answer": "Halvern"}
    cases = [case | {"case_id": str(n), "objective": f"Which turbine, {n}?"} for n in range(6)]
    files = {"docs": [{"doc_id": "d", "text": f"Cover\f{FACT}"}], "cases": [*cases, case | {"answer": None}]}
    for name, rows in files.items():
        Path(f"financebench.{name}.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))

    def reply(seen):
        if "Grade each" in seen.text:
            right = {letter: text == "Halvern." for letter, text in re.findall(r"Answer (.): (.*)", seen.last)}
            return {"right": right, "citations": [True] * seen.last.count("\nQuote: ")}
        return "Unknown." if "<excerpts>" in seen.last else "Halvern[#2]."

    server.planner, server.answer = WRITE, reply
    common = [str(tmp_path), "--questions", "financebench=9", "--base-url", server.url]
    main([*common, "--only", "bm25"])
    assert len(server.requests) == 6
    main([*common, "--judge-url", server.url])
    printed = capsys.readouterr().out
    assert "| all | 6 of 6 (100%) | 0 of 6 (0%) |" in printed and "hold their claim: 6 of 6" in printed
    assert "p. 2" in Path("answers.jsonl").read_text() and FACT in server.requests[-1].last.partition("Quote: ")[2]
    assert {"Answer A: Halvern." in seen.last for seen in server.requests if "Grade each" in seen.text} == {True, False}
    asked = len(server.requests)
    main([*common, "--judge-url", server.url])
    assert (len(server.requests), len(Path("answers.jsonl").read_text().splitlines())) == (asked, 6)
