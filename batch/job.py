"""What passes between the coordinator and the workers. All of it is plain data."""

import hashlib
import json
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..core.errors import ContextEngineError
from ..core.result import never_began


@dataclass(frozen=True)
class Setup:
    """What a worker says of its settings."""

    hashes: dict[str, str]  # of those that shape a result, which may hold a key
    models: dict[str, str | None]
    max_cost: float | None
    is_ready: bool  # it has a model, or was told to extract
    shares_database: bool


@dataclass(frozen=True)
class Job:
    id: str
    goal: str
    plan: Any = None
    schema: dict[str, Any] | None = None
    models: dict[str, str | None] = field(default_factory=dict)  # named, so that no worker picks others
    max_cost: float | None = None
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None

    @property
    def has_limits(self) -> bool:
        return (self.max_cost, self.requests_per_minute, self.tokens_per_minute) != (None, None, None)


@dataclass(frozen=True)
class Report:
    source: str  # the path as it was given
    path: str  # absolute
    content: str  # the hash of its bytes


@dataclass(frozen=True)
class Outcome:
    result: dict[str, Any]  # what `run --json` prints
    fallback: bool = False
    first_call: float | None = None  # two outcomes with the same one count the same calls
    stop: str | None = None  # why no other report can succeed either
    over_limit: bool = False
    refusal: str | None = None  # the provider's error, when that is why the report failed or fell back

    @classmethod
    def failed(cls, error: object) -> "Outcome":
        return cls(never_began(str(error)))


class WorkerDiedError(ContextEngineError):
    """The process that held a task was killed, or crashed."""


class Pool(Protocol):
    def submit(self, task: str, *arguments: Any) -> "Future[Any]":
        """Call a method of `Worker`, somewhere."""

    def close(self) -> None:
        """Abandon whatever is still running."""


def fingerprint(value: Any) -> str:
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:20]
