"""Leaks in real servers and in libraries' own pools, and growth there that is no leak."""

import http.client
import signal
import socket
import time

import pytest

from support.running import MB

WSGI = """
    SEEN = []
    def app(environ, start_response):
        SEEN.append(environ)
        start_response("200 OK", [])
        return [b"ok"]
"""
DJANGO = """
    SEEN = []
    from django.conf import settings
    settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="test", MIDDLEWARE=["app.middleware"])
    from django.core.wsgi import get_wsgi_application
    from django.http import HttpResponse
    from django.urls import path
    def middleware(get_response):
        return lambda request: get_response(request)
    def index(request):
        SEEN.append(request)
        return HttpResponse("ok")
    urlpatterns = [path("", index)]
    app = get_wsgi_application()
"""
FASTAPI = """
    SEEN = []
    from fastapi import FastAPI, Request
    app = FastAPI()
    @app.get("/")
    async def index(request: Request):
        SEEN.append(request)
"""
GUNICORN, UVICORN = "gunicorn --bind 127.0.0.1:{} app:app", "uvicorn --no-access-log --port {} app:app"
REQUESTS = 3000


def leaks_in(report):
    return [each for each in report["findings"] if each["rule"] == "memory-leak"]


def request(port):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/", headers={f"X-Field-{number}": "v" * 400 for number in range(15)})
    connection.getresponse().read()
    connection.close()


@pytest.mark.parametrize(
    ("source", "command", "stop", "idle_s"),
    [
        pytest.param(WSGI, GUNICORN, signal.SIGTERM, 0, id="gunicorn"),
        pytest.param(WSGI, GUNICORN, signal.SIGINT, 4, id="gunicorn, idle before and after"),
        pytest.param(DJANGO, GUNICORN, signal.SIGTERM, 0, id="django"),
        pytest.param(FASTAPI, UVICORN, signal.SIGINT, 0, id="fastapi"),
    ],
)
def test_a_server_that_keeps_its_requests(equipped, source, command, stop, idle_s):
    script = equipped.write(source, "app.py")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with equipped.start("--retainers", "-m", *command.format(port).split()) as server:
        try:
            next(line for line in server.stderr if "Booting worker" in line or "Uvicorn running" in line)
            time.sleep(idle_s)
            for _ in range(REQUESTS):
                request(port)
            time.sleep(idle_s)
        finally:
            server.send_signal(stop)
            server.communicate()
    report = equipped.report()
    [leak] = leaks_in(report)
    assert script.read_text().split("\n")[leak["line"] - 1].strip().startswith("SEEN.append")
    assert f"It is held by `app.SEEN` (app.py:1), a `list` of {REQUESTS:,}" in leak["problem"]
    assert sum(row["leak_bytes"] for row in report["lines"] + report["packages"]) == leak["cost"]["bytes"] > 15 * MB
    assert leaks_in(equipped.report("--profile-all")) == [leak]


def test_a_leak_in_arrows_pool_is_on_the_line_that_keeps_it(equipped):
    run = equipped.run(
        """
        import time, numpy as np, pyarrow as pa, pyarrow.compute as pc
        base, KEPT = pa.array(np.arange(131_072)), []
        for step in range(300):
            KEPT.append(pc.add(base, step))  # @kept
            scratch = pc.multiply(base, 2)
            time.sleep(0.004)
        """,
        "--retainers",
    )
    [leak] = leaks_in(run.report)
    assert (
        run["kept"]["leak_bytes"] == leak["cost"]["bytes"] == pytest.approx(300 * MB, rel=0.25)
    )  # with the pool's slack
    assert "mostly native memory from pyarrow. It is probably held by `program.KEPT`" in leak["problem"]


@pytest.mark.parametrize(
    "statements",
    [
        "frames = [pd.DataFrame({'a': words}) for _ in range(300) if not time.sleep(0.002)]",
        "table = pd.DataFrame()\nfor _ in range(300): table = pd.concat([table, pd.DataFrame({'a': words})])",
        "rows = pd.Series(range(3000)).apply(lambda _: time.sleep(0.0002) or [word + '!' for word in words[:100]])",
    ],
    ids=["comprehension", "concat", "apply"],
)
def test_a_table_that_is_being_built_is_no_leak(equipped, statements):
    run = equipped.run(f"import time, pandas as pd\nwords = [f'word{{n}}' * 4 for n in range(5000)]\n{statements}")
    assert (run.status, leaks_in(run.report)) == (0, [])
