"""Elapsed time leads a comparison, and waiting for workers is no regression."""

import json
import sys

import pytest

from heatline.compare import gate, measures
from heatline.compare.comparison import Comparison
from heatline.compare.stacks import compare_stacks
from heatline.lsp.shown import Changes
from heatline.present import changes
from heatline.profiles import storage
from heatline.profiles.model import Metric, Thread
from heatline.profiles.summary import Summary
from heatline.report.comparison import render_json
from heatline.viewer.comparison_document import comparison_document
from support.invented import Invented
from support.running import Heatline

SHARED = """
import asyncio, multiprocessing, queue, subprocess, threading, time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
lock, jobs, done = threading.Lock(), queue.Queue(), queue.SimpleQueue()
forking = multiprocessing.get_context('fork')
def fetch(n):
    time.sleep(0.5)
def fetch_in_turn(n):
    with lock:
        fetch(n)
async def fetch_later(n):
    await asyncio.sleep(0.5)
async def gather(tasks):
    await asyncio.gather(*tasks)
def serve():
    while True:
        fetch(jobs.get())
        jobs.task_done()
def start(target):
    threads = [threading.Thread(target=target, args=(n,)) for n in range(8)]
    return [thread.start() or thread for thread in threads]
"""
AT_ONCE = {
    "thread pool": "with ThreadPoolExecutor(8) as pool: list(pool.map(fetch, range(8)))",
    "pool without a line of its own": "with ThreadPoolExecutor(8) as pool: list(pool.map(time.sleep, [0.5] * 8))",
    "process pool": "with ProcessPoolExecutor(8, forking) as pool: list(pool.map(fetch, range(8)))",
    "join": "for thread in start(fetch): thread.join()",
    "queue": "for n in range(12): threading.Thread(target=serve, daemon=True).start()\n"
    "for n in range(8): jobs.put(n)\njobs.join()",
    "queue written in C": "start(lambda n: done.put(fetch(n)))\nfor n in range(8): done.get()",
    "gather": "asyncio.run(gather(map(fetch_later, range(8))))",
    "commands": "for child in [subprocess.Popen(['sleep', '0.5']) for n in range(8)]: child.wait()",
}


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    return record(Heatline(tmp_path_factory.mktemp("serial"), sys.executable), "for n in range(8): fetch(n)")


def record(heatline, main):
    assert heatline.run(SHARED + main).status == 0
    return Summary(storage.load(heatline.output))


def grown_waits(comparison):
    rows = [(line.place.text.strip(), line) for line in comparison.lines] + [(f.name, f) for f in comparison.functions]
    return {
        name
        for name, row in rows
        for measure, change in changes.real_changes(row)
        if measure.is_waiting and change.direction > 0
    }


@pytest.mark.parametrize("way", AT_ONCE)
def test_sleeping_at_once_is_faster_and_in_turn_is_slower(heatline, serial, way):
    at_once = record(heatline, AT_ONCE[way])
    faster, slower = Comparison([serial], [at_once]), Comparison([at_once], [serial])
    assert changes.verdict(faster).startswith("Faster: elapsed time went from ")
    assert grown_waits(faster) == set()
    assert gate.check(faster, 10, ["elapsed", "wait", "await"]).failed == []
    for measure in (measures.WAITING, measures.AWAITING):
        assert not any(path.change.real and path.change.direction > 0 for path in compare_stacks(faster, measure))
    assert changes.verdict(slower).startswith("Slower: elapsed time went from ")
    assert gate.check(slower, 10).verdict == "failed"


@pytest.mark.parametrize(
    ("main", "line"),
    [
        ("for thread in start(fetch_in_turn): thread.join()", "with lock:"),
        (AT_ONCE["join"] + "\ntime.sleep(1.5)", "time.sleep(1.5)"),
        (AT_ONCE["join"] + "\nthreading.Event().wait(1.5)", "threading.Event().wait(1.5)"),
        (AT_ONCE["join"] + "\nsubprocess.run(['sleep', '1.5'])", "subprocess.run(['sleep', '1.5'])"),
        (
            AT_ONCE["join"] + "\nasync def nap():\n    await asyncio.sleep(1.5)\nasyncio.run(nap())",
            "await asyncio.sleep(1.5)",
        ),
    ],
    ids=["lock", "sleep", "event", "command", "await"],
)
def test_a_new_wait_is_a_regression(heatline, main, line):
    comparison = Comparison([record(heatline, AT_ONCE["join"])], [record(heatline, main)])
    assert line in grown_waits(comparison)
    assert not any("join" in name or "asyncio.run" in name for name in grown_waits(comparison))
    assert gate.check(comparison, 10).verdict == "failed"


