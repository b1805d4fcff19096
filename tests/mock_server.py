"""An OpenAI-compatible server on loopback, whose answers a test decides."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(*texts, finish="stop"):
    choices = [
        {"index": at, "message": {"role": "assistant", "content": text}, "finish_reason": finish}
        for at, text in enumerate(texts)
    ]
    return 200, {}, json.dumps({"choices": choices})


def stream(text):
    deltas = [{"delta": {"content": letter}, "index": 0} for letter in text]
    deltas.append({"delta": {}, "index": 0, "finish_reason": "stop"})
    events = (json.dumps({"choices": [delta]}, ensure_ascii=False) for delta in deltas)
    return 200, {"Content-Type": "text/event-stream"}, "".join(f"data: {e}\n\n" for e in events)


def error(status, message="no", **details):
    return status, {"Retry-After-Ms": "1"}, json.dumps({"error": {"message": message, **details}})


DROPPED = 0, {}, ""
"""The connection is closed with no answer."""


def prompt_of(body):
    return body["messages"][0]["content"]


def numbered(body):
    return completion(*(f"Der Zug {body['seed'] + at} fährt." for at in range(body.get("n", 1))))


def strict(answer=numbered):
    """Like OpenAI's reasoning models, it names one field at a time."""

    def refusing(body):
        if unknown := sorted(body.keys() & {"top_k", "min_p", "repetition_penalty"}):
            return error(400, f"Unrecognized request argument supplied: {unknown[0]}", param=None)
        if "max_tokens" in body:
            return error(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
        if "top_p" in body:
            return error(400, "The temperature is fixed, so this is unsupported.", param="top_p")
        if body.get("temperature", 1) != 1:
            return error(400, "Only the default (1) value is supported.", param="temperature")
        return answer(body)

    return refusing


class MockServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = numbered
        self.listing = error(404)
        self.bodies, self.headers = [], []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that timed out or was killed has closed its end."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.headers.append(self.headers)
        self._send(*self.server.listing)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.headers.append(self.headers)
        self._send(*self.server.answer(body))

    def _send(self, status, headers, text):
        if not status:
            return
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
