"""The trace page: its markup through a parser, and in the slow tests its behaviour in Chromium."""

import re
import shutil
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import THREE_STEPS, WRITE, calling, failure, plan, step
from texts import CHINESE_FACT, FACT, chinese_report, report

from context_engine import Document, Engine
from context_engine.core.material import Material
from context_engine.core.settings import Options
from context_engine.core.trace import Call, ExecutionTrace, Receipt, Source, Span
from context_engine.page import render
from context_engine.readers.document import by_place

MARKUP = """</pre></title></script><script>document.title='hit'</script><img src=x onerror="alert(1)">{{ 7*7 }}"""
PAGES = ["Apples are red. Plums are blue.", "Cats purr. Dogs bark loudly.", "😀 雨水很多。青岚很远。", "Ice is cold."]
BOOK = Document("a, b.pdf", *by_place((f"p. {number}", text) for number, text in enumerate(PAGES, 1)))
NOTES = Document("notes.md", *by_place([("Risks, and how to meet them", "Floods come."), ("Costs", "Rent is high.")]))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self._tree = TreeBuilder()
        self.feed(html)
        self.root = self._tree.close()

    def handle_starttag(self, tag, attributes):
        self._tree.start(tag, dict(attributes))
        if tag in ("meta", "img"):
            self._tree.end(tag)

    def handle_endtag(self, tag):
        self._tree.end(tag)

    def handle_data(self, data):
        self._tree.data(data)

    def text(self, part):
        return " ".join("".join(self.root.find(f".//*[@id='{part}']").itertext()).split())

    def pieces(self, sheet):
        spans = (span for span in self.root.iter("span") if span.get("id", "").startswith(f"{sheet}-"))
        return {int(span.get("id").split("-")[1]): span for span in spans}

    def cited(self):
        """The text that each link of the answer leads to."""
        found = []
        for link in self.root.findall(".//*[@id='answer']/div/a"):
            sheet, start = link.get("href")[1:].split("-")
            pieces, end = self.pieces(sheet), int(link.get("data-end"))
            assert int(start) in pieces
            found.append("".join(piece.text for at, piece in pieces.items() if int(start) <= at < end))
        return found


def page_of(engine, result):
    return Page(render(engine.threads.trace(result.thread_id), engine.threads.sources(result.thread_id)))


def made_up(answer, *documents, read=None, kept=()):
    """The page of a run that gave this answer, having read these ranges of its first source, or all of every one."""
    sources = [Source(id=str(n), name=d.name, tokens=1, length=len(d.text)) for n, d in enumerate(documents)]
    spans = [Span(s.id, 0, s.length) for s in sources] if read is None else [Span("0", *each) for each in read]
    trace = ExecutionTrace(thread_id="t", turn=1, goal="Why?", mode="model", options=Options(), sources=sources)
    trace.output, trace.calls = answer, [Call(purpose="Writer", model="m", status="completed", read=spans)]
    trace.receipts = [Receipt(input="facts", objective="", kept=[Span("0", *each) for each in kept])]
    return Page(
        render(trace, {str(n): Material.from_source(str(n), d.text, d.labels) for n, d in enumerate(documents)})
    )


@pytest.mark.parametrize(
    ("answer", "cited"),
    [
        ("The dogs bark [a, b.pdf, p. 2].", ["Dogs bark loudly."]),
        ("The dogs bark. [A, B.PDF, Page 2]", ["Dogs bark loudly."]),
        ("Cats purr [a, b.pdf, p. 2] and dogs bark [a, b.pdf, p. 2]", ["Cats purr.", "Dogs bark loudly."]),
        ("Dogs bark [a, b.pdf, p. 1 to p. 4]", ["Dogs bark loudly."]),
        ("Dogs bark [a, b.pdf, pp. 1–4]", ["Dogs bark loudly."]),
        ("Plums and dogs [a, b.pdf, p. 1, 2]", ["Plums are blue.", "Dogs bark loudly."]),
        ("Plums and dogs [a, b.pdf, p. 1][a, b.pdf, p. 2]", ["Plums are blue.", "Dogs bark loudly."]),
        ("Plums and rent [a, b.pdf, p. 1; notes.md, Costs]", ["Plums are blue.", "Rent is high."]),
        ("Mind it [notes.md, Risks, and how to meet them]", ["Floods come."]),
        ("Dogs [Source: a, b.pdf: p.2]", ["Dogs bark loudly."]),
        ("Rent [notes.md]", ["Rent is high."]),
        ("青岚不近【a, b.pdf，第3页】", ["青岚很远。"]),
        ("- Cats purr. Dogs bark loudly. [a, b.pdf, p. 2]", ["Cats purr. Dogs bark loudly."]),
        ("[a, b.pdf, p. 1]\nPlums are blue.\n[a, b.pdf, p. 2]\nDogs bark", ["Plums are blue.", "Dogs bark loudly."]),
        ("See [1], [Costs], [other.pdf, p. 2] and [notes.md](notes.md)", []),
    ],
)
def test_a_citation_leads_to_the_sentence_behind_the_claim(answer, cited):
    page = made_up(answer, BOOK, NOTES)
    assert page.cited() == cited
    assert page.text("answer") == " ".join(f"Answer {answer}".split())


