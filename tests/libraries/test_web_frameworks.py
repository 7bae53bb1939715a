"""In real web frameworks the cost has no line of the user's, or only the one that starts the server."""

import re

import pytest

FASTAPI = """
    from fastapi import FastAPI
    app = FastAPI()
    ROWS = [{"id": n, "tags": ["a", "b"], "place": {"x": n, "y": 2.0}} for n in range(60_000)]
    @app.get("/rows")
    async def rows():
        return ROWS
"""
# Starts a client in another process, and gives the socket on which to serve it.
CLIENT = """
    import socket, subprocess, sys
    listener = socket.create_server(("127.0.0.1", 0))
    code = f'''if True:
        import http.client, os, signal, time
        time.sleep(1)
        for _ in range(2):
            connection = http.client.HTTPConnection(*{listener.getsockname()})
            connection.request("GET", "/rows")
            connection.getresponse().read()
        os.kill(os.getppid(), signal.SIGINT)
    '''
    subprocess.Popen([sys.executable, "-c", code])
"""
DJANGO = """
    import django
    from django.conf import settings
    loader = "django.template.loaders.locmem.Loader"
    page = "{% for user in object_list %}{{ user.username|title }} {{ user.date_joined|date:'r' }}{% endfor %}"
    settings.configure(
        SECRET_KEY="test", ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"],
        INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "users.sqlite"}},
        TEMPLATES=[{
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "OPTIONS": {"loaders": [(loader, {"users.html": page})]},
        }],
    )
    django.setup()
    from django.contrib.auth.models import User
    from django.urls import path
    from django.views.generic import ListView
    urlpatterns = [path("rows", ListView.as_view(model=User, template_name="users.html"))]
"""


def library_functions(heatline):
    """By name, each row's text."""
    text = heatline.call("report", heatline.output).stdout
    rows = text.split("\nTheir functions")[1].split("\n\n")[0].splitlines()[2:]
    return {re.search(r"(\S+)(  from .*)?$", row)[1]: row for row in rows}


@pytest.mark.parametrize(
    "launch",
    [
        "uvicorn.Server(config).run([listener])",
        "threading.Thread(target=uvicorn.Server(config).run, args=([listener],), daemon=True).start(); signal.pause()",
    ],
    ids=["launcher", "thread"],
)
def test_fastapi_spends_its_time_and_memory_in_the_encoder(equipped, launch):
    start = f"""
    import signal, threading, uvicorn
    config = uvicorn.Config(app, log_level="warning")
    {launch}
    """
    run = equipped.run(FASTAPI + CLIENT + start)
    assert re.search(r" [5-9]\d% .* \d\d MB .*jsonable_encoder", library_functions(equipped)["jsonable_encoder"])
    assert "fastapi" in [row["name"] for row in run.report["imports"][:3]]
    everything = equipped.report("--by", "package")["packages"]
    assert sum(row["wait_s"] for row in everything if row["name"] in ("uvicorn", "asyncio", "selectors")) < 0.2


def test_a_generic_view_of_django_spends_its_time_in_the_template_and_its_memory_on_the_rows(equipped):
    fill = """
    from django.core.management import call_command
    call_command("migrate", verbosity=0)
    User.objects.bulk_create(User(username=f"user {n}") for n in range(25_000))
    """
    assert equipped.run_plainly(equipped.write(DJANGO + fill, "fill.py")).returncode == 0
    serve = """
    from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
    from django.core.wsgi import get_wsgi_application
    server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    server.socket = listener
    server.set_app(get_wsgi_application())
    server.serve_forever()
    """
    run = equipped.run(DJANGO + CLIENT + serve)
    assert run.report["packages"][0]["name"] == "django"
    functions = library_functions(equipped)
    assert functions.keys() & {"ForNode.render", "VariableNode.render"}
    assert any(re.search(r"django\.db\.\S+ .* \d\d MB", row) for row in functions.values())
