"""Agents that another distribution ships, found by Python's own reading of its metadata."""

import sys

import pytest
from scripted import plan, step

from context_engine import AgentRegistry, InputError

MODULE = '''
from context_engine import Run

def review(clause: str, run: Run) -> str:
    """Flags risky contract clauses."""
    return run.ask("You are a lawyer.", clause)

def undocumented(clause: str) -> str:
    return clause
'''


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays out a distribution as an installer does, on `sys.path`."""

    def lay_out(entry, name="acme_legal"):
        info = tmp_path / "site" / f"{name}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[context_engine.agents]\n{entry}\n")
        (info.parent / "acme_legal.py").write_text(MODULE)
        monkeypatch.syspath_prepend(info.parent)

    yield lay_out
    sys.modules.pop("acme_legal", None)


def test_an_installed_agent_reaches_the_planner_and_runs(install, server, make_engine):
    install("Legal = acme_legal:review")
    server.planner, server.answer = plan(step("Legal", clause="Liability is unlimited.")), "Risky."
    result = make_engine().run("Check the liability clause")
    assert "Legal: Flags risky contract clauses. Inputs: clause" in server.of("planner")[0].text
    assert server.of("answer")[0].texts == ["You are a lawyer.", "Liability is unlimited."]
    assert (result.output, result.ledger.calls) == ("Risky.", 2)


def test_an_installed_agent_is_listed_by_the_command_line(install, cli):
    assert "Legal" not in cli("agents").out
    install("Legal = acme_legal:review")
    assert "Flags risky contract clauses." in cli("agents").out


def test_roles_govern_an_installed_agent(install, server, make_engine):
    install("Legal = acme_legal:review")
    engine = make_engine(roles={"clerk": ["Writer"]})
    result = engine.run("Check it", role="clerk", plan=plan(step("Legal", clause="Any.")))
    assert "may not use Legal" in result.error
    assert not server.requests


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("Writer = acme_legal:review", "Two agents are called Writer. Rename the one at acme_legal:review"),
        ("Legal = acme_legal:gone", "Cannot load the agent at acme_legal:gone"),
        ("Legal = no_such_module:review", "Mend or uninstall it"),
        ("Legal = acme_legal:undocumented", "Give its function a docstring"),
    ],
)
def test_a_faulty_entry_point_is_named_with_the_remedy(install, entry, words):
    install(entry)
    with pytest.raises(InputError, match=words):
        AgentRegistry()


def test_two_distributions_cannot_claim_one_name(install):
    install("Legal = acme_legal:review")
    install("Legal = acme_legal:review", name="acme_finance")
    with pytest.raises(InputError, match="Two agents are called Legal"):
        AgentRegistry()
