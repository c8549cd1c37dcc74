"""An OpenAI-compatible server on loopback that plays a script, one entry for each request."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def event(delta=None, finish=None, top=None):
    choice = {"delta": delta or {}, "finish_reason": finish}
    if top is not None:
        alternatives = [{"token": token, "logprob": p} for token, p in top.items()]
        choice["logprobs"] = {
            "content": [{"token": delta["content"], "top_logprobs": alternatives}]
        }
    return f"data: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\n\n"


def says(*pieces, finish="stop"):
    """A piece is a text, or a text and its alternatives. With no `finish`, the stream is cut."""
    pairs = [(piece, None) if isinstance(piece, str) else piece for piece in pieces]
    body = "".join(event({"content": text}, top=top) for text, top in pairs)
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
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
