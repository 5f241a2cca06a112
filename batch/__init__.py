"""One goal over many files. A light coordinator keeps the output file, and workers run the engine."""

from .coordinator import run_batch
from .summary import Summary

__all__ = ["Summary", "run_batch"]
