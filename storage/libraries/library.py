"""What the two libraries have in common: a shared file, a file for each user, and an optional embedding model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from ...core.errors import InputError
from .library_file import LibraryFile, delete_file, open_file

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.vectorstores import VectorStore

    from .vectors import Vectors


class Library:
    namespace: ClassVar[str]
    folder: ClassVar[str]

    def __init__(
        self,
        home: Path,
        *,
        embeddings: Embeddings | None = None,
        vector_store: VectorStore | None = None,
        scrub: Callable[[str], str] = str,
    ) -> None:
        self._root = Path(home) / self.folder
        self._vectors: Vectors | None = None
        if embeddings is not None or vector_store is not None:
            from .vectors import Vectors

            self._vectors = Vectors(embeddings, vector_store, self.namespace, scrub)

    def forget(self, user: str) -> Path | None:
        """Erase everything that `user` added, in the vector store too. Gives the file that held it, if one did."""
        if not user:
            raise InputError("No user was named. Name the user to forget.")
        if not (path := self._path(user)).exists():
            return None
        with open_file(path) as file:
            if vectors := self._remote(file):
                vectors.erase(file)
        delete_file(path)
        return path

    def close(self) -> None:
        """A library holds its files only during a call, so nothing is left to release."""

    def _path(self, user: str | None) -> Path:
        if user == "":
            raise InputError("The user id is empty. Give an id, or leave it out for the shared library.")
        name = "shared" if user is None else sha256(user.encode(errors="surrogatepass")).hexdigest()
        return self._root / f"{name}.sqlite"

    @contextmanager
    def _visible(self, user: str | None) -> Iterator[dict[str | None, LibraryFile]]:
        """The files that `user` may read, by owner, their own first. Reading creates none."""
        paths = {owner: self._path(owner) for owner in (user, None)}
        with ExitStack() as stack:
            yield {owner: stack.enter_context(open_file(path)) for owner, path in paths.items() if path.exists()}

    @contextmanager
    def _writing(self, user: str | None) -> Iterator[LibraryFile]:
        """The user's file, to add to. What an interrupted call left undone is finished first."""
        if self._vectors:
            with self._visible(user) as files:
                for file in files.values():
                    self._vectors.check(file)
        with open_file(self._path(user)) as file:
            self._remote(file)
            self._embed(file)
            yield file
            file.erase()

    def _embed(self, file: LibraryFile) -> None:
        if self._vectors:
            self._vectors.update(file)

    def _delete(self, file: LibraryFile, key: str) -> Path:
        """Each step can be repeated, so a second call finishes what the first could not."""
        vectors = self._remote(file)
        file.delete(key)
        if vectors:
            vectors.purge(file)
        file.unbind()
        file.erase()
        return file.path

    def _remote(self, file: LibraryFile) -> Vectors | None:
        """The way to the vector store that has a copy of this file, if one has. A change must reach the copy."""
        if (store := file.setting("vector_store")) is None:
            return None
        if self._vectors is None or self._vectors.store_name != store:
            raise InputError(f"{self.namespace} keeps a copy of this in {store}. Connect that store and try again.")
        return self._vectors
