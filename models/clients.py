"""One request, in the terms of the LangChain client that takes it."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from langchain_core.runnables import Runnable

from ..core.settings import name_of
from .completions import REPLY_LIMITS, Completions
from .faults import Feature
from .names import OPENAI_NAME, provider_of
from .request import Request

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

# By a call's purpose, the first that the model offers. Notes are copied out, while a plan or a query takes thought.
_EFFORTS = {"summarizer": ("none", "minimal", "low"), "planner": ("low", "minimal"), "Analyst": ("low",)}
_THINKING = ("reasoning_effort", "reasoning", "thinking", "thinking_budget", "thinking_level", "thinking_config")
_OPENAI_FAMILY = ("openai", "azure_openai", "deepseek")
_VERSION = re.compile(r"gpt-(\d(?:\.\d+)?)(?!\d)")


def without_retries(chat: "BaseChatModel") -> "BaseChatModel":
    """A client would retry unseen by the ledger, after the run was stopped, and when the quota is spent."""
    client: Any = chat
    if provider_of(chat) in _OPENAI_FAMILY and client.root_client and client.root_client.max_retries:
        root = client.root_client.with_options(max_retries=0)
        is_its_own = client.client is client.root_client.chat.completions
        return chat.model_copy(update={"root_client": root} | ({"client": root.chat.completions} if is_its_own else {}))
    if provider_of(chat) not in ("anthropic", "google_genai"):
        return chat
    update = {"max_retries": int(provider_of(chat) == "google_genai")}  # Gemini's counts the first try
    copy = chat.model_copy(update=update | {"require_finish_signal": chat.require_finish_signal is not False})
    for name in [name for name in vars(copy) if isinstance(getattr(type(copy), name, None), cached_property)]:
        del vars(copy)[name]
    return copy


def is_openai(chat: "BaseChatModel") -> bool:
    """Whether the model is OpenAI's, wherever it is served. An Azure deployment may have any name."""
    return provider_of(chat) == "azure_openai" or bool(OPENAI_NAME.match(name_of(chat)))


def way_to_ask(chat: "BaseChatModel", has_tools: bool, by_tool: bool) -> Literal["format", "tool", "words"]:
    """How a model is asked for an answer in a schema."""
    from langchain_core.language_models import BaseChatModel

    provider = provider_of(chat)
    if type(chat).bind_tools is BaseChatModel.bind_tools:
        return "words"
    if by_tool or provider not in (*_OPENAI_FAMILY, "ollama"):
        return "tool"
    # DeepSeek takes no schema. A local server enforces one on every reply, so that the model could call no tool.
    return "words" if name_of(chat).startswith("deepseek-") or (has_tools and not is_openai(chat)) else "format"


def takes_forced_choice(chat: "BaseChatModel") -> bool:
    thinks = (getattr(chat, "thinking", None) or {}).get("type") in ("enabled", "adaptive")
    return not thinks and (chat.profile or {}).get("tool_choice") is not False


def own_reply_limit(chat: "BaseChatModel", request: Request) -> int | None:
    """The limit that the caller has set. Anthropic's client fills in the most that the model can write."""
    limits = (place.get(name) for place in _places(chat, request) for name in REPLY_LIMITS)
    most = (chat.profile or {}).get("max_output_tokens")
    return next((limit for limit in limits if isinstance(limit, int) and limit > 0 and limit != most), None)


def effort(chat: "BaseChatModel", request: Request, purpose: str, setting: str | None) -> str | None:
    """The reasoning effort to ask for. `None` leaves it to the caller's model object, or to the provider."""
    levels = (chat.profile or {}).get("reasoning_effort_levels") or ()
    names = (*_THINKING, "effort", "enable_thinking")
    if not levels or any(place.get(name) is not None for place in _places(chat, request) for name in names):
        return None
    return setting or next((level for level in _EFFORTS.get(purpose, ()) if level in levels), None)