def test_a_citation_of_unread_or_missing_text_is_flagged():
    answer = made_up("Red [a, b.pdf, p. 1]. Cold [p. 4]. Odd [a, b.pdf, p. 9].", BOOK, read=[(0, 15)]).text("answer")
    assert "cites p. 4, which no model read" in answer
    assert "cites a, b.pdf, p. 9, but this run had no such place" in answer
    assert answer.count("cites") == 2


@given(st.text("a .\n<&😀青。", min_size=1), st.sampled_from([1, 300]), st.data())
def test_every_character_of_a_source_is_shown_once_with_its_mark(text, times, data):
    text *= times
    ranges = st.lists(st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted), max_size=4)
    read, kept = data.draw(ranges), data.draw(ranges)
    marks = ["unread"] * len(text)
    for mark, spans in (("read", read), ("kept", kept)):
        for start, end in spans:
            marks[start:end] = [mark] * (end - start)
    pieces = made_up("a [t.txt]", Document("t.txt", text), read=read, kept=kept).pieces("s1").values()
    assert "".join(piece.text for piece in pieces) == text
    assert [piece.get("class") for piece in pieces for _ in piece.text] == marks


@given(st.lists(st.sampled_from(["[", "]", "a, b.pdf", "notes.md", ", ", " to ", "-", "p. ", "2", "9", "\n", "Costs"])))
def test_linking_changes_no_word_of_an_answer(words):
    answer = f"[{''.join(words)}]"
    assert "".join(made_up(answer, BOOK, NOTES).root.find(".//*[@id='answer']/div").itertext()) == answer


def test_the_page_holds_each_prompt_reply_budget_and_decision(engine, server):
    server.planner = THREE_STEPS
    result = engine.run("Brief me", files=[Document("r.txt", report(4000))])
    page = page_of(engine, result)
    shown = [code.text for code in page.root.iter("code")]
    for seen, call in zip(server.requests, result.trace.calls, strict=True):
        assert set(seen.texts) | {call.reply["content"]} <= set(shown)
        assert f"{call.tokens:,} / {call.budget:,}" in page.text("steps")
    assert "against a budget of 2,000: to the summarizer" in page.text("step-1")
    assert re.search("Planning 1. Summarizer 2. Librarian 3. Writer", page.text("timeline"))
    assert f"${result.ledger.saved_cost:.4f}" in page.text("saving")
    assert "cached" not in page.text("step-1")
    assert "cached" in page_of(engine, engine.run("Brief me", files=[Document("r.txt", report(4000))])).text("step-1")


def test_fault_30_a_loss_is_shown_as_a_loss(make_engine):
    engine = make_engine(budget=2000, summarizer_model="gpt-6.2-sol")
    result = engine.run("Brief me", files=[Document("r.txt", report(3000))], plan=THREE_STEPS)
    assert result.ledger.saved_cost < 0
    assert re.search(r"-\$0\.\d+ \d+% more: a loss", page_of(engine, result).text("saving"))


def test_an_unknown_price_is_never_shown_as_dollars(make_engine):
    engine = make_engine(model="our-own")
    page = page_of(engine, engine.run("Brief me", files=[Document("r.txt", FACT)], plan=WRITE))
    assert "Unknown" in page.text("spent")
    assert "tokens" in page.text("saving")
    assert not re.search(r"\$0", page.text("saving") + page.text("spent") + page.text("steps"))


def test_a_failed_run_shows_its_error_and_its_fallback_but_no_key(make_engine, server):
    key = "sk-test-0123456789abcdefghij"
    server.summarizer, server.answer = failure(400, "No."), failure(401, f"Bad key {key}")
    engine = make_engine(budget=2000, api_key=key)
    result = engine.run("Brief me", files=[Document("r.txt", report(3000))], plan=THREE_STEPS)
    page = page_of(engine, result)
    assert result.error in page.text("answer")
    assert "fallback" in page.text("step-1")
    assert "Writer failed" in page.text("step-3")
    assert key not in "".join(page.root.itertext())


def test_a_paused_run_says_how_to_continue(make_engine):
    engine = make_engine(approve_plan=True)
    assert "context-engine resume t1" in page_of(engine, engine.run("Hi", plan="Assistant", thread="t1")).text("answer")


def test_tool_calls_and_refusals_are_shown(make_engine, server):
    def fetch(topic: str) -> str:
        """Fetch a report."""
        return report(2000)

    server.answer = [calling("fetch", topic="Halvern"), calling("forget", key="all"), "Done."]
    engine = make_engine(budget=2000, tools=[fetch], roles={"clerk": ["Assistant", "fetch"]}, role="clerk")
    page = page_of(engine, engine.run("Look it up", plan="Assistant"))
    assert "fetch(Halvern), completed" in page.text("step-1")
    assert "forget(all), refused" in page.text("step-1")
    assert "from a tool" in page.text("sources")


