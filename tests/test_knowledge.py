import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.vectorstores import InMemoryVectorStore
from toy_embeddings import Topics

from context_engine import count_tokens, readers
from context_engine.core.errors import ContextEngineError, InputError, StorageError
from context_engine.readers import read
from context_engine.storage.libraries import KnowledgeStore, fulltext

FILLER = "".join(f"Shift {number} ended quietly and the lamps were put out.\n\n" for number in range(120))


class MappingFilter(InMemoryVectorStore):
    def similarity_search(self, query, k=4, filter=None):
        wanted = dict(filter or {}).items()
        return super().similarity_search(query, k, filter=lambda hit: wanted <= hit.metadata.items())


class IgnoredFilter(InMemoryVectorStore):
    def similarity_search(self, query, k=4, filter=None):
        return super().similarity_search(query, k)


class ForeignFilter(InMemoryVectorStore):
    def similarity_search(self, query, k=4, filter=None):
        if filter is not None:
            raise TypeError("filter must be an expression")
        return super().similarity_search(query, k)


STORES = [InMemoryVectorStore, MappingFilter, IgnoredFilter, ForeignFilter]


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def store(home):
    return KnowledgeStore(home)


@pytest.fixture(params=[None, *STORES], ids=lambda kind: kind.__name__ if kind else "embedded")
def hybrid(request, home):
    return KnowledgeStore(home, embeddings=Topics(), vector_store=request.param and request.param(Topics()))


def python(code, *args, **options):
    start = "import sys, pathlib\nfrom context_engine.storage.libraries import KnowledgeStore\n"
    return subprocess.Popen([sys.executable, "-c", start + code, *map(str, args)], **options)


def test_reading_an_empty_library_creates_nothing(store, home):
    assert (store.search("anything", user="ana").text, store.documents("ana")) == ("", [])
    assert store.overview("ana") == (0, [])
    store.forget("ana")
    assert not home.exists()


def test_search_cites_the_place_in_each_document(store, write):
    report = write("report.md", f"# Shifts\n\n{FILLER}# Risks\n\nOur suppliers are few.\n\n# More\n\n{FILLER}")
    store.ingest([report, write("memo.txt", "One supplier went bankrupt."), write("other.txt", FILLER)])
    found = store.search("supplier", budget=200)
    kept = {passage.label: read(passage.path).text[passage.start : passage.end] for passage in found.passages}
    assert "Our suppliers are few." in kept["report.md, Risks"]
    assert kept["memo.txt"] == "One supplier went bankrupt."
    assert all(f"[{label}]\n" in found.text for label in kept)
    assert "other.txt" not in found.text


@pytest.mark.parametrize("query", ["木星的磁场有多强？", "磁场", "猫", "juno", "探测器"])
def test_chinese_is_searched_without_spaces(store, write, query):
    store.ingest([write("a.txt", "JUNO探测器测得木星磁场远强于地球，连猫都知道。"), write("b.txt", "今天吃饺子。")])
    assert {passage.name for passage in store.search(query).passages} == {"a.txt"}


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("แมวกินปลาทุกวัน", "ปลา"),
        ("किताब मेज़ पर है।", "किताब"),
        ("東京タワーに登った。", "タワー"),
        ("Le café ferme.", "CAFE"),
    ],
)
def test_other_scripts_and_accents_are_searched(store, write, text, query):
    store.ingest([write("a.txt", text), write("b.txt", "Otters swim.")])
    assert store.search(query).text == f"[a.txt]\n{text}"


def test_the_document_that_names_the_subject_elsewhere_is_preferred(store, write):
    rivals = [write(f"{number}.txt", "Dividend: the dividend was raised.") for number in range(60)]
    store.ingest([*rivals, write("z.txt", f"Zenith plc.\n\n{FILLER * 2}The dividend was cut.\n\n{FILLER}")])
    assert "The dividend was cut." in store.search("Zenith dividend", budget=1000).text


