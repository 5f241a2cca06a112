"""The errors that the engine raises. Each says whose fault it is, and its message ends with the remedy."""


class ContextEngineError(Exception):
    """The base of every error that the engine raises on purpose."""


class InputError(ContextEngineError, ValueError):
    """The caller's goal, file, plan or setting cannot be used."""


class BudgetError(InputError):
    """The parts of a request that cannot be cut are over the budget."""

    def __init__(self, needed: int, budget: int, option: str = "--budget") -> None:
        super().__init__(needed, budget, option)
        self.needed = needed

    def __str__(self) -> str:
        return "A request cannot be cut to {1} tokens. The smallest that would do is {2} {0}.".format(*self.args)


class AccessError(InputError):
    """The thread is another user's, or the role does not allow the agent."""


class CostError(ContextEngineError):
    """The next model call could take the run past `max_cost`."""


class ModelError(ContextEngineError):
    """The model, or its server, gave no usable reply."""


class WindowError(ModelError):
    """The parts of a request that cannot be cut are over the model's own context window."""


class UnreachableError(ModelError):
    """There is no such server, or the server has no such model."""


class AccountError(ContextEngineError):
    """The provider refuses the key or has no quota left, so that no retry and no fallback can help."""


class StorageError(ContextEngineError):
    """The data folder or the database cannot be used."""


class CancelledError(ContextEngineError):
    """The caller stopped the run."""
