"""`heatline report --html` and `heatline view`, as far as they need no browser."""

import contextlib
import http.client
import json
import re
import signal
import stat
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from msgspec.structs import replace

from heatline.analysis.document import open_document
from heatline.errors import Notice
from heatline.profiles import storage
from heatline.profiles.model import Device
from heatline.profiles.summary import Summary
from heatline.viewer import data
from support.invented import Invented
from support.pages import unpack
from support.running import COMMAND, assert_refused, eventually
from viewer import samples


def embedded(page):
    return unpack(re.search(r'id="data">([^<]*)<', page.read_text())[1])


@pytest.fixture
def saved(heatline):
    storage.save(samples.shop(), heatline.output)
    return heatline.output


@contextlib.contextmanager
def viewing(heatline, *arguments):
    """Yields a function that asks the server, by a path that is relative to its address unless it starts with /."""
    command = [*COMMAND, "view", "--no-browser", *arguments]
    with subprocess.Popen(command, env=heatline.environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = urlsplit(re.search(r"http\S+", server.stdout.readline())[0])
            assert address.hostname == "127.0.0.1"

            def ask(path, body=None):
                with contextlib.closing(http.client.HTTPConnection(address.netloc, timeout=120)) as connection:
                    connection.request(
                        "POST" if body else "GET", path if path[:1] == "/" else address.path + path, body
                    )
                    response = connection.getresponse()
                    return response.status, response.read().decode()

            ask.port = address.port
            yield ask
        finally:
            server.send_signal(signal.SIGTERM)


def dropping(files):
    listing = json.dumps([(name, len(content), 1e9) for name, content in files.items()])
    return b"".join([listing.encode(), b"\n", *files.values()])


def opened(ask, body):
    status, drop_id = ask("drop", body)
    assert status == 200, drop_id
    return unpack(ask(f"drop?id={drop_id}")[1])


def side_names(document):
    return [document["comparison"][side]["name"] for side in ("before", "after")]


def test_a_page_holds_the_chosen_part_of_the_profile(heatline, saved):
    done = heatline.call("report", saved, "--html", "new/report.html", "--thread", "sender")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    page = (heatline.folder / "new/report.html").read_text()
    document = embedded(heatline.folder / "new/report.html")
    (process,) = document["processes"]
    assert document["narrowed_to"] == "thread sender"
    assert process["samples"]["stack"]["length"] == 50
    assert "default-src 'none'" in page
    assert not re.search(r"unsafe-|connect-src", page)


def test_the_other_reports_say_which_part_they_are_of(heatline, saved):
    assert re.search(r"Only +thread sender\n", heatline.call("report", saved, "--thread", "sender").stdout)
    assert (
        json.loads(heatline.call("report", saved, "--process", "100", "--json").stdout)["narrowed_to"] == "process 100"
    )


@pytest.mark.parametrize(
    ("places", "shown"),
    [
        ([("secret-box", None)], [""]),
        ([("secret-box", "secret-box-1a"), ("secret-box", "secret-box-2b")], ["#1", "#2"]),
        ([("secret-box", "secret-box"), ("other", "other")], ["secret-box", "other"]),
    ],
)
def test_a_page_names_hosts_only_to_tell_them_apart(places, shown):
    profile = samples.shop()
    profile.processes = [replace(profile.processes[0], host=host, node=node) for host, node in places]
    profile.devices = [Device(host="secret-box", index=0, name="A GPU", total_bytes=None)]
    profile.warn(*(Notice("lost-node", f"Workers on node {node} were not recorded.") for _, node in places if node))
    document = unpack(data.profile_data(Summary(profile)))
    assert [process["node"] for process in document["processes"]] == shown
    assert ("secret-box" in json.dumps(document)) == ("secret-box" in shown)


def test_a_node_that_is_named_like_a_word_does_not_garble_findings():
    run = Invented({"main.py": "total = 0\nfor item in range(10**8):\n    total += item * item"}, node="a")
    run.spend([run.at("total +=")], 5)
    (finding,) = unpack(data.profile_data(Summary(run.profile)))["findings"]
    assert "one element at a time" in finding["problem"]


def test_the_browsers_command_line_has_only_a_private_file(heatline, saved):
    browser = heatline.write('#!/bin/sh\necho "$@" > told.tmp && mv told.tmp told\n', "browser")
    browser.chmod(0o755)
    environment = heatline.environment | {"BROWSER": str(browser)}
    options = {"cwd": heatline.folder, "env": environment, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "view", saved], **options) as server:
        try:
            address = re.search(r"http\S+", server.stdout.readline())[0]
            eventually((heatline.folder / "told").exists, "the browser's start")
            told = (heatline.folder / "told").read_text().strip()
            assert urlsplit(address).path not in told
            file = Path(urlsplit(told).path)
            assert (stat.S_IMODE(file.stat().st_mode), address in file.read_text()) == (0o600, True)
        finally:
            server.send_signal(signal.SIGINT)
    assert not file.exists()


