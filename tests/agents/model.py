"""A model on loopback that follows a script, so that the real programs run with no account."""

import json
import threading
from collections import deque
from collections.abc import Callable
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Reply(NamedTuple):
    words: str = ""
    call: dict | None = None  # `name`, `arguments`, and whatever else the API wants


class Refusal(NamedTuple):
    status: int
    error: dict
    headers: dict[str, str] | None = None


class Mishap(NamedTuple):
    """Something that happens in place of an answer."""

    happen: Callable[[], None]


class Model:
    """A step is a `Reply`, a function from the conversation to one, or a `Refusal` or `Mishap`, which repeat."""

    def __init__(self, api):
        self.api = api
        self.url = ""
        self.conversations = []  # the body of each request that took a step
        self.is_closing = threading.Event()
        self._steps = deque()

    def follow(self, *steps):
        self._steps = deque(steps)

    def step_for(self, body):
        if aside := self.api.aside(json.loads(body)):
            return Reply(aside)
        self.conversations.append(body)
        if not self._steps:
            return Reply("I have nothing to add.")
        if isinstance(self._steps[0], Refusal | Mishap):
            return self._steps[0]
        step = self._steps.popleft()
        return step(body) if callable(step) else step


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if "count" in self.path.lower():
            self._send(200, "application/json", json.dumps({"input_tokens": 1, "totalTokens": 1}))
            return
        match model.step_for(body):
            case Mishap(happen):
                happen()
            case Refusal(status, error, headers):
                self._send(status, "application/json", json.dumps({"type": "error", "error": error}), headers)
            case Reply() as reply if "stream" in self.path or json.loads(body).get("stream"):
                self._send(200, "text/event-stream", "".join(map(_as_event, model.api.stream(reply))))
            case Reply() as reply:
                self._send(200, "application/json", json.dumps(model.api.whole(reply)))

    def do_HEAD(self):
        self._send(200, "text/plain", "")

    def _send(self, status, content_type, text, headers=None):
        with suppress(ConnectionError):  # the program may have been stopped
            self.send_response(status)
            for name, value in ({"Content-Type": content_type} | (headers or {})).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _as_event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


@contextmanager
def serving(api):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.model = model = Model(api)
        model.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.is_closing.set()
            server.shutdown()
