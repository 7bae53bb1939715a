"""Jobs in libraries with allocators and threads of their own: the default report shows the slow spot and the spike."""

import re

import pytest

from support.running import MB

PANDAS = """
    import numpy as np, pandas as pd
    tiny = pd.DataFrame({"a": [1, 2, 3]})  # @small
    cities = np.random.default_rng(0).choice(["Lyon", "Oslo", "Lima", "Pune"], 200_000)
    orders = pd.DataFrame({"city": cities, "price": 1.5})
    widest = orders["city"].str.repeat(400).str.len().max()  # @spike
    labels = orders.apply(lambda row: f"{row.city}:{row.price:.1f}", axis=1)  # @slow
"""
POLARS = """
    import polars as pl
    sales = pl.select(shop=pl.int_range(0, 6000) % 50, amount=pl.int_range(0, 6000) * 0.5)  # @small
    texts = pl.select(text=pl.int_range(0, 2_000_000).cast(pl.String))["text"]
    for n in range(4): texts.str.replace_all(rf"(\\d)(\\d)\\d*{n}", "$2$1").n_unique()  # @slow
    pairs = sales.join(sales.head(3000), how="cross").height  # @spike
"""
DUCKDB = """
    import duckdb
    db = duckdb.connect()
    db.execute("create table events as select range as id, range % 1000 as kind from range(2000000)")
    db.execute("select max(md5(md5(md5(md5(md5(md5(id::varchar))))))) from events").fetchone()  # @slow
    db.execute("select count(distinct id * 8 + n) from events, range(4) as copies(n)").fetchone()  # @spike
    db.execute("select count(*) from events where kind = 3").fetchone()  # @small
"""
FASTAPI = """
    from fastapi import FastAPI
    from fastapi.testclient import TestClient
    app = FastAPI()
    @app.get("/total")
    def total(): return sum(n * n for n in range(8_000_000))  # @slow
    @app.get("/export")
    async def export(): return len("a line of the export" * 15_000_000)  # @spike
    with TestClient(app) as client:
        for path in ("/total", "/export", "/total"): client.get(path)  # @small
"""
DJANGO = """
    import django
    from django.conf import settings
    from django.http import HttpResponse
    from django.test import Client
    from django.urls import path
    settings.configure(SECRET_KEY="test", ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"])
    django.setup()
    from django.contrib.auth.hashers import make_password
    def sign_up(request): return HttpResponse(len([make_password("word") for _ in range(3)]))  # @slow
    def export(request): return HttpResponse(len("a line of the export" * 15_000_000))  # @spike
    urlpatterns = [path("sign-up", sign_up), path("export", export)]
    for page in ("/sign-up", "/export"): Client().get(page)  # @small
"""


@pytest.mark.parametrize("job", ["PANDAS", "POLARS", "DUCKDB", "FASTAPI", "DJANGO"], ids=str.lower)
def test_the_slow_spot_and_the_spike(equipped, job):
    run = equipped.run(globals()[job])
    table = equipped.call("report", equipped.output).stdout.split("\nLines")[1].split("\n\n")[0]
    listed = [int(number) for number in re.findall(r"^program\.py:(\d+)", table, re.MULTILINE)]
    assert listed[0] == run["slow"]["line"]
    assert run["spike"]["line"] in listed
    assert max(run.report["lines"], key=lambda row: row["peak_bytes"]) == run["spike"]
    assert 200 * MB < run["spike"]["peak_bytes"] < run.report["kernel"]["peak_resident_bytes"]
    assert run.figure("small", "peak_bytes") < 20 * MB


def test_growth_in_arrows_pool_fails_the_gate(equipped):
    program = "import pyarrow as pa, sys, time\nkept = pa.repeat(1, int(sys.argv[1]))\ntime.sleep(0.3)"
    equipped.run(program, arguments=[1000])
    before = equipped.output.rename(equipped.output.with_name("before.heatline"))
    equipped.run(program, arguments=[75_000_000])
    assert equipped.call("diff", before, equipped.output, "--fail-above", "20", "--fail-on", "peak").returncode == 1
    assert equipped.call("diff", equipped.output, before, "--fail-above", "20", "--fail-on", "peak").returncode == 0


@pytest.mark.parametrize(
    ("set_up", "scratch", "kept"),
    [
        (
            "import pandas, pyarrow as pa, pyarrow.compute as pc",
            "pc.multiply(pa.repeat(3, 1 << 20), n)",
            "pa.repeat(n, 1 << 17)",
        ),
        (
            "import polars as pl",
            "pl.int_range(1 << 20, eager=True) + n",
            "pl.int_range(-n - (1 << 17), -n, eager=True)",
        ),
    ],
    ids=["arrow", "polars"],
)
def test_a_leak_in_a_pool_beside_scratch_space(equipped, set_up, scratch, kept):
    run = equipped.run(f"""
        import time
        {set_up}
        history = []
        for n in range(300):
            scratch = {scratch}
            history.append({kept})  # @leak
            time.sleep(0.005)
    """)
    [finding] = [each for each in run.report["findings"] if each["rule"] == "memory-leak"]
    assert finding["line"] == run["leak"]["line"]
    assert 270 * MB < run["leak"]["leak_bytes"] < 400 * MB


def test_a_frame_that_is_rebound_at_a_growing_size_is_no_leak(equipped):
    run = equipped.run("""
        import polars as pl
        for n in range(300):
            frame = pl.select(a=pl.int_range(0, 100_000 + n * 3000)).with_columns(b=pl.col("a") * 2)
    """)
    assert "memory-leak" not in [each["rule"] for each in run.report["findings"]]