def needs_responses(chat: "BaseChatModel", request: Request) -> bool:
    """From 5.6 on, OpenAI takes tools on Chat Completions only from a model that does not reason."""
    version = _VERSION.match(name_of(chat))
    return bool(request.tools and version and float(version[1]) >= 5.6)


def is_set_on_responses(chat: "BaseChatModel") -> bool:
    return any(getattr(chat, name, None) for name in ("use_responses_api", "reasoning", "use_previous_response_id"))


def bound(
    chat: "BaseChatModel", request: Request, reply_tokens: int, effort: str | None, streams: bool, refuses: set[Feature]
) -> tuple[Runnable[Any, Any], Completions | None]:
    """The client, set up for the request, and the stand-in that it calls for Chat Completions."""
    settings = _without_limits(request.settings) | ({"reasoning_effort": effort} if effort else {})
    provider, completions = provider_of(chat), None
    fields = type(chat).model_fields
    update: dict[str, Any] = {name: reply_tokens for name in REPLY_LIMITS if name in fields}
    if own := getattr(chat, "model_kwargs", None):
        update["model_kwargs"] = _without_limits(own)
    if provider in _OPENAI_FAMILY:
        update |= _for_openai(chat, request, settings, refuses)
        limit = {_limit_name(chat, refuses): reply_tokens}
        completions = update["client"] = Completions(vars(chat)["client"], request, limit, "no_thoughts" in refuses)
    elif request.response_format:
        settings["response_format"] = request.response_format
    if provider == "anthropic":  # a copy would connect anew
        settings, update = settings | {"max_tokens": reply_tokens}, {}
    elif provider and not streams:
        update["disable_streaming"] = True
    chat = chat.model_copy(update=update) if update else chat
    if request.tools:
        return chat.bind_tools(list(request.tools), **settings), completions
    settings.pop("tool_choice", None)
    return chat.bind(**settings) if settings else chat, completions


def _for_openai(chat: Any, request: Request, settings: dict[str, Any], refuses: set[Feature]) -> dict[str, Any]:
    """Fields that suit both of OpenAI's APIs, since LangChain also picks one by the model and its settings."""
    body = _without_limits((chat.extra_body or {}) | settings.pop("extra_body", {}))
    if form := request.response_format:
        body["text"] = {"format": {"type": "json_schema", "strict": False, **form["json_schema"]}}
    update = {
        "extra_body": body or None,
        "stream_usage": True,
        "require_finish_signal": chat.require_finish_signal is not False,
    }
    if "responses" in refuses:
        can_stop_reasoning = "none" in (chat.profile or {}).get("reasoning_effort_levels", ())
        if needs_responses(chat, request) and can_stop_reasoning and not chat.reasoning_effort:
            settings["reasoning_effort"] = "none"
        return update | {"use_responses_api": False}
    is_needed = needs_responses(chat, request) and chat.use_responses_api is None
    if is_needed or ("completions" in refuses and provider_of(chat) != "deepseek"):
        update["use_responses_api"] = True
        if chat.store is None and not chat.use_previous_response_id:  # this API alone keeps requests by default
            update["store"] = False
    return update


def _limit_name(chat: "BaseChatModel", refuses: set[Feature]) -> str:
    """Compatible servers may ignore OpenAI's new name, and some refuse both names at once."""
    is_new = "max_completion_tokens" not in refuses if is_openai(chat) else "max_tokens" in refuses
    return "max_completion_tokens" if is_new else "max_tokens"


def _places(chat: "BaseChatModel", request: Request) -> list[dict[str, Any]]:
    """Wherever a caller may have put a setting, the strongest first."""
    own = vars(chat)
    places = (request.settings, request.settings.get("extra_body"), own.get("extra_body"), own.get("model_kwargs"))
    return [place for place in (*places, own.get("output_config"), own) if isinstance(place, dict)]


def _without_limits(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in REPLY_LIMITS}
