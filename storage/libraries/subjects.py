"""Which documents a query's words name. A report names its company on the cover, and seldom beside the answer."""

import calendar
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ... import reduction
from .corpus import Corpus, DocumentId, Documents

_MONTHS = frozenset(name.lower() for name in calendar.month_name)
_CONTRAST = 8  # a subject's own documents mention it this many times as densely as the others do
# How far a document is about a word: up to 1 for how early it comes, up to 1 for how often, and 2 for the file's name.
_CERTAIN = 0.6
_RIVAL = 0.4  # the share of the highest score that another document needs


@dataclass
class Subject:
    documents: Documents
    strength: float
    words: list[str]
    names: list[str]
    """The words of its proper name, if it has one."""
    is_throughout: bool = False
    """Every part of the documents is about it, so that its name singles out none."""

    @property
    def is_certain(self) -> bool:
        """The documents are about it, and do not just mention it."""
        return self.strength >= _CERTAIN


def subjects(corpus: Corpus, query: str) -> list[Subject]:
    """The subjects that a query names, strongest first. No two share a document."""
    named = (found for term in corpus.terms(query) if (found := _subject(corpus, query, term)))
    distinct: list[Subject] = []
    for best, subject in sorted(named, key=lambda each: -each[1].strength):
        if same := next((other for other in distinct if best in other.documents), None):
            same.words += subject.words
            same.names += subject.names if subject.is_throughout else []
        elif subject.is_certain or not (distinct and subject.words[0].upper() in query):  # not a passing "USD"
            subject.documents = subject.documents.difference(*(other.documents for other in distinct))
            distinct.append(subject)
    return distinct


def with_patterns(corpus: Corpus, named: list[Subject], most: int) -> list[Subject]:
    """The subjects once the caller's patterns are counted: each of several, or each of the few documents of one."""
    if len(corpus.chosen) > 1:
        names = [name for subject in named if subject.is_certain for name in subject.names]
        return [Subject(documents, _CERTAIN, [], names) for documents in corpus.chosen]
    if corpus.scope and len(corpus) <= most and not named:
        return [
            Subject(frozenset([each]), _CERTAIN if len(corpus) == 1 else 0, [], []) for each in sorted(corpus.scope)
        ]
    return named


def _subject(corpus: Corpus, query: str, term: str) -> tuple[DocumentId, Subject] | None:
    """What a word names, if anything, and the document that is most about it."""
    titled = corpus.titled(term)
    titled = titled if len(titled) < len(corpus) else []
    has_no_case = term.upper() == term
    is_lower = not has_no_case and not query[1:].islower() and term in re.findall(r"\w+", query)  # where others are not
    if term.isdigit() or term in _MONTHS or (is_lower and not titled):
        return None
    mentions = corpus.mentions(term) or {}
    about = dict.fromkeys(titled, 2.0)
    for each, found in mentions.items():
        about[each] = about.get(each, 0) + 1 / (1 + found.first) + min(1, 5 * found.chunks / (found.size + 20))
    if not about:
        return None
    best = max(about, key=about.__getitem__)
    own = frozenset(each for each, score in about.items() if score >= _RIVAL * min(about[best], 2))
    if not (others := len(corpus) - len(own)):
        return None
    inside, outside = (sum(m.chunks / m.size for d, m in mentions.items() if (d in own) == side) for side in (1, 0))
    if not titled and inside / len(own) < _CONTRAST * outside / others:
        return None
    sample = corpus.sample(term, best)
    names = _full_name(term, sample) if not (is_lower or has_no_case) and _is_name(term, sample) else []
    if not (titled or names or (has_no_case and about[best] >= _CERTAIN)):
        return None
    if not titled and _speaks(term, sample):
        return best, Subject(own, 0, [term], [])
    spread = mentions[best].last - mentions[best].first if best in mentions else 0
    is_throughout = best in titled or (about[best] > 1 and 4 * spread > 3 * mentions[best].size)
    return best, Subject(own, about[best], [term], names, is_throughout)


def _full_name(term: str, text: str) -> list[str]:
    """The word, and one that mostly stands beside it with a capital too, as "General" does beside "Mills"."""
    found = re.findall(rf"(?:\b([A-Z]\w+) )?\b(?i:{re.escape(term)})(?=(?: ([A-Z]\w+))?)", text)
    beside = Counter(word.lower() for pair in found for word in pair if word)
    return [term, *(word for word, count in beside.items() if 2 * count > len(found) > 2)]


def _speaks(term: str, text: str) -> bool:
    """A speaker is not what a transcript is about, and the name must stay in the query to mark the turns."""
    turns = re.findall(rf"^[\w .]{{0,20}}\b{re.escape(term)}\b[\w .]{{0,20}}:", text, re.IGNORECASE | re.MULTILINE)
    return 2 * len(turns) > text.lower().count(term)


def _is_name(term: str, text: str) -> bool:
    """Whether a document mostly writes the word with a capital."""
    spellings = re.findall(rf"\b{re.escape(term)}", text, re.IGNORECASE)
    return 3 * sum(each.islower() for each in spellings) < len(spellings)


def names_in(query: str) -> Iterator[str]:
    """The words that the query writes as names. A sentence's first has a capital anyway, so it must be a rare word."""
    terms = set(reduction.search_terms(query)) - _MONTHS
    for word in re.finditer(r"\b[^\W\d_]{2,}\b", query):
        if word[0].istitle() and word[0].lower() in terms:
            opens = query[: word.start()].rstrip()[-1:] in ".?!:"
            if not opens or reduction.count_tokens(f" {word[0].lower()}") > 1:
                yield word[0]
