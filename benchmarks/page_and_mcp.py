"""How quickly the trace page is made and opened, and how quickly the MCP server answers.

    python benchmarks/page_and_mcp.py

It needs playwright, and chromium on PATH. The texts are generated. The model is the tests' scripted server, which
answers at once, so the times are the engine's own.
"""

import asyncio
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from mcp import Client, StdioServerParameters
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from scripted import WRITE, Server
from texts import FACT, report

from context_engine import Document, Engine, count_tokens, reduce
from context_engine.core.trace import Citation
from context_engine.page import render

SIZES, ROUNDS = (2_000, 250_000), 5
OBJECTIVE = "Summarize the Halvern turbine contract"
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now()))))"
FOLLOWED = """async () => {
    const start = performance.now();
    document.querySelector('#answer a.cite').click();
    for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def row(*cells):
    print("|", " | ".join(f"{cell:,.1f} ms" if isinstance(cell, float) else cell for cell in cells), "|")


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - start) * 1000


def citation(trace, texts):
    [source] = trace.sources
    start = texts[source.id].index(FACT)
    return Citation(source=source.name, source_id=source.id, place="", start=start, end=start + len(FACT), quote=FACT)


def pages(engine, folder):
    row("Source", "Page", "Render", "Open", "Follow a citation")
    print("|---" * 5 + "|")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        for size in SIZES:
            thread = engine.run("Summarize", files=[Document("report.txt", report(size))], plan=WRITE).thread_id
            stored, file = (engine.threads.trace(thread), engine.threads.sources(thread)), folder / "trace.html"
            stored[0].citations = [citation(*stored)]
            file.write_bytes(render(*stored).encode())
            times = []
            for _ in range(ROUNDS):
                with browser.new_page(viewport={"width": 1440, "height": 900}) as tab:
                    tab.goto(file.as_uri())
                    opened, followed = float(tab.evaluate(PAINTED)), float(tab.evaluate(FOLLOWED))
                times.append((timed(render, *stored), opened, followed))
            row(f"{size:,} tokens", f"{file.stat().st_size / 1e6:.2f} MB", *map(median, zip(*times, strict=True)))


async def calls(engine, folder, url):
    arguments = ["-c", "from context_engine.cli import main; main()", "mcp", str(folder), "--base-url", url]
    arguments += ["--summarizer-model", "gpt-6-luna"]
    program = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    direct = {
        "count_tokens": count_tokens,
        "reduce": reduce,
        "run": lambda goal, files: engine.run(goal, files=files),
    }
    seeds = iter(range(1, 1000))

    def fresh(tool, size):
        """A text that no cache has seen."""
        text = report(size, seed=next(seeds))
        (file := folder / "report.txt").write_text(text)
        given = {"reduce": {"objective": OBJECTIVE, "budget": 500}, "count_tokens": {}}
        return {"goal": OBJECTIVE, "files": [str(file)]} if tool == "run" else {"text": text, **given[tool]}

    start = time.perf_counter()
    async with Client(program, validate_tool_results=False) as client:

        async def over_mcp(tool, given):
            start = time.perf_counter()
            result = await client.call_tool(tool, given)
            if result.is_error:
                raise SystemExit(result.content[0].text)
            return (time.perf_counter() - start) * 1000

        row("After the launch", "Time")
        print("|---" * 2 + "|")
        row("Handshake done", (time.perf_counter() - start) * 1000)
        await over_mcp("reduce", fresh("reduce", SIZES[0]))
        row("First `reduce` answered", (time.perf_counter() - start) * 1000)
        await client.list_tools()
        row("Tools listed", (time.perf_counter() - start) * 1000)
        print()
        row("Tool", "Text", "Over MCP", "Called from Python")
        print("|---" * 4 + "|")
        for tool, function in direct.items():
            for size in SIZES:
                served = [await over_mcp(tool, fresh(tool, size)) for _ in range(ROUNDS)]
                called = [timed(function, *fresh(tool, size).values()) for _ in range(ROUNDS)]
                row(f"`{tool}`", f"{size:,} tokens", median(served), median(called))


def main():
    with tempfile.TemporaryDirectory() as name, Server(keep=False) as server:
        folder = Path(name)
        os.environ |= {"CONTEXT_ENGINE_HOME": str(folder / "home"), "CONTEXT_ENGINE_API_KEY": "none"}
        server.planner, server.answer = WRITE, FACT
        with Engine(base_url=server.url, summarizer_model="gpt-6-luna") as engine:
            pages(engine, folder)
            print()
            asyncio.run(calls(engine, folder, server.url))


if __name__ == "__main__":
    main()
