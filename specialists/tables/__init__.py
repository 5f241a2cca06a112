"""Tables in text, typed as people write them, and read-only SQL over them. No model is involved."""

from .columns import Column
from .query import QueryError, Rows, run_query
from .rules import query_by_rule
from .schema import describe
from .table import Table, read_tables

__all__ = ["Column", "QueryError", "Rows", "Table", "describe", "query_by_rule", "read_tables", "run_query"]
