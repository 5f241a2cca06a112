"""The Summarizer reduces a text toward an objective."""

from typing import Annotated, TypedDict

from ..core.material import Material, Whole
from ..core.trace import Receipt
from ..runtime.citing.labels import COARSEST, labelled_size
from ..runtime.recording import record_receipt
from ..runtime.reducing import summarize
from ..runtime.step import Step
from ..runtime.summarizing.notes import Notes


class Condensed(TypedDict):
    summary: str


def summarizer(
    text_to_summarize: str,
    summary_objective: Annotated[str, "the facts to keep, in a few words", Whole],
    step: Step,
    search_terms: Annotated[
        list[str] | None, "for a lookup, up to six in the text's language: synonyms, a ratio's line items"
    ] = None,
) -> Condensed:
    """Reads long text cheaply."""
    text, name = Material.of(text_to_summarize), "text_to_summarize"
    was_asked_for = step.is_last or step.reducing or step.form != "text" or _is_callers_plan(step)
    if (
        not was_asked_for and step.work != "count" and labelled_size(text, each=COARSEST) <= step.share
    ):  # the next step can read it as it is
        record_receipt(step, Receipt(input=name, objective=summary_objective), text, whole := Notes.whole(text))
        return {"summary": whole.text}
    objective = step.turn.goal if step.reworks else summary_objective
    return {"summary": summarize(step, name, text, objective, search_terms or ())}


def _is_callers_plan(step: Step) -> bool:
    """A batch gives every run the planner's one plan, which knew nothing of this text's length."""
    plan = step.turn.state["turn"]["given_plan"]
    return plan is not None and not (isinstance(plan, dict) and plan.get("by_planner"))
