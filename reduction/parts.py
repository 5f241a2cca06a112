"""Splitting a text into parts that each fit a budget."""

from .places import Places, cite
from .tokens import check_budget, count_tokens


def split(text: str, budget: int, *, places: Places = (), model: str = "gpt-5") -> list[tuple[int, int]]:
    """Contiguous (start, end) parts that cover `text`, each within `budget` as `cite` renders it."""
    check_budget(budget)

    def parts(start: int, end: int) -> list[tuple[int, int]]:
        size = count_tokens(cite(text, places, start, end), model)
        if size <= budget or end - start < 2:
            return [(start, end)]
        pieces = -(-size * 21 // (budget * 20))
        aim = start + max(1, (end - start) * (pieces // 2) // pieces)
        cuts = (text.rfind(mark, aim - (aim - start) // 20, aim) + 1 for mark in ("\n\n", ". ", "。", "\n", " "))
        cut = next((cut for cut in cuts if cut > start), aim)
        return parts(start, cut) + parts(cut, end)

    return parts(0, len(text)) if text else []
