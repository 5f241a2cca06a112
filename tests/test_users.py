import pytest
from scripted import THREE_STEPS, WRITE
from texts import report

from context_engine import Blueprint, ContextEngineError, Document, InputError
from context_engine.storage.namespace import Namespace

USERS = ["ana", "Ana", "ana@example.com", "ana@example.com.au", "an_", "an%", "*", "nobody", "安娜"]


def test_a_profile_shapes_the_planner_and_the_writer_in_every_thread(make_engine, server):
    server.planner = THREE_STEPS
    make_engine().profiles.set("ana", "Tone", "playful")
    for user in ("ana", "ana", "ben", None):
        server.requests.clear()
        make_engine().run("Summarize", files=[Document("a", "Rain fell.")], user=user)
        assert ["tone: playful" in seen.text for seen in server.requests] == [user == "ana"] * 2


def test_users_with_look_alike_ids_see_only_their_own(engine, server):
    for number, user in enumerate(USERS):
        engine.profiles.set(user, "mark", f"mark-{number}.")
        engine.run("Write", files=[Document("a", f"Source {number}.")], plan=WRITE, user=user, thread=f"t{number}")
    engine.forget("ana")
    assert engine.profiles.get("ana") == {} and engine.threads.all("ana") == [] and engine.profiles.get(None) == {}
    for number, user in list(enumerate(USERS))[1:]:
        assert engine.profiles.get(user) == {"mark": f"mark-{number}."}
        assert [info.thread_id for info in engine.threads.all(user)] == [f"t{number}"]
        assert list(engine.threads.sources(f"t{number}", user).values()) == [f"Source {number}."]


@pytest.mark.parametrize("stranger", ["ben", None])
def test_a_thread_belongs_to_its_user(engine, server, stranger):
    engine.run("Write", plan="Writer", user="ana", thread="t")
    with pytest.raises(InputError, match="another user"):
        engine.run("Repeat it", plan="Writer", user=stranger, thread="t")
    for reach in (engine.threads.trace, engine.threads.sources, engine.threads.delete, engine.resume):
        with pytest.raises(InputError, match="another user"):
            reach("t", user="ben")
    assert len(server.requests) == 1


def test_erasing_a_user_leaves_none_of_their_bytes(engine, server, tmp_path):
    mark = "Zq7xKestrel"
    server.summarizer = server.answer = f"About {mark}."
    (tmp_path / "own.txt").write_text(f"{mark} is private.")
    engine.ingest([tmp_path / "own.txt"], user="ana@example.com")
    engine.blueprints.add(Blueprint(name=mark, description=mark, scene_goal=mark), "ana@example.com")
    engine.profiles.set("ana@example.com", "pet", mark)
    engine.run(
        f"Summarize {mark}", files=[Document("a", report(9000, fact=mark))], plan=THREE_STEPS, user="ana@example.com"
    )

    def stored():
        return b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())

    assert mark.encode() in stored()
    engine.forget("ana@example.com")
    assert mark.encode() not in stored() and b"ana@example.com" not in stored()


def test_data_of_a_later_format_is_refused_and_left_alone(make_engine):
    Namespace(make_engine().turns.graph.store, ("context_engine", "format")).put("version", 99)
    with pytest.raises(ContextEngineError, match="format 99"):
        make_engine().run("Write", plan="Writer")


def test_an_empty_user_id_is_refused_rather_than_taken_for_no_user(engine):
    engine.run("Write", plan="Writer", user="ana", thread="t")
    for act, what in [(engine.ingest, ["."]), (engine.search, "rain"), (engine.run, "Write"), (engine.resume, "t")]:
        with pytest.raises(InputError, match="user"):
            act(what, user="")
