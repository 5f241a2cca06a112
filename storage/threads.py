"""Past runs: list them, read them back, delete them."""

import math
import time
from datetime import timedelta

from ..core.errors import InputError
from ..core.material import Material
from ..core.trace import ExecutionTrace
from .archive import Archive, ThreadInfo, not_yours, thread_index
from .database import Database
from .journal import Journal
from .namespace import Namespace, digest, user_namespace


class Threads:
    """Given a `user`, a method reaches only that user's threads. Without one it is the operator's, and reaches all."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._erasing = Namespace(database.store) / "erasing"  # deleted threads whose text may still be in a file

    def all(self, user: str | None = None) -> list[ThreadInfo]:
        """The latest first."""
        threads = (ThreadInfo(**row) for row in thread_index(self._database.store).all().values())
        return sorted((info for info in threads if user in (None, info.user)), key=lambda info: -info.updated)

    def find(self, thread: str, user: str | None = None) -> ThreadInfo:
        row = thread_index(self._database.store).get(digest(thread))
        if row is None:
            raise InputError(f"There is no thread {thread!r}. List them with `context-engine threads`.")
        if user not in (None, row["user"]):
            raise not_yours(thread)
        return ThreadInfo(**row)

    def trace(self, thread: str, user: str | None = None, turn: int | None = None) -> ExecutionTrace:
        """The trace of one turn: by default, the last."""
        info = self.find(thread, user)
        journal = Journal.load(self._archive(info), info.turns if turn is None else turn)
        if journal is None:
            raise InputError(f"Thread {thread!r} has {info.turns} turn(s) on record. Name one of them.")
        return journal.trace

    def sources(self, thread: str, user: str | None = None) -> dict[str, Material]:
        """The full text of each of the thread's sources, by its id."""
        archive = self._archive(self.find(thread, user))
        return {source.id: archive.text(source.id) for source in archive.sources()}

    def delete(self, *threads: str, user: str | None = None) -> None:
        """Delete threads with their checkpoints, their traces, and each source that nothing else uses.

        Raises `StorageError` while any of their text may remain in the home. The same call again finishes the work.
        """
        begun, index = self._erasing.all(), thread_index(self._database.store)
        left = [thread for thread in threads if digest(thread) not in begun or index.get(digest(thread))]
        self._remove([self.find(thread, user) for thread in left])
        self._finish(is_due=bool(threads))

    def delete_older_than(self, age: timedelta, user: str | None = None) -> list[str]:
        cutoff = time.time() - age.total_seconds()
        deleted = self._remove([info for info in self.all(user) if info.updated < cutoff], cutoff)
        self._finish(is_due=bool(deleted))
        return deleted

    def forget(self, user: str) -> None:
        """Delete a user's threads, and all else that the database has of theirs."""
        self._remove(self.all(user))
        Namespace(self._database.store, user_namespace(user)).clear()
        self._finish(is_due=True)

    def _remove(self, threads: list[ThreadInfo], cutoff: float = math.inf) -> list[str]:
        deleted = []
        for info in threads:
            archive = self._archive(info)
            with self._database.holding(info.thread_id):
                if (now := archive.info()) and now.updated < cutoff:  # it may have been used or deleted meanwhile
                    self._erasing.put(digest(info.thread_id), True)
                    self._database.checkpointer.delete_thread(info.thread_id)
                    archive.delete()
                    deleted.append(info.thread_id)
        return deleted

    def _finish(self, *, is_due: bool) -> None:
        if (begun := self._erasing.all()) or is_due:
            self._database.release_space()
            self._database.store.batch([self._erasing.putting(key, None) for key in begun])

    def _archive(self, info: ThreadInfo) -> Archive:
        return Archive(self._database.store, info.user, info.thread_id)
