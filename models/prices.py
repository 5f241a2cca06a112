"""Dollars for tokens, from the genai-prices table or the caller's own."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module, metadata

from ..core.control import in_thread
from ..core.defaults import MAIN_MODEL, SUMMARIZER_MODEL
from ..core.settings import Price
from ..core.trace import Usage
from .names import divided

# The table takes a quarter of a run to load, so its rows for the default models are copied here. They serve only
# while the version that they came from is installed, and below the size from which a prompt has another price.
COPIED = {
    MAIN_MODEL: Price(input=2, output=10, cached=0.1, cache_write=2.5),
    SUMMARIZER_MODEL: Price(input=0.1, output=0.5, cached=0.01, cache_write=0.125),
}
COPIED_FROM = "0.4.2"
LONG_PROMPT = 272_000


class Bill(Usage):
    """Usage, with the parts that only the price depends on."""

    written_tokens: int = 0  # to the provider's cache: part of the input
    written_for_an_hour: int = 0  # part of those

    def usage(self) -> Usage:
        return Usage(**{name: getattr(self, name) for name in Usage.model_fields})


def cost(model: str, usage: Usage, prices: Mapping[str, Price]) -> float | None:
    """`None` when the model's price is unknown."""
    bill, (provider, bare) = usage if isinstance(usage, Bill) else Bill(**dict(usage)), divided(model)
    written = min(bill.written_tokens, bill.input_tokens - bill.cached_tokens)
    if price := _at_hand(model, bill.input_tokens, prices):
        parts = (
            (bill.input_tokens - bill.cached_tokens - written, price.input, 0.0),
            (bill.cached_tokens, price.cached, price.input),
            (written, price.cache_write, price.input),
            (bill.output_tokens - bill.reasoning_tokens, price.output, 0.0),
            (bill.reasoning_tokens, price.reasoning, price.output),
        )
        return sum(tokens * (plain if own is None else own) for tokens, own, plain in parts) / 1_000_000
    if provider == "ollama" or (":" in bare and not bare.startswith("ft:")):
        return None  # the table would give a hosted namesake's price

    import genai_prices

    used = genai_prices.Usage(
        input_tokens=bill.input_tokens,
        cache_read_tokens=bill.cached_tokens,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(bill.written_for_an_hour, written),
        output_tokens=bill.output_tokens,
        output_reasoning_tokens=bill.reasoning_tokens,
    )
    seller = None if provider in (None, "azure_openai", "google_genai") else provider  # those go by the name
    try:
        return float(genai_prices.calc_price(used, bare, provider_id=seller).total_price)
    except LookupError:
        return None


def prepare(model: str, prices: Mapping[str, Price]) -> None:
    """Load the table, if the model needs it, while the server works."""
    if not _at_hand(model, 0, prices):
        _start_loading()


def _at_hand(model: str, prompt: int, prices: Mapping[str, Price]) -> Price | None:
    own = prices.get(model) or prices.get(divided(model)[1])
    return own or (COPIED.get(model) if prompt <= LONG_PROMPT and _copies_hold() else None)


@cache
def _copies_hold() -> bool:
    return metadata.version("genai-prices") == COPIED_FROM


@cache
def _start_loading() -> None:
    in_thread(lambda: import_module("genai_prices.data"))
