"""The Summarizer reduces a text toward an objective."""

from typing import Annotated, Literal, TypedDict

from ..core.material import Material, Whole
from ..core.trace import Receipt
from ..runtime.reducing import share, summarize
from ..runtime.run import Run
from ..runtime.summarizing.notes import Notes
from ..runtime.summarizing.objectives import is_exhaustive, is_translation, names_a_form


class Summary(TypedDict):
    summary: str


def summarizer(
    text_to_summarize: str,
    summary_objective: Annotated[str, "what to keep, what to leave out, and in what form", Whole],
    run: Run,
    scope: Annotated[Literal["focused", "whole", "every"], "focused if a few passages hold the answer"] = "whole",
    search_terms: Annotated[
        list[str] | None, "if focused: synonyms, the line items behind a ratio, and these in the text's language"
    ] = None,
) -> Summary:
    """Reads long text cheaply and keeps what the objective needs, with citations."""
    if run.step.reduced_input:  # the gate sent this step to the summarizer node, which has done its work
        return {"summary": text_to_summarize}
    text, name, is_answer = Material.of(text_to_summarize), "text_to_summarize", run.is_last_step
    was_asked_for = is_answer or _is_callers_plan(run) or names_a_form(summary_objective)
    if not was_asked_for and run.count(text) <= share(run):  # the next step can read it as it is
        run.give_receipt(Receipt(input=name, objective=summary_objective), text, Notes(text, kept=text.locate()))
        return {"summary": text.cited()}
    focused, terms = scope == "focused", search_terms or ()
    if is_translation(run.goal) and not focused:
        summary_objective = run.goal
    elif run.keeps_every_item and not (is_translation(run.goal) or is_exhaustive(summary_objective)):
        summary_objective = f"List every item. {summary_objective}"
    summary = summarize(
        run, name, text, summary_objective, share(run), focused=focused, terms=terms, is_answer=is_answer
    )
    return {"summary": summary}


def _is_callers_plan(run: Run) -> bool:
    """A batch gives every run the planner's one plan, which knew nothing of this text's length."""
    plan = run.state["turn"]["given_plan"]
    return plan is not None and not (isinstance(plan, dict) and plan.get("by_planner"))
