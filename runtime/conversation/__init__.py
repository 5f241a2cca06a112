"""Keeping a long conversation inside a budget. Nothing here calls a model."""
