"""A real PostgreSQL, and a real Dask scheduler with two workers."""

import asyncio
import json
import os
import pickle
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest
import services
from scripted import THREE_STEPS, WRITE, failure, plan, step
from services import COMMAND, PASSWORD, running, wait_until
from texts import report, write_reports

from context_engine import Document, Engine, InputError, build_graph, run_batch
from context_engine.core.errors import ContextEngineError

pytestmark = pytest.mark.slow

TALK = plan(step("Writer", facts="$$GOAL$$"))
OUT = Path("results.jsonl")


@pytest.fixture(scope="module")
def postgres():
    if not (services.postgres_programs() and find_spec("psycopg") and find_spec("distributed")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("install PostgreSQL, and the postgres and dask extras")
    with services.postgres() as server:
        yield server


def query(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def new_database(postgres):
    query(postgres.url, f"CREATE DATABASE {(name := f'db{uuid.uuid4().hex}')}")
    return f"{postgres.url.removesuffix('postgres')}{name}"


@pytest.fixture
def url(postgres):
    return new_database(postgres)


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    url = new_database(postgres)
    variables = {"CONTEXT_ENGINE_DATABASE_URL": url, "CONTEXT_ENGINE_API_KEY": "workers-key"}
    with services.dask_cluster(tmp_path_factory.mktemp("cluster"), **variables) as cluster:
        cluster.url = url
        yield cluster


@pytest.fixture
def batch(server, tmp_path):
    server.planner = THREE_STEPS
    write_reports(tmp_path / "reports", 40)
    models = {"base_url": server.url, "model": "gpt-6.2-sol", "summarizer_model": "gpt-6-luna", "budget": 2000}
    return lambda cluster, **more: run_batch("Brief", "reports", scheduler=cluster.address, **models | more)


def lines():
    return [json.loads(line) for line in OUT.read_text().splitlines()]


def test_a_run_on_postgres_resumes_in_another_engine_and_is_deleted_whole(make_engine, server, url, tmp_path):
    server.answer = [failure(400), "The\x00answer."]
    document = Document("a.txt", f"NUL \x00 and 青岚. {report(5000)}")
    assert make_engine(database_url=url, budget=2000).run("Brief\x00", files=[document], plan=WRITE, thread="t").error
    other = make_engine(database_url=url, home=tmp_path / "elsewhere")
    assert other.resume("t").output == "The\x00answer." and len(server.of("summarizer")) == 1
    assert other.turns.graph.get_state({"configurable": {"thread_id": "t"}}).values["output"] == "The\x00answer."
    assert list(other.threads.sources("t").values()) == [document.text]
    assert query(url, "SELECT count(*) FROM checkpoints") == 1 and not list(tmp_path.rglob("engine.sqlite"))
    assert other.threads.delete_older_than(timedelta(0)) == ["t"]
    tables = ("checkpoints", "checkpoint_blobs", "checkpoint_writes", "store")
    assert [query(url, f"SELECT count(*) FROM {table}") for table in tables] == [0, 0, 0, 1]


def test_engines_share_a_new_postgres_database_and_one_thread(make_engine, url):
    def talk(engine):
        async def together():
            return await asyncio.gather(*(engine.arun(f"Hi {n}", thread=f"t{n % 5}", plan=TALK) for n in range(25)))

        return {result.status for result in asyncio.run(together())}

    engines = [make_engine(database_url=url) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(talk, engines)) == [{"completed"}] * 4
    assert [info.turns for info in engines[0].threads.all()] == [20] * 5
    assert len(engines[0].turns.graph.get_state({"configurable": {"thread_id": "t0"}}).values["messages"]) == 40


def test_postgres_serves_an_async_graph(server, url):
    from context_engine.storage.postgres import Postgres

    with closing(Postgres(url)) as database:
        graph = build_graph(checkpointer=database.checkpointer, store=database.store, base_url=server.url, plan=TALK)
        for _ in range(2):
            output = asyncio.run(graph.ainvoke({"goal": "Hi"}, {"configurable": {"thread_id": "t"}}))
    assert len(output["messages"]) == 4


def test_an_engine_outlives_a_restart_of_postgres(make_engine, postgres, url):
    engine = make_engine(database_url=url)
    engine.run("Hi", thread="t", plan=TALK)
    postgres.control("restart")
    assert engine.run("Again", thread="t", plan=TALK).trace.turn == 2


@pytest.mark.parametrize("password", ["wrong-secret", "wrong%zzsecret", "wrong secret"])
def test_no_message_shows_the_password(cli, postgres, monkeypatch, password):
    monkeypatch.setenv("CONTEXT_ENGINE_DATABASE_URL", postgres.url.replace(PASSWORD, password))
    done = cli("threads")
    assert done.status and "database" in done.err and "secret" not in done.err and done.err.count("\n") == 1


def test_the_cluster_listens_on_loopback_only(cluster):
    processes = [psutil.Process(each.pid) for each in (cluster.scheduler, *cluster.workers)]
    assert {c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}


def test_workers_need_no_shared_disk_and_get_no_secret(batch, cluster, server):
    summary = batch(cluster, api_key="clients-key", database_url=cluster.url)
    assert summary.completed == 40 and len(server.requests) == 1 + 2 * 40
    assert {seen.key for seen in server.requests} == {"Bearer workers-key"}
    logs = "".join(path.read_text() for path in cluster.folder.glob("*/log"))
    assert PASSWORD not in logs and "clients-key" not in logs
    with Engine(database_url=cluster.url) as engine:
        assert engine.threads.trace(lines()[0]["thread_id"]).status == "completed"


@pytest.mark.parametrize(
    "secret",
    [
        {"pinecone_api_key": "open-sesame"},
        {"extra_body": {"sources": [{"auth": "open-sesame"}]}},
        {"base_url": "http://127.0.0.1:{port}/sk-open-sesame/v1"},
        {"database_url": "postgresql://open-sesame@127.0.0.1:{port}/postgres"},
    ],
    ids=lambda secret: next(iter(secret)),
)
def test_no_key_of_any_kind_is_submitted_to_the_scheduler(batch, cluster, server, monkeypatch, secret):
    from distributed import Client

    submitted, submit = [], Client.submit
    monkeypatch.setattr(
        Client, "submit", lambda self, work, **more: submitted.append(work) or submit(self, work, **more)
    )
    secret = json.loads(json.dumps(secret).replace("{port}", str(server.server_port)))
    with suppress(InputError):  # the workers lack a setting that was kept back
        batch(cluster, **secret)
    assert submitted and b"open-sesame" not in pickle.dumps(submitted)


def test_when_every_worker_has_died_the_batch_says_that_it_waits(batch, server, tmp_path):
    with services.dask_cluster(tmp_path) as cluster, (log := tmp_path / "said").open("w") as said:
        command = ["batch", "Brief", "reports", "--out", OUT, "--scheduler", cluster.address, "--base-url", server.url]
        server.delay = 0.2
        with running([*COMMAND, *command], stderr=said) as process:
            wait_until(lambda: server.of("answer"))
            for worker in cluster.workers:
                worker.kill()
            wait_until(lambda: "Waiting for workers" in log.read_text(), 20)
            server.delay = 0
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--no-nanny"]
            with running([COMMAND[0], "-m", "dask", "worker", cluster.address, *local]):
                assert process.wait(180) == 0 and len(lines()) == 40


def test_the_cost_limit_holds_across_the_cluster(batch, cluster, server):
    summary = batch(cluster, max_cost=0.02)
    assert "--max-cost" in summary.stopped and summary.completed > 5 and summary.spent.cost <= 0.02
    assert summary.spent.tokens == server.input_tokens + server.output_tokens


def test_a_bad_key_stops_the_cluster_at_once(batch, cluster, server):
    server.summarizer = failure(401)
    assert "refused the key" in batch(cluster, concurrency=4).stopped and len(server.of("summarizer")) <= 4


def test_workers_stop_spending_when_the_coordinator_is_killed(batch, cluster, server):
    server.delay = 1.5
    models = ["--base-url", server.url, "--model", "gpt-6.2-sol", "--summarizer-model", "gpt-6-luna", "--budget", 2000]
    with running([*COMMAND, "batch", "Brief", "reports", "--out", OUT, "--scheduler", cluster.address, *models]):
        wait_until(lambda: server.of("summarizer"))
    time.sleep(3)
    assert not server.of("answer")
    server.delay = 0
    assert batch(cluster).completed == len(lines()) == 40 and len(server.of("planner")) == 1


def test_a_killed_worker_repeats_only_its_calls_in_flight(batch, server, url, tmp_path):
    with services.dask_cluster(tmp_path, CONTEXT_ENGINE_DATABASE_URL=url) as cluster:

        def answer(seen):
            if len(server.of("answer")) >= 20:
                cluster.workers[0].kill()
            return "The answer."

        server.answer, server.delay = answer, 0.1
        assert batch(cluster, concurrency=8).completed == 40
    assert len({line["source"] for line in lines()}) == len(lines()) == 40
    assert len(server.requests) <= 1 + 2 * 40 + 8


def test_a_cluster_with_no_database_refuses_what_needs_one_and_a_lost_scheduler_stops_it(batch, server, url, tmp_path):
    with services.dask_cluster(tmp_path) as cluster:
        for needs in ({"max_cost": 1}, {"database_url": url}, {"database_url": url.replace(PASSWORD, "a#b")}):
            with pytest.raises(InputError, match="CONTEXT_ENGINE_DATABASE_URL on each"):
                batch(cluster, **needs)
        summary = batch(cluster, on_progress=lambda done, *_: done == 5 and cluster.scheduler.kill())
        assert "is gone" in summary.stopped and len(lines()) == summary.completed >= 5
        with pytest.raises(ContextEngineError, match="No Dask scheduler"):
            batch(cluster)
