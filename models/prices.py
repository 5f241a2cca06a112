"""Dollars for tokens, from the genai-prices table or the caller's own."""

from collections.abc import Mapping

from ..core.settings import Price
from ..core.trace import Usage


def cost(model: str, usage: Usage, prices: Mapping[str, Price]) -> float | None:
    """`None` when the model's price is unknown."""
    if price := prices.get(model):
        cached = price.input if price.cached is None else price.cached
        reasoning = price.output if price.reasoning is None else price.reasoning
        return (
            (usage.input_tokens - usage.cached_tokens) * price.input
            + usage.cached_tokens * cached
            + (usage.output_tokens - usage.reasoning_tokens) * price.output
            + usage.reasoning_tokens * reasoning
        ) / 1_000_000
    if ":" in model and not model.startswith("ft:"):  # an Ollama tag: the table would give a hosted namesake's price
        return None

    import genai_prices  # half a second, which a run with no model need not pay

    used = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cached_tokens,
        output_tokens=usage.output_tokens,
        output_reasoning_tokens=usage.reasoning_tokens,
    )
    try:
        return float(genai_prices.calc_price(used, model).total_price)
    except LookupError:
        return None
