"""The Librarian finds the blueprint for a piece of writing."""

import logging
from typing import Annotated, TypedDict

from ..core.material import Whole
from ..runtime.step import Step

log = logging.getLogger(__name__)


class Style(TypedDict):
    blueprint_json: str


def librarian(intent_query: Annotated[str, "the kind of text", Whole], step: Step) -> Style:
    """Finds a style blueprint for the Writer."""
    turn = step.turn
    blueprint = turn.services.home.blueprints.find(turn.scrub(intent_query), turn.settings.user)
    log.info("found the blueprint %r", blueprint.name)
    return {"blueprint_json": blueprint.model_dump_json(exclude={"description"})}