def test_viewing_a_profile_needs_no_library_for_traces(saved):
    script = """if True:
        import pathlib, sys
        from heatline.viewer import serving, watched_file
        assert watched_file.WatchedFile(pathlib.Path(sys.argv[1])).newer_than(0)
        print(*sys.modules)
    """
    modules = subprocess.check_output([sys.executable, "-c", script, saved], text=True).split()
    assert "heatline.viewer.profile_document" in modules
    assert {"numpy", "google.protobuf"}.intersection(modules) == set()


def test_a_trace_makes_a_page_too(heatline):
    trace = heatline.write(samples.kineto(), "trace.json")
    assert heatline.call("report", trace, "--html", "trace.html").returncode == 0
    assert embedded(heatline.folder / "trace.html")["timeline"]["length_us"] == 1000
    assert_refused(heatline.call("report", trace, "--html", "trace.html", "--thread", "1"), "cannot be narrowed")


def test_analyze_writes_a_page_of_a_trace_or_of_a_profile_with_one(heatline):
    trace = heatline.write(samples.kineto(), "trace.json")
    done = heatline.call("analyze", trace, "--html", "trace.html")
    assert (done.returncode, "gemm_kernel" in done.stdout, done.stdout.splitlines()[-1]) == (
        0,
        True,
        "Saved as trace.html",
    )
    document = embedded(heatline.folder / "trace.html")
    assert (document["name"], document["timeline"]["length_us"]) == ("trace.json", 1000)
    storage.save(replace(samples.shop(), trace=open_document(trace).trace), heatline.output)
    assert heatline.call("analyze", heatline.output, "--html", "both.html").returncode == 0
    assert embedded(heatline.folder / "both.html")["trace"]["op_count"] == 3
    assert_refused(heatline.call("analyze", trace, "--html", trace), "is not a web page")


def test_a_comparisons_page_names_its_sides(heatline):
    for name in ("old/one", "old/two", "new"):
        storage.save(samples.shop(), heatline.folder / f"{name}.heatline")
    assert heatline.call("diff", "old", "new.heatline", "--html", "changes.html").returncode == 0
    document = embedded(heatline.folder / "changes.html")
    assert (side_names(document), document["comparison"]["before"]["runs"]) == (["old", "new.heatline"], 2)


def test_a_page_replaces_only_a_page(heatline, saved):
    script, kept = heatline.write("print(1)"), saved.read_bytes()
    for target in (script, saved):
        assert_refused(heatline.call("report", saved, "--html", target), "is not a web page")
    assert (script.read_text(), saved.read_bytes()) == ("print(1)", kept)
    assert_refused(heatline.call("report", saved, "--html", heatline.folder), "cannot write")


def test_view_refuses_what_it_cannot_show(heatline):
    assert_refused(heatline.call("view", "missing.heatline"), "missing.heatline")
    assert_refused(heatline.call("view", heatline.write("print(1)")), "program.py", "*.heatline")
    assert_refused(heatline.call("view", "--port", "70000"), "not a port")


def test_the_server_answers_only_at_its_whole_address(heatline, saved):
    with viewing(heatline, saved) as ask:
        assert ask("")[0] == 200
        assert [ask(path)[0] for path in ("/", "/data?seen=0", "other", "data?seen=x")] == [404] * 4
        assert_refused(heatline.call("view", "--port", ask.port), "cannot listen", "--port")