STAFF = {"Aldora": "1,204", "Brenwick": "88,300", "Corvane": "517"}
LOUD = "".join(f"Brenwick employees, unlike Aldora employees, got prize {number}.\n\n" for number in range(3))
LOUD += "".join(f"Brenwick thanks the employees of depot {number}.\n\n" for number in range(300))


@pytest.fixture(params=["name", "opening", "text"])
def companies(request, store, write):
    """Three reports that name their company in one way only. The second speaks of employees throughout."""
    for number, (company, staff) in enumerate(STAFF.items()):
        cover = f"{company} Ltd, annual report.\n\n" if request.param == "opening" else ""
        aside = f"The firm has traded as {company} since May.\n\n" if request.param == "text" else ""
        text = f"{cover}{FILLER}{aside}{FILLER}We have {staff} employees.\n\n{FILLER}"
        name = f"{company.upper()}_2024.txt" if request.param == "name" else f"{number}.txt"
        store.ingest([write(name, text + (LOUD if number == 1 else ""))])
    store.ingest([write(f"memo{n}.txt", f"Many employees, and more employees, use door {n}.") for n in range(30)])
    return store


@pytest.mark.parametrize("spell", [str, str.lower])
def test_a_query_that_names_several_subjects_covers_each(companies, spell):
    found = companies.search(spell("How many employees do Aldora, Brenwick and Corvane have?"), budget=1000)
    assert [text for text in (STAFF["Aldora"], "Brenwick", STAFF["Corvane"]) if text not in found.text] == []
    assert (found.unanswered, found.unknown_names) == ([], [])


def test_a_chinese_query_that_names_several_subjects_covers_each(store, write):
    staff = {"青禾食品": "1204", "远帆航运": "88300", "松岭制药": "517"}
    filler = "".join(f"第{number}班平安结束，灯已熄灭。\n\n" for number in range(150))
    loud = "".join(f"远帆航运感谢第{number}队的员工，员工们很高兴。\n\n" for number in range(300))
    for number, (company, count) in enumerate(staff.items()):
        text = f"{company}年度报告\n\n{filler}本公司现有员工{count}人。\n\n{filler}"
        store.ingest([write(f"{number}.txt", text + (loud if number == 1 else ""))])
    found = store.search("青禾食品、远帆航运和松岭制药现有多少员工？", budget=800)
    assert [count for count in staff.values() if count not in found.text] == []


def test_a_name_made_of_common_words_does_not_claim_the_documents_that_use_them(store, write):
    usage = "".join(f"In general, rule {number} is for general use.\n\n" for number in range(150))
    store.ingest([write(f"memo{number}.txt", "Nothing of note.") for number in range(20)])
    store.ingest([write("generalfoods.txt", "General Foods bakes. " * 9 + f"{FILLER}We have 310 employees.")])
    store.ingest([write("1.txt", f"Corvane Ltd, a rival of General Foods.\n\n{usage}Corvane has 517 employees.")])
    store.ingest([write("2.txt", usage + LOUD)])
    text = store.search("How many employees do General Foods and Corvane have?", budget=500).text
    assert "310 employees" in text
    assert "517 employees" in text


def test_a_subject_does_not_hide_an_answer_in_another_document(store, write):
    store.ingest([write("lisbon.txt", f"Lisbon office.\n\n{FILLER}"), write("a.txt", "Hotel allowance: 140 a night.")])
    store.ingest([write("b.txt", f"{FILLER}A shift in Lisbon ended with a fire.\n\n{FILLER}")])
    assert "140 a night" in store.search("What is the hotel allowance in Lisbon?", budget=600).text
    assert "with a fire" in store.search("How did a shift in Lisbon end?", budget=600).text


