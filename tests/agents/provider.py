"""A server on loopback that answers as OpenAI or Anthropic would, from a list of turns."""

import json
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdefghij"


def turn(text="", calls=(), cut_off=False):
    return {"text": text, "calls": calls, "cut_off": cut_off}


def failure(status, message="It went wrong."):
    return {"status": status, "message": message}


def raw(body, status=200):
    """A response with exactly this body: JSON, or bytes."""
    return {"status": status, "body": body}


class Provider(ThreadingHTTPServer):
    """`answer` is given each request's body, and returns a `turn`, a `failure` or a `raw` response."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.answer = None
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # A client that timed out has hung up.
            super().handle_error(request, client_address)

    def url(self, provider):
        return f"http://127.0.0.1:{self.server_port}" + ("/v1" if provider == "openai" else "")

    def script(self, *turns):
        remaining = iter(turns)
        self.answer = lambda body: next(remaining)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        answer = self.server.answer(body)
        if "body" in answer:
            reply = answer["body"]
        elif "status" in answer:
            reply = {"type": "error", "error": {"type": "error", "message": answer["message"]}}
        else:
            reply = (_openai if self.path.endswith("/chat/completions") else _anthropic)(**answer)
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(answer.get("status", 200))
        for name, value in (
            ("Content-Type", "application/json"),
            ("Content-Length", len(content)),
            *answer.get("headers", {"retry-after-ms": 1}).items(),
        ):
            self.send_header(name, str(value))
        with suppress(ConnectionError):  # The client may have stopped waiting.
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def _openai(text, calls, cut_off):
    requests = [
        {
            "id": f"c{n}",
            "type": "function",
            "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
        }
        for n, (name, given) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text or None, "tool_calls": requests or None}
    choice = {
        "index": 0,
        "message": message,
        "finish_reason": "length" if cut_off else "tool_calls" if calls else "stop",
    }
    usage = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}
    return {"id": "x", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice], "usage": usage}


def _anthropic(text, calls, cut_off):
    blocks = [{"type": "thinking", "thinking": "Hm.", "signature": "signed"}]
    blocks += [{"type": "text", "text": text}] if text else []
    blocks += [
        {"type": "tool_use", "id": f"c{n}", "name": name, "input": given} for n, (name, given) in enumerate(calls)
    ]
    stop = "max_tokens" if cut_off else "tool_use" if calls else "end_turn"
    usage = {"input_tokens": 90, "cache_read_input_tokens": 10, "output_tokens": 7}
    return {
        "id": "x",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": blocks,
        "stop_reason": stop,
        "usage": usage,
    }
