"""Each page's `python` and `bash` blocks run, top to bottom, against the scripted server.

A `sh` block installs something, starts a server or needs a real provider; other slow tests cover those that can run.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from scripted import THREE_STEPS

from context_engine.cli import app
from context_engine.core.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("README*.md"), *(ROOT / "docs").glob("*.md")]


def blocks(page):
    return re.findall(r"^```(python|bash)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p) and p.name != "cookbook.md"], ids=lambda page: page.name
)
def test_the_examples_of_a_page_run(page, server, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(ROOT / "run.py", tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    server.planner = lambda seen: (
        {"plan": [{"agent": "Assistant"}]} if "There are no sources" in seen.last else THREE_STEPS
    )
    namespace = {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True, timeout=300)


def test_the_reference_names_every_command_and_setting():
    reference = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    commands = [command.name or command.callback.__name__ for command in app.registered_commands]
    groups = [group.typer_instance.info.name for group in app.registered_groups]
    assert [name for name in (*commands, *groups, *Settings.model_fields) if f"`{name}" not in reference] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
def test_the_readme_shows_what_its_commands_print(tmp_path, monkeypatch):
    """An ellipsis stands for whatever is left out."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(ROOT / "run.py", tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    shown = re.findall(r"^```console\n\$ (.*?)\n(.*?)^```", (ROOT / "README.md").read_text("utf-8"), re.M | re.S)
    assert shown
    for command, output in shown:
        printed = subprocess.run(["bash", "-c", command], check=True, capture_output=True, text=True).stdout
        pattern = ".*".join(re.escape(part.strip()) for part in output.split("…"))
        assert re.fullmatch(pattern, printed.strip(), re.S), printed