def test_queries_share_the_budget_and_the_unanswered_are_named(store, write):
    store.ingest(
        [write("a.txt", FILLER * 3), write("b.txt", "Otters swim. Herons wade."), write("juno.txt", "It flew.")]
    )
    queries = ["lamps", "otters", "herons", "quokkas", "lamps at Zorbex", "Juno xylophones"]
    found = store.search(queries, budget=600)
    assert found.text.count("Otters swim.") == found.text.count("Herons wade.") == 1
    assert "lamps" in found.text
    assert count_tokens(found.text) <= 600
    assert (found.unanswered, found.unknown_names) == (queries[3:], ["Zorbex"])


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        ("LEASE", {"Lease [1].txt"}),
        ("lease [1].txt", {"Lease [1].txt"}),
        (["*.MD", "lease"], {"Lease [1].txt", "cafe\u0301.md"}),
        ("café", {"cafe\u0301.md"}),
        ("2023/*", {"a.txt"}),
        ("2023", {"a.txt"}),
    ],
)
def test_patterns_choose_the_documents(hybrid, write, patterns, names):
    hybrid.ingest(
        [write(name, f"The sedan of {name} is red.") for name in ("Lease [1].txt", "cafe\u0301.md", "2023/a.txt")]
    )
    for query in ("red", "automobile"):
        assert {passage.name for passage in hybrid.search(query, documents=patterns).passages} == names


def test_each_document_of_a_pattern_is_heard_beside_a_loud_one(store, write):
    loud = "".join(
        f"The governing law of schedule {number} is the governing law of Malta.\n\n" for number in range(200)
    )
    store.ingest([write(f"{n}.md", f"{FILLER}The law of Ruritania{n} applies.\n\n{FILLER}") for n in range(3)])
    store.ingest([write("loud.md", loud)])
    for patterns in ("*.md", ["0", "1", "2", "loud"]):
        text = store.search("governing law", documents=patterns, budget=900).text
        assert [word for word in ("Ruritania0", "Ruritania1", "Ruritania2", "Malta") if word not in text] == []


def test_a_shared_and_a_private_version_of_one_file_are_not_mixed(store, write):
    store.ingest([write("a.txt", "The fee is 100.")])
    store.ingest([write("a.txt", "The fee is 250 a month.")], user="ana")
    assert store.search("fee", user="ana").text == "[a.txt]\nThe fee is 250 a month.\n[a.txt]\nThe fee is 100."


def test_a_pattern_that_matches_nothing_is_an_error_that_shows_no_private_name(store, write):
    store.ingest([write("a.txt", "Otters swim.")])
    store.ingest([write("diary.txt", "Otters bite.")], user="ana")
    with pytest.raises(InputError, match=r"matches 'diary'\. Give part of a stored name, such as a\.txt\.$"):
        store.search("otters", documents=["a.txt", "diary"])
    assert store.search("quokkas", documents="a.txt").text == ""


def test_the_overview_counts_and_names_what_a_user_may_see(store, write):
    store.ingest([write(f"{number}.txt", "Shared.") for number in range(4)])
    store.ingest([write("mine.txt", "Private.")], user="ana")
    assert store.overview("ana", limit=3) == (5, ["mine.txt", "3.txt", "2.txt"])
    assert store.overview("bo") == (4, ["3.txt", "2.txt", "1.txt", "0.txt"])


def test_nothing_relevant_gives_nothing_and_terms_widen_the_search(store, write):
    store.ingest([write("a.txt", FILLER + "The turnover doubled.")])
    assert store.search("What is the revenue?").text == ""
    assert "The turnover doubled." in store.search("What is the revenue?", terms=["turnover"]).text


def test_a_row_deep_in_a_table_comes_with_its_header(store, write):
    rows = "".join(f"| Depot {number} | {number * 7} |\n" for number in range(600))
    table = f"Stock by site\n\n| Site | Pallets |\n|---|---|\n{rows}| Zanzibar | 31 |\n{rows}"
    store.ingest([write("t.md", FILLER + table)])
    for budget in (150, 5000):
        text = store.search("Zanzibar", budget=budget).text
        assert text.startswith("[t.md")
        above, below = text[text.index("| Site | Pallets |") :].split("| Zanzibar | 31 |")
        assert "…" in above
        assert "…" in below


