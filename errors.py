"""The errors that the engine raises. Each says whose fault it is, and its message ends with the remedy."""


class ContextEngineError(Exception):
    """The base of every error that the engine raises on purpose."""


class InputError(ContextEngineError, ValueError):
    """The caller's goal, file, plan or setting cannot be used."""
