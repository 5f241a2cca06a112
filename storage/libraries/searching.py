"""One search. Each query, and each subject that it names, gets a share of the budget, which `reduce` fills."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from ... import reduction
from .corpus import Corpus, Documents
from .excerpts import Excerpt, Found, cited, select, united
from .library_file import CHUNK_TOKENS
from .subjects import Subject, names_in, subjects, with_patterns

_CANDIDATE_BUDGETS = 16  # `reduce` chooses among matches of this many times the budget
_MOST_SPARE_TOKENS = 30_000
_MOST_READ = 2400  # chunks; up to here, the documents that are named are read whole, and not through the index
_SMALLEST_SHARE = 100  # tokens
# Weights, beside 1 for a subject that some documents are about.
_MENTIONED = 0.3  # a name that documents only mention
_SAID_ELSEWHERE = 0.12  # what other documents say of a subject
_LACKING = 0.3  # when a subject's documents lack this share of the query's words, the answer may be in any other


@dataclass(eq=False)
class Share:
    """A part of the budget, and the text from which to fill it."""

    query: str
    objective: str
    weight: float
    candidates: list[Excerpt]
    must_match: bool = False
    kept: list[Excerpt] = field(default_factory=list)


@dataclass(frozen=True)
class Search:
    corpus: Corpus
    queries: Sequence[str]
    terms: Sequence[str]
    budget: int
    model: str
    nearest: Callable[[str, int], list[Excerpt]]
    """What an embedding model finds for a query, within a budget."""

    def run(self) -> Found:
        named = {query: subjects(self.corpus, query) for query in self.queries}
        shares = [share for query in self.queries for share in self._shares(query, named[query])]
        # The small ones go first, so that what they leave unused goes to the large ones.
        waiting = sorted(shares, key=lambda share: sum(len(each.passage.text) for each in share.candidates))
        for at, share in enumerate(waiting):
            self._fill(share, share.weight / sum(each.weight for each in waiting[at:]), shares)
        kept = united(share.kept for share in shares)
        answered = {share.query for share in shares if share.kept}
        unanswered = [q for q in self.queries if q not in answered or self._is_beside_the_point(q, named[q])]
        unknown = {name: None for query in self.queries for name in names_in(query) if not self.corpus.holds(name)}
        return Found(cited(kept), [each.passage for each in kept], unanswered, list(unknown))

    def _is_beside_the_point(self, query: str, named: list[Subject]) -> bool:
        """No document holds any of the query's names, or none holds any of its words but the names."""
        words = {word for subject in named for word in subject.words}
        asked = [term for term in [*self.corpus.terms(query), *self.terms] if term not in words] if named else []
        return any(group and not any(map(self.corpus.holds, group)) for group in (list(names_in(query)), asked))

    def _shares(self, query: str, named: list[Subject]) -> list[Share]:
        """A query's shares, whose weights add up to 1."""
        shares = [share for share in self._by_words(query, named) if share.candidates]
        if close := self.nearest(query, self.budget // len(self.queries) // (4 if shares else 1)):
            shares.insert(0, Share(query, query, sum(share.weight for share in shares) / 3 or 1, close))
        total = sum(share.weight for share in shares)
        for share in shares:
            share.weight /= total
        return shares

    def _by_words(self, query: str, named: list[Subject]) -> Iterator[Share]:
        most = max(self.budget // len(self.queries) // _SMALLEST_SHARE, 1)
        found = with_patterns(self.corpus, named, most)[:most]
        certain = [subject for subject in found if subject.is_certain]
        readable = _MOST_READ // len(self.queries) // max(len(found), 2)
        for subject in found:
            # Where a report names its rivals, or itself, it is seldom giving the answer.
            told = [each for each in found if each is not subject or each.is_throughout]
            objective = _without(query, [name for each in told for name in each.names])
            own = subject.documents
            candidates = self.corpus.whole(own) if self.corpus.size(own) <= readable else self._matches(objective, own)
            weight = 1 if subject.is_certain else min(_MENTIONED, 1 / (len(found) - len(certain)))
            yield Share(query, objective, weight, candidates, must_match=not subject.words)
        weight, documents = self._elsewhere(query, certain)
        if weight:
            yield Share(query, query, weight, self._matches(query, documents))

    def _elsewhere(self, query: str, certain: list[Subject]) -> tuple[float, Documents | None]:
        """The weight of the query as it was asked, and where to ask it, beside its subjects' own shares."""
        corpus = self.corpus
        if not certain:
            return 1, corpus.scope
        theirs = frozenset().union(*(subject.documents for subject in certain))
        words = [word for subject in certain for word in subject.words]
        asked = [term for term in corpus.terms(query) if term not in words and corpus.holds(term)]
        if (lacking := sum(not corpus.holds(term, theirs) for term in asked) / max(len(asked), 1)) > _LACKING:
            return lacking * len(certain), corpus.scope
        mentioning = frozenset().union(
            *(corpus.mentioning(subject.words) - subject.documents for subject in certain if subject.words)
        )
        # One of two subjects may be asked what it says of the other. More than two are a list.
        return _SAID_ELSEWHERE * len(certain) if mentioning and len(certain) <= 2 else 0, mentioning

    def _matches(self, objective: str, documents: Documents | None) -> list[Excerpt]:
        budget = self.budget // len(self.queries)
        limit = max(min(_CANDIDATE_BUDGETS * budget, budget + _MOST_SPARE_TOKENS) // CHUNK_TOKENS, 32)
        return self.corpus.best(reduction.search_terms(" ".join([objective, *self.terms])), documents, limit)

    def _fill(self, share: Share, part: float, shares: list[Share]) -> None:
        """Give a share a part of the budget that is left. Text that another has kept costs nothing again."""
        used = self._size(each.kept for each in shares)
        limit = min(used + max(int(part * (self.budget - used)), _SMALLEST_SHARE), self.budget)
        documents = {each.document for each in share.candidates}
        room = limit - used + self._size([e for e in each.kept if e.document in documents] for each in shares)
        reduce = partial(reduction.reduce, objective=share.objective, terms=self.terms, model=self.model)
        while room > 0:
            share.kept, matched = select(share.candidates, partial(reduce, budget=room))
            if share.must_match and not matched:
                break
            if (excess := self._size(each.kept for each in shares) - limit) <= 0:
                return
            room -= excess + room // 50
        share.kept = []

    def _size(self, kept: Iterable[list[Excerpt]]) -> int:
        return reduction.count_tokens(cited(united(kept)), self.model)


def _without(query: str, names: Sequence[str]) -> str:
    rest = re.sub(r"\w+", lambda word: "" if word[0].lower() in names else word[0], query)
    return rest if reduction.search_terms(rest) else query