def test_an_answer_from_the_knowledge_base_leads_to_its_passage(tmp_path):
    (tmp_path / "deals.md").write_text(f"# Deals\n\n{report(1000)}")
    with Engine() as engine:
        engine.ingest(["deals.md"])
        assert any(FACT in text for text in page_of(engine, engine.run("Halvern turbine?")).cited())


def test_markup_and_escape_codes_stay_text(engine, server):
    text = f"{MARKUP}\x1b[2J\0\u202e"
    server.answer = f"{text} [{MARKUP}]"
    result = engine.run(text, files=[Document(MARKUP, text)], plan=WRITE, thread=MARKUP, user=MARKUP)
    page = page_of(engine, result)
    assert (len(page.root.findall(".//script")), page.root.find(".//img")) == (1, None)
    for part in ("answer", "steps", "sources"):
        assert rf"{MARKUP}\u001b[2J\u0000\u202e" in page.text(part)


def test_the_command_writes_a_turn_of_the_users_own_thread(cli, tmp_path):
    for goal in ("Halvern contract?", "Which turbine?"):
        cli("run", goal, "-f", "-", "--thread", "t", "--user", "ana", stdin=report(1000))
    assert cli("trace", "t", "--html", "t.html", "--user", "bob").status == 2
    assert not (tmp_path / "t.html").exists()
    assert "Cannot write" in cli("trace", "t", "--html", "no/t.html").err
    assert cli("trace", "t", "--html", "t.html", "--turn", "1").out == ""
    page = Page((tmp_path / "t.html").read_text(encoding="utf-8"))
    assert page.root.find(".//h1").text == "Halvern contract?"
    assert "No model was called" in page.text("spent")
    assert any(FACT in text for text in page.cited())


@pytest.fixture
def browse(cli, tmp_path):
    """Opens a thread's page. Afterwards it must have logged nothing, and asked for nothing but itself."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    file, heard = tmp_path / "trace.html", []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:

        def opened(thread, **options):
            assert cli("trace", thread, "--html", file).status == 0
            tab = browser.new_page(offline=True, **options)
            for event in ("console", "pageerror", "dialog"):
                tab.on(event, lambda message: heard.append(message))
            tab.on("request", lambda request: heard.append(request.url))
            tab.goto(file.as_uri())
            return tab

        yield opened
    assert heard == [file.as_uri()]


def in_view(tab):
    from playwright.sync_api import expect

    expect(tab.locator(".current").first).to_be_in_viewport(ratio=0.9)
    return "".join(tab.locator(".current").all_text_contents())


@pytest.mark.slow
@pytest.mark.parametrize("width", [1400, 380])
def test_a_browser_follows_citations_by_mouse_and_keyboard(make_engine, server, browse, width):
    server.answer = f"Halvern cost $4.7 million [long.txt]. 青岚水电站的合同 [报告.txt] {MARKUP}"
    files = [Document("long.txt", MARKUP + report(250_000)), Document("报告.txt", "😀" * 99 + chinese_report(3000))]
    result = make_engine().run("Summarize", files=files, plan=plan(step("Writer", facts="$$ALL_SOURCES$$")))
    tab = browse(result.thread_id, viewport={"width": width, "height": 800}, color_scheme="dark")
    tab.click("#answer a.cite")
    assert in_view(tab) == FACT
    for key in ("Escape", "Tab", "Enter"):
        tab.keyboard.press(key)
    assert in_view(tab) == CHINESE_FACT
    assert tab.evaluate("document.documentElement.scrollWidth") == width

    colour = "getComputedStyle(document.body).backgroundColor"
    dark = tab.evaluate(colour)
    tab.press("#theme", "Enter")
    assert tab.evaluate(colour) != dark


@pytest.mark.slow
def test_a_browser_walks_the_kept_passages_and_the_map(browse):
    with Engine() as engine:
        result = engine.run("Halvern turbine?", files=[Document("r.txt", report(20_000))])
    tab = browse(result.thread_id)
    tab.click("[open] [data-by='1']")
    assert in_view(tab) == tab.locator(".sheet .kept").first.text_content()
    tab.click(".map", position={"x": 2, "y": 5})
    tab.wait_for_function("() => document.querySelector('.sheet').scrollTop === 0")


@pytest.mark.slow
def test_a_browser_follows_a_citation_into_an_annual_report(public_data, browse):
    with Engine() as engine:
        goal = "Why did Services net sales increase?"
        result = engine.run(goal, files=[public_data / "files" / "apple_2022_10k.pdf"])
    tab = browse(result.thread_id)
    first = next(line for line in result.output.splitlines() if line.endswith("]"))
    tab.click("#answer a.cite")
    assert " ".join(in_view(tab).split()) in first
    page = tab.evaluate("document.querySelector('.current').closest('div').querySelector('h4').textContent")
    assert first.endswith(f"[apple_2022_10k.pdf, {page}]")
