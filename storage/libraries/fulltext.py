"""Finding passages by their words, with SQLite's built-in FTS5."""

import re
import sqlite3
from collections.abc import Sequence
from unicodedata import normalize

TOKENIZER = "porter unicode61 remove_diacritics 2"
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f]+")
_MOST_TERMS = 64
_MOST_SCORED = 15_000


def indexed(text: str) -> str:
    """What FTS5 is given. It would take a run of Chinese for one word, so each run becomes pairs of characters."""
    if text.isascii():
        return text
    return _UNSPACED.sub(lambda run: f" {' '.join(_pairs(run[0]))} ", normalize("NFKC", text))


def _pairs(run: str) -> list[str]:
    """The last character stands alone, so that every character starts a token and a prefix query finds it."""
    return [run[at : at + 2] for at in range(len(run))]


def phrase(term: str) -> str:
    """A term in quotes, where no character is FTS syntax."""
    tokens = re.findall(r"[^\W_]+", indexed(term))
    if len(tokens) > 1 and _UNSPACED.fullmatch(term):
        tokens.pop()
    return f'"{" ".join(tokens)}"' + "*" * (len(term) == 1 and bool(_UNSPACED.match(term)))


def best(db: sqlite3.Connection, terms: Sequence[str], limit: int) -> list[tuple[int, float]]:
    """The (id, BM25 score) of the passages that best match any of `terms`, best first."""
    count = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
    counts = {p: db.execute(count, (p, _MOST_SCORED)).fetchone()[0] for p in dict.fromkeys(map(phrase, terms))}
    phrases = sorted(filter(counts.__getitem__, counts), key=counts.__getitem__)[:_MOST_TERMS]
    if not phrases:
        return []
    # Scoring is the slow part, so in a large library only passages with one of the rarer terms are scored.
    rare, scored = [], 0
    for each in phrases:
        if (scored := scored + counts[each]) <= _MOST_SCORED:
            rare.append(each)
    return db.execute(
        "SELECT rowid, -bm25(words) AS score FROM words WHERE words MATCH ?"
        " AND +rowid IN (SELECT rowid FROM words WHERE words MATCH ?) ORDER BY score DESC LIMIT ?",
        (" OR ".join(phrases), " OR ".join(rare), limit),
    ).fetchall()
