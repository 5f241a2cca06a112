"""The Researcher answers from the knowledge base."""

import logging
from functools import partial
from typing import Annotated, TypedDict

from ..core.errors import InputError
from ..core.material import Material, Origin
from ..core.places import GAP
from ..core.trace import Span
from ..runtime.step import Step
from ..runtime.summarizing.points import as_points
from ..storage.libraries import Passage

log = logging.getLogger(__name__)

NOTHING_STORED = "Nothing relevant is stored in the knowledge base."
ONLY_THE_BEST = "(The best matches of a search. The rest of the documents was not read.)"

_UNLABELLED = 0.8  # of its share: the rest is for the passages' labels
_PER_QUERY = 1500  # tokens: more is seldom evidence, and the main model reads it


class Facts(TypedDict):
    facts: str


def researcher(
    topic_query: Annotated[list[str], "one query for each fact or subject, in words that its passage would hold"],
    step: Step,
    documents: Annotated[list[str] | None, "parts of names, to search only those"] = None,
) -> Facts:
    """Finds cited facts in the library. It does not see the sources."""
    turn, queries = step.turn, [step.turn.scrub(query) for query in topic_query]
    budget = min(step.share, 2000 + _PER_QUERY * len(queries)) if step.work == "lookup" else step.share
    search = partial(turn.services.home.knowledge.search, user=turn.settings.user)
    budget = max(int(_UNLABELLED * budget), 1)
    try:
        found = search(queries, documents=documents or (), budget=budget)
    except InputError as error:
        if not documents:
            raise
        turn.warn(f"All documents were searched. {error}")
        found = search(queries, budget=budget)
    if documents and found.unanswered:  # the documents that were named may be the wrong ones
        found = search(queries, budget=budget)
    log.info("found %d passages", len(found.passages))
    if not found.passages:
        turn.warn(f"{NOTHING_STORED} Add documents with `context-engine ingest`, or attach a file with -f.")
        return {"facts": NOTHING_STORED}
    if step.keeps_all:
        turn.warn("A search gives the best passages only, so the list may be incomplete. Attach the file with -f.")
    lacking = [
        f"The search found nothing on: {'; '.join(lost)}" for lost in [found.unanswered or found.unknown_names] if lost
    ]
    text = Material.joined(map(_traced, found.passages), f"\n{GAP}\n")
    lines = [as_points(text), *lacking] if step.is_last else [text.cited(), *lacking, *[ONLY_THE_BEST] * turn.has_model]
    return {"facts": Material.joined(lines, "\n")}


def _traced(passage: Passage) -> Material:
    text = Material(passage.text)
    text.places = [(0, passage.label)]
    text.origins = [Origin(0, Span("", passage.start, passage.end), passage.name, passage.place, passage.label)]
    return text
