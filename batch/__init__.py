"""One goal over many files. A light coordinator keeps the output file, and workers run the engine."""

from .coordinator import run_batch
from .summary import BatchSummary

__all__ = ["BatchSummary", "run_batch"]
