"""Finding passages by their words, with SQLite's built-in FTS5."""

import re
import sqlite3
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple
from unicodedata import normalize

TOKENIZER = "porter unicode61 remove_diacritics 2"
IDS_PER_DOCUMENT = 2**24  # a passage's id tells its document, which saves a join for every match
_UNSPACED = re.compile(r"[\u0e01-\u0e4e\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]+")  # Thai, kana, Chinese, Korean
_MOST_TERMS = 64
_MOST_SCORED = 10_000
_MOST_COMMON_TERMS = 6


class Mentions(NamedTuple):
    """A term in a document: how many chunks hold it, the numbers of the first and the last, and the number of all."""

    chunks: int
    first: int
    last: int
    size: int


def indexed(text: str) -> str:
    """What FTS5 is given. It would take a run of Chinese for one word, so each run becomes pairs of characters."""
    if text.isascii():
        return text
    return _UNSPACED.sub(lambda run: f" {' '.join(_pairs(run[0]))} ", normalize("NFKC", text))


def _pairs(run: str) -> list[str]:
    """The last character stands alone, so that every character starts a token and a prefix query finds it."""
    return [run[at : at + 2] for at in range(len(run))]


def phrase(term: str) -> str:
    """One of `search_terms` in quotes, where no character is FTS syntax."""
    quoted = '"' + term.replace('"', '""') + '"'
    return quoted + "*" if len(term) == 1 and _UNSPACED.match(term) else quoted


def among(column: str, documents: Sequence[int] | None) -> str:
    """The WHERE clause that keeps a column of chunk ids to some documents."""
    return "" if documents is None else f"WHERE {column} / {IDS_PER_DOCUMENT} IN ({','.join(map(str, documents))})"


def mentions(db: sqlite3.Connection, term: str) -> dict[int, Mentions] | None:
    """The documents that hold a term, by id. None when it is too common to be the subject of some."""
    if _count(db, phrase(term)) > _MOST_SCORED:
        return None
    rows = db.execute(
        "SELECT *, (SELECT max(id) FROM passages WHERE id < (document + 1) * ?1) % ?1 + 1 FROM (SELECT"
        " rowid / ?1 AS document, count(*), min(rowid) % ?1, max(rowid) % ?1 FROM words(?2) GROUP BY 1)",
        (IDS_PER_DOCUMENT, phrase(term)),
    )
    return {id: Mentions(*rest) for id, *rest in rows}


def _count(db: sqlite3.Connection, query: str) -> int:
    """The chunks that match, counted only until they are too many to score."""
    return int(
        db.execute("SELECT count(*) FROM (SELECT 1 FROM words(?) LIMIT ?)", (query, _MOST_SCORED + 1)).fetchone()[0]
    )


def holds(db: sqlite3.Connection, term: str, documents: Sequence[int] | None) -> bool:
    return bool(db.execute(f"SELECT 1 FROM words(?) {among('rowid', documents)} LIMIT 1", (phrase(term),)).fetchone())


def holding(db: sqlite3.Connection, term: str, document: int) -> list[int]:
    """The ids of a few chunks, from all over a document, that hold a term."""
    find = "SELECT rowid FROM words(?1) WHERE rowid >= ?2 * ?3 AND rowid < (?2 + 1) * ?3"
    ids = [id for (id,) in db.execute(find, (phrase(term), document, IDS_PER_DOCUMENT))]
    return ids[:: 1 + len(ids) // 12]


def best(db: sqlite3.Connection, terms: Sequence[str], limit: int, documents: Sequence[int] | None) -> list[int]:
    """The ids of the chunks of `documents`, or of all, that best match any of `terms`, best first."""
    find = f"SELECT rowid FROM words(?) {among('rowid', documents)} LIMIT ?"
    counts = {each: _count(db, each) for each in map(phrase, terms)}
    phrases = sorted(filter(counts.__getitem__, counts), key=counts.__getitem__)[:_MOST_TERMS]
    if not phrases:
        return []
    # Scoring is the slow part, so in a large library only passages with one of the rarer terms are scored.
    rare = phrases[: bisect_right(list(accumulate(map(counts.__getitem__, phrases))), _MOST_SCORED)]
    phrases = phrases[: bisect_right(phrases, _MOST_SCORED, key=counts.__getitem__) + _MOST_COMMON_TERMS]
    chosen = " OR ".join(rare) or " AND ".join(phrases)
    if not db.execute(find, (chosen, 1)).fetchone():
        chosen = phrases[0] if documents is None else " OR ".join(phrases)
    ranked = f"SELECT rowid FROM words(?) WHERE +rowid IN ({find}) ORDER BY bm25(words) LIMIT ?"
    return [id for (id,) in db.execute(ranked, (" OR ".join(phrases), chosen, _MOST_SCORED, limit))]
