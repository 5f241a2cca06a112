"""Files as text that keeps their headings, tables and places."""

from .document import Document
from .files import read, read_bytes, walk
from .text import decode

__all__ = ["Document", "decode", "read", "read_bytes", "walk"]
