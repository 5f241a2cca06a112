"""One owner's part of a library, in an SQLite file of its own.

A file per owner keeps users apart with no filter to get wrong, and erasing a user is deleting a file.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from ...core.errors import InputError, StorageError
from ..files import private_database, private_folder, scrub
from . import fulltext

FORMAT = 1
CHUNK_TOKENS = 250
_RETRY = "Free some space on the disk, or close other programs that use the file, then try again"
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO settings VALUES ('id', json_quote(lower(hex(randomblob(16)))));
CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, digest TEXT, details TEXT,
    reversed_key TEXT UNIQUE  -- to find keys by their ending
);
CREATE TABLE passages (id INTEGER PRIMARY KEY, document INTEGER, start INTEGER, text TEXT);
CREATE INDEX passages_by_document ON passages (document, start);
CREATE VIRTUAL TABLE words USING fts5 (text, content = '', tokenize = '{fulltext.TOKENIZER}');
CREATE TABLE vectors (passage INTEGER PRIMARY KEY, vector BLOB);  -- NULL when it is in a vector store
CREATE TABLE stale (passage INTEGER PRIMARY KEY);  -- deleted here, and not yet in the vector store
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class DocumentRow(NamedTuple):
    """A stored document. `key` identifies it, and `details` is its library's own JSON."""

    id: int
    key: str
    digest: str
    details: str


class Chunk(NamedTuple):
    """A stored stretch of text. A document's chunks have consecutive ids, and together they are its text."""

    id: int
    document: int
    start: int
    text: str


