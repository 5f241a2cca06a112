"""Every change between two versions of a text, whatever their layout. No model is involved."""

from .changes import Change, Comparison, Extent, compare

__all__ = ["Change", "Comparison", "Extent", "compare"]
