"""The scripted server, speaking each maker's API and refusing what that maker's SDK says it refuses.

Every model here thinks: a tool call comes with a thought that must be sent back.
"""

import json
import re
import select
import threading
from dataclasses import dataclass
from pathlib import Path

from scripted import Reply, Seen, Server, _Handler, _text, compact

THOUGHT, SEAL = "Let me look that up.", "c2VhbA=="
RETIRED = ("gpt-5", "gpt-5-mini", "deepseek-chat")


@dataclass
class Raw(Reply):
    """A body that is sent as it is."""

    kind: str = "application/json"


HANG = Reply()


def events(*items, end="data: [DONE]\n\n"):
    named = (f"event: {item.get('type')}\n" * ("type" in item) + f"data: {compact(item)}\n\n" for item in items)
    return Raw("".join(named) + end, kind="text/event-stream")


def error(status, message, **fields):
    return Raw(compact({"error": {"message": message, **fields}}), status=status)


def delta(content=None, finish=None, **more):
    return {"id": "c", "choices": [{"index": 0, "delta": {"content": content}, "finish_reason": finish}], **more}


class Makers(Server):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass, self.root = _Makers, self.url.removesuffix("/v1")
        self.refused, self.hanging, self.hung_up = [], threading.Event(), threading.Event()


class RefusedError(Exception):
    pass


def need(condition, message):
    if not condition:
        raise RefusedError(message)


class _Makers(_Handler):
    def do_POST(self):
        server, path = self.server, Path(self.path.partition("?")[0]).name
        raw = json.loads(self.rfile.read(int(self.headers["content-length"])))
        api = {"completions": Chat, "responses": Responses, "messages": Anthropic, "chat": Ollama}.get(path, Gemini)()
        model, streams = raw.get("model", path.partition(":")[0]), raw.get("stream") or "stream" in path
        try:
            need(model not in RETIRED, f"The model `{model}` has been deprecated (model_not_found)")
            messages, tools, limit = api.read(raw)
            for name in tools:
                need(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), "A tool's name does not match the pattern")
        except RefusedError as error:
            server.refused.append(str(error))
            return self._send(404 if model in RETIRED else 400, Raw.kind, compact({"error": {"message": str(error)}}))
        seen = Seen({"model": model, "messages": messages}, str(self.headers))
        seen.raw, seen.api, seen.tools, seen.limit, seen.streams = raw, type(api).__name__, tools, limit, streams
        reply = server.reply_to(seen)
        if reply is HANG:
            server.hanging.set()
            if select.select([self.connection], [], [], 10)[0]:
                server.hung_up.set()
            return None
        if reply.error:
            reply = Raw(compact({"error": reply.error | {"code": reply.status}}), status=reply.status)
        elif not isinstance(reply, Raw):
            calls = [(f"call_{next(server.ids)}", name, arguments) for name, arguments in reply.calls]
            reply = api.write(reply, calls, seen, self._bill(seen, reply, []), streams)
        return self._send(reply.status, reply.kind, reply.text)


def pieces(text):
    return [text[at : at + 5] for at in range(0, len(text), 5)]


