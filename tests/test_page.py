"""The trace page: its markup through a parser, and in the slow tests its behaviour in Chromium."""

import re
import shutil
import tarfile
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import TreeBuilder

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import THREE_STEPS, WRITE, calling, failure
from texts import CHINESE_FACT, FACT, chinese_report, report

from context_engine import Document, Engine
from context_engine.core.material import Material
from context_engine.core.settings import Options
from context_engine.core.trace import Call, Citation, Doubt, ExecutionTrace, Receipt, Source, Span
from context_engine.page import render
from context_engine.readers.document import by_place

MARKUP = """</pre></title></script><script>document.title='hit'</script><img src=x onerror="alert(1)">{{ 7*7 }}"""
PAGES = ["Apples are red. Plums are blue.", "Cats purr. Dogs bark loudly.", "😀 雨水很多。青岚很远。", "Ice is cold."]
BOOK = Document("a, b.pdf", *by_place((f"p. {number}", text) for number, text in enumerate(PAGES, 1)))
TABLE = {"table", "thead", "tbody", "tr", "th", "td"}
NOTES = Document("notes.md", *by_place([("Risks, and how to meet them", "Floods come."), ("Costs", "Rent is high.")]))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self._tree = TreeBuilder()
        self.feed(html)
        self.root = self._tree.close()

    def handle_starttag(self, tag, attributes):
        self._tree.start(tag, dict(attributes))
        if tag in ("meta", "img", "br", "hr"):
            self._tree.end(tag)

    def handle_startendtag(self, tag, attributes):
        self._tree.start(tag, dict(attributes))
        self._tree.end(tag)

    def handle_endtag(self, tag):
        self._tree.end(tag)

    def handle_data(self, data):
        self._tree.data(data)

    def text(self, part):
        return " ".join("".join(self.root.find(f".//*[@id='{part}']").itertext()).split())

    def marked(self, source):
        spans = (span for span in self.root.iter("span") if span.get("id", "").startswith(f"{source}-"))
        return {int(span.get("id").split("-")[1]): span for span in spans}

    def target(self, link):
        """The text that a link highlights."""
        source, start = link.get("href")[1:].split("-")
        spans = self.marked(source)
        ranges = [range(*map(int, each.split("-"))) for each in link.get("data-spans").split()]
        assert int(start) in spans
        return "".join(span.text for at, span in spans.items() if any(at in each for each in ranges))

    def answer(self, path=""):
        return self.root.findall(f".//*[@id='answer']/div{path}")

    def cited(self):
        return [self.target(link) for link in self.answer("//sup/a")]


def page_of(engine, result):
    return Page(render(engine.threads.trace(result.thread_id), engine.threads.sources(result.thread_id)))


def made_up(answer, *documents, read=None, kept=(), status="completed", **fields):
    """The HTML of a run that gave this answer, having read these ranges of its first source, or all of every one."""
    sources = [
        Source(id=str(n), name=d.name, tokens=1, length=len(d.text), skipped=d.skipped) for n, d in enumerate(documents)
    ]
    spans = [Span(s.id, 0, s.length) for s in sources] if read is None else [Span("0", *each) for each in read]
    about = {"thread_id": "t", "turn": 1, "goal": "Why?", "mode": "model", "options": Options()}
    trace = ExecutionTrace(**about | fields, sources=sources, output=answer)
    trace.calls = [Call(purpose="Writer", model="gpt-6.2-sol", status=status, read=spans)]
    trace.receipts = [Receipt(input="facts", objective="", kept=[Span("0", *each) for each in kept])]
    return render(trace, {str(n): Material.from_source(str(n), d.text, d.labels) for n, d in enumerate(documents)})


def where(text, words):
    return text.index(words), text.index(words) + len(words)


def citing(quote, document=BOOK, source_id="0", **about):
    start, end = where(document.text, quote)
    return Citation(source=document.name, source_id=source_id, place="p. 2", start=start, end=end, quote=quote, **about)


