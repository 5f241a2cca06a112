"""Shared types, which import nothing else of ours."""
