"""The built-in agents, one to a file. The first paragraph of a function's docstring is its role for the planner."""