def test_a_note_leads_to_its_exact_span_whatever_the_claim_says():
    answer = "**Loud.**[a] Far [b], and loud [c]."
    quotes = [("gs bark", "[a]"), ("青岚很远", "[b]"), ("gs bark", "[c]")]
    citations = [citing(quote, at=where(answer, bracket)) for quote, bracket in quotes]
    citations.append(citing("Rent is", NOTES, "1", at=where(answer, "[c]")))
    page = Page(made_up(answer, BOOK, NOTES, citations=citations))
    assert page.cited() == ["gs bark", "青岚很远", "gs bark", "Rent is"]
    assert [link.text for link in page.answer("//sup/a")] == ["1", "2", "1", "3"]
    assert [strong.text for strong in page.answer("//strong")] == ["Loud."]
    assert page.text("note-2") == "a, b.pdf, p. 2 青岚很远"


def test_a_run_shows_its_note_and_marks_its_wrong_sum(engine, server):
    server.answer = "It is $1,200 a month [#1], so 1,200 × 12 = **14,000** a year."
    lease = Document("lease.txt", "The rent is $1,200 a month.")
    page = page_of(engine, engine.run("What is the rent?", files=[lease], plan=WRITE))
    assert page.cited() == [lease.text]
    assert "".join(mark.text for mark in page.answer("//mark")) == "1,200 × 12 = 14,000"


def test_a_bracket_with_no_citation_stays_text():
    page = Page(made_up("Dogs bark [a, b.pdf, p. 2].", BOOK))
    assert (page.text("answer"), page.cited()) == ("Answer Dogs bark [a, b.pdf, p. 2].", [])


def test_markdown_gives_structure_but_no_markup_image_or_link():
    text = "<b>x</b> ![i](a.png) [l](javascript:x) <https://a.example> &#x202e; 2*3*4"
    page = Page(made_up(f"## Head\n\n- **收入：**增长\n\n| a |\n|--:|\n| 1 |\n\n{text}"))
    assert {each.tag for each in page.answer("//*")} == {"h2", "ul", "li", "strong", "p"} | TABLE
    assert page.answer("/p")[0].text == text
    assert page.answer("//td")[0].attrib == {"class": "right"}


def test_an_extract_is_shown_word_for_word():
    text = "# of shares: *restated*\n1. __x__"
    assert [item.text for item in Page(made_up(f"- {text}\n- <b>", mode="extractive")).answer("//li")] == [text, "<b>"]


def test_a_list_keeps_its_own_numbers():
    assert [item.get("value") for item in Page(made_up("3. Rent\n7. Notice")).answer("//li")] == ["3", "7"]


def test_a_doubt_is_marked_even_across_bold_text():
    answer = "So 5 + 3 = **9 units** in all."
    page = Page(made_up(answer, doubts=[Doubt(kind="arithmetic", text="5 + 3 = 9", at=where(answer, "5 + 3 = **9"))]))
    assert [mark.text for mark in page.answer("//mark")] == ["5 + 3 = ", "9"]


def test_each_field_of_a_schema_has_its_note_and_its_doubt():
    citations, doubts = [citing("Cats", field="pets.0.name")], [Doubt(kind="figure", text="7", field="count")]
    page = Page(made_up({"pets": [{"name": "*cat*"}], "count": 7}, BOOK, citations=citations, doubts=doubts))
    assert ["".join(row.itertext()) for row in page.answer("//tr")] == ["pets.0.name*cat*1", "count7"]
    assert (page.cited(), [mark.text for mark in page.answer("//mark")]) == (["Cats"], ["7"])


def test_a_note_from_the_knowledge_base_leads_to_its_quote():
    page = Page(made_up("High [x].", citations=[citing("Rent is high.", NOTES, "", at=(5, 8))]))
    assert page.answer("//sup/a")[0].get("href") == "#note-1"
    assert page.text("note-1").endswith("Rent is high.")


