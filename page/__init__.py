"""A trace as one web page, which needs no other file and can load none."""

from .render import render

__all__ = ["render"]
