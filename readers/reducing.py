"""`reduce` for a file that was read."""

from collections.abc import Sequence

from ..core.defaults import MAIN_MODEL
from ..reduction import Reduction, reduce
from ..reduction.tokens import fits
from .document import Document


def reduce_document(
    document: Document, objective: str, budget: int, pin: Sequence[str] = (), model: str = MAIN_MODEL
) -> Reduction:
    """What is kept stands under its places. A text that fits comes back unchanged, and so without them."""
    is_cited = document.places and not fits(document.text, max(budget, 1), model)
    return reduce(document.text, objective, budget, pin=pin, places=document.labels if is_cited else (), model=model)
