"""An OpenAI-compatible server on loopback that plays a script, one entry for each request."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from chopchop import generate, load_model
from chopchop.decoding.results import Backtrack, Step, Thought


def event(delta=None, finish=None, top=None):
    choice = {"delta": delta or {}, "finish_reason": finish}
    if top is not None:
        alternatives = [{"token": token, "logprob": p} for token, p in top.items()]
        choice["logprobs"] = {
            "content": [{"token": delta["content"], "top_logprobs": alternatives}]
        }
    return f"data: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\n\n"


def says(*pieces, finish="stop"):
    """A piece is a text, a text and its alternatives, or a delta. No `finish` cuts the stream."""
    pairs = [piece if isinstance(piece, tuple) else (piece, None) for piece in pieces]
    body = "".join(
        event(delta if isinstance(delta, dict) else {"content": delta}, top=top)
        for delta, top in pairs
    )
    return sends(body + (event(finish=finish) + "data: [DONE]\n\n" if finish else ""))


def sends(body, status=200, **headers):
    def answer(handler):
        handler.send_response(status)
        for name, value in {"Content_Type": "text/event-stream", **headers}.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body.encode())

    return answer


def repeats(text):
    """Goes on until the client hangs up."""

    def answer(handler):
        sends("")(handler)
        while not handler.server.closing.wait(0.001):
            handler.wfile.write(text.encode())

    return answer


def by_request(choose):
    """Answers as `choose(body)` says."""
    return lambda handler: choose(handler.server.requests[-1])(handler)


def hangs(handler):
    handler.server.closing.wait()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        listing = [{"id": name, "owned_by": self.server.owner} for name in self.server.models]
        sends(json.dumps({"data": listing}), 200 if listing else 404)(self)

    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        server.keys.append(self.headers["Authorization"])
        with suppress(ConnectionError):
            server.script[min(len(server.requests), len(server.script)) - 1](self)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(*script, owner="someone", models=("tiny",)):
    """The last entry of the script answers every later request too."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.owner, server.models = script, owner, models
        server.requests, server.keys, server.closing = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.001,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def ask(constraint, *script, owner="someone", load=None, **options):
    """The result and the requests. The events must add up to the result's text and thought."""
    events = []
    with serving(*script, owner=owner) as server:
        model = load_model(server.url, **load or {})
        result = generate(model, "Write it.", constraint, on_event=events.append, **options)
    shown = options.get("prefix", "")
    for each in events:
        if isinstance(each, Step | Backtrack):
            shown = shown + each.text if isinstance(each, Step) else each.text
    assert shown + options.get("suffix", "") == result.text
    assert "".join(each.text for each in events if isinstance(each, Thought)) == result.thought
    return result, server.requests


def prefills(requests):
    lasts = [request["messages"][-1] for request in requests]
    return [last["content"] if last["role"] == "assistant" else "" for last in lasts]
