"""The three strategies of the Summarizer."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal

from ..core.material import Material
from ..core.trace import Receipt, Span
from ..storage.namespace import digest
from .recording import record_receipt
from .step import Step
from .summarizing.notes import Notes, extract
from .summarizing.reader import SYSTEM, Reader


def summarize(step: Step, name: str, text: Material, objective: str, terms: Sequence[str] = ()) -> str:
    """The text reduced toward the objective, with a receipt. Only work that keeps all may be over the step's share."""
    turn, receipt = step.turn, Receipt(input=step.reducing or name, objective=objective)
    if turn.has_model and turn.settings.strategy != "extract":
        notes = _read(step, receipt, text, terms)
    else:
        notes = _extract(step, text, objective, terms)
    if notes.problem:
        turn.warn(f"An extract took the place of a summary, in whole or in part. {notes.problem}")
    record_receipt(step, receipt, text, notes)
    return notes.text or f"All of the text was read, and it holds nothing on this: {objective}"


def _extract(step: Step, text: Material, objective: str, terms: Sequence[str]) -> Notes:
    turn, limit = step.turn, step.share
    if step.keeps_all and turn.has_model and not step.is_last:
        return Notes(text.cited(), kept=text.locate())  # the Writer takes it in parts
    if step.keeps_all:
        turn.warn("This is an extract, so it is not the complete list, count or translation that was asked for.")
    if step.is_last and step.work == "summarize" and 1 < len(text.origins) <= limit // 50:
        each = [
            extract(text.part(at, at + whole.end), objective, limit // len(text.origins) - 1)
            for at, whole in text.origins
        ]
        return Notes("\n".join(notes.text for notes in each), kept=[span for notes in each for span in notes.kept])
    if not step.is_last or turn.has_model or step.work == "summarize":
        return extract(text, objective, limit, terms)
    notes = extract(text, objective, limit, terms, relevant_only=True)
    if not notes.text:
        turn.warn("No sentence shares a word with the goal, so this is a general extract.")
    return notes if notes.text else extract(text, "", limit)


def _read(step: Step, receipt: Receipt, text: Material, terms: Sequence[str]) -> Notes:
    settings, archive = step.turn.settings, step.turn.archive
    model = Reader(
        step.caller, step.turn.services.models, settings, receipt.objective, step.share, step.work, step.form, terms
    )
    focused = step.work == "lookup" and settings.strategy == "auto"
    request = (model.model.name, model.budget, settings.base_url, settings.redact, step.share, focused, step.is_last)
    key = digest(
        SYSTEM, receipt.objective, repr((request, step.work, step.form, terms, text.places, text.origins)), text
    )
    if saved := archive.cached(key):
        receipt.strategy, receipt.cached = saved["strategy"], True
        return Notes(saved["text"], [Span(*span) for span in saved["read"]])
    notes = model.first_pass(text) if focused else None
    strategy: Literal["focused", "thorough"] = "focused" if notes else "thorough"
    notes = notes or model.read_all(text, as_one=step.is_last)
    receipt.strategy = strategy if notes.read or not notes.problem else "extract"
    if not notes.problem:
        archive.cache(key, asdict(notes) | {"strategy": strategy})
    return notes