class LibraryFile:
    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        self.path, self.db = path, db

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        self.db.execute(f"BEGIN {mode}")
        with self.db:
            yield

    def setting(self, name: str) -> Any:
        row = self.db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def documents(self, where: str = "1", *values: object) -> list[DocumentRow]:
        rows = self.db.execute(f"SELECT id, key, digest, details FROM documents WHERE {where} ORDER BY key", values)
        return [DocumentRow(*row) for row in rows]

    def listing(self, newest: int | None = None) -> list[tuple[int, str]]:
        """The id and key of every document, or of the newest few."""
        order = "" if newest is None else f"ORDER BY id DESC LIMIT {newest:d}"
        return self.db.execute(f"SELECT id, key FROM documents {order}").fetchall()

    def count(self) -> int:
        return int(self.db.execute("SELECT count(*) FROM documents").fetchone()[0])

    def keys_ending(self, ending: str) -> list[str]:
        """Two at most, which tells whether an ending names one document."""
        find = "SELECT key FROM documents WHERE reversed_key BETWEEN ? AND ? LIMIT 2"
        return [key for (key,) in self.db.execute(find, (ending[::-1], ending[::-1] + "\U0010ffff"))]

    def chunk_ids(self, document: int) -> range:
        first = document * fulltext.IDS_PER_DOCUMENT
        find = "SELECT max(id) FROM passages WHERE id < ?"
        return range(first, (self.db.execute(find, (first + fulltext.IDS_PER_DOCUMENT,)).fetchone()[0] or 0) + 1)

    def chunks(self, ids: Iterable[int]) -> list[Chunk]:
        """Those that still exist, in the order asked."""
        rows = (self.db.execute("SELECT * FROM passages WHERE id = ?", (id,)).fetchone() for id in ids)
        return [Chunk(*row) for row in rows if row]

    def text(self, document: int, start: int, end: int) -> str:
        rows = self.db.execute(
            "SELECT start, text FROM passages WHERE document = :document AND start < :end AND start >="
            " (SELECT max(start) FROM passages WHERE document = :document AND start <= :start) ORDER BY start",
            {"document": document, "start": start, "end": end},
        )
        return "".join(text[max(start - at, 0) : end - at] for at, text in rows)

    def put(self, key: str, digest: str, details: str, texts: Sequence[str], *, keep_same: bool = False) -> None:
        """Store a document in place of the one with its key: all of it or, after a crash, none.

        With `keep_same`, a text that has not changed stays, and with it the vectors that were paid for.
        """
        with self.transaction():
            add = self.db.execute
            if keep_same and [text for _, text in self._stored(key)] == list(texts) != []:
                add("UPDATE documents SET digest = ?, details = ? WHERE key = ?", (digest, details, key))
                return
            self._delete(key)
            row = (key, digest, details, key[::-1])
            document = add("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
            start = 0
            for chunk, text in enumerate(texts, (document or 0) * fulltext.IDS_PER_DOCUMENT):
                add("INSERT INTO passages VALUES (?, ?, ?, ?)", (chunk, document, start, text))
                add("INSERT INTO words (rowid, text) VALUES (?, ?)", (chunk, fulltext.indexed(text)))
                start += len(text)

    def delete(self, key: str) -> None:
        with self.transaction():
            self._delete(key)

    def is_erasing(self, key: str) -> bool:
        """Whether the file may still hold the words of a deleted document of this name."""
        return self.setting(_mark(key)) is not None

    def erase(self) -> None:
        """Leave no word of the deleted documents in the search index, the free pages or the log."""
        marks = self.db.execute("SELECT name, value FROM settings WHERE name GLOB 'erasing *'").fetchall()
        if marks:
            self.db.execute("INSERT INTO words (words) VALUES ('optimize')")  # until then, a deletion is one more entry
            scrub(self.path)
            self.db.executemany("DELETE FROM settings WHERE name = ? AND value = ?", marks)

    def unbind(self) -> None:
        """An emptied file is free to take another model or vector store."""
        used = "SELECT 1 FROM passages UNION ALL SELECT 1 FROM stale"
        self.db.execute(f"DELETE FROM settings WHERE name IN ('model', 'vector_store') AND NOT EXISTS ({used})")

    def _stored(self, key: str) -> list[tuple[int, str]]:
        find = "SELECT p.id, text FROM passages p JOIN documents d ON d.id = document WHERE key = ? ORDER BY start"
        return self.db.execute(find, (key,)).fetchall()

    def _delete(self, key: str) -> None:
        run = self.db.execute
        run("INSERT OR REPLACE INTO settings SELECT ?, id FROM documents WHERE key = ?", (_mark(key), key))
        for chunk, text in self._stored(key):
            run("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", (chunk, fulltext.indexed(text)))
            run("DELETE FROM passages WHERE id = ?", (chunk,))
            run("DELETE FROM vectors WHERE passage = ?", (chunk,))
            run("INSERT OR IGNORE INTO stale SELECT ? FROM settings WHERE name = 'vector_store'", (chunk,))
        run("DELETE FROM documents WHERE key = ?", (key,))


def _mark(key: str) -> str:
    """Notes a deletion until it is erased, without keeping the document's name."""
    return f"erasing {sha256(Path(key).name.encode()).hexdigest()[:8]}"


@contextmanager
def open_file(path: Path) -> Iterator[LibraryFile]:
    """Open a library file for one operation, creating it if need be."""
    try:
        with closing(_connect(path)) as db:
            yield LibraryFile(path, db)
    except sqlite3.DatabaseError as error:
        is_damaged = not isinstance(error, sqlite3.OperationalError)
        remedy = "Restore it, or delete the file and add its content again" if is_damaged else _RETRY
        raise StorageError(f"This is not done: the library file {path} failed ({error}). {remedy}.") from error


def delete_file(path: Path) -> None:
    with _lock(path):
        for suffix in ("-wal", "-shm", ""):
            Path(f"{path}{suffix}").unlink(missing_ok=True)


def _lock(path: Path) -> FileLock:
    """SQLite's own waiting covers neither the switch to WAL nor a file that is being deleted."""
    return FileLock(path.with_name("lock"), mode=0o600, poll_interval=0.002)


def _connect(path: Path) -> sqlite3.Connection:
    try:
        private_folder(path.parent)
        with _lock(path):
            private_database(path)
            db = sqlite3.connect(path, timeout=600, isolation_level=None)
            if not (version := db.execute("PRAGMA user_version").fetchone()[0]):
                db.executescript(_SCHEMA)
    except OSError as error:
        raise InputError(f"Cannot use the folder {path.parent}: {error.strerror}. Choose another home.") from error
    if version not in (0, FORMAT):
        db.close()
        raise InputError(f"{path} has format {version}, not {FORMAT}. Upgrade Context Engine, or choose another home.")
    db.execute("PRAGMA synchronous = NORMAL")
    return db
