"""The words of an objective that say what to look for."""

import re

_STOP = frozenset(
    "a an the of to in on for and or is are was were be what which who how why when did do does this that it its with by as at from me please".split()
)
_GENERAL = frozenset(
    "summarize summarise summary overview key main points document text give 总结 结一 一下 概括".split()
)


def search_terms(text: str) -> list[str]:
    """The content words of a query, in order: stop words dropped, Chinese as pairs of characters."""
    found: list[str] = []
    for run in re.findall(r"[\u4e00-\u9fff]+|[^\W_\u4e00-\u9fff]+", text.lower()):
        if "\u4e00" <= run[0] <= "\u9fff":
            found += [run[i : i + 2] for i in range(max(1, len(run) - 1))]
        elif run not in _STOP:
            found.append(run)
    return list(dict.fromkeys(found))


def is_general(objective: str) -> bool:
    """Whether the objective asks about the text as a whole and names no subject."""
    return _GENERAL.issuperset(search_terms(objective))