class Chat:
    """OpenAI's, and that of DeepSeek and Gemini by base URL."""

    def read(self, raw):
        model, tools = raw["model"], [tool["function"]["name"] for tool in raw.get("tools", ())]
        asked = [message for message in raw["messages"] if message.get("tool_calls")]
        ids = [call["id"] for message in asked for call in message["tool_calls"]]
        need(all(ids) and len(set(ids)) == len(ids), "A tool call needs an id of its own")
        blocks = [b for m in raw["messages"] if isinstance(m["content"], list) for b in m["content"]]
        need(all(block["type"] in ("text", "image_url") for block in blocks), "Invalid value for a content part")
        if model.startswith("gpt"):
            need("max_tokens" not in raw, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
            need(not tools or raw.get("reasoning_effort") == "none", "To use function tools, use /v1/responses.")
            need(raw.get("reasoning_effort") != "none" or "sol" not in model, "reasoning_effort does not support none")
            need("text" not in raw, "Unknown parameter: 'text'")
        if model.startswith("deepseek"):
            need(all(m.get("reasoning_content") == THOUGHT for m in asked), "The thought must be passed back")
            need("response_format" not in raw, "This response_format type is unavailable now")
            need(raw.get("tool_choice", "auto") == "auto", "Thinking mode does not support this tool_choice")
        if model.startswith("gemini"):
            need(all(SEAL in str(m["tool_calls"][0]) for m in asked), "Function call is missing a thought_signature")
        return raw["messages"], tools, raw.get("max_completion_tokens" if model.startswith("gpt") else "max_tokens")

    def write(self, reply, calls, seen, usage, streams):
        sealed = {"extra_content": {"google": {"thought_signature": SEAL}}} if "gemini" in seen.model else {}
        calls = [
            {"id": id_, "type": "function", "function": {"name": name, "arguments": compact(arguments)}} | sealed
            for id_, name, arguments in calls
        ]
        thought = THOUGHT if "deepseek" in seen.model else None
        if not streams:
            message = {"role": "assistant", "content": reply.text, "tool_calls": calls, "reasoning_content": thought}
            return Raw(compact({"choices": [{"message": message, "finish_reason": reply.finish}], "usage": usage}))
        deltas = [{"reasoning_content": piece} for piece in pieces(thought or "")]
        deltas += [*({"content": piece} for piece in pieces(reply.text)), {"tool_calls": calls}]
        return events(*({"choices": [{"delta": each}]} for each in deltas), delta(finish=reply.finish, usage=usage))


class Responses:
    def read(self, raw):
        need(not raw.keys() & {"response_format", "stream_options", "max_tokens", "messages"}, "Unknown parameter")
        kinds = [item["type"] for item in raw["input"]]
        this_turn = raw["input"][max(at for at, item in enumerate(raw["input"]) if item.get("role") == "user") :]
        if any(item["type"] == "function_call" for item in this_turn):
            need(any(item.get("encrypted_content") == SEAL for item in this_turn), "A call lacks its reasoning item")
        need(kinds.count("function_call") == kinds.count("function_call_output"), "No tool output found")
        messages = [{"content": item.get("content") or item.get("output")} for item in raw["input"]]
        return messages, [tool["name"] for tool in raw.get("tools", ())], raw.get("max_output_tokens")

    def write(self, reply, calls, seen, usage, streams):
        refuses = reply.finish == "refusal"
        part = {"type": "refusal", "refusal": reply.text} if refuses else {"type": "output_text", "text": reply.text}
        output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SEAL}]
        output += [{"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}] * bool(reply.text)
        output += [
            {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "name": name, "arguments": compact(arguments)}
            for id_, name, arguments in calls
        ]
        status = "incomplete" if reply.finish == "length" else "completed"
        usage = {"input_tokens": usage["prompt_tokens"], "output_tokens": usage["completion_tokens"]}
        whole = {"id": "resp_1", "model": seen.model, "status": status, "output": output, "usage": usage}
        if not streams:
            return Raw(compact(whole))
        items = []
        for at, item in enumerate(output):
            texts = pieces(reply.text) if item["type"] == "message" and not refuses else []
            items += [{"type": "response.output_item.added", "output_index": at, "item": item}]
            items += [
                {"type": "response.output_text.delta", "output_index": at, "content_index": 0, "delta": text}
                for text in texts
            ]
            items += [{"type": "response.output_item.done", "output_index": at, "item": item}]
        return events(*items, *[{"type": f"response.{status}", "response": whole}] * bool(reply.finish), end="")


class Anthropic:
    def read(self, raw):
        self.tools = [tool["name"] for tool in raw.get("tools", ())]
        need(raw.get("tool_choice", {}).get("type", "auto") == "auto", "tool_choice: any is not supported")
        turns = [m["content"] if isinstance(m["content"], list) else [{"type": "text"}] for m in raw["messages"]]
        if turns[-1][0]["type"] == "tool_result" and (seal := turns[-2][0].get("signature")):
            need(seal == compact(self.tools), "Invalid `signature` in `thinking` block")
        messages = [raw.get("system"), *(m["content"] for m in raw["messages"])]
        results = [block["content"] for block in turns[-1] if block["type"] == "tool_result"]
        return [{"content": each} for each in (*filter(None, messages), *results)], self.tools, raw["max_tokens"]

    def write(self, reply, calls, seen, usage, streams):
        blocks = [{"type": "thinking", "thinking": THOUGHT, "signature": compact(self.tools)}]
        blocks += [{"type": "text", "text": reply.text}] * bool(reply.text)
        blocks += [{"type": "tool_use", "id": id_, "name": name, "input": arguments} for id_, name, arguments in calls]
        reason = {"stop": "end_turn", "tool_calls": "tool_use"}.get(reply.finish, reply.finish)
        usage = {"input_tokens": usage["prompt_tokens"], "output_tokens": usage["completion_tokens"]} | reply.usage
        whole = {"id": "m", "type": "message", "role": "assistant", "model": seen.model, "usage": usage}
        if not streams:
            return Raw(compact(whole | {"content": blocks, "stop_reason": reason}))
        items = [{"type": "message_start", "message": whole | {"content": []}}]
        for at, block in enumerate(blocks):
            empty, deltas = {
                "thinking": (
                    {"thinking": "", "signature": ""},
                    [("thinking", "thinking", THOUGHT), ("signature", "signature", block.get("signature"))],
                ),
                "text": ({"text": ""}, [("text", "text", piece) for piece in pieces(reply.text)]),
                "tool_use": ({"input": {}}, [("input_json", "partial_json", compact(block.get("input")))]),
            }[block["type"]]
            items += [{"type": "content_block_start", "index": at, "content_block": block | empty}]
            items += [
                {"type": "content_block_delta", "index": at, "delta": {"type": f"{kind}_delta", name: value}}
                for kind, name, value in deltas
            ]
        last = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        return events(*items, *[last] * bool(reason), end="")


class Gemini:
    def read(self, raw):
        parts = [
            part for content in (raw.get("systemInstruction"), *raw["contents"]) if content for part in content["parts"]
        ]
        if "functionResponse" in parts[-1]:
            need(raw["contents"][-2]["parts"][-1].get("thoughtSignature") == SEAL, "A call lacks its thought_signature")
        texts = [
            part.get("text") or part.get("functionResponse", {}).get("response", {}).get("output") for part in parts
        ]
        tools = [tool["name"] for group in raw.get("tools", ()) for tool in group["functionDeclarations"]]
        return [{"content": text} for text in texts], tools, raw["generationConfig"].get("maxOutputTokens")

    def write(self, reply, calls, seen, usage, streams):
        parts = [{"text": text} for text in (pieces(reply.text) if streams else filter(None, [reply.text]))]
        parts += [{"functionCall": {"name": name, "args": args}, "thoughtSignature": SEAL} for _, name, args in calls]
        usage = {"promptTokenCount": usage["prompt_tokens"], "candidatesTokenCount": usage["completion_tokens"]}
        chunks = [
            {"candidates": [{"content": {"role": "model", "parts": each}}], "usageMetadata": usage}
            for each in ([[part] for part in parts] if streams else [parts])
        ]
        chunks[-1]["candidates"][0]["finishReason"] = "STOP" if reply.finish in ("stop", "tool_calls") else reply.finish
        return events(*chunks, end="") if streams else Raw(compact(chunks[0]))


class Ollama:
    def read(self, raw):
        need(not (raw.get("format") and raw.get("tools")), "With a format, the model could call no tool")
        tools = [tool["function"]["name"] for tool in raw.get("tools", ())]
        return [{"content": _text(m.get("content"))} for m in raw["messages"]], tools, raw["options"].get("num_predict")

    def write(self, reply, calls, seen, usage, streams):
        calls = [{"function": {"name": name, "arguments": arguments}} for _, name, arguments in calls]
        lines = [{"message": {"role": "assistant", "content": text}, "done": False} for text in pieces(reply.text)]
        last = {"message": {"role": "assistant", "content": "", "tool_calls": calls}, "done": True}
        last |= {"done_reason": "stop" if calls else reply.finish, "prompt_eval_count": usage["prompt_tokens"]}
        lines += [last | {"eval_count": usage["completion_tokens"]}] * bool(reply.finish)
        return Raw("\n".join(map(compact, lines)), kind="application/x-ndjson")


def client(maker, server, **own):
    """The maker's own LangChain client, pointed at the server."""
    from langchain.chat_models import init_chat_model

    name, address = {
        "openai": ("openai:gpt-6.2-sol", {"base_url": server.url}),
        "azure": ("azure_openai:gpt-6.2-sol", {"azure_endpoint": server.root, "api_version": "2025-04-01-preview"}),
        "deepseek": ("deepseek:deepseek-flash", {"base_url": server.url}),
        "anthropic": ("anthropic:claude-sonnet-5-6", {"base_url": server.root}),
        "gemini": ("google_genai:gemini-3.5-flash", {"base_url": server.root}),
        "ollama": ("ollama:qwen3:8b", {"base_url": server.root}),
    }[maker]
    return init_chat_model(name, api_key="key-of-the-maker", **address, **own)