def test_distant_parts_of_a_document_do_not_read_as_neighbours(store, write):
    halves = [" ".join(f"The {word} pump number {n} is sound." for n in range(150)) for word in ("red", "blue")]
    path = write("a.txt", f"{halves[0]}\n\n{FILLER * 3}{halves[1]}")
    store.ingest([path])
    found = store.search("pump", budget=6000)
    assert "…" in found.text[found.text.rindex("red pump") : found.text.index("blue pump")]


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stocked")
    (folder / "a.md").write_text(f"# One\n\n{FILLER}# 二\n\n汽车的灯坏了。NEAR AND NOT a sedan.\n\n{FILLER}", "utf-8")
    (folder / "b.txt").write_text("The doctor lit the lamps. " * 80)
    stores = KnowledgeStore(folder / "plain"), KnowledgeStore(folder / "hybrid", embeddings=Topics())
    for store in stores:
        store.ingest([folder / "a.md", folder / "b.txt"])
    return stores


WORDS = st.sampled_from(
    ["lamps", "automobile", "汽车", "7", '"', "*", "NEAR(", "AND", "text:", "-", "^", "\0", "\ud800"]
)


@given(st.lists(WORDS | st.text(max_size=5), max_size=6), st.integers(1, 900), st.booleans())
def test_any_query_is_text_and_gives_verbatim_spans_within_the_budget(stocked, words, budget, embedded):
    found = stocked[embedded].search([" ".join([*words, "doctor"]), *words[:2]], budget=budget, terms=words)
    assert count_tokens(found.text) <= budget
    assert found.passages or budget < 60
    for passage in found.passages:
        assert passage.text == read(passage.path).text[passage.start : passage.end]
        assert passage.text in found.text
        assert passage.label == ", ".join(filter(None, [passage.name, passage.place]))


@pytest.mark.parametrize("query", ["lamps", "lamps shift", "zebra lamps"])
def test_words_too_common_to_score_everywhere_still_find_passages(store, write, monkeypatch, query):
    monkeypatch.setattr(fulltext, "_MOST_SCORED", 3)
    store.ingest([write("a.txt", FILLER + "A zebra ran by.")])
    assert query.split()[0] in store.search(query).text


def test_ingest_skips_unchanged_replaces_changed_and_goes_past_bad_files(store, write):
    same, changed, bad = write("a.txt", "Otters swim."), write("b.txt", "Herons wade."), write("c.pdf", "%PDF-1.7 cut")
    assert store.ingest([same.parent]).added == [same, changed]
    write("b.txt", "Cranes wade.")
    new, heard = write("d.txt", "Moles dig."), []
    report = store.ingest([same.parent], progress=lambda path, outcome: heard.append(outcome))
    assert (report.unchanged, report.replaced, report.added) == ([same], [changed], [new])
    assert [(path, "c.pdf" in message) for path, message in report.failed] == [(bad, True)]
    assert heard == ["unchanged", "replaced", "failed", "added"]
    assert (store.search("herons").text, store.search("wade").text) == ("", "[b.txt]\nCranes wade.")


def test_files_of_one_name_are_told_apart_and_removed_by_path(store, write):
    first, second = write("2023/q/report.txt", "Sales fell."), write("2024/q/report.txt", "Sales rose.")
    store.ingest([first, second])
    assert {p.label for p in store.search("sales").passages} == {"2023/q/report.txt", "2024/q/report.txt"}
    with pytest.raises(InputError, match="Several documents"):
        store.remove("report.txt")
    store.remove("2023/q/report.txt")
    assert store.search("sales").text == "[report.txt]\nSales rose."
    second.unlink()
    store.remove(second)
    with pytest.raises(InputError, match="No shared document"):
        store.remove("report.txt")


