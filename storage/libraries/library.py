"""What the two libraries have in common: a shared shelf, a shelf for each user, and an optional embedding model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from ...core.errors import InputError
from .shelf import Shelf, erase_shelf, open_shelf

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

    def forget(self, user: str) -> None:
        """Erase everything that `user` added, in the vector store too."""
        if not user:
            raise InputError("No user was named. Name the user to forget.")
        if (path := self._path(user)).exists():
            with open_shelf(path) as shelf:
                if vectors := self._remote(shelf):
                    vectors.erase(shelf)
            erase_shelf(path)

    def close(self) -> None:
        """A library holds its files only during a call, so nothing is left to release."""

    def _path(self, user: str | None) -> Path:
        if user == "":
            raise InputError("The user id is empty. Give an id, or leave it out for the shared library.")
        name = "shared" if user is None else sha256(user.encode(errors="surrogatepass")).hexdigest()
        return self._root / f"{name}.sqlite"

    @contextmanager
    def _visible(self, user: str | None) -> Iterator[dict[str | None, Shelf]]:
        """The shelves that `user` may read, by owner, their own first. Reading creates none."""
        paths = {owner: self._path(owner) for owner in (user, None)}
        with ExitStack() as stack:
            yield {owner: stack.enter_context(open_shelf(path)) for owner, path in paths.items() if path.exists()}

    @contextmanager
    def _writing(self, user: str | None) -> Iterator[Shelf]:
        """The user's shelf, to add to. What an interrupted call left undone is finished first."""
        if self._vectors:
            with self._visible(user) as shelves:
                for shelf in shelves.values():
                    self._vectors.check(shelf)
        with open_shelf(self._path(user)) as shelf:
            self._remote(shelf)
            self._embed(shelf)
            yield shelf

    def _embed(self, shelf: Shelf) -> None:
        if self._vectors:
            self._vectors.update(shelf)

    def _delete(self, shelf: Shelf, key: str) -> None:
        vectors = self._remote(shelf)
        shelf.delete(key)
        if vectors:
            vectors.purge(shelf)
        shelf.unbind()

    def _remote(self, shelf: Shelf) -> Vectors | None:
        """The way to the vector store that has a copy of this shelf, if one has. A change must reach the copy."""
        if (store := shelf.setting("vector_store")) is None:
            return None
        if self._vectors is None or self._vectors.store_name != store:
            raise InputError(f"{self.namespace} keeps a copy of this in {store}. Connect that store and try again.")
        return self._vectors