SOURCE = "work()\npause()\nresult()\n"
RESULT = ("/lib/concurrent/futures/_base.py", "Future.result", 1)
WORKER = ("/lib/concurrent/futures/thread.py", "_worker", 1)


def timeline(wall_s, *spans):
    """Each span is a thread, its line or "job", its start, its end, and the share of that time for each metric."""
    invented = Invented({"main.py": SOURCE}, wall_s=wall_s, with_memory=False)
    invented.process.threads += [Thread(100 + number, "worker") for number in range(1, 9)]
    width = invented.process.bucket_s
    for thread, text, start_s, end_s, shares in spans:
        path = {"result": [invented.at("result"), RESULT], "job": [WORKER, invented.at("pause")]}.get(text, text)
        for bucket in range(round(start_s / width), round(end_s / width)):
            for metric, share in shares.items():
                invented.spend(path, width * share, metric, step=0.001, bucket=bucket, thread=thread)
    return Summary(invented.profile)


RUNS, WAITS = {Metric.PYTHON: 1}, {Metric.WAIT: 1}
IN_TURN = timeline(4, (0, "pause", 0, 4, WAITS))
IN_A_POOL = timeline(0.5, (0, "result", 0, 0.5, WAITS), *((n, "job", 0, 0.5, WAITS) for n in range(1, 9)))


def test_every_front_end_leads_with_elapsed_time_and_marks_no_line():
    comparison = Comparison([IN_TURN], [IN_A_POOL])
    headline = "Faster: elapsed time went from 4.0 s to 500 ms (-88%), as more ran at the same time."
    report, page = json.loads(render_json(comparison, gate.check(comparison, 10))), comparison_document(comparison)
    editor = Changes(comparison)
    assert all(verdict.startswith(headline) for verdict in (report["verdict"], page.verdict, editor.verdict))
    assert (report["changed"], report["gate"]["failed"], next(iter(report["totals"]))) == (True, [], "elapsed")
    (wait,) = (line["changes"]["wait"] for line in report["lines"] if line["text"] == "result()")
    assert (wait["after"], wait["real"], wait["discounted"]) == (pytest.approx(0.5), False, True)
    assert (page.totals[0].title, page.totals[0].real, page.lines, editor.real) == ("elapsed time", True, [], [])


def pool(workers, seconds, then_s=0):
    jobs = [(n, "job", 0, seconds, WAITS) for n in range(1, workers + 1)]
    rest = 0, "work", seconds, seconds + then_s, WAITS
    return timeline(seconds + then_s, (0, "result", 0, seconds, WAITS), *jobs, rest)


@pytest.mark.parametrize(
    ("slower", "is_cause"),
    [(pool(2, 2), True), (pool(8, 2), False), (pool(8, 0.5, then_s=1.5), False)],
    ids=["fewer workers", "longer jobs", "a new sleep after the pool"],
)
def test_doing_less_at_once_is_named_only_if_it_is_the_cause(slower, is_cause):
    for before, after, word in ((IN_A_POOL, slower, "Slower"), (slower, IN_A_POOL, "Faster")):
        verdict = changes.verdict(Comparison([before], [after]))
        assert (verdict.startswith(word), "ran at the same time" in verdict) == (True, is_cause)


def test_the_same_waits_on_one_worker_less_are_a_real_change():
    four, three = pool(4, 3), pool(3, 4)
    comparison = Comparison([four], [three])
    headline = "Slower: elapsed time went from 3.0 s to 4.0 s (+33%), as less ran at the same time."
    assert changes.verdict(comparison).startswith(headline)
    assert gate.check(comparison, 20).failed == ["elapsed"]
    assert changes.verdict(Comparison([three], [four])).startswith("Faster:")


