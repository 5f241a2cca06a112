"""Models' names: whose they are, and whether they are still served. This file loads no client."""

import re
from datetime import date
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..core.defaults import CURRENT_MODELS, MAIN_MODEL, SUMMARIZER_MODEL

OPENAI_NAME = re.compile(r"gpt-(?!oss)|o\d|chatgpt-|ft:")

_PREFIXED = re.compile(r"(?!ft:)([a-z_]+):(?!latest$|[\d.x]+[bm]\b)(.+)")  # not a fine-tune, nor an Ollama tag
_CLIENTS = {
    "ChatAnthropic": "anthropic",
    "ChatGoogleGenerativeAI": "google_genai",
    "ChatOllama": "ollama",
    "ChatDeepSeek": "deepseek",
    "AzureChatOpenAI": "azure_openai",
    "BaseChatOpenAI": "openai",
}
_SHUTDOWN = re.compile(r'- ((?:"[^"]+",? ?)+): Announced shutdown date: ([\d-]{10})')


def provider_of(chat: Any) -> str | None:
    """As `init_chat_model` calls it, for the clients whose ways we know. Classes go by name, so that none is loaded."""
    return next((_CLIENTS[kind.__name__] for kind in type(chat).__mro__ if kind.__name__ in _CLIENTS), None)


def divided(name: str) -> tuple[str | None, str]:
    """What may be a provider, and the rest. Only `init_chat_model` knows whether it is one."""
    match = _PREFIXED.fullmatch(name)
    return (match[1], match[2]) if match else (None, name)


@cache
def shutdowns() -> dict[str, date]:
    """The dates that the installed OpenAI SDK announces. It has them only in a docstring."""
    spec = find_spec("openai")
    source = Path(spec.origin if spec and spec.origin else "").parent / "types/shared/chat_model.py"
    text = " ".join(source.read_text(encoding="utf-8").split()) if source.is_file() else ""
    listed = _SHUTDOWN.findall(text)
    return {name: date.fromisoformat(day) for names, day in listed for name in re.findall(r'"([^"]+)"', names)}


def is_retired(name: str) -> bool:
    return shutdowns().get(name.removeprefix("openai:"), date.max) <= date.today()


def instead_of(name: str, summarizes: bool) -> str:
    """What to do about a model that its server does not have."""
    option, (provider, bare) = "--summarizer-model" if summarizes else "--model", divided(name)
    current = next((model for maker, model in CURRENT_MODELS.items() if bare.startswith(maker)), None)
    if OPENAI_NAME.match(bare):
        current = SUMMARIZER_MODEL if summarizes else MAIN_MODEL
    if is_retired(name):
        return f"OpenAI shut it down on {shutdowns()[bare]}. Use {option} {current}."
    if current in (None, bare) or provider == "ollama" or ":" in bare:
        return f"Check {option} and --base-url."
    return f"Check --base-url, or use a current model, such as {option} {name.removesuffix(bare)}{current}."
