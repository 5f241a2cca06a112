"""What the Store keeps for one thread: its sources, the turns that left the window, and its cached summaries."""

import json
import time
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, Literal

from langgraph.store.base import BaseStore, PutOp
from pydantic import BaseModel, Field

from ..core.errors import AccessError
from ..core.material import Material, storable
from ..core.trace import Source, Status
from ..readers import Document, plain_places
from ..reduction.tokens import check_limits, count_tokens, remember_count
from .namespace import Namespace, digest, user_namespace

_LONG = 8000  # characters of JSON


class ThreadInfo(BaseModel):
    """A thread's line in the list of threads, with the goal and the status of its last turn."""

    thread_id: str
    user: str | None
    turns: int = 0
    goal: str = ""
    status: Status = "running"
    updated: float = Field(default_factory=time.time)


def thread_index(store: BaseStore) -> Namespace:
    return Namespace(store) / "index"


def not_yours(thread: str) -> AccessError:
    return AccessError(f"Thread {thread!r} belongs to another user. Pass its user, or use another thread.")


@dataclass
class Archive:
    """Sources and summaries are shared among one user's threads, so that each is stored and paid for once."""

    store: BaseStore
    user: str | None
    thread: str
    saves: bool = True  # when not, new sources and the trace are held in memory only

    def __post_init__(self) -> None:
        self._key = digest(self.thread)
        self._owner = Namespace(self.store, user_namespace(self.user))
        self.space = self._owner / "threads" / self._key
        self._texts: dict[str, Material] = {}
        self._added: dict[str, Source] = {}
        self._memory: dict[str, Any] | None = None

    def info(self) -> ThreadInfo | None:
        row = thread_index(self.store).get(self._key)
        if row and row["user"] != self.user:
            raise not_yours(self.thread)
        return ThreadInfo(**row) if row else None

    def listing(self, **facts: Any) -> PutOp:
        """The write that puts this thread in the list of threads."""
        info = ThreadInfo(thread_id=self.thread, user=self.user, **facts)
        return thread_index(self.store).putting(self._key, info.model_dump())

    def add_source(
        self, document: Document, kind: Literal["file", "pasted", "tool"] = "file", reading: str = ""
    ) -> Source:
        """With a key for the `reading`, the document can be had again under that key while this thread lasts."""
        check_limits(document.text)
        text, name = storable(document.text), storable(document.name)
        content = digest(text)
        name = self._distinct(name, content) if kind == "file" else name
        source = Source(
            id=f"{content}-{digest(name)[:8]}",
            name=name,
            kind=kind,
            tokens=count_tokens(text),
            length=len(text),
            skipped=list(map(storable, document.skipped)),
        )
        labels = Document(name, "", document.places or plain_places(text)).labels
        places = [(offset, storable(label)) for offset, label in labels]
        writes = [
            (self._owner / "uses" / content).putting(self._key, True),
            (self._owner / "sources").putting(content, text),
            (self.space / "places").putting(source.id, places),
            (self.space / "sources").putting(source.id, [time.time_ns(), source.model_dump()]),
        ]
        if reading:
            read = {"name": document.name, "content": content, "places": document.places, "skipped": document.skipped}
            writes += self._caching(reading, read | {"tokens": source.tokens})
        self.store.batch(writes if self.saves else [])
        self._texts[source.id], self._added[source.id] = _material(source, text, places), source
        return source

    def reading(self, key: str) -> tuple[Document, int | None] | None:
        """The document, and its tokens if they were stored with it."""
        read = self.cached(key)
        if not (text := read and (self._owner / "sources").get(read["content"])):
            return None
        return Document(read["name"], text, tuple(map(tuple, read["places"])), tuple(read["skipped"])), read.get(
            "tokens"
        )

    def source(self, source_id: str) -> Source | None:
        if source_id in self._added:
            return self._added[source_id]
        row = (self.space / "sources").get(source_id)
        return Source(**row[1]) if row else None

    def sources(self) -> list[Source]:
        """The thread's sources, in the order in which they came."""
        return [Source(**row) for _, row in sorted((self.space / "sources").all().values(), key=lambda row: row[0])]

    def text(self, source_id: str) -> Material:
        if source_id not in self._texts:
            places = [(offset, label) for offset, label in (self.space / "places").get(source_id)]
            text = (self._owner / "sources").get(_content(source_id))
            source = Source(**(self.space / "sources").get(source_id)[1])
            self._texts[source_id] = _material(source, text, places)
        return self._texts[source_id]

    def keep(self, value: Any) -> dict[str, Any]:
        """A value for the graph's state: itself or, since every checkpoint would hold a long one, its key here."""
        marks = Material.of(value).marks() if isinstance(value, str) or _text_key(value) else {}
        if len(written := json.dumps({"value": value, "marks": marks})) < _LONG:
            return dict(json.loads(written))
        (self.space / "outputs").put(key := digest(written), {"value": value, "marks": marks})
        return {"key": key}

    def kept(self, reference: dict[str, Any]) -> Any:
        row = (self.space / "outputs").get(reference["key"]) if "key" in reference else reference
        value, marks = row["value"], row["marks"]
        if marks and (key := _text_key(value)):
            return {key: Material.marked(value[key], marks)}
        return Material.marked(value, marks) if marks else value

    def cached(self, key: str) -> Any:
        return (self._owner / "summaries").get(key)

    def cache(self, key: str, value: Any) -> None:
        self.store.batch(self._caching(key, value))

    def memory(self) -> dict[str, Any]:
        if self._memory is None:
            self._memory = (self.space / "memory").get("latest") or {}
        return self._memory

    def add_chapter(self, transcript: str, memory: dict[str, Any]) -> None:
        """Keep turns that leave the window, whole, together with the memory that stands in for them."""
        chapter = (self.space / "chapters").putting(digest(memory["last_id"]), [time.time_ns(), transcript])
        self.store.batch([chapter, (self.space / "memory").putting("latest", memory)])
        self._memory = None

    def transcript(self) -> str:
        return "\n\n".join(text for _, text in sorted((self.space / "chapters").all().values()))

    def delete(self) -> None:
        """Delete the thread, the summaries that it made, and each source that no other thread uses."""
        self.store.batch([(self._owner / "summaries").putting(key, None) for key in (self.space / "cached").all()])
        for content in {_content(source.id) for source in self.sources()}:
            uses, texts = self._owner / "uses" / content, self._owner / "sources"
            uses.put(self._key, None)
            if uses.is_empty():
                text = texts.get(content)
                texts.put(content, None)
                if not uses.is_empty():  # a run attached it meanwhile
                    texts.put(content, text)
        self.space.clear()
        thread_index(self.store).put(self._key, None)

    def _caching(self, key: str, value: Any) -> list[PutOp]:
        return [(self._owner / "summaries").putting(key, value), (self.space / "cached").putting(key, True)]

    @cached_property
    def _contents(self) -> dict[str, str]:
        return {source.name: _content(source.id) for source in self.sources()}

    def _distinct(self, name: str, content: str) -> str:
        """Another text under a name that the thread has, such as a file's next version, is cited as `name (2)`."""
        names = (f"{name} ({number})" if number > 1 else name for number in count(1))
        return next(name for name in names if self._contents.setdefault(name, content) == content)


def _text_key(value: Any) -> str | None:
    """The field of an output that is only a text under a name."""
    is_text = isinstance(value, dict) and len(value) == 1 and isinstance(next(iter(value.values())), str)
    return str(next(iter(value))) if is_text else None


def _material(source: Source, text: str, places: list[tuple[int, str]]) -> Material:
    remember_count(text, source.tokens)
    return Material.from_source(source.id, text, places, source.name, Document(source.name, "").labels[0][1])


def _content(source_id: str) -> str:
    return source_id.partition("-")[0]
