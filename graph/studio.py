"""The graph that `langgraph dev` serves. Its server brings the checkpointer and the Store."""

from .assembly import build_graph

graph = build_graph(folders=["."])  # paths come over HTTP, so only the project's own folder is open to them