def test_every_dropped_profile_is_shown_or_refused(heatline, saved):
    profile, trace = saved.read_bytes(), samples.kineto().encode()
    with viewing(heatline) as ask:
        pair = {"/runs/a.heatline": profile, "/runs/b.heatline": profile, "/runs/p.py": b"pass", "/runs/log": b""}
        assert side_names(opened(ask, dropping(pair))) == ["a.heatline", "b.heatline"]
        apart = {"/new/run.heatline": profile, "/old/run.heatline": profile}
        assert side_names(opened(ask, dropping(apart))) == ["new/run.heatline", "old/run.heatline"]
        assert opened(ask, dropping({"/runs/a.heatline": profile, "/runs/p.py": b"pass"}))["program"] == "shop.py"
        assert opened(ask, dropping({"/run/0.json": trace, "/run/1.json": b"{}", "/run/log": b""}))["name"] == "run"
        mixed = "a.heatline is a profile, and cannot be shown together with a device trace"
        for files, problem in [
            ({f"{name}.heatline": profile for name in "abc"}, "what was dropped has more than two profiles"),
            ({"a.heatline": profile, "trace.json": trace}, mixed),
            ({"/run/a.heatline": profile, "/run/trace.json": trace}, f"run/{mixed}"),
            ({"a.heatline": profile, "cut.heatline": profile[:40]}, "cut.heatline is truncated"),
        ]:
            status, text = ask("drop", dropping(files))
            assert (status, text.split(";")[0]) == (422, problem)


def test_dropped_files_stay_in_their_folder_and_are_removed(heatline, saved):
    with viewing(heatline) as ask:
        assert opened(ask, dropping({"../../escaped.heatline": saved.read_bytes()}))["program"] == "shop.py"
        trace = opened(ask, dropping({"/run/rank0.json": samples.kineto().encode(), "/run/notes.txt": b"hello"}))
        assert (trace["name"], trace["analysis"]["op_count"]) == ("run", 3)
        twins = dropping({"a.heatline": saved.read_bytes(), "/a.heatline": saved.read_bytes()})
        assert set(side_names(opened(ask, twins))) == {"a.heatline", "a (2).heatline"}
        status, text = ask("drop", dropping({"cut.heatline": saved.read_bytes()[:40]}))
        assert (status, text.split(";")[0]) == (422, "cut.heatline is truncated")
        status, text = ask("drop", b'[["huge.json", 5000000000, 0]]\n')
        assert (status, "4 GB" in text) == (422, True)
    assert not list(heatline.temporary.iterdir())


def test_view_follows_a_running_program(heatline):
    script = heatline.write("import os\nwhile not os.path.exists('stop'): sum(range(100_000))")
    with heatline.start("--profile-interval", "0.5", script) as run:
        try:
            eventually(lambda: heatline.output.exists() or run.poll() is not None, "a first profile")
            assert run.poll() is None, run.stderr.read()
            with viewing(heatline, heatline.output) as ask:
                revision, first = json.loads(ask("data?seen=0")[1])
                _, second = eventually(lambda: json.loads(ask(f"data?seen={revision}")[1]), "newer figures")
                assert (unpack(first)["state"], unpack(second)["state"]) == ("live", "live")
                assert unpack(second)["wall_s"] > unpack(first)["wall_s"]
                heatline.write("", "stop")
                run.communicate()
                revision, last = json.loads(ask("data?seen=0")[1])
                assert unpack(last)["state"] == "done"
                assert ask(f"data?seen={revision}") == (200, "null")
        finally:
            heatline.write("", "stop")


def test_a_run_is_no_longer_live_when_its_recorder_has_been_killed(heatline):
    script = heatline.write("import os, time\nwhile not os.path.exists('stop'): time.sleep(0.01)")
    with heatline.start("--profile-interval", "0.5", script) as run:
        try:
            eventually(heatline.output.exists, "a first profile")
            with viewing(heatline, heatline.output) as ask:
                revision, first = json.loads(ask("data?seen=0")[1])
                assert unpack(first)["state"] == "live"
                run.send_signal(signal.SIGSTOP)  # so that the last save is seen while it is still live
                revision, _ = json.loads(ask("data?seen=0")[1])
                run.kill()
                _, last = eventually(lambda: json.loads(ask(f"data?seen={revision}")[1]), "the end")
                assert (unpack(last)["state"], unpack(last)["exit_code"]) == ("done", None)
        finally:
            heatline.write("", "stop")
            run.kill()


def test_a_large_profile_comes_first_without_its_findings(saved, monkeypatch):
    assert [unpack(each)["state"] for each in data.file_versions(saved)] == ["done"]
    monkeypatch.setattr(data, "_QUICKLY_SUMMARISED_STACKS", 2)
    early, whole = map(unpack, data.file_versions(saved))
    assert (early["state"], early["findings"], early["processes"]) == ("summarising", [], whole["processes"])
    assert whole["findings"]
