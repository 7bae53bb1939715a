"""`with heatline.profile()`, `start` and `stop`, in an interpreter that nobody launched for it."""

import json
import re
import subprocess
import sys

import pytest

from support.running import MB, Run, cpu

PRELUDE = """
    import heatline, io, json, os, sys, time
    def spin(seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end: sum(range(2000))  # @spin
"""


def results(heatline, source, *, launcher=()):
    """The program prints each result's `as_dict()`, in a list."""
    script = heatline.write(PRELUDE + source)
    done = heatline.call(*launcher, script) if launcher else heatline.run_plainly(script)
    assert done.returncode == 0, done.stderr
    return [Run(0, done.stdout, done.stderr, report, script) for report in json.loads(done.stdout.splitlines()[-1])]


def test_importing_needs_only_the_standard_library():
    program = "import sys; old = set(sys.modules); import heatline; heatline.sizeof([]); print(*set(sys.modules) - old)"
    added = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {name.partition(".")[0] for name in added} <= {"heatline", *sys.stdlib_module_names}


def test_a_block_has_its_own_time_and_memory_and_leaves_nothing_behind(heatline):
    (run,) = results(
        heatline,
        """
    before = bytes(40 << 20); spin(0.2)  # @before
    with heatline.profile(output="block.heatline") as p:
        spin(0.5)  # @work
        kept = bytearray(30 << 20)  # @kept
        time.sleep(0.4)  # @sleep
    spin(0.2)  # @after
    print(json.dumps([p.as_dict()]))
    """,
    )
    assert run["work"]["total_s"] == pytest.approx(0.5, rel=0.15)
    assert run["kept"]["peak_bytes"] == pytest.approx(30 * MB, rel=0.05)
    assert run["sleep"]["wait_s"] > 0.25
    assert run.find("before") is run.find("after") is None
    assert run.report["cpu_s"] == pytest.approx(0.5, abs=0.12)
    assert {row["file"] for row in run.report["lines"]} == {str(run.script)}
    assert "spin(0.5)" not in run.stdout.splitlines()[:-1]
    assert "while time.thread_time" in run.stderr
    assert "kept = bytearray" in heatline.call("report", "block.heatline").stdout
    assert list(heatline.temporary.iterdir()) == []


def test_nested_and_repeated_stretches_get_only_their_own_part(heatline):
    outer, inner, again = results(
        heatline,
        """
    held = []
    def work(seconds, megabytes):
        spin(seconds)  # @time
        held.append(bytes(megabytes << 20))  # @memory
    heatline.start(quiet=True)
    for seconds, megabytes in [(0.6, 40), (0.3, 10)]:
        with heatline.profile(quiet=True) as inner: work(seconds, megabytes)
    outer = heatline.stop()
    with heatline.profile(quiet=True, cpu_only=True) as again: work(0.3, 5)
    print(json.dumps([each.as_dict() for each in (outer, inner, again)]))
    """,
    )
    for run, seconds in ((outer, 0.9), (inner, 0.3), (again, 0.3)):
        assert run["time"]["total_s"] == pytest.approx(seconds, abs=0.07)
    for run, megabytes in ((outer, 50), (inner, 10)):
        for field in ("alloc_bytes", "peak_bytes", "at_end_bytes"):
            assert run["memory"][field] == pytest.approx(megabytes * MB, abs=MB)
    assert again["time"]["alloc_bytes"] is None
    assert outer.stderr == ""


def test_an_exception_passes_through_and_forked_workers_are_followed(heatline):
    (run,) = results(
        heatline,
        """
    import multiprocessing, warnings
    warnings.simplefilter("error")
    try:
        with heatline.profile(quiet=True) as p:
            with multiprocessing.get_context("fork").Pool(2) as pool: pool.map(spin, [0.3, 0.3], 1)
            raise KeyError("mine")
    except KeyError:
        print(json.dumps([p.as_dict()]))
    """,
    )
    assert cpu(run["spin"]) == pytest.approx(0.6, rel=0.2)


def test_under_a_paused_run_a_stretch_is_what_the_run_records(heatline):
    (block,) = results(
        heatline,
        """
    start, stop = heatline.start, heatline.stop
    spin(0.3)  # @before
    start()
    spin(0.4)  # @inside
    result = stop()
    spin(0.3)  # @after
    print(json.dumps([result.as_dict()]))
    """,
        launcher=("run", "-q", "--off", "-o", heatline.output),
    )
    whole = Run(0, "", "", heatline.report(), block.script)
    for run in (block, whole):
        assert run["inside"]["total_s"] == pytest.approx(0.4, abs=0.07)
        assert run.figure("before", "total_s") == run.figure("after", "total_s") == 0
    assert block.stderr == ""


def test_a_block_that_cannot_be_recorded_still_runs_and_says_why(heatline):
    (run,) = results(
        heatline,
        """
    import os
    os.environ["HEATLINE_TMPDIR"] = "/nowhere"
    with heatline.profile() as p: print("ran", file=sys.stderr)
    print(json.dumps([p.as_dict()]))
    """,
    )
    assert run.stderr.startswith("ran\n")
    assert "Nothing was recorded: cannot make a temporary folder" in run.stderr
    assert run.report["cpu_s"] is None


