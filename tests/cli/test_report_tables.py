"""The report of cost that the user's lines do not show, and `--by`, `--top` and `--sort`."""

import gc
import json
import re

import pytest

from heatline.cli import main
from heatline.profiles import storage
from support.frameworks import partly_recorded, served, slow_start
from support.invented import Invented
from support.running import MB, assert_refused, cpu


@pytest.fixture
def report(tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("COLUMNS", "132")
    monkeypatch.setattr(gc, "set_threshold", lambda _: None)  # the command would change it for all later tests

    def show(run, *options):
        storage.save(run.profile, file := tmp_path / "run.heatline")
        assert main(["report", str(file), *options]) == 0
        text = capfd.readouterr().out
        return json.loads(text) if "--json" in options else text

    return show


def table(text, title):
    """The cells of its rows, without the headings."""
    rows = text.split(f"\n{title}  ")[1].split("\n\n")[0].splitlines()[2:]
    return [re.split(r"\s{2,}", row.strip()) for row in rows if not row.startswith("~ rough")]


@pytest.mark.parametrize(("under_launcher", "covered"), [(False, "with no line of yours"), (True, "under app.py:3")])
def test_the_default_report_names_the_slow_function_and_the_spike(report, under_launcher, covered):
    text = report(served(under_launcher=under_launcher))
    assert f"Packages  the cost {covered}" in text
    assert [row[0] for row in table(text, "Packages")] == ["web", "json", "orm"]
    slowest, _, largest = table(text, "Their functions")
    assert (slowest[:3], slowest[-2:]) == (["web.encoders:1", "86%", "7.0 s"], ["encode", "from handle"])
    assert largest == ["orm.query:1", "300 MB", "fetch_all", "from handle"]


def test_a_slow_start_is_listed_by_import(report):
    first, *others = table(report(slow_start()), "Imports")
    assert first == ["app.py:1", "5.5 s", "80 MB", "frames", "arrays 3.0 s, frames 2.0 s"]
    assert [row[-1] for row in others] == ["plots", "helpers"]
    assert [row[-1] for row in table(report(slow_start(), "--by", "import", "--top", "2"), "Modules")] == [
        "arrays.core",
        "frames",
    ]


def test_a_run_whose_lines_explain_it_gets_no_further_table(report):
    text = report(slow_start().spend("build", 5000))
    assert re.findall(r"^(Lines|Packages|Their functions|Unattributed)  ", text, re.MULTILINE) == ["Lines"]
    assert "Imports  " not in report(Invented({"a.py": "work()"}).spend("work", 5))


def test_the_kernels_totals_and_what_they_leave_unexplained_are_shown(report):
    text = report(partly_recorded())
    assert "the kernel counted 9.0 s in all, of which 6.0 s was not recorded" in text
    assert "resident: peak 309 MB" in text, "and not the 56 MB that polling saw"
    assert "200 MB shared and mapped files, 90 MB freed but kept; besides, 500 MB allocated but never touched" in text
    assert table(text, "Unattributed")[0][:2] == ["67%", "6.0 s"]
    lines = {row[0]: row for row in table(text, "Lines")}
    assert "0 B" in lines["app.py:2"]
    assert "200 MB" in lines["app.py:3"]


def test_the_json_has_every_kind_of_row(report):
    figures = report(partly_recorded(), "--json")
    assert figures["kernel"]["peak_resident_bytes"] == figures["resident_parts"]["total_bytes"] == 309 * MB
    rows = (row for kind in ("lines", "packages", "unattributed") for row in figures[kind])
    kinds = ("python_s", "native_s", "system_s", "unsplit_s")
    assert sum(row[kind] or 0 for row in rows for kind in kinds) == pytest.approx(figures["kernel"]["cpu_s"])
    assert report(served(), "--json")["packages"][0]["functions"][0]["name"] == "encode"
    assert report(slow_start(), "--json")["imports"][0]["modules"][0]["name"] == "arrays.core"


def test_by_package_covers_the_cost_of_the_users_lines_too(report):
    run = served(under_launcher=True)
    text = report(run, "--by", "package")
    assert [row[0] for row in table(text, "Packages")] == ["web", "json", "(your code)", "orm"]
    assert "\nLines" not in text
    assert sum(map(cpu, report(run, "--by", "package", "--json")["packages"])) == pytest.approx(8.1)


def test_top_and_sort_choose_the_rows(report):
    run = Invented({"a.py": "\n".join(f"step_{n:02}()" for n in range(30))})
    for n in range(30):
        run.spend([run.at(f"step_{n:02}", f"f{n}")], 0.5**n + 0.001).hold([run.at(f"step_{n:02}", f"f{n}")], n * MB)
    assert [row[0] for row in table(report(run, "--top", "25"), "Lines")] == [f"a.py:{n}" for n in range(1, 26)]
    assert [row[0] for row in table(report(run, "--sort", "peak", "--top", "2"), "Lines")] == ["a.py:30", "a.py:29"]
    by_function = report(run, "--by", "function", "--sort", "alloc_bytes", "--top", "1")
    assert (table(by_function, "Functions")[0][-2:], "\nLines" in by_function) == (["29 MB", "f29"], False)
    assert [row["line"] for row in report(run, "--json", "--top", "2")["lines"]] == [1, 2]
    assert "No line has any copy_bytes." in report(run, "--by", "line", "--sort", "copy")


def test_a_bad_choice_is_refused(heatline):
    storage.save(served().profile, heatline.output)
    assert_refused(heatline.call("report", heatline.output, "--sort", "speed"), "'speed'", "peak")
    assert_refused(heatline.call("report", heatline.output, "--by", "line", "--html", "page.html"), "leave out --by")
    assert_refused(heatline.call("report", heatline.output, "--top", "0"), "--top")


def test_a_recorded_library_and_its_import_are_named(heatline):
    library = """
        import threading, time
        def spin(seconds):
            end = time.thread_time() + seconds
            while time.thread_time() < end: sum(range(500))
        def encode():
            end = time.thread_time() + 0.4
            while time.thread_time() < end: sum(range(500))
        def load(): return bytearray(b"x") * (80 << 20)
        def handle(): load(), encode()
        def route(): handle()
        def serve(): route()
        spin(0.3)
    """
    heatline.write(library, "env/site-packages/server/__init__.py")
    heatline.environment["PYTHONPATH"] = str(heatline.folder / "env/site-packages")
    run = heatline.run("import server\nserver.serve()\n")
    row = run.report["imports"][0]
    assert (row["line"], row["name"], cpu(row)) == (1, "server", pytest.approx(0.3, abs=0.1))
    functions = table(heatline.call("report", heatline.output).stdout, "Their functions")
    assert "encode" in functions[0]
    assert any({"load", "80 MB"} <= set(row) for row in functions)
