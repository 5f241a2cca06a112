"""How large a file may be. Each limit is checked before the work that it bounds."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ..core.errors import InputError

FILE_BYTES = 200_000_000
CHARACTERS = 250_000_000
TABLE_CELLS = 50_000_000
SHEET_ROWS = 1_048_576  # Excel's own
PAGES = 20_000
PIXELS = 80_000_000
XML_TAGS = 10_000_000
NESTING = 10
# These two are shared by a file and all that is inside it.
UNPACKED_BYTES = 500_000_000
INNER_FILES = 20_000

_spent: ContextVar[Counter[str]] = ContextVar("spent")


class LimitError(InputError):
    """A file is past a limit. One that is attached to another has both refused."""


def check(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise LimitError(f"it is over the limit of {limit:,} {unit}. Split it into smaller files.")


def spend(amount: int, limit: int, unit: str) -> None:
    """Count toward a limit that holds for the outermost file."""
    spent = _spent.get()
    spent[unit] += amount
    check(spent[unit], limit, unit)


@contextmanager
def one_file() -> Iterator[None]:
    token = _spent.set(Counter())
    try:
        yield
    finally:
        _spent.reset(token)


@contextmanager
def nested() -> Iterator[None]:
    """Around the reading of a file that is inside another."""
    spend(1, INNER_FILES, "files inside it")
    spend(1, NESTING, "levels of files inside files")
    try:
        yield
    finally:
        spend(-1, NESTING, "levels of files inside files")
