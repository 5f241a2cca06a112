import io
import os
import ssl
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from scripted import Server

PROVIDERS = ("ANTHROPIC_", "AZURE_OPENAI_", "DEEPSEEK_", "GEMINI_", "GOOGLE_", "OLLAMA_")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Each new client loads the certificates, which took a quarter of a test's time. The servers here use none.
ssl.create_default_context = cache(ssl.create_default_context)


class PlainFolders:
    """The root holds an `__init__.py`; without this, pytest imports it under the clone's folder name."""

    def pytest_collect_directory(self, path, parent):
        return pytest.Dir.from_parent(parent, path=path)


def pytest_configure(config):
    config.pluginmanager.register(PlainFolders())


@pytest.fixture
def public_data():
    """The folder of public documents that docs/benchmarks.md describes. They are not part of the project."""
    if "PUBLIC_DATA" not in os.environ:
        pytest.skip("set PUBLIC_DATA to the folder of public documents")
    return Path(os.environ["PUBLIC_DATA"])


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No test sees a real key, a `.env` file or the user's data, so none can reach a real model."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "CONTEXT_ENGINE_", "LANGSMITH_", "LANGCHAIN_", "PINECONE_", *PROVIDERS)):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CONTEXT_ENGINE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr("context_engine.models.faults.random.uniform", lambda low, high: 0.001)


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def make_engine(server):
    """Makes engines on the scripted server, and closes them."""
    from context_engine import Engine

    with ExitStack() as stack:
        defaults = {"base_url": server.url, "model": "gpt-6.2-sol", "summarizer_model": "gpt-6-luna"}
        yield lambda **parts: stack.enter_context(Engine(**defaults | parts))


@pytest.fixture
def engine(make_engine):
    return make_engine(budget=2000)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line in this process, and gives its status, standard output and standard error."""
    from context_engine.cli import main

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["context-engine", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as end:
            main()
        return SimpleNamespace(status=end.value.code, **capsys.readouterr()._asdict())

    return run
