"""The Researcher answers from the knowledge base."""

import logging
from functools import partial
from typing import Annotated, TypedDict

from ..core.errors import BudgetError, InputError, ModelError
from ..core.material import Material, Origin
from ..core.places import GAP
from ..core.trace import Span
from ..runtime.step import Step
from ..runtime.summarizing import prompts
from ..runtime.summarizing.points import as_points
from ..runtime.summarizing.reader import Reader
from ..storage.libraries import Found, Passage

log = logging.getLogger(__name__)

NOTHING_STORED = "Nothing relevant is stored in the knowledge base."
ONLY_THE_BEST = "(The best matches of a search. The rest of the documents was not read.)"

_UNLABELLED = 0.8  # of its share: the rest is for the passages' labels
_WITH_NO_MODEL = 800  # tokens: several subjects need more than one brief
_MOST_QUERIES = 8
_PER_QUERY = 1500  # tokens: more is seldom evidence, and the main model reads it


class Facts(TypedDict):
    facts: str


def researcher(
    topic_query: Annotated[str | list[str], "one for each fact or subject"],
    step: Step,
    documents: Annotated[list[str] | None, "parts of names"] = None,
) -> Facts:
    """Searches the library, not the sources."""
    turn = step.turn
    queries = list(map(turn.scrub, [topic_query] if isinstance(topic_query, str) else topic_query))
    checks = turn.has_model and step.work == "lookup" and not step.is_last and turn.settings.strategy != "extract"
    room = int(_UNLABELLED * step.share) if turn.has_model else min(turn.settings.budget, _WITH_NO_MODEL)
    first = min(room * 2 // 3, _PER_QUERY * (len(queries) + 1)) if checks else room
    found = _search(step, queries, documents or [], first)
    passages, lacking = found.passages, found.unanswered or found.unknown_names
    if checks and passages and (missing := _missing(step, _text(passages), queries)):
        more = _search(step, missing, documents or [], min(room - first, _PER_QUERY * len(missing))).passages
        passages = [*passages, *(each for each in more if each not in passages)]
    log.info("found %d passages", len(passages))
    if not passages:
        turn.warn(f"{NOTHING_STORED} Add documents with `context-engine ingest`, or attach a file with -f.")
        return {"facts": NOTHING_STORED}
    if step.keeps_all:
        turn.warn("A search gives the best passages only, so the list may be incomplete. Attach the file with -f.")
    text, notes = _text(passages), [f"The search found nothing on: {'; '.join(lacking)}"] * bool(lacking)
    lines = [as_points(text), *notes] if step.is_last else [text.cited(), *notes, *[ONLY_THE_BEST] * turn.has_model]
    return {"facts": Material.joined(lines, "\n")}


def _search(step: Step, queries: list[str], documents: list[str], budget: int) -> Found:
    search = partial(
        step.turn.services.home.knowledge.search, queries, user=step.turn.settings.user, budget=max(budget, 1)
    )
    try:
        return search(documents=documents)
    except InputError as error:
        if not documents:
            raise
        step.turn.warn(f"All documents were searched. {error}")
        return search()


def _missing(step: Step, text: Material, queries: list[str]) -> list[str]:
    """What the passages lack, in the small model's judgement, as words to search for."""
    turn = step.turn
    reader = Reader(
        step.caller, turn.services.models, turn.settings, "; ".join(queries), step.share, "lookup", question=turn.goal
    )
    try:
        return reader.read(text, prompts.LIBRARY, step.share).missing[:_MOST_QUERIES]
    except (BudgetError, ModelError):
        return []


def _text(passages: list[Passage]) -> Material:
    pieces: list[str] = []
    for before, passage in zip([None, *passages], passages, strict=False):
        touches = before and before.path == passage.path and 0 <= passage.start - before.end <= 2
        pieces += ["\n" if touches else f"\n{GAP}\n", _traced(passage)]
    return Material.joined(pieces[1:])


def _traced(passage: Passage) -> Material:
    text = Material(passage.text)
    text.places = [(0, passage.label)]
    text.origins = [Origin(0, Span("", passage.start, passage.end), passage.name, passage.place, passage.label)]
    return text
