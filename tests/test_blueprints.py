import re

import pytest
from langchain_core.vectorstores import InMemoryVectorStore
from toy_embeddings import Topics

from context_engine import count_tokens
from context_engine.core.errors import InputError
from context_engine.storage.libraries import Blueprint, ContextLibrary, KnowledgeStore

HAIKU = Blueprint(name="tiny", description="A haiku", scene_goal="Catch one moment.", structure=["5", "7", "5"])


@pytest.fixture
def library(tmp_path):
    return ContextLibrary(tmp_path / "home")


@pytest.mark.parametrize(
    ("intent", "name"),
    [
        ("a suspenseful scene for children", "suspenseful-story"),
        ("keep the reader in suspense until the end", "suspenseful-story"),
        ("something to read to my kid at bedtime", "childrens-story"),
        ("explain to an engineer how the thruster works", "technical-explanation"),
        ("tell it like we're chatting with friends", "casual-summary"),
        ("a non-technical version for beginners", "casual-summary"),
        ("what an investor needs before the open", "traders-brief"),
        ("brief the executives", "executive-summary"),
        ("flag the risky clauses", "contract-review"),
        ("who owns which action after the meeting", "meeting-minutes"),
        ("draft a release for the press", "news-article"),
        ("installation steps", "how-to-guide"),
        ("summarize these papers for academics", "research-summary"),
        ("politely answer the customer about the contract", "professional-email"),
        ("写一个让人紧张的悬疑片段", "suspenseful-story"),
        ("哄孩子睡觉的小故事", "childrens-story"),
        ("讲清楚它的工作原理", "technical-explanation"),
        ("用大白话说说", "casual-summary"),
        ("给交易员看的财报要点", "traders-brief"),
        ("看看这份合同有什么坑", "contract-review"),
        ("整理今天开会的纪要", "meeting-minutes"),
        ("A 2,500-word sector report", "report"),
        ("a report for investors on semiconductor stocks", "report"),
        ("an investment memo", "memo"),
        ("a memo about the lease, for the board", "memo"),
        ("写一份三千字的行业研究报告", "report"),
        ("给投资者写一份投资备忘录", "memo"),
        ("summarize this annual report", "neutral"),
        ("总结这份年度报告", "neutral"),
        ("a poem for investors", "neutral"),
        ("给董事会写一首诗", "neutral"),
        ("an essay on market efficiency", "neutral"),
        ("a limerick about the stock market", "neutral"),
        ("写一首关于股票的诗", "neutral"),
        ("write a short, clear summary", "neutral"),
        ("translate into French", "neutral"),
        ('" OR * NEAR(', "neutral"),
        ("", "neutral"),
    ],
)
def test_an_intent_finds_the_closest_blueprint(library, intent, name):
    assert library.find(intent).name == name


def test_built_in_blueprints_are_compact_and_need_no_file(library, tmp_path):
    sizes = [count_tokens(blueprint.model_dump_json(exclude={"description"})) for blueprint in library.blueprints()]
    assert len(sizes) >= 7
    assert max(sizes) <= 150
    library.find("a thriller", user="ana")
    assert not (tmp_path / "home").exists()


def test_no_built_in_blueprint_sets_a_length_or_an_audience(library):
    setting = re.compile(
        r"\d|\b(?:two|three|five|thirty|seconds|minute|page|terse|bullets|child\w*|leader|friend)\b", re.I
    )
    for blueprint in library.blueprints():
        assert not setting.search(" ".join([blueprint.scene_goal, blueprint.style_guide, *blueprint.structure]))


def test_a_replaced_or_removed_blueprint_is_in_no_file(library, tmp_path):
    def stored():
        return b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    library.add(HAIKU)
    library.add(HAIKU.model_copy(update={"description": "A sonnet"}))
    assert b"haiku" not in stored()
    assert library.remove("tiny").name == "shared.sqlite"
    assert b"sonnet" not in stored()


def test_an_added_blueprint_is_found_listed_replaced_and_removed(library, tmp_path):
    library.add(HAIKU)
    assert ContextLibrary(tmp_path / "home").find("three haikus") == HAIKU
    library.add(HAIKU.model_copy(update={"description": "A sonnet"}))
    assert [library.find(intent).name for intent in ("haiku", "sonnet")] == ["neutral", "tiny"]
    assert [blueprint.name for blueprint in library.blueprints()].count("tiny") == 1
    library.remove("tiny")
    assert library.find("sonnet").name == "neutral"


def test_a_blueprint_hides_the_built_in_one_of_its_name_until_it_is_removed(library):
    ours = Blueprint(name="contract-review", description="Contracts, our way", scene_goal="Find the cap.")
    library.add(ours, user="ana")
    assert library.find("review this contract", user="ana") == ours != library.find("review this contract")
    library.remove("contract-review", user="ana")
    assert library.find("review this contract", user="ana") == library.find("review this contract")


@pytest.mark.parametrize(("name", "message"), [("traders-brief", "built in"), ("tiny", "No blueprint of this user")])
def test_a_user_removes_only_their_own(library, name, message):
    library.add(HAIKU)
    with pytest.raises(InputError, match=message):
        library.remove(name, user="ana")


def test_a_private_blueprint_reaches_nobody_else_and_is_forgotten(library):
    library.add(HAIKU, user="a_a")
    assert [user for user in ("a_a", "A_A", "a", "a%", "ana", None) if library.find("haiku", user) == HAIKU] == ["a_a"]
    library.forget("a_a")
    assert HAIKU not in library.blueprints("a_a")


def test_embeddings_find_a_blueprint_by_meaning_even_one_added_without_them(library, tmp_path):
    library.add(HAIKU)
    hybrid = ContextLibrary(tmp_path / "home", embeddings=Topics())
    assert [hybrid.find(intent).name for intent in ("some verse", "a thriller", "xyzzy")] == [
        "tiny",
        "suspenseful-story",
        "neutral",
    ]
    with pytest.raises(InputError, match="embedded with topics"):
        ContextLibrary(tmp_path / "home", embeddings=Topics("other")).find("some verse")


def test_the_two_libraries_keep_apart_in_one_vector_store(tmp_path):
    store = InMemoryVectorStore(Topics())
    library, knowledge = ContextLibrary(tmp_path, vector_store=store), KnowledgeStore(tmp_path, vector_store=store)
    library.add(HAIKU, user="ana")
    (tmp_path / "note.txt").write_text("The doctor is in.")
    knowledge.ingest([tmp_path / "note.txt"], user="ana")
    assert not knowledge.search("verse", user="ana").text
    assert library.find("physician", user="ana").name == "neutral"
    knowledge.forget("ana")
    assert library.find("verse", user="ana") == HAIKU
