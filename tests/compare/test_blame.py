"""When several lines wait through the same time, a comparison names the one that held the program up, and only that."""

import pytest

from heatline.compare.comparison import Comparison
from heatline.profiles.model import Metric, Thread
from heatline.profiles.summary import Summary
from support.invented import Invented

SOURCE = """
while True:
    sleep(beat)
while not done:
    sleep(tick)
    sleep(tock)
while job := jobs.get():
    sleep(job)
while True:
    task = tasks.get()
    sleep(task)
while tries < 10:
    sleep(delay)
sleep(once)
listen()
wait_here()
time_out()
consume()
carry_on()
"""
RESULT = "/lib/concurrent/futures/_base.py", "Future.result", 1
WORKER = "/lib/concurrent/futures/thread.py", "_worker", 1
EVENT = "/lib/threading.py", "Event.wait", 1
JOIN = "/lib/threading.py", "Thread.join", 1
COMMAND = "/lib/subprocess.py", "run", 1
LOOP = "/lib/asyncio/runners.py", "run", 1
WAIT_FOR = "/lib/asyncio/tasks.py", "wait_for", 1
NAP = "/lib/asyncio/tasks.py", "sleep", 1
GET = "/lib/asyncio/queues.py", "Queue.get", 1


def waiting(seconds, threads, tasks=(), then_s=0):
    """Each thread, the main one first, takes its call paths in turn. In a path, a text stands for its line."""
    run = Invented({"main.py": SOURCE}, wall_s=seconds + then_s, with_memory=False)
    run.process.measured.append(Metric.AWAIT)
    run.process.threads += [Thread(100 + number, "other") for number in range(1, len(threads))]
    width = run.process.bucket_s = 0.01
    for bucket in range(round(seconds / width)):
        waits = [(paths[bucket % len(paths)], Metric.WAIT, thread) for thread, paths in enumerate(threads)]
        for path, metric, thread in [*waits, *((path, Metric.AWAIT, 0) for path in tasks)]:
            frames = [run.at(frame) if isinstance(frame, str) else frame for frame in path]
            run.spend(frames, width, metric, step=0.001, bucket=bucket, thread=thread)
    for bucket in range(round(seconds / width), round((seconds + then_s) / width)):
        run.spend("carry_on", width, bucket=bucket)
    return Summary(run.profile)


def blamed(*arguments, **options):
    comparison = Comparison([waiting(0.6, *arguments, **options)], [waiting(1.8, *arguments, **options)])
    grown = [comparison.totals[name].difference for name in ("wait", "await")]
    assert sum(grown) == pytest.approx(1.2, abs=0.1), "the totals have the time once"
    return [line.place.text.strip() for line in comparison.changed_lines]


@pytest.mark.parametrize("then_s", [0, 1], ids=["to the end", "stopped early"])
@pytest.mark.parametrize("beats", [[["sleep(beat)"]], [["sleep(tick)"], ["sleep(tock)"]]], ids=["one line", "two"])
@pytest.mark.parametrize("call", [RESULT, EVENT, JOIN, COMMAND], ids=lambda call: call[1])
def test_a_heartbeat_is_not_blamed(call, beats, then_s):
    assert blamed([[["wait_here", call]], beats], then_s=then_s) == ["wait_here()"]


@pytest.mark.parametrize("line", ["sleep(job)", "sleep(task)", "sleep(delay)", "sleep(once)"])
def test_a_thread_that_sleeps_for_its_work_is_blamed_beside_a_heartbeat(line):
    assert blamed([[["wait_here", JOIN]], [[line]], [["sleep(beat)"]]]) == [line]


def test_a_thread_that_waits_for_clients_is_not_blamed():
    accept = "/lib/socket.py", "socket.accept", 1
    assert blamed([[["wait_here", JOIN]], [["listen", accept]]]) == ["wait_here()"]


def test_only_its_own_workers_explain_the_wait_for_a_pool():
    beside = [[["wait_here", RESULT]], [["listen"]]]
    assert blamed(beside) == ["wait_here()"]
    assert blamed([*beside, [[WORKER, "sleep(beat)"]]]) == ["sleep(beat)"]


@pytest.mark.parametrize(
    ("tasks", "line"),
    [
        ([["time_out", WAIT_FOR]], "time_out()"),
        ([["consume", GET]], "consume()"),
        ([["time_out", WAIT_FOR], ["consume", GET]], "time_out()"),
        ([["time_out", WAIT_FOR], ["sleep(beat)", NAP]], "time_out()"),
        ([["sleep(beat)", NAP]], "sleep(beat)"),
        ([], "wait_here()"),
    ],
    ids=["timeout", "queue", "timeout around a queue", "beside a heartbeat", "polling alone", "no task has a line"],
)
def test_a_wait_in_an_event_loop_is_reported_once(tasks, line):
    assert blamed([[["wait_here", LOOP]]], tasks) == [line]
