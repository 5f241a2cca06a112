"""What a batch gives back."""

from dataclasses import dataclass
from typing import Any

DAYS_A_MONTH = 30


@dataclass(frozen=True, slots=True)
class Spend:
    tokens: int = 0
    cost: float | None = 0  # dollars; `None` when a model's price is unknown

    @classmethod
    def of(cls, ledger: dict[str, Any]) -> "Spend":
        return cls(ledger["input_tokens"] + ledger["output_tokens"], ledger.get("cost", 0))

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.tokens + other.tokens, None if self.cost is None or other.cost is None else self.cost + other.cost
        )


@dataclass(frozen=True)
class BatchSummary:
    """The counts are of the files that were named. The sums cover every run on this output file."""

    files: int
    completed: int
    failed: int
    remaining: int  # not done, because the batch stopped
    resumed: int  # of the completed, those that an earlier run had finished
    fallbacks: int  # of the completed, those with an extract in the place of a summary
    completed_lines: int  # the completed lines of the output
    spent: Spend  # on every call: the planner's, and those for failed and redone reports
    whole: Spend  # had each completed report been sent whole to the main model
    plan: Any
    stopped: str | None = None  # why the batch ended early
    gone: int = 0  # files of earlier runs that no longer exist: each keeps its line, but has no row in a spreadsheet

    @property
    def saved_tokens(self) -> int:
        return self.whole.tokens - self.spent.tokens

    @property
    def saved_cost(self) -> float | None:
        return None if self.whole.cost is None or self.spent.cost is None else self.whole.cost - self.spent.cost

    @property
    def cost_per_report(self) -> float | None:
        return self._each(self.spent)

    def monthly_bill(self, reports_a_day: int, *, with_engine: bool = True) -> float | None:
        each = self._each(self.spent if with_engine else self.whole)
        return None if each is None else each * reports_a_day * DAYS_A_MONTH

    def _each(self, spend: Spend) -> float | None:
        return spend.cost / self.completed_lines if self.completed_lines and spend.cost is not None else None
