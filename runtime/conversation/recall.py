"""Finding the earlier turns that bear on a question."""

import math
import sys
from collections import Counter
from collections.abc import Callable

from Stemmer import Stemmer  # type: ignore[import-not-found]

from ...models.messages import EXCHANGE, kept_for
from ...reduction import clip, count_tokens, reduce, search_terms
from .pasted import sentences

_MOST_EXCHANGES = 8
_LEAST = 30  # tokens worth recalling
_FAINT = 0.1  # of the best score: less is chance
_STEM = 6  # letters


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
    wanted, stressed = _stems(question), _stems(point)
    terms = [_terms(exchange) for exchange in exchanges]
    shared = {at: common for at, each in enumerate(terms) if (common := wanted.intersection(each))}
    spread = Counter(term for common in shared.values() for term in common)
    weights = {
        term: math.log(1 + len(terms) / count) ** 2 * (1 if term in stressed else 0.1)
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


def _stems(text: str) -> set[str]:
    """A word's first letters stand for its forms. Chinese counts by pairs of characters, and by each alone."""
    terms = search_terms(text)
    stems = Stemmer("english", 0).stemWords(terms)
    characters = {character for term in terms if term >= "\u3400" for character in term}
    return {stem[:_STEM] if stem.isalpha() else stem for stem in stems} | characters


def _terms(exchange: str) -> list[str]:
    """Each exchange is analysed once, or every turn would be slower than the last."""
    if not (terms := kept_for(hash(exchange), "terms")):
        terms[:] = map(sys.intern, _stems(exchange))
    return terms
