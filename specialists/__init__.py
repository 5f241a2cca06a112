"""The built-in agents, one to a file. The first paragraph of a function's docstring is its role for the planner."""

from . import assistant, librarian, researcher, summarizer, writer

BUILT_IN = (librarian.librarian, researcher.researcher, summarizer.summarizer, writer.writer, assistant.assistant)
