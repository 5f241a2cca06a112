"""Imports point one way, and the light commands stay light."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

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
