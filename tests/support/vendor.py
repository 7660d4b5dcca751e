"""A decision model on loopback, which keeps every request."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CUT = object()


def hinted(request):
    """The probability that a generated case carries in its text."""
    return int(re.search(r"odds (\d+)", json.dumps(request))[1]) / 100


def truth_reply(p, model="jev-1.13.0"):
    answers = {"q": {"type": "noul", "noul": p}}
    return {"model": model, "answers": answers, "usage": {"input_tokens": 300, "output_tokens": 1}}


def reply_to(request, p=hinted):
    """Answers every question of a request, in its own wire shape.

    `p` is the probability of yes or of the first option: a function of the request, or a mapping
    from each question's id. The other options share what is left.
    """
    asked = request["questions"]
    ids = list(asked) if isinstance(asked, dict) else [one["name"] for one in asked]
    p = dict.fromkeys(ids, p(request)) if callable(p) else p
    if isinstance(asked, dict):
        answers = {name: _keyed_answer(one, p[name]) for name, one in asked.items()}
    else:
        answers = [_listed_answer(one, p[one["name"]]) for one in asked]
    return truth_reply(None) | {"answers": answers}


def _shares(values, p):
    first, *others = values
    return {first: p} | dict.fromkeys(others, (1 - p) / len(others))


def _summary(kind, shares):
    likeliest = max(shares, key=shares.get)
    stated = sum(k * p for k, p in shares.items()) if kind == "score" else likeliest
    return {"type": kind, kind: stated, "confidence": shares[likeliest]}


def _keyed_answer(asked, p):
    match kind := asked["type"]:
        case "choice":
            shares, more = _shares(asked["criteria"], p), {}
        case "score":
            legend = dict(enumerate(asked["criteria"]))
            shares, more = _shares(legend, p), {"legend": legend}
        case "number":
            shares = _shares(range(asked["min"], asked["max"] + 1), p)
            more = {"expected": sum(k * share for k, share in shares.items())}
        case _:
            return {"type": kind, kind: p}
    return _summary(kind, shares) | {"probabilities": shares} | more


def _listed_answer(asked, p):
    if (kind := asked["type"]) == "predicate":
        return {"type": kind, "name": asked["name"], "probability": p}
    values = [c["value"] for c in asked.get("choices", [])] or range(len(asked["levels"]))
    shares = _shares(values, p)
    listed = [{"value": value, "probability": share} for value, share in shares.items()]
    return _summary(kind, shares) | {"name": asked["name"], "probabilities": listed}


class Vendor(ThreadingHTTPServer):
    """`reply(request)` gives a body, (status, body), (status, body, headers), or CUT."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.bodies, self.headers, self.paths = [], [], [], []
        self.reply, self.connections = reply_to, 0

    def process_request(self, *request):
        self.connections += 1
        super().process_request(*request)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def entry(self, **more):
        return {"kind": "systemone", "model": "jev-1.13.0", "base_url": self.url} | more


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        if len(data := self.rfile.read(size)) < size:
            return
        self.server.bodies.append(data)
        self.server.requests.append(request := json.loads(data))
        self.server.headers.append(self.headers)
        self.server.paths.append(self.path)
        reply = self.server.reply(request)
        if reply is CUT:
            self.close_connection = True
            return
        status, body, *headers = reply if isinstance(reply, tuple) else (200, reply)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in dict(usual, **dict(*headers)).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_CONNECT(self):
        """As a proxy, it records the request and forwards nothing."""
        self.server.headers.append(self.headers)
        self.server.paths.append(self.path)
        self.send_error(502)

    def log_message(self, *_):
        pass