def test_under_a_run_many_stretches_cost_little_and_are_not_the_programs_cost(heatline):
    run = heatline.run("""
        import heatline, json, time
        for turn in range(1000):
            heatline.start()  # @start
            block = bytes(1 << 20)  # @work
            result = heatline.stop()  # @stop
        print(json.dumps([time.process_time(), result.warnings]))
    """)
    cpu_s, warnings = run.truth
    assert "only in the profile of `heatline run`" in warnings[0]
    assert run["work"]["alloc_bytes"] == pytest.approx(1000 * MB, rel=0.05)
    assert run.report["cpu_s"] < cpu_s / 2
    assert run.figure("stop", "alloc_bytes") < 20 * MB


def test_in_code_given_with_c_and_never_stopped(heatline):
    code = "import heatline\n@heatline.profile\ndef f():\n    return bytes(9 << 20)\nf()\nheatline.start()\n"
    done = heatline.run_plainly("-Bc", code + "block = bytes(30 << 20)")
    assert re.search(r"4 .* 9\.0 MiB +return bytes", done.stdout), done.stderr
    assert re.search(r":7 .* 30 MB.*block = bytes", done.stderr)
    assert list(heatline.temporary.iterdir()) == []


def test_streams_stay_as_they_are_and_a_closed_one_loses_nothing(heatline):
    script = heatline.write("""
        import heatline, sys
        class Log:
            def write(self, text): print("logged", "Elapsed" in text)
        narrow, closed = open("narrow.txt", "w", encoding="ascii"), open("closed.txt", "w")
        closed.close()
        for stream in (narrow, closed, Log()):
            with heatline.profile(stream=stream): block = bytes(8 << 20)  # \u00e9
        print(narrow.errors, sys.stderr.errors, "# ?" in open("narrow.txt").read())
    """)
    done = heatline.run_plainly(script)
    assert done.stdout == "logged True\nstrict backslashreplace True\n", done.stderr
    assert done.stderr.count("Elapsed") == 1


def test_ctrl_c_as_a_block_begins_or_inside_it_leaves_no_recorder_on(heatline):
    (run,) = results(
        heatline,
        """
    import signal
    def interrupt(event, arguments):
        if event == "open" and str(arguments[0]).endswith(".journal") and armed:
            signal.raise_signal(armed.pop())
    armed = []
    sys.addaudithook(interrupt)
    try:
        with heatline.profile(quiet=True) as p:
            block = bytes(16 << 20)  # @block
            armed.append(signal.SIGINT)
            with heatline.profile(): sys.exit("it was not interrupted")
    except KeyboardInterrupt:
        assert not os.listdir(os.environ["TMPDIR"])
        print(json.dumps([p.as_dict()]))
    """,
    )
    assert run["block"]["peak_bytes"] == pytest.approx(16 * MB, rel=0.05)


@pytest.mark.parametrize("obstacle", [None, "no native recorder"], ids=["native", "portable"])
def test_a_later_block_follows_a_fork_and_the_child_can_record_after_it(heatline, obstacle):
    parent, child = results(
        heatline,
        f"""
    from heatline.record.targets import recorders
    recorders.native_obstacle = lambda python: {obstacle!r} and heatline.HeatlineError("missing", {obstacle!r})
    with heatline.profile(quiet=True): pass
    (ready, is_ready), (ended, has_ended) = os.pipe(), os.pipe()
    with heatline.profile(quiet=True) as p:
        if os.fork():
            os.read(ready, 1)
        else:
            spin(0.3)  # @first
            os.write(is_ready, b".")
            report = os.fdopen(ended).readline()
            with heatline.profile(quiet=True) as own:
                spin(0.3)  # @second
            print(json.dumps([json.loads(report), own.as_dict()]), flush=True)
            os._exit(0)
    print(json.dumps(p.as_dict()), file=os.fdopen(has_ended, "w"), flush=True)
    os.wait()
    """,
    )
    assert parent["first"]["total_s"] > 0.1 < child["second"]["total_s"]
    assert child.find("first") is None
    assert (parent["spin"]["alloc_bytes"] is None) == bool(obstacle)


def test_mistakes_are_named(tmp_path):
    import heatline

    with pytest.raises(heatline.HeatlineError, match=r"call heatline\.start"):
        heatline.stop()
    with pytest.raises(heatline.HeatlineError, match="output="):
        heatline.profile("out.heatline")
    with pytest.raises(heatline.HeatlineError, match="it is a folder"):
        heatline.start(output=tmp_path)
    with pytest.raises(heatline.HeatlineError, match="not a Python function"):
        heatline.profile(len)


def test_a_thread_that_is_older_than_the_block_is_named_after_its_function(heatline):
    (run,) = results(
        heatline,
        """
    import threading
    begun = threading.Event()
    def serve():
        begun.wait()
        spin(0.5)
    (thread := threading.Thread(target=serve)).start()
    with heatline.profile(quiet=True) as p:
        begun.set()
        thread.join()
    print(json.dumps([p.as_dict()]))
    """,
    )
    assert max(run.report["processes"][0]["threads"], key=lambda thread: thread["cpu_s"])["name"] == "serve"


def test_functions_that_the_recorder_wraps_stay_in_their_sets(heatline):
    results(
        heatline,
        """
    import pickle
    known = {pickle.loads, pickle.dumps, os.chdir, len}
    with heatline.profile(quiet=True):
        assert all(function in known for function in list(known))
        assert all(function in os.supports_fd for function in list(os.supports_fd))
        later = {pickle.loads, os.chdir}
    assert later < known and pickle.loads in later
    print([])
    """,
    )
