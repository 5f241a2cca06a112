"""A loopback server that speaks OpenAI's chat API from a script, and counts tokens by the documented rule.

Its replies are made up. They prove the wire and the accounting, and say nothing about a model's quality.
"""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from context_engine import count_tokens


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def step(agent, **inputs):
    return {"agent": agent, "input": inputs}


def plan(*steps):
    return {"plan": [{"step": number, **each} for number, each in enumerate(steps, 1)]}


WRITE = plan(step("Writer", facts="$$SOURCE_1$$"))
THREE_STEPS = plan(
    step("Summarizer", text_to_summarize="$$SOURCE_1$$", summary_objective="$$GOAL$$"),
    step("Librarian", intent_query="a trader's brief"),
    step("Writer", blueprint="$$STEP_2_OUTPUT$$", facts="$$STEP_1_OUTPUT$$"),
)


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # of (name, arguments)
    finish: str = "stop"
    usage: dict | None = field(default_factory=dict)  # overrides; `None` reports no usage
    status: int = 200
    error: dict | None = None
    headers: dict = field(default_factory=dict)
    delay: float = 0
    breaks_off: bool = False


def failure(status, message="Something went wrong", code=None, **headers):
    return Reply(status=status, error={"message": message, "code": code}, headers=headers)


def calling(name, /, **arguments):
    return Reply(calls=[(name, arguments)], finish="tool_calls")


class Seen:
    """A request as the server got it."""

    def __init__(self, body, key):
        self.body, self.key, self.model, self.messages = body, key, body["model"], body["messages"]
        self.texts = [_text(message.get("content")) for message in self.messages]
        self.text, self.last = "\n".join(self.texts), self.texts[-1]
        self.tools = [tool["function"]["name"] for tool in body.get("tools", ())]
        schemas = [body[name] for name in ("tools", "response_format") if body.get(name)]
        schemas += [message["tool_calls"] for message in self.messages if message.get("tool_calls")]
        self.tokens = (
            3 + sum(4 + count_tokens(text) for text in self.texts) + sum(count_tokens(compact(s)) for s in schemas)
        )
        opening = self.texts[0][:30]
        self.kind = "planner" if "the planner" in opening else "summarizer" if "You condense" in opening else "answer"
        self.time = time.monotonic()


def _text(content):
    return "".join(block.get("text", "") for block in content) if isinstance(content, list) else content or ""


class Server(ThreadingHTTPServer):
    """Set `planner`, `summarizer` and `answer` to a reply, a list of them (the last repeats), or a function of `Seen`.

    A reply is a `Reply`, a text, or a dict to send as JSON. A request with no script gets a 400.
    """

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, port=0, keep=True):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.planner, self.summarizer, self.answer = None, "A short note on the text.", "The answer."
        self.requests, self.keep, self.delay = [], keep, 0
        self.input_tokens = self.output_tokens = 0
        self.lock, self.ids = threading.Lock(), count()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that was killed or timed out has hung up, which tests do on purpose."""

    def of(self, kind):
        return [seen for seen in self.requests if seen.kind == kind]

    def reply_to(self, seen):
        with self.lock:
            self.requests += [seen] * self.keep
            script = getattr(self, seen.kind)
            if isinstance(script, list):
                script = script.pop(0) if len(script) > 1 else script[0]
        reply = script(seen) if callable(script) else script
        if reply is None:
            return failure(400, f"unscripted {seen.kind} call")
        return reply if isinstance(reply, Reply) else Reply(reply if isinstance(reply, str) else compact(reply))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "messages" not in body:  # like most compatible servers, it has no other API
            return self._send(404, "text/plain", "Not Found")
        seen = Seen(body, self.headers["authorization"])
        reply = server.reply_to(seen)
        time.sleep(reply.delay or server.delay)
        if reply.error:
            return self._send(reply.status, "application/json", compact({"error": reply.error}), reply.headers)
        calls = [
            {"index": at, "id": f"call_{next(server.ids)}", "type": "function"}
            | {"function": {"name": name, "arguments": compact(arguments)}}
            for at, (name, arguments) in enumerate(reply.calls)
        ]
        head = {"id": f"chatcmpl-{next(server.ids)}", "created": 0, "model": seen.model}
        usage = self._bill(seen, reply, calls)
        message = {"role": "assistant", "content": reply.text} | ({"tool_calls": calls} if calls else {})
        if not seen.body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": reply.finish}
            body = head | {"object": "chat.completion", "choices": [choice], "usage": usage}
            return self._send(200, "application/json", compact(body), breaks_off=reply.breaks_off)
        deltas = [
            message | {"content": ""},
            *({"content": reply.text[at : at + 5]} for at in range(0, len(reply.text), 5)),
        ]
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reply.finish}]})
        chunks += [{"choices": [], "usage": usage}] * bool(seen.body.get("stream_options", {}).get("include_usage"))
        events = "".join(f"data: {compact(head | {'object': 'chat.completion.chunk'} | chunk)}\n\n" for chunk in chunks)
        return self._send(200, "text/event-stream", events + "data: [DONE]\n\n", breaks_off=reply.breaks_off)

    def _bill(self, seen, reply, calls):
        if reply.usage is None or reply.breaks_off:
            return None
        written = count_tokens(reply.text + (compact(calls) if calls else ""))
        usage = {"prompt_tokens": seen.tokens, "completion_tokens": written} | reply.usage
        with self.server.lock:
            self.server.input_tokens += usage["prompt_tokens"]
            self.server.output_tokens += usage["completion_tokens"]
        return usage | {"total_tokens": usage["prompt_tokens"] + usage["completion_tokens"]}

    def _send(self, status, kind, text, headers=None, breaks_off=False):
        data = text.encode()
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(data), **(headers or {})}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if breaks_off else data)
        self.close_connection = breaks_off
