"""What is sent to whom, and what each way of failing says. All servers and proxies here are on loopback."""

import os
import socket
import threading
import time
import traceback
from types import SimpleNamespace

import pytest

from heatline.errors import HeatlineError
from heatline.rewrite.interface import Cancelled, Outcome, Supervisor
from heatline.rewrite.llm import client, prompt, rounds
from heatline.rewrite.llm.endpoint import Endpoint, take_endpoint
from heatline.rewrite.llm.route import proxy_for
from rewrite.endpoint import KEY, Handler, ScriptedEndpoint, completion

HELLO = completion("hello")
REMOTE = "http://model.invalid/v1"
OPENAI_VARIABLES = {
    "OPENAI_API_KEY": "theirs-key",
    "OPENAI_ADMIN_KEY": "theirs-admin",
    "OPENAI_ORG_ID": "theirs-organization",
    "OPENAI_PROJECT_ID": "theirs-project",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: theirs-gateway\nUser-Agent: theirs-agent\nAuthorization: theirs-login",
}


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    """None of the developer's settings apply, and no name but localhost resolves."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("OPENAI_", "HEATLINE_API", "HEATLINE_ENDPOINT")):
            monkeypatch.delenv(name)
    resolve = socket.getaddrinfo

    def only_localhost(host, *arguments, **options):
        if host not in ("localhost", b"localhost", "127.0.0.1"):
            raise socket.gaierror
        return resolve("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_localhost)


@pytest.fixture
def other():
    with ScriptedEndpoint() as running:
        running.answering(HELLO)
        yield running


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def ask(url, key=KEY, supervisor=None):
    return client.ask(Endpoint("scripted", url, key), [], supervisor or Supervisor())


def failure(url, key=KEY):
    with pytest.raises(HeatlineError) as raised:
        ask(url, key)
    shown = "".join(traceback.format_exception(raised.value, limit=0))
    assert KEY not in shown and "secret" not in shown
    return str(raised.value)


@pytest.mark.parametrize(
    "host",
    ["localhost", "LOCALHOST.", "a.localhost", "127.1", "0177.0.0.1", "2130706433", "[::ffff:127.0.0.1]", "0.0.0.0"],
)
def test_loopback_never_goes_through_a_proxy(endpoint, other, monkeypatch, host):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{other.port}")
    monkeypatch.setenv("ALL_PROXY", "socks4://unusable")
    endpoint.answering(HELLO)
    assert ask(f"http://{host}:{endpoint.port}/v1") == "hello"
    assert (endpoint.headers[0]["Host"], other.requests) == (f"{host.lower()}:{endpoint.port}", [])


def test_a_remote_endpoint_goes_through_the_proxy_for_its_scheme(other, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{other.port}")
    monkeypatch.setenv("ALL_PROXY", "socks4://unusable")
    assert (ask(REMOTE), other.paths) == ("hello", [f"{REMOTE}/chat/completions"])
    assert other.headers[0]["Host"] == "model.invalid"


class SocksHandler(Handler):
    """Accepts a SOCKS5 connection to a name, and then answers in its place."""

    def handle(self):
        self.rfile.read(3)
        self.wfile.write(b"\5\0")
        self.server.script.target = self.rfile.read(self.rfile.read(5)[-1] + 2)[:-2]
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        super().handle()


@pytest.mark.parametrize("scheme", ["socks", "socks5", "socks5h"])
def test_socks_proxies(monkeypatch, scheme):
    with ScriptedEndpoint(SocksHandler) as proxy:
        proxy.answering(HELLO)
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.port}/")
        assert (ask(REMOTE), proxy.target) == ("hello", b"model.invalid")


@pytest.mark.parametrize(
    ("entry", "host", "is_direct"),
    [
        ("*", "a.example", True),
        (".example", "a.example", True),
        ("*.example", "a.example", True),
        ("http://a.example/", "a.example", True),
        ("a.example:80", "a.example", True),
        ("192.0.2.0/24", "192.0.2.7", True),
        ("192.0.2.0/30", "192.0.2.7", False),
        ("a.example", "ba.example", False),
    ],
)
def test_no_proxy(monkeypatch, entry, host, is_direct):
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.invalid")
    monkeypatch.setenv("NO_PROXY", f"first.invalid, {entry}")
    assert (proxy_for(Endpoint("m", f"http://{host}/v1")) is None) == is_direct


@pytest.mark.parametrize(("scheme", "words"), [("socks4", "correct ALL_PROXY"), ("http", "through the proxy")])
def test_a_proxy_that_fails_is_named_as_the_cause(monkeypatch, closed_port, scheme, words):
    monkeypatch.setattr(client, "_RETRIES", 0)
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:secret@127.0.0.1:{closed_port}")
    assert words in failure(REMOTE)


@pytest.mark.parametrize("key", [KEY, ""])
def test_nothing_of_openais_goes_to_another_endpoint(endpoint, other, monkeypatch, key):
    for name, value in (OPENAI_VARIABLES | {"OPENAI_BASE_URL": other.url, "HEATLINE_API_KEY": key}).items():
        monkeypatch.setenv(name, value)
    endpoint.answering(HELLO)
    client.ask(take_endpoint(dict(os.environ), model="m", url=endpoint.url), [], Supervisor())
    [headers] = endpoint.headers
    assert "theirs" not in str(headers)
    assert headers["Authorization"] == (f"Bearer {key}" if key else None)


def test_openais_variables_go_to_its_base_url(other, monkeypatch):
    for name, value in (OPENAI_VARIABLES | {"OPENAI_BASE_URL": other.url}).items():
        monkeypatch.setenv(name, value)
    client.ask(take_endpoint(dict(os.environ), model="m"), [], Supervisor())
    sent = [other.headers[0][name] for name in ("Authorization", "OpenAI-Organization", "OpenAI-Project", "X-Gateway")]
    assert sent == ["Bearer theirs-key", "theirs-organization", "theirs-project", "theirs-gateway"]


@pytest.mark.parametrize("status", [302, 307, 308])
def test_redirects_are_not_followed(endpoint, other, status):
    endpoint.answering((status, {}, {"Location": f"{other.url}/chat/completions?secret"}))
    assert "redirects" in failure(endpoint.url)
    assert (len(endpoint.requests), other.requests) == (1, [])


@pytest.mark.parametrize("end", ["", "/", "/chat/completions"])
def test_an_azure_address_keeps_its_query(other, end):
    ask(f"http://127.0.0.1:{other.port}/openai/deployments/d{end}?api-version=1&a=%2F")
    assert other.paths == ["/openai/deployments/d/chat/completions?api-version=1&a=%2F"]
    assert other.headers[0]["api-key"] == KEY


def test_credentials_in_the_address_are_sent_but_not_shown(endpoint, caplog):
    caplog.set_level("DEBUG")
    endpoint.answering((401, {"error": "me:secret@ is wrong"}))
    assert "name and password" in failure(f"http://me:secret%40@127.0.0.1:{endpoint.port}/v1?token=secret")
    assert endpoint.headers[0]["Authorization"] == "Basic bWU6c2VjcmV0QA=="
    assert "token=" not in caplog.text and KEY not in caplog.text


def error(status, message="", **more):
    return status, {"error": {"message": f"{message} ({KEY})", **more}}


@pytest.mark.parametrize(
    ("answer", "words", "may_pass"),
    [
        (error(401, "Incorrect API key provided"), "did not accept the API key", False),
        ((400, [error(400, "API key not valid.")[1]]), "did not accept the API key", False),
        (error(429, code="insufficient_quota"), "no credit", False),
        (error(400, "Your credit balance is too low"), "no credit", False),
        (error(200, code=402), "no credit", False),
        (error(400, code="context_length_exceeded"), "too long", False),
        (error(400, "This model's maximum context length is 4096 tokens"), "too long", False),
        (error(500, "the request exceeds the available context size"), "too long", False),
        (error(400, "The input token count (9000) exceeds the maximum number of tokens allowed"), "too long", False),
        (error(400, "Input tokens exceed the configured limit"), "too long", False),
        (error(400, "input length and `max_tokens` exceed context limit"), "too long", False),
        (error(422, "`inputs` tokens + `max_new_tokens` must be <= 4096"), "too long", False),
        (error(429, "Request too large for this tier"), "too long", False),
        (error(404, "This model is only supported in v1/responses"), "does not offer scripted for chat", False),
        ((404, {}), "no model named scripted", False),
        (error(400, code="content_filter"), "content filter", False),
        (error(403), "denies access", False),
        (error(422), "rejected the request with HTTP status 422", False),
        ((501, b"<html>"), "rejected the request with HTTP status 501", False),
        ((200, {"error": KEY}), "answered with an error", False),
        ((200, {"hello": 1}), "did not answer in OpenAI's protocol", False),
        ((200, b"<html>\xff"), "did not answer in OpenAI's protocol", False),
        (error(429, code="rate_limit_exceeded"), "limiting the rate", True),
        ((500, {}), "HTTP status 500", True),
        ((200, {"choices": [error(200, code=502)[1] | {"message": {"content": "x ="}}]}), "HTTP status 502", True),
    ],
)
def test_each_failure_of_the_endpoint_has_its_own_message(endpoint, answer, words, may_pass):
    endpoint.answering(answer)
    message = failure(endpoint.url)
    assert words in message and ("try again" in message) == may_pass


def test_a_missing_key_is_not_called_wrong(endpoint):
    endpoint.answering((401, {}))
    assert "HEATLINE_API_KEY" in failure(endpoint.url, key=None)


def test_no_server_and_one_that_hangs_up(endpoint, closed_port, monkeypatch):
    monkeypatch.setattr(client, "_RETRIES", 0)
    endpoint.answering(lambda handler: None)
    assert "cannot connect to 127.0.0.1" in failure(f"http://me:secret@127.0.0.1:{closed_port}/v1")
    assert "broke off" in failure(endpoint.url)


def test_a_passing_failure_is_tried_again(endpoint):
    endpoint.answering((503, {}), HELLO)
    assert ask(endpoint.url) == "hello"


def test_the_text_of_a_list_is_joined_without_the_reasoning(endpoint):
    parts = [{"type": "thinking", "text": "hm"}, {"type": "text", "text": "a\n"}, {"type": "text", "text": "b"}]
    endpoint.answering((200, completion(parts)[1] | {"error": None}))
    assert ask(endpoint.url) == "a\nb"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (completion(None, refusal="No."), "declined"),
        (completion([{"type": "refusal", "refusal": "No."}]), "declined"),
        (completion("x =", "content_filter"), "content filter"),
        (completion("x =", "length"), "cut off"),
        (completion(" \n"), "empty"),
        ((200, {"choices": []}), "empty"),
    ],
)
def test_a_round_without_an_answer_has_a_reason_and_leaves_no_empty_message(endpoint, monkeypatch, answer, words):
    monkeypatch.setattr(prompt, "question", lambda *_: "Faster?")
    monkeypatch.setattr(rounds, "MOST_ROUNDS", 2)
    verifier = SimpleNamespace(region=None, captured=None, replayer=SimpleNamespace(supervisor=Supervisor()))
    rounds.ask_model(endpoint.answering(answer)["endpoint"], verifier, {}, outcome := Outcome("f.py", 1, 1))
    assert words in outcome.refusals[0].reason
    assert [bool(message["content"].strip()) for message in endpoint.requests[1]["messages"]] == [True] * 4


class Endless:
    """An answer that goes on until the client hangs up."""

    def __init__(self, on_start=lambda: None):
        self.on_start, self.hung_up = on_start, threading.Event()

    def __call__(self, handler):
        handler.reply(200, b"")
        self.on_start()
        try:
            for _ in range(1000):
                handler.wfile.write(b" ")
                time.sleep(0.02)
        except OSError:
            self.hung_up.set()


def test_the_time_out_holds_against_a_trickle_and_is_not_repeated(endpoint, monkeypatch):
    endpoint.answering(HELLO, endless := Endless())
    ask(endpoint.url)  # so that the imports are not timed
    monkeypatch.setattr(client, "TIMEOUT_S", 1)
    assert "did not answer within 1 s" in failure(endpoint.url)
    assert endless.hung_up.wait(10) and len(endpoint.requests) == 2


def test_cancelling_closes_the_connection(endpoint):
    supervisor = Supervisor()
    endpoint.answering(endless := Endless(supervisor.cancelled.set))
    with pytest.raises(Cancelled):
        ask(endpoint.url, supervisor=supervisor)
    assert endless.hung_up.wait(10)
