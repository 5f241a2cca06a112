"""Which documents a query's words name. A report names its company on the cover, and seldom beside the answer."""

import calendar
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ... import reduction
from .corpus import Corpus, DocumentId, Documents
from .fulltext import Mentions

_MONTHS = frozenset(name.lower() for name in calendar.month_name)
_CONTRAST = 8  # a subject's own documents mention it this many times as densely as the others do
# How far a document is about a word: up to 1 for how early it comes, up to 1 for how often, and 2 for the file's name.
_CERTAIN, _TITLED = 0.6, 2.0
_RIVAL = 0.4  # the share of the highest score that another document needs


@dataclass
class Subject:
    about: dict[DocumentId, float]
    """Its documents, and how far each is about it."""
    words: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    """The words of its proper name, if it has one."""
    is_throughout: bool = False
    """Every part of the documents is about it, so that its name singles out none."""

    @property
    def documents(self) -> Documents:
        return frozenset(self.about)

    @property
    def strength(self) -> float:
        return max(self.about.values(), default=0)

    @property
    def is_certain(self) -> bool:
        """The documents are about it, and do not just mention it."""
        return self.strength >= _CERTAIN


def subjects(corpus: Corpus, query: str) -> list[Subject]:
    """The subjects that a query names, strongest first. A document belongs to the one that it is most about."""
    named = filter(None, (_subject(corpus, query, term) for term in corpus.terms(query)))
    distinct: list[Subject] = []
    for subject in sorted(named, key=lambda each: -each.strength):
        best = max(subject.about, key=subject.about.__getitem__)
        if same := next((other for other in distinct if other.about.get(best, -1) >= 0.7 * subject.strength), None):
            same.words += subject.words
            same.names += subject.names if subject.is_throughout else []
        elif subject.is_certain or not (distinct and subject.words[0].upper() in query):  # not a passing "USD"
            for other in distinct:
                for each in other.documents & subject.documents:
                    del (other if other.about[each] < subject.about[each] else subject).about[each]
            distinct.append(subject)
    return distinct


def with_patterns(corpus: Corpus, named: list[Subject], most: int) -> list[Subject]:
    """The subjects once the caller's patterns are counted: each of several, or each of the few documents of one."""
    if len(corpus.chosen) > 1:
        names = [name for subject in named if subject.is_certain for name in subject.names]
        return [Subject(dict.fromkeys(documents, _CERTAIN), names=names) for documents in corpus.chosen]
    if corpus.scope and len(corpus) <= most and not named:
        return [Subject({each: _CERTAIN if len(corpus) == 1 else 0}) for each in corpus.paths]
    return named


def _subject(corpus: Corpus, query: str, term: str) -> Subject | None:
    """What a word names, if anything."""
    titled = found if len(found := corpus.titled(term)) < len(corpus) else []
    has_no_case = term.upper() == term
    is_lower = not has_no_case and not query[1:].islower() and term in re.findall(r"\w+", query)  # where others are not
    if term.isdigit() or term in _MONTHS or (is_lower and not titled):
        return None
    mentions = corpus.mentions(term) or {}
    about = _about(mentions, titled, len(corpus))
    if not about:
        return None
    best = max(about, key=about.__getitem__)
    sample = corpus.sample(term, best)
    names = _full_name(term, sample) if not (is_lower or has_no_case) and _is_name(term, sample) else []
    if len(names) > 1 and (whole := corpus.mentions(" ".join(names))):  # "general" alone is in every report
        about = _about(whole, titled, len(corpus)) or about
    if titled:  # a common word in a file's name says nothing of the other documents that use it
        own = about if names or has_no_case else {each: about[each] for each in titled}
        return Subject(own, [term], names, is_throughout=True)
    if not (names or (has_no_case and about[best] >= _CERTAIN)):
        return None
    if _speaks(term, sample):
        return Subject(dict.fromkeys(about, 0), [term])
    _, first, last, size = mentions[best]
    return Subject(about, [term], names, is_throughout=about.get(best, 0) > 1 and 4 * (last - first) > 3 * size)


def _about(mentions: dict[DocumentId, Mentions], titled: list[DocumentId], documents: int) -> dict[DocumentId, float]:
    """The documents that are most about a word. Their text does not count if the others hold it nearly as often."""
    scores = {each: 1 / (1 + m.first) + min(1, 5 * m.chunks / (m.size + 20)) for each, m in mentions.items()}
    least = _RIVAL * (_TITLED if titled else max(scores.values(), default=0))
    own = {each: score for each, score in scores.items() if score >= least}
    inside, outside = (sum(m.chunks / m.size for d, m in mentions.items() if (d in own) == side) for side in (1, 0))
    stand_out = len(own) < documents and inside * (documents - len(own)) >= _CONTRAST * outside * len(own)
    return (own if stand_out else {}) | {each: scores.get(each, 0) + _TITLED for each in titled}


def _is_name(term: str, text: str) -> bool:
    """Whether a document mostly writes the word with a capital."""
    spellings = re.findall(rf"\b{re.escape(term)}", text, re.IGNORECASE)
    return 3 * sum(each.islower() for each in spellings) < len(spellings)


def _full_name(term: str, text: str) -> list[str]:
    """The word, and one that mostly stands beside it with a capital too, as "General" does beside "Mills"."""
    found = re.findall(rf"(?:\b([A-Z]\w+) )?\b(?i:{re.escape(term)})(?=(?: ([A-Z]\w+))?)", text)
    sides = (Counter(pair[side].lower() for pair in found) for side in (0, 1))
    before, after = ([word for word, n in side.items() if word and 2 * n > len(found) > 2] for side in sides)
    return [*before, term, *after]


def _speaks(term: str, text: str) -> bool:
    """A speaker is not what a transcript is about, and the name must stay in the query to mark the turns."""
    turns = re.findall(rf"^[\w .]{{0,20}}\b{re.escape(term)}\b[\w .]{{0,20}}:", text, re.IGNORECASE | re.MULTILINE)
    return 2 * len(turns) > text.lower().count(term)


def names_in(query: str) -> Iterator[str]:
    """The words that the query writes as names. A sentence's first has a capital anyway, so it must be a rare word."""
    terms = set(reduction.search_terms(query)) - _MONTHS
    for word in re.finditer(r"\b[^\W\d_]{2,}\b", query):
        if word[0].istitle() and word[0].lower() in terms:
            opens = query[: word.start()].rstrip()[-1:] in ".?!:"
            if not opens or reduction.count_tokens(f" {word[0].lower()}") > 1:
                yield word[0]
