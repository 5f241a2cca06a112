"""Imports point one way, and the light commands stay light."""

import ast
import subprocess
import sys
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.graph import START, MessagesState, StateGraph

from context_engine.core.settings import Settings
from context_engine.graph.assembly import Arguments

ROOT = Path(__file__).parent.parent
LAYERS = """cli serving batch page engine graph nodes registry specialists runtime models storage readers reduction
state core""".split()  # noqa: SIM905


def sources():
    for path in [
        *ROOT.glob("*.py"),
        *(path for init in ROOT.glob("*/__init__.py") for path in init.parent.rglob("*.py")),
    ]:
        if path not in (ROOT / "run.py", ROOT / "__init__.py"):
            yield path.relative_to(ROOT)


def imported_layers(path):
    package = ".".join(["context_engine", *path.parent.parts])
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}".split(".")[1] for alias in node.names)


def test_imports_point_down():
    upward = [
        f"{path} imports {layer}"
        for path in sources()
        for layer in imported_layers(path)
        if LAYERS.index(layer) < LAYERS.index(path.with_suffix("").parts[0])
    ]
    assert not upward


def test_counting_and_reducing_load_no_langchain():
    script = (
        "import sys, context_engine as c, context_engine.cli, context_engine.readers;"
        "c.reduce('One. Two. ' * 99, 'one', 20);"
        "print(*[name for name in sys.modules if name.startswith(('langchain', 'langgraph', 'pydantic', 'rich'))])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


def test_no_two_classes_share_a_name():
    trees = [ast.parse((ROOT / path).read_text(encoding="utf-8")) for path in sources()]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_setting_is_a_typed_argument():
    assert Settings.model_fields.keys() <= Arguments.__annotations__.keys()


def test_langgraph_still_has_the_two_internals_that_we_rely_on():
    """Intake asks the config whether there is a checkpointer, and the tool loop finds the message stream by name."""
    seen = []
    graph = (
        StateGraph(MessagesState).add_node("node", lambda state, config: seen.append(config)).add_edge(START, "node")
    )
    for saver in (None, InMemorySaver()):
        list(
            graph.compile(saver).stream({"messages": []}, {"configurable": {"thread_id": "1"}}, stream_mode="messages")
        )
    assert [bool(config["configurable"].get(CONFIG_KEY_CHECKPOINTER)) for config in seen] == [False, True]
    assert any(type(handler).__name__.startswith("StreamMessages") for handler in seen[0]["callbacks"].handlers)
