"""A server on the loopback interface that speaks OpenAI's protocol, and gives scripted answers."""

import json
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from heatline.rewrite.llm.endpoint import Endpoint

KEY = "sk-not-a-real-key"


def completion(text, finish_reason="stop", **message):
    message |= {"role": "assistant", "content": text}
    return 200, {"choices": [{"message": message, "finish_reason": finish_reason}]}


def code(text):
    return completion(f"Here it is:\n```python\n{textwrap.dedent(text).strip()}\n```")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        script = self.server.script
        script.paths.append(self.path)
        script.headers.append(self.headers)
        script.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        answer = script.answers[min(len(script.requests), len(script.answers)) - 1]
        if callable(answer):
            answer(self)
        else:
            self.reply(*answer)

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Retry-After-Ms": "1", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


class ScriptedEndpoint:
    """`answers` are the arguments of `Handler.reply`, or functions that take the handler. The last one repeats."""

    def __init__(self, handler=Handler):
        self.answers, self.requests, self.paths, self.headers = [], [], [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self._server.script = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def answering(self, *answers):
        """The options that make the optimiser ask only this server."""
        self.answers = answers
        return {"endpoint": Endpoint("scripted", self.url, KEY), "use_rules": False}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