def test_users_see_shared_and_their_own(store, write):
    users = ["ana", "Ana", "ana@example.com", "an_", "an%", "shared", "../ana"]
    for number, user in enumerate([*users, None]):
        store.ingest([write(f"{number}.txt", f"The password is p{number}.")], user=user)
    for number, user in enumerate([*users, None]):
        assert {p.name for p in store.search("password", user=user).passages} == {f"{number}.txt", "7.txt"}
        assert {(d.name, d.user) for d in store.documents(user)} == {(f"{number}.txt", user), ("7.txt", None)}
    with pytest.raises(InputError, match="of this user"):
        store.remove("7.txt", user="ana")
    with pytest.raises(InputError, match="empty"):
        store.ingest([write("x.txt", "Meant to be private.")], user="")


def test_forget_leaves_no_readable_remains_even_beside_an_open_reader(hybrid, write, home):
    hybrid.ingest([write("diary.txt", "Quokka secrets.")], user="ana")
    (file,) = home.rglob("*.sqlite")
    with closing(sqlite3.connect(file)) as reader:
        reader.execute("SELECT * FROM documents").fetchall()
        hybrid.ingest([write("diary.txt", "More quokka secrets.")], user="ana")
        hybrid.ingest([write("kept.txt", "Wombat facts.")], user="an")
        assert hybrid.forget("ana") == file
        left = remains(home)
    assert [word for word in (b"quokka", b"diary", b"wombat") if word in left] == [b"wombat"]
    assert hybrid.documents("ana") == []


def remains(home):
    return b"".join(path.read_bytes().lower() for path in home.rglob("*") if path.is_file())


@pytest.fixture
def stocked_with_a_secret(store, write, home):
    """Another process has the file open, so that its log is not deleted after each call."""
    store.ingest(
        [write("a.txt", FILLER), write("zdiary.txt", f"{FILLER}Quokka 袋鼠.\n\n{FILLER}"), write("c.txt", FILLER)]
    )
    with closing(sqlite3.connect(home / "knowledge/shared.sqlite", isolation_level=None)) as other:
        other.execute("SELECT * FROM documents").fetchall()
        yield other


def test_a_removed_document_is_in_no_file_and_the_command_names_the_database(cli, stocked_with_a_secret, store, home):
    done = cli("knowledge", "remove", "zdiary.txt")
    assert [word for word in ("uokka", "袋鼠", "diary") if word.encode() in remains(home)] == []
    assert (done.status, str(home / "knowledge/shared.sqlite") in done.err) == (0, True)
    assert "lamps" in store.search("lamps", documents="c.txt").text


def test_a_replaced_text_is_in_no_file(cli, stocked_with_a_secret, write, home):
    done = cli("ingest", write("zdiary.txt", "Nothing to tell."))
    assert b"uokka" not in remains(home)
    assert str(home / "knowledge/shared.sqlite") in done.err


def test_erasing_beside_a_busy_reader_says_so_and_is_finished_by_the_same_call(
    stocked_with_a_secret, store, home, monkeypatch
):
    monkeypatch.setattr("context_engine.storage.files.READER_SECONDS", 0)
    stocked_with_a_secret.execute("BEGIN").execute("SELECT * FROM passages").fetchall()
    with pytest.raises(StorageError, match="not done"):
        store.remove("zdiary.txt")
    stocked_with_a_secret.execute("COMMIT")
    store.remove("zdiary.txt")
    assert b"uokka" not in remains(home)
    with pytest.raises(InputError, match="No shared document"):
        store.remove("zdiary.txt")


