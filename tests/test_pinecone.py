import pytest
from pinecone_server import INDEX, KEY, serve
from toy_embeddings import Topics

from context_engine.core.errors import ContextEngineError, InputError
from context_engine.storage.libraries import Blueprint, ContextLibrary, KnowledgeStore, pinecone_store

pytest.importorskip("pinecone")


@pytest.fixture
def server(monkeypatch):
    with serve(dimension=256) as server:
        monkeypatch.setenv("PINECONE_API_KEY", KEY)
        monkeypatch.setenv("PINECONE_CONTROLLER_HOST", server.url)
        yield server


@pytest.fixture
def note(tmp_path):
    (tmp_path / "note.txt").write_text("The sedan was repainted in May.")
    return tmp_path / "note.txt"


def texts(server, namespace):
    return [record["metadata"]["text"] for record in server.namespaces[namespace].values()]


@pytest.mark.parametrize("by", ["name", "host"])
def test_each_library_has_its_namespace_and_finds_by_meaning(server, tmp_path, note, by):
    store = pinecone_store(INDEX if by == "name" else server.url, Topics())
    knowledge, library = KnowledgeStore(tmp_path, vector_store=store), ContextLibrary(tmp_path, vector_store=store)
    knowledge.ingest([note])
    library.add(Blueprint(name="tiny", description="A haiku", scene_goal="Be brief."))
    assert texts(server, "KnowledgeStore") == ["The sedan was repainted in May."]
    assert texts(server, "ContextLibrary") == ["tiny: A haiku"]
    assert knowledge.search("automobile").text == "[note.txt]\nThe sedan was repainted in May."
    assert library.find("some verse").name == "tiny"


def test_a_users_records_are_private_nameless_and_erased(server, tmp_path, note):
    knowledge = KnowledgeStore(tmp_path, vector_store=pinecone_store(INDEX, Topics()))
    knowledge.ingest([note], user="ana@example.com")
    note.write_text("The doctor is in.")
    knowledge.ingest([note], user="ana")
    assert "example.com" not in str(server.namespaces)
    assert knowledge.search("automobile", user="ana@example.com").text
    assert not knowledge.search("automobile", user="ana").text
    knowledge.forget("ana@example.com")
    assert texts(server, "KnowledgeStore") == ["The doctor is in."]


@pytest.mark.parametrize(("dimension", "count"), [(4, 1100), (3072, 40)], ids=["records", "bytes"])
def test_requests_stay_within_the_limits(server, dimension, count):
    server.dimension = dimension
    store = pinecone_store(INDEX, Topics(size=dimension))
    ids = store.add_texts([f"第{number}段" for number in range(count)], namespace="n")
    assert len(server.namespaces["n"]) == count
    assert server.requests.count("/vectors/upsert") == 2
    store.delete(ids, namespace="n")
    assert not server.namespaces["n"]


def test_a_text_over_the_metadata_limit_is_refused_before_sending(server):
    with pytest.raises(InputError, match="40 KB"):
        pinecone_store(INDEX, Topics()).add_texts(["长" * 14_000])
    assert not server.requests


def test_a_user_whose_upload_was_refused_can_still_be_forgotten(server, tmp_path, note):
    knowledge = KnowledgeStore(tmp_path, vector_store=pinecone_store(INDEX, Topics(size=8)))
    with pytest.raises(ContextEngineError, match="dimension 8"):
        knowledge.ingest([note], user="ana")
    knowledge.forget("ana")
    assert knowledge.documents("ana") == []


@pytest.mark.parametrize(
    ("key", "index", "message"),
    [("", INDEX, "Set PINECONE_API_KEY"), ("bad", INDEX, "API key"), (KEY, "typo", "found")],
)
def test_a_bad_setting_gets_one_line(server, tmp_path, note, monkeypatch, key, index, message):
    monkeypatch.setenv("PINECONE_API_KEY", key)
    with pytest.raises(ContextEngineError, match=message) as error:
        KnowledgeStore(tmp_path, vector_store=pinecone_store(index, Topics())).ingest([note])
    assert "\n" not in str(error.value)


def test_a_mistyped_index_does_not_bind_the_library_to_it(server, tmp_path, note):
    with pytest.raises(ContextEngineError):
        KnowledgeStore(tmp_path, vector_store=pinecone_store("typo", Topics())).ingest([note])
    KnowledgeStore(tmp_path, vector_store=pinecone_store(INDEX, Topics())).ingest([note])
    assert KnowledgeStore(tmp_path, vector_store=pinecone_store(server.url, Topics())).search("automobile").text
