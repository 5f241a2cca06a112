"""Finding the earlier turns that bear on a question."""

import math
import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence

from cachetools import LRUCache, cached

from ... import reduction
from ...models.messages import EXCHANGE
from ...reduction import clip, count_tokens, reduce, search_terms
from ...reduction.terms import stems
from .pasted import sentences

Words = Sequence[str]

_MOST_EXCHANGES = 8
_LEAST = 30  # tokens worth recalling
_FAINT = 0.1  # of the best score: less is chance
_ALIKE = 0.25  # the least closeness in meaning that counts


def recall(transcript: str, question: str, room: int, model: str, scrub: Callable[[str], str]) -> str:
    """The best exchanges, oldest first. A short one comes whole, since an answer seldom repeats its question."""
    exchanges, asked = EXCHANGE.split(transcript), _point(question)
    found: dict[int, str] = {}
    share = room // 3
    for at in _ranked(exchanges, question, asked):
        if min(room, share) < _LEAST:
            break
        text, most = scrub(exchanges[at]), min(room, share)
        found[at] = text if clip(text, most, model) == text else reduce(text, asked, most, model=model).text
        room -= count_tokens(found[at], model) + 2
    return "\n\n".join(found[at] for at in sorted(found))


def _point(question: str) -> str:
    """What a long message asks: its questions, each with the sentence before it, or else how it begins and ends."""
    said = sentences(question)
    asking = [" ".join(said[max(at - 1, 0) : at + 1]) for at, each in enumerate(said) if each.endswith(("?", "？"))]
    return question if len(said) <= 3 else " ".join(asking or [said[0], *said[-2:]])


def _ranked(exchanges: list[str], question: str, point: str) -> list[int]:
    """Rare words count most, and less once a chosen exchange has them, so each part of a question gets its turn."""
    words, terms = zip(*map(_analysed, exchanges), strict=True)
    stress = dict.fromkeys(_stems(search_terms(question)), 0.1) | dict.fromkeys(_stems(search_terms(point)), 1.0)
    stress = _stand_ins(point, words, terms) | stress
    wanted = set(stress)
    shared = {at: common for at, each in enumerate(terms) if (common := wanted.intersection(each))}
    spread = Counter(term for common in shared.values() for term in common)
    weights = {
        term: math.log(1 + len(terms) / count) ** 2 * stress[term]
        for term, count in spread.items()
        if count <= max(len(terms) // 2, 4)
    }
    shared = {at: telling for at, common in shared.items() if (telling := common & weights.keys())}
    usual = max(sum(map(len, terms)) / len(terms), 1)

    def score(at: int) -> tuple[float, int]:
        return math.fsum(map(weights.__getitem__, shared[at])) / (3 + len(terms[at]) / usual), at

    ranked: list[int] = []
    least = _FAINT * max(map(score, shared), default=(0, 0))[0]
    while shared and len(ranked) < _MOST_EXCHANGES and score(best := max(shared, key=score))[0] >= least:
        ranked.append(best)
        for term in shared.pop(best):
            weights[term] /= 2
    return ranked


def _stand_ins(point: str, words: Sequence[Words], terms: Sequence[Words]) -> dict[str, float]:
    """For the question's words that were never said, the stems of those like them that were, with their closeness."""
    asked = [word for word in search_terms(point) if word.isascii() and word.isalpha()]
    missing = [word for word, stem in zip(asked, stems(asked), strict=True) if not any(stem in said for said in terms)]
    if not missing:
        return {}
    alike = reduction.synonyms(missing, sorted(set().union(*words)))
    close = sorted((word for word in alike if alike[word] > _ALIKE), key=alike.__getitem__)
    return dict(zip(stems(close), map(alike.__getitem__, close), strict=True))


def _stems(words: Words) -> set[str]:
    """Chinese counts by pairs of characters, and by each alone."""
    return {*stems(words), *(character for word in words if word >= "\u3400" for character in word)}


@cached(LRUCache(16_384), key=hash, lock=threading.Lock())
def _analysed(exchange: str) -> tuple[Words, Words]:
    """Its English words, and all its stems. It is analysed once, or every turn would be slower than the last."""
    words = search_terms(exchange)
    return [sys.intern(word) for word in words if word.isascii() and word.isalpha()], [*map(sys.intern, _stems(words))]
