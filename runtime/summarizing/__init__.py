"""Reducing text with a model's help: what an objective asks for, how a model reads, and which strategy applies."""
