"""The Librarian finds the blueprint for a piece of writing."""

import logging
from typing import Annotated, TypedDict

from ..core.material import Whole
from ..runtime.run import Run

log = logging.getLogger(__name__)


class Found(TypedDict):
    blueprint_json: str


def librarian(intent_query: Annotated[str, "the kind of text and its readers", Whole], run: Run) -> Found:
    """Finds a blueprint (goal, style, structure) for the Writer."""
    blueprint = run.services.home.blueprints.find(run.scrub(intent_query), run.settings.user)
    log.info("found the blueprint %r", blueprint.name)
    return {"blueprint_json": blueprint.model_dump_json(exclude={"description"})}