@pytest.mark.parametrize(
    "after",
    [
        timeline(4, *((n, "pause", 0, 4 if n == 1 else 8 / 3, WAITS) for n in range(1, 5))),
        timeline(4, *((n, "pause", 0, 3, WAITS) for n in range(1, 5)), (0, "work", 3, 4, {Metric.PREEMPTED: 1})),
    ],
    ids=["one slow answer", "no free core"],
)
def test_the_gate_names_an_elapsed_time_that_grew_within_noise(after):
    comparison = Comparison([pool(4, 3)], [after])
    assert not comparison.totals["elapsed"].real
    assert changes.gate_result(gate.check(comparison, 20), comparison).startswith(
        "Too few runs to tell: elapsed time grew by 33%, which is above the limit of 20% but may be noise;"
    )


def test_a_thread_that_waits_briefly_does_not_lower_the_floor():
    before = timeline(3, (0, "pause", 0, 3, WAITS), (1, "work", 1, 1.2, WAITS))
    assert not Comparison([before], [timeline(4, (0, "pause", 0, 4, WAITS))]).totals["elapsed"].real


def test_the_command_fails_on_elapsed_time_unless_other_measures_are_named(heatline):
    for name, run in (("pool", IN_A_POOL), ("serial", IN_TURN)):
        storage.save(run.profile, heatline.folder / f"{name}.heatline")
    arguments = "diff", "pool.heatline", "serial.heatline", "--fail-above", "10"
    done = heatline.call(*arguments)
    assert (done.returncode, done.stdout.splitlines()[1][:7]) == (1, "Slower:")
    assert "Failed: elapsed time grew by 700%" in done.stdout
    assert [heatline.call(*arguments, "--fail-on", name).returncode for name in ("elapsed", "cpu")] == [1, 0]


def test_work_that_moves_to_a_thread_at_no_cost_is_no_change():
    in_thread = timeline(2, (0, "result", 0, 2, WAITS), (1, "work", 0, 2, RUNS))
    assert not Comparison([timeline(2, (0, "work", 0, 2, RUNS))], [in_thread]).has_real_change


def test_a_new_heartbeat_is_no_change():
    work = 0, "work", 0, 2, RUNS
    assert not Comparison([timeline(2, work)], [timeline(2, work, (1, "pause", 0, 2, WAITS))]).has_real_change


@pytest.mark.parametrize(
    "rest", [{Metric.PREEMPTED: 2 / 3}, {Metric.GIL_WAIT: 2 / 3}, {}], ids=["preempted", "GIL", "not sampled"]
)
def test_a_busy_machine_is_no_change(rest):
    quiet = timeline(2, (0, "result", 0, 2, WAITS), (1, "work", 0, 2, RUNS))
    busy = timeline(6, (0, "result", 0, 6, WAITS), (1, "work", 0, 6, {Metric.PYTHON: 1 / 3, **rest}))
    assert not Comparison([quiet], [busy]).has_real_change
    assert not Comparison([busy], [quiet]).has_real_change


def test_a_new_sleep_shows_even_in_a_faster_run():
    comparison = Comparison([IN_TURN], [pool(8, 0.5, then_s=0.5)])
    assert (changes.verdict(comparison)[:7], grown_waits(comparison)) == ("Faster:", {"work()"})


def test_what_workers_cost_fails_a_faster_run_only_if_that_measure_is_named():
    starting = timeline(1, (0, "work", 0, 0.5, RUNS), *((n, "pause", 0.5, 1, WAITS) for n in range(1, 9)))
    comparison = Comparison([IN_TURN], [starting])
    checked = gate.check(comparison, 10)
    assert (checked.verdict, checked.outweighed) == ("passed", ["cpu"])
    assert "The growth in CPU time is less than the elapsed time that was saved." in changes.gate_result(
        checked, comparison
    )
    assert gate.check(comparison, 10, ["cpu"]).failed == ["cpu"]


def test_an_elapsed_time_that_was_not_measured_is_not_compared():
    unknown = timeline(2, (0, "work", 0, 2, RUNS))
    unknown.profile.unmeasured = ["wall_s"]
    report = json.loads(render_json(Comparison([unknown], [timeline(9, (0, "work", 0, 2, RUNS))]), None))
    assert (report["before"]["wall_s"], report["totals"]["elapsed"], report["changed"]) == (None, None, False)
