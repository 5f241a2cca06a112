"""The one way to call a model: fit, retry, ledger."""
