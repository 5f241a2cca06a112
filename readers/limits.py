"""How large a file may be. Each limit is checked before the work that it bounds."""

from ..core.errors import InputError

FILE_BYTES = 200_000_000
UNPACKED_BYTES = 500_000_000
CHARACTERS = 250_000_000
TABLE_CELLS = 50_000_000
SHEET_ROWS = 1_048_576  # Excel's own
PAGES = 20_000


def check(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(f"it is over the limit of {limit:,} {unit}. Split it into smaller files.")
