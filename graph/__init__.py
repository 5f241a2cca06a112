"""The graph: its wiring, and how it is assembled from a caller's models, tools and middleware."""