@pytest.mark.parametrize("status", ["completed", "rejected"])
def test_a_request_leads_to_the_passages_that_it_held_and_not_to_those_between(status):
    read = [where(BOOK.text, "Apples"), where(BOOK.text, "Ice")]
    page = Page(made_up("Red.", BOOK, read=read, status=status))
    [link] = page.root.findall(".//*[@id='steps']//a")
    assert (link.text, page.target(link)) == ("2 passages of a, b.pdf, p. 1 to p. 4", "ApplesIce")
    assert [span.text for span in page.marked("s1").values() if span.get("class") == "read"] == ["Apples", "Ice"]


def test_what_a_reader_skipped_is_shown_with_its_source():
    scan = Document("a.pdf", "Text.", skipped=("Page 2 of a.pdf is a picture.",))
    assert "Page 2 of a.pdf is a picture." in Page(made_up("Hm.", scan)).text("sources")


@given(st.text("a .\n<&😀青。", min_size=1), st.sampled_from([1, 300]), st.data())
def test_every_character_of_a_source_is_shown_once_with_its_mark(text, times, data):
    text *= times
    ranges = st.lists(st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted), max_size=4)
    read, kept = data.draw(ranges), data.draw(ranges)
    marks = ["unread"] * len(text)
    for mark, spans in (("read", read), ("kept", kept)):
        for start, end in spans:
            marks[start:end] = [mark] * (end - start)
    spans = Page(made_up("a", Document("t.txt", text), read=read, kept=kept)).marked("s1").values()
    assert "".join(span.text for span in spans) == text
    assert [span.get("class") for span in spans for _ in span.text] == marks


SCRAPS = st.lists(
    st.sampled_from([*"*`|#\n <>[]\\{}1\x01\x02", "**", "```", "- ", "\n|-|\n", "<img src=x>"]), max_size=8
)