@pytest.mark.parametrize("room", [0, 40_000, 80_000, 130_000])
def test_erasing_on_a_full_disk_is_done_or_says_that_it_is_not(stocked_with_a_secret, store, home, room):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(StorageError, match=r"not done.*(?i:free)"):
            store.remove("zdiary.txt")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    store.remove("zdiary.txt")
    assert b"uokka" not in remains(home)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_other_accounts_cannot_read_a_library_in_a_folder_that_was_open(store, write, home):
    (home / "knowledge").mkdir(mode=0o755, parents=True)
    store.ingest([write("a.txt", "Otters swim.")])
    assert [path for path in home.rglob("*") if path.stat().st_mode & 0o077] == []


def test_what_was_not_read_is_reported_at_each_ingest(cli, store, write, monkeypatch):
    sentence = "Page 2 of a.txt is a picture, and was not read."
    monkeypatch.setattr(readers, "read", lambda path: readers.Document("a.txt", "Otters swim.", (), (sentence,)))
    path = write("a.txt", "Otters swim.")
    assert store.ingest([path]).skipped == [(path, sentence)]
    again = cli("ingest", path)
    assert (again.status, again.out) == (0, "0 added, 0 replaced, 1 unchanged, 0 failed\n")
    assert f"Warning: {sentence}" in again.err
    had_ocr = readers.can_recognise()
    monkeypatch.setattr(readers, "can_recognise", lambda: not had_ocr)
    assert store.ingest([path]).replaced == [path]


def test_newer_readers_read_a_file_again_and_only_changed_text_is_embedded(home, write, monkeypatch):
    model, paths = Topics(), [write("a.txt", "A dose is 50 μg."), write("b.txt", "Otters swim.")]
    store = KnowledgeStore(home, embeddings=model)
    with monkeypatch.context() as old:
        old.setattr(readers, "VERSION", 1)
        old.setattr(readers, "read", lambda path: readers.Document(path.name, read(path).text.replace("μ", "")))
        store.ingest(paths)
    assert store.ingest(paths).replaced == store.ingest(paths).unchanged == paths
    assert store.search("dose").text == "[a.txt]\nA dose is 50 μg."
    assert model.embedded.count("Otters swim.") == 1


def test_threads_share_a_library_from_its_first_use(home, write):
    def work(number):
        store, user = KnowledgeStore(home), [None, "ana"][number % 2]
        store.ingest([write(f"{number}.txt", f"Lighthouse {number} is lit.")], user=user)
        return store.search("lighthouse", user=user).text

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(work, range(32)))
    assert len(KnowledgeStore(home).documents("ana")) == 32


@pytest.mark.slow
def test_processes_share_a_library_from_its_first_use(store, home, write):
    (folder,) = {write(f"{number}.txt", FILLER).parent for number in range(40)}
    code = "store = KnowledgeStore(sys.argv[1])\nstore.ingest([sys.argv[2]])\nassert store.search('lamps').text"
    assert [process.wait() for process in [python(code, home, folder) for _ in range(6)]] == [0] * 6
    assert len(store.documents()) == 40


@pytest.mark.slow
def test_a_killed_ingest_keeps_whole_documents_and_is_finished_by_the_next(store, home, write):
    paths = [write(f"{number:03}.txt", f"{FILLER * 4}The end of tale{number}.") for number in range(150)]
    code = "KnowledgeStore(sys.argv[1]).ingest([sys.argv[2]], progress=lambda *_: print(flush=True))"
    with python(code, home, paths[0].parent, stdout=subprocess.PIPE) as process:
        for _ in range(5):
            process.stdout.readline()
        process.kill()
    report = store.ingest(paths)
    assert 5 <= len(report.unchanged) == 150 - len(report.added) < 150
    assert all(f"tale{number}." in store.search(f"tale{number}").text for number in range(len(report.unchanged) + 1))


def test_a_search_by_words_imports_no_langchain(store, home, write):
    store.ingest([write("a.txt", "Otters swim.")])
    code = (
        "assert KnowledgeStore(sys.argv[1]).search('otters').text\nassert not any(m[:4] == 'lang' for m in sys.modules)"
    )
    assert python(code, home).wait() == 0


