"""Files as text that keeps their headings, tables and places."""

from .document import Document
from .files import read, read_bytes, read_stream, walk
from .formats import can_recognise
from .plain import plain_places
from .text import decode

VERSION = 3  # Raise it when any file reads differently, so that stored readings are made again.

__all__ = [
    "VERSION",
    "Document",
    "can_recognise",
    "decode",
    "plain_places",
    "read",
    "read_bytes",
    "read_stream",
    "walk",
]
