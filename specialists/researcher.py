"""The Researcher answers from the knowledge base."""

import logging
from typing import Annotated, TypedDict

from ..core.material import Whole
from ..runtime.reducing import share
from ..runtime.run import Run

log = logging.getLogger(__name__)

NOTHING_STORED = "Nothing relevant is stored in the knowledge base."


class Facts(TypedDict):
    facts: str


def researcher(topic_query: Annotated[str, "words that the passages would hold", Whole], run: Run) -> Facts:
    """Finds cited facts in the knowledge base. It does not see the sources."""
    found = run.services.home.knowledge.search(run.scrub(topic_query), budget=share(run), user=run.settings.user)
    log.info("found %d passages", len(found.passages))
    if not found.text:
        run.warn(f"{NOTHING_STORED} Add documents with `context-engine ingest`, or attach a file with -f.")
    elif run.keeps_every_item:
        run.warn("A search gives the best passages only, so the list may be incomplete. Attach the file with -f.")
    return {"facts": found.text or NOTHING_STORED}
