"""The errors that the engine raises. Each says whose fault it is, and its message ends with the remedy."""

import errno
import re

_KEY = re.compile(
    r"\b(?:sk|pk|pcsk)[-_][\w*-]{8,}|(?<=://)[^/\s@]+(?=@)|(?<=Bearer )\S+|(?i:(?<=key=)|(?<=token=))[\w*%.~+/-]{8,}"
)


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


def missing_extra(extra: str, what: str) -> InputError:
    """`what` begins the message, as in "A database URL". The package is not on PyPI, so the command names a place."""
    return InputError(
        f'{what} needs the {extra} extra. Run pip install ".[{extra}]" in your clone, '
        f'or pip install "context-engine[{extra}] @ git+URL" with the URL that you installed from.'
    )


def explain(error: BaseException) -> str:
    """An error as one line that holds no key. Its kind is told by its code, since its words may be anyone's."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        text = f"The disk is full ({error.strerror}). Free some space, then run this again."
    else:
        text = str(error) if isinstance(error, ContextEngineError) else f"{type(error).__name__}: {error}"
    return without_keys(" ".join(text.split()))


def without_keys(text: str, *keys: str | None) -> str:
    for key in keys:
        text = text.replace(key, "[KEY]") if key and len(key) > 5 else text
    return _KEY.sub("[KEY]", text)
