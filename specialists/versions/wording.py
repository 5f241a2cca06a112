"""A text as the words, figures and marks that carry its meaning, without what only lays it out."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

from .numbering import find_markers, find_references
from .pages import furniture

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_LETTERS = rf"[^\W\d_{_UNSPACED}][^\W\d_{_UNSPACED}]*+[\u0300-\u036f]*+"
_IGNORED = r"\s|_`\\#\xad\u200b-\u200f\u2060\ufeff"
# A hyphen inside a word comes and goes with the line ends, so it is no part of the word.
_TOKEN = re.compile(
    rf"({_LETTERS}(?:(?:[-\u2010\u2011\xad]\s*+|\u200b)?{_LETTERS})*+|\d++(?:[.,]\d++)*+|--++|[^{_IGNORED}])"
)
_JOINTS = re.compile(r"[-\u2010\u2011\xad\u200b\s]")
_MARKUP = re.compile(
    r"\n[ \t]*+(?:(?P<rule>[-=|:+][-=|:+ \t]{2,}+(?=\r?\n))|"
    r"(?P<bullet>(?:[-–](?![ \t$€£¥\d.,%]*+\r?\n)|[+>](?![ \t$€£¥]*+\d)|[*•●○▪◦■·\uf000-\uf0ff])(?=[ \t])))"
    r"|(?P<leader>\.{4,}+|-{3,}+|<br ?/?>|•)"
)
# Any other asterisk is a sign, as in "2 * salary" and "Price*".
_BOLD = re.compile(r"\*{2,}+|(?<!\S)\*(?:\s++\*(?!\S)){2,}+")
_ITALIC = re.compile(r"(?<![\w)])\*(?=\S)([^*]{1,1000}+)(?<=\S)\*(?![A-Za-z\d])")
_BLOCK = re.compile(r"\n[ \t\r]*+\n|\n(?=[|#])|\|[ \t\r]*+\n")
_ROW = re.compile(r"\|.*\|")
_SAME = dict.fromkeys("'‘’‚“”„«»「」『』", '"') | dict.fromkeys("‐‑‒–—―−", "-") | {"。": "."}
_STOPS = ".;!?"
_SHORT_FORMS = {"No", "Inc", "Ltd", "Co", "Corp", "Mr", "Ms", "Mrs", "Dr", "St", "Sec", "Art", "vs"}
_LONGEST_SENTENCE = 150  # tokens


class Vocabulary(dict[str, int]):
    """A number for each token. Tokens that differ only in how they are typeset get the same one."""

    def __missing__(self, token: str) -> int:
        plain = plain_form(token)
        self[token] = number = self.setdefault(plain, len(self))
        return number


def plain_form(token: str) -> str:
    if token.startswith("--"):
        return "-"
    token = unicodedata.normalize("NFKC", token)
    return _SAME.get(token, token) if len(token) == 1 else _JOINTS.sub("", token)


class Wording:
    """Token `n` is `text[starts[n] : ends[n]]`. Sentence `s` is the tokens from `bounds[s]` to `bounds[s + 1]`."""

    def __init__(
        self, text: str, page_starts: list[int], margins: list[tuple[int, int]], vocabulary: Vocabulary
    ) -> None:
        self.text, self._vocabulary = text, vocabulary
        self._plain = _without_emphasis(text)
        pages, self.headers = furniture(text, page_starts, margins)
        body = _without(text, pages)
        self.markers = find_markers(body)
        self.references = list(find_references(body))
        markup = [(found.start(found.lastgroup or 0) - 1, found.end() - 1) for found in _MARKUP.finditer(f"\n{body}\n")]
        markers = [(marker.start, marker.end) for marker in self.markers]
        self._set_aside = sorted([*pages, *markup, *markers])

        parts = _TOKEN.split(_without(self._plain, self._set_aside))
        offsets = list(accumulate(map(len, parts)))
        self.starts, self.ends, self.tokens = offsets[:-1:2], offsets[1::2], parts[1::2]
        self.keys = list(map(vocabulary.__getitem__, self.tokens))

        turns = {self.token_at(offset) for offset in [*page_starts, *(start for start, _ in pages)]}
        turns = {n for n in turns if n and self.tokens[n - 1] != "."}  # A page can end in mid-sentence.
        blocks = {self.token_at(found.end()) for found in _BLOCK.finditer(text)} - turns
        opened = {self.token_at(marker.opening) for marker in self.markers if not marker.clause}
        cuts = {n for n in blocks if n < len(self.keys) and not self.tokens[n][0].islower()}
        # A short heading stays with its first sentence, or it could be paired with its namesake on another clause.
        self._ends = set(self._sentence_ends())
        ends = {n for n in self._ends if opened.isdisjoint(range(n - 4, n))}
        self.bounds = list(_no_longer(sorted({0, len(self.keys), *cuts, *opened, *ends})))

    def token_at(self, offset: int) -> int:
        """The first token that begins at or after an offset."""
        return bisect_left(self.starts, offset)

    def sentence_of(self, token: int) -> int:
        return min(bisect_right(self.bounds, token), len(self.bounds) - 1) - 1

    def sentence(self, index: int) -> list[int]:
        return self.keys[self.bounds[index] : self.bounds[index + 1]]

    def parts_at(self, token: int) -> bool:
        """Whether a sentence or a heading ends before this token."""
        return token in self._ends or self.bounds[bisect_left(self.bounds, token)] == token

    def row(self, sentence: int) -> tuple[int, int] | None:
        """The span of the table's row that a sentence opens."""
        start, end = self._around(self.bounds[sentence], self.bounds[sentence])
        line = self.text.rfind("\n", start, end) + 1
        return found.span() if (line or not start) and (found := _ROW.match(self.text, line)) else None

    def has_layout(self, first: int, last: int) -> bool:
        start, end = self._around(first, last)
        return bool(self._pieces(start, end)) or "\n" in self.text[start:end]

    def spelling(self, first: int, last: int) -> tuple[str, dict[int, list[int]]]:
        """These tokens and what was set aside among them, each with a space after it, and what may be skipped.

        From each key of the dictionary, a reader may skip to any of its values.
        """
        start, end = self._around(first, last)
        aside = self._pieces(start, end)
        spans = list(zip(self.starts[first:last], self.ends[first:last], self.tokens[first:last], strict=True))
        spans += [(*found.span(), found[0]) for piece in aside for found in _TOKEN.finditer(self._plain, *piece)]
        spans.sort()
        words = [plain_form(token) + " " for _, _, token in spans]
        at = list(accumulate(map(len, words), initial=0))
        skips = defaultdict(list)
        for x, y in aside:
            skips[at[bisect_left(spans, (x,))]].append(at[bisect_left(spans, (y,))])
        for n, ((_, x, _), (y, _, _)) in enumerate(pairwise(spans), 1):
            if x == y or "\n" in self.text[x:y]:
                skips[at[n] - 1].append(at[n])
                if words[n] == "- " and words[n - 1][0].isalpha() and "".join(words[n + 1 : n + 2])[:1].isalpha():
                    skips[at[n] - 1].append(at[n + 1])
        return "".join(words), skips

    def _around(self, first: int, last: int) -> tuple[int, int]:
        return self.ends[first - 1] if first else 0, self.starts[last] if last < len(self.starts) else len(self.text)

    def _pieces(self, start: int, end: int) -> list[tuple[int, int]]:
        return self._set_aside[bisect_left(self._set_aside, (start, 0)) : bisect_left(self._set_aside, (end, 0))]

    def _sentence_ends(self) -> Iterator[int]:
        stops = {self._vocabulary[stop] for stop in _STOPS}
        tokens, size = self.tokens, len(self.tokens)
        for n in [n for n, key in enumerate(self.keys) if key in stops]:
            end = n + 1
            while end < size and tokens[end] in "\"'”’)」）" and self.starts[end] == self.ends[end - 1]:
                end += 1
            if tokens[n] == "." and n > 0 and end < size:
                word = tokens[n - 1]
                is_short = word in _SHORT_FORMS or (len(word) == 1 and word.isupper())
                if is_short or self.starts[end] == self.ends[end - 1] or tokens[end][0].islower() or tokens[end] == ",":
                    continue
            yield end


def _without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """The text with spans blanked, so that every offset still holds."""
    pieces, position = [], 0
    for start, end in spans:
        if end > position:
            start = max(start, position)
            pieces += [text[position:start], " " * (end - start)]
            position = end
    return "".join([*pieces, text[position:]])


def _without_emphasis(text: str) -> str:
    return _ITALIC.sub(r" \1 ", _without(text, (found.span() for found in _BOLD.finditer(text))))


def _no_longer(bounds: list[int]) -> Iterator[int]:
    """Text without stops is cut too, so that a change in it can be quoted."""
    for start, end in pairwise(bounds):
        yield from range(start, end, _LONGEST_SENTENCE if end - start > 2 * _LONGEST_SENTENCE else end - start)
    yield bounds[-1]
