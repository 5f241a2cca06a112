"""A real PostgreSQL that stops and starts."""

import json
import os
import time
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest
import services
from scripted import THREE_STEPS
from texts import write_reports

from context_engine import ContextEngineError, run_batch

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def postgres():
    if not (services.postgres_programs() and find_spec("psycopg")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("install PostgreSQL, and the postgres extra")
    with services.postgres() as server:
        yield server


@pytest.mark.parametrize("limits", [{}, {"requests_per_minute": 60_000}])
def test_a_batch_outlasts_restarts_and_pays_for_nothing_twice(postgres, server, limits):
    def restart(done, *_):
        if done == 4:
            postgres.control("restart")
        if done == 16:
            postgres.control("stop")
            time.sleep(3)
            postgres.control("start")

    server.planner, server.delay = THREE_STEPS, 0.02
    reports = write_reports(Path("reports"), 40)
    for path in reports.iterdir():  # or the summaries of the case before would serve
        path.write_text(f"{limits}\n{path.read_text()}")
    settings = {"base_url": server.url, "model": "acme", "summarizer_model": "small", "budget": 2000, **limits}
    summary = run_batch(
        "Brief", reports, processes=0, concurrency=8, database_url=postgres.url, on_progress=restart, **settings
    )
    assert (summary.completed, summary.stopped, len(server.requests)) == (40, None, 1 + 2 * 40)
    assert len([json.loads(line) for line in Path("results.jsonl").read_text().splitlines()]) == 40


def test_a_run_keeps_its_thread_through_a_restart(postgres):
    from context_engine.storage.postgres import Postgres

    with closing(Postgres(postgres.url)) as one, closing(Postgres(postgres.url)) as other, one.holding("t"):
        postgres.control("restart")
        one.store.put(("a",), "b", {})
        with pytest.raises(ContextEngineError, match="busy"), other.holding("t", seconds=0):
            pass


def test_a_server_that_stays_away_is_an_error_with_no_password(postgres, make_engine, monkeypatch):
    monkeypatch.setattr("context_engine.storage.postgres.OUTAGE_SECONDS", 0.5)
    engine = make_engine(database_url=postgres.url)
    engine.threads.all()
    postgres.control("stop")
    try:
        with pytest.raises(ContextEngineError, match="Cannot use the database") as raised:
            engine.threads.all()
    finally:
        postgres.control("start")
    assert services.PASSWORD not in str(raised.value) and engine.run("Write", plan="Writer").status == "completed"


def test_forgetting_reaches_the_file_from_before_the_url_and_names_both(postgres, make_engine, tmp_path):
    from context_engine.storage.home import Home

    local, shared = make_engine(), make_engine(database_url=postgres.url)
    for engine in (local, shared):
        engine.profiles.set("ana", "pet", "kestrel")
    with closing(Home(shared.settings)) as home:
        places = home.forget("ana")
    assert places == [postgres.url.replace(f"engine:{services.PASSWORD}@", ""), str(tmp_path / "home/engine.sqlite")]
    assert local.profiles.get("ana") == shared.profiles.get("ana") == {}