@given(SCRAPS.map("".join), SCRAPS.map("".join))
def test_no_answer_forges_a_note_or_an_element(before, after):
    at = (len(before), len(before) + 3)
    doubts = [Doubt(kind="figure", text="", at=(at[0] // 2, at[1] + len(after) // 2))]
    html = made_up(f"{before}[x]{after}", BOOK, citations=[citing("Cats", at=at)], doubts=doubts)
    assert not re.search("[\x01-\x05]|<img", html)
    assert Page(html).cited() in ([], ["Cats"])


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
    assert f"Summarizer completed {result.trace.steps[0].work}" in page.text("step-1")
    assert "cached" not in page.text("step-1")
    assert "cached" in page_of(engine, engine.run("Brief me", files=[Document("r.txt", report(4000))])).text("step-1")


def test_a_loss_is_shown_as_a_loss(make_engine):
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
    assert server.url in page.text("answer")
    assert "fallback" in page.text("step-1")
    assert "Writer failed" in page.text("step-3")
    assert key not in "".join(page.root.itertext())


def test_a_paused_run_says_how_to_continue(make_engine):
    engine = make_engine(approve_plan=True)
    result = engine.run("Hi", plan="Assistant", thread="my plan")
    page = page_of(engine, result)
    assert "waits for approval. context-engine resume 'my plan' --approve" in page.text("answer")
    assert "stopped" not in page.text("steps")
    assert "resume" not in Page(render(result.trace, {}, is_last=False)).text("answer")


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


def test_markup_and_escape_codes_stay_text(engine, server):
    text = f"{MARKUP}\x1b[2J\0\u202e"
    server.answer = f"{text} [{MARKUP}]"
    result = engine.run(text, files=[Document(MARKUP, text)], plan=WRITE, thread=MARKUP, user=MARKUP)
    page = page_of(engine, result)
    assert (len(page.root.findall(".//script")), page.root.find(".//img")) == (1, None)
    for part in ("answer", "steps", "sources"):
        assert rf"{MARKUP}\u001b[2J\u0000\u202e" in page.text(part)


def test_every_turn_that_the_release_stored_has_a_page(tmp_path):
    with tarfile.open(Path(__file__).parent / "release" / "home.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with Engine() as engine:
        for info in engine.threads.all():
            for turn in range(1, info.turns + 1):
                trace = engine.threads.trace(info.thread_id, turn=turn)
                page = Page(render(trace, engine.threads.sources(info.thread_id)))
                assert bool(page.answer()) == bool(trace.output)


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
def browse(tmp_path):
    """Opens a page. Afterwards it must have logged nothing, and asked for nothing but itself."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    file, heard = tmp_path / "trace.html", []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:

        def opened(html, width=1400):
            file.write_text(html, encoding="utf-8")
            tab = browser.new_page(offline=True, viewport={"width": width, "height": 800}, color_scheme="dark")
            for event in ("console", "pageerror", "dialog"):
                tab.on(event, lambda message: heard.append(message))
            tab.on("request", lambda request: heard.append(request.url))
            tab.goto(file.as_uri())
            return tab

        yield opened
    assert heard == [file.as_uri()]


def in_view(tab, selector=".current"):
    from playwright.sync_api import expect

    expect(tab.locator(selector).first).to_be_in_viewport()
    return "".join(tab.locator(selector).all_text_contents())


@pytest.mark.slow
@pytest.mark.parametrize("width", [1400, 320])
def test_a_browser_follows_notes_by_mouse_and_keyboard_and_comes_back(browse, width):
    answer = f"Halvern [a]. 青岚水电站 [b] {MARKUP}\n\n| a |\n|--:|\n| 1 |"
    files = [Document("long.txt", MARKUP + report(100_000)), Document("报告.txt", "😀" * 99 + chinese_report(3000))]
    citations = [
        citing(FACT, files[0], at=where(answer, "[a]")),
        citing(CHINESE_FACT, files[1], "1", at=where(answer, "[b]")),
    ]
    tab = browse(made_up(answer, *files, citations=citations), width)
    tab.click("#answer a.cite")
    assert in_view(tab) == FACT
    for key in ("Escape", "Tab", "Enter"):
        tab.keyboard.press(key)
    assert in_view(tab) == CHINESE_FACT
    tab.go_back()
    tab.wait_for_function("() => document.querySelector('.current').id.startsWith('s1')")
    tab.go_back()
    assert in_view(tab, "#answer a.cite:focus") == "1"
    assert tab.evaluate("document.documentElement.scrollWidth") == width

    colour = "getComputedStyle(document.body).backgroundColor"
    dark = tab.evaluate(colour)
    tab.press("#theme", "Enter")
    assert tab.evaluate(colour) != dark


@pytest.mark.slow
def test_a_browser_walks_read_and_unread_text_and_highlights_only_what_a_request_held(browse):
    tab = browse(made_up("Red.", BOOK, read=[where(BOOK.text, "Apples"), where(BOOK.text, "Ice")]))
    seen = []
    for _ in range(3):
        tab.click("[data-by='1']")
        seen.append((tab.text_content(".walk output"), in_view(tab, ".here")[:8]))
    assert seen == [("1 of 4: read", "Apples"), ("2 of 4: unread", " are red"), ("3 of 4: read", "Ice")]
    tab.click(".map", position={"x": 2, "y": 5})
    assert in_view(tab, ".here") == "Apples"
    tab.click(".request summary")
    tab.click(".request a.cite")
    assert in_view(tab) == "ApplesIce"


@pytest.mark.slow
def test_a_narrow_screen_cuts_off_no_question_cost_or_name(engine, browse):
    result = engine.run("Why is it so? " * 40, files=[Document("r.txt", report(3000))], plan=THREE_STEPS)
    tab = browse(render(result.trace, engine.threads.sources(result.thread_id)), 320)
    for selector, fault in {
        "h1": "e.scrollHeight > e.clientHeight + 2",
        ".gauge > *": "e.getBoundingClientRect().right > e.closest('.row').getBoundingClientRect().right + 1",
        ".model": "e.offsetHeight > 25",
    }.items():
        assert set(tab.locator(selector).evaluate_all(f"all => all.map(e => {fault})")) == {False}, selector