def test_a_file_of_another_format_or_a_damaged_one_is_refused(store, home, write):
    store.ingest([write("a.txt", "Otters swim.")])
    (file,) = home.rglob("*.sqlite")
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format 99"):
        store.search("otters")
    file.write_text("not a database" * 100)
    with pytest.raises(ContextEngineError, match="delete the file"):
        store.search("otters")


def test_meaning_alone_reaches_the_result_beside_many_matches_of_words(hybrid, write):
    hybrid.ingest([write("a.txt", FILLER), write("b.txt", "The sedan was repainted.")])
    text = hybrid.search("automobile lamps", budget=300).text
    assert "[b.txt]\nThe sedan was repainted." in text
    assert "lamps were put out" in text


@pytest.mark.parametrize("floor", [0, 2], ids=["unrelated cosines near 0", "near 0.8"])
def test_the_nearest_passage_is_left_out_when_it_is_not_close(home, write, floor):
    store = KnowledgeStore(home, embeddings=Topics(floor=floor))
    store.ingest([write("a.txt", FILLER), write("b.txt", "The sedan was repainted.")])
    assert store.search("physician").text == ""
    assert store.search("automobile").text == "[b.txt]\nThe sedan was repainted."


def test_another_users_vectors_neither_leak_nor_crowd_out(hybrid, write):
    hybrid.ingest([write(f"bo/{number}.txt", "automobile") for number in range(40)], user="bo")
    hybrid.ingest([write("mine.txt", "The doctor has a sedan.")], user="ana")
    assert hybrid.search("automobile", user="ana").text == "[mine.txt]\nThe doctor has a sedan."
    assert hybrid.search("automobile").text == ""


def test_replacing_removing_and_forgetting_reach_the_vector_store(home, write):
    vectors = InMemoryVectorStore(Topics())
    store = KnowledgeStore(home, vector_store=vectors)
    store.ingest([write("a.txt", "Old."), write("b.txt", "Gone.")])
    store.ingest([write("c.txt", "Private.")], user="ana")
    store.ingest([write("a.txt", "New.")])
    store.remove("b.txt")
    with pytest.raises(InputError, match="copy of this in InMemoryVectorStore"):
        KnowledgeStore(home).forget("ana")
    store.forget("ana")
    assert [record["text"] for record in vectors.store.values()] == ["New."]


@pytest.mark.parametrize("other", [Topics("other"), Topics(size=64), Topics(floor=2)], ids=["name", "size", "weights"])
def test_two_embedding_models_are_never_mixed(home, write, other):
    KnowledgeStore(home, embeddings=Topics()).ingest([write("a.txt", "The sedan was repainted.")])
    store = KnowledgeStore(home, embeddings=other)
    with pytest.raises(InputError, match="embedded with topics"):
        store.search("sedan")
    with pytest.raises(InputError, match="embedded with topics"):
        store.ingest([write("b.txt", "More.")], user="ana")
    assert KnowledgeStore(home).search("sedan").text
    store.remove("a.txt")
    assert store.ingest([write("b.txt", "More.")]).added


def test_what_a_failed_model_left_is_embedded_once_by_the_next_ingest(home, write, monkeypatch, caplog):
    model, path = Topics(), write("a.txt", "The sedan was repainted.")
    store = KnowledgeStore(home, embeddings=model)
    with monkeypatch.context() as patch:
        patch.setattr(model, "embed_documents", lambda texts: 1 / 0)
        with pytest.raises(ContextEngineError, match="embedding model topics failed"):
            store.ingest([path])
    assert store.search("sedan").text
    assert "not embedded" in caplog.text
    assert store.ingest([path]).unchanged == store.ingest([path]).unchanged == [path]
    assert store.search("automobile").text
    assert model.embedded.count("The sedan was repainted.") == 1
