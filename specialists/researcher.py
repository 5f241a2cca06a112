"""The Researcher answers from the knowledge base."""

import logging
from typing import Annotated, TypedDict

from ..core.material import Whole
from ..runtime.step import Step

log = logging.getLogger(__name__)

NOTHING_STORED = "Nothing relevant is stored in the knowledge base."


class Facts(TypedDict):
    facts: str


def researcher(topic_query: Annotated[str, "words that the passages would hold", Whole], step: Step) -> Facts:
    """Finds cited facts in the knowledge base. It does not see the sources."""
    turn = step.turn
    found = turn.services.home.knowledge.search(turn.scrub(topic_query), budget=step.share, user=turn.settings.user)
    log.info("found %d passages", len(found.passages))
    if not found.text:
        turn.warn(f"{NOTHING_STORED} Add documents with `context-engine ingest`, or attach a file with -f.")
    elif step.keeps_all:
        turn.warn("A search gives the best passages only, so the list may be incomplete. Attach the file with -f.")
    return {"facts": found.text or NOTHING_STORED}
