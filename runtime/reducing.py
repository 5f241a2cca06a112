"""The three strategies. The Summarizer agent and the summarizer node both reduce through `summarize`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal

from ..core.material import Material
from ..core.trace import Receipt, Span
from ..storage.namespace import digest
from .run import Run
from .summarizing import objectives
from .summarizing.notes import Notes, extract
from .summarizing.parts import SMALLEST_PART
from .summarizing.reader import SYSTEM, Reader

BRIEF = 400  # tokens of an answer that is made with no model
BLUEPRINT = 170  # tokens that a blueprint is taken to need


def summarize(
    run: Run,
    name: str,
    text: Material,
    objective: str,
    limit: int,
    *,
    focused: bool,
    terms: Sequence[str] = (),
    is_answer: bool = False,
) -> str:
    """The text reduced toward the objective, with a receipt. Only an exhaustive result may be over the limit."""
    receipt = Receipt(input=name, objective=objective)
    if run.has_model and run.settings.strategy != "extract":
        notes = _read(run, receipt, text, limit, focused, terms, is_answer)
    else:
        notes = _extract(run, text, objective, limit, terms, is_answer)
    if notes.problem:
        run.warn(f"An extract took the place of a summary, in whole or in part. {notes.problem}")
    run.give_receipt(receipt, text, notes)
    return notes.text or f"All of the text was read, and it holds nothing on this: {objective}"


def share(run: Run) -> int:
    """The tokens for a step's output: a brief, or its part of the request that a later step will make."""
    if run.is_last_step:
        return run.settings.budget if run.has_model else min(run.settings.budget, BRIEF)
    agents = [step.agent for step in run.trace.steps[:-1]]
    room = run.room - BLUEPRINT * ("Librarian" in agents)
    return max(room // max(agents.count("Summarizer") + agents.count("Researcher"), 1), SMALLEST_PART // 2)


def reader(run: Run, objective: str, limit: int, terms: Sequence[str] = ()) -> Reader:
    models, settings = run.services.models, run.settings
    model, budget = models.summarizer(settings)
    is_main = model.chat is models.main(settings).chat
    return Reader(run.caller, model, budget, objective, limit, settings.parallel_calls, is_main, terms)


def _extract(run: Run, text: Material, objective: str, limit: int, terms: Sequence[str], is_answer: bool) -> Notes:
    if objectives.is_exhaustive(objective) and run.has_model and not is_answer:
        return Notes(text.cited(), kept=text.locate())  # the Writer takes it in parts
    if objectives.is_exhaustive(objective):
        run.warn("This is an extract, so it is not the complete list or translation that was asked for.")
    if is_answer and objectives.is_summary(objective) and 1 < len(text.origins) <= limit // 50:
        each = [
            extract(text.part(at, at + whole.end), objective, limit // len(text.origins) - 1)
            for at, whole in text.origins
        ]
        return Notes("\n".join(notes.text for notes in each), kept=[span for notes in each for span in notes.kept])
    if not is_answer or run.has_model or objectives.is_summary(objective):
        return extract(text, objective, limit, terms)
    notes = extract(text, objective, limit, terms, relevant_only=True)
    if not notes.text:
        run.warn("No sentence shares a word with the goal, so this is a general extract.")
    return notes if notes.text else extract(text, "", limit)


def _read(
    run: Run, receipt: Receipt, text: Material, limit: int, focused: bool, terms: Sequence[str], is_answer: bool
) -> Notes:
    objective = receipt.objective
    model = reader(run, objective, limit, terms)
    focused = focused and run.settings.strategy == "auto" and not objectives.needs_everything(objective)
    request = (model.model.name, model.budget, run.settings.base_url, run.settings.redact, limit, focused, is_answer)
    key = digest(SYSTEM, objective, repr((request, terms, text.places, text.origins)), text)
    if saved := run.archive.cached(key):
        receipt.strategy, receipt.cached = saved["strategy"], True
        return Notes(saved["text"], [Span(*span) for span in saved["read"]])
    notes = model.first_pass(text) if focused else None
    strategy: Literal["focused", "thorough"] = "focused" if notes else "thorough"
    notes = notes or model.read_all(text, as_one=is_answer)
    receipt.strategy = strategy if notes.read or not notes.problem else "extract"
    if not notes.problem:
        run.archive.cache(key, asdict(notes) | {"strategy": strategy})
    return notes
