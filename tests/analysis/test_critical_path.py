"""Whatever idles beside it, the wait that held the program up gets that time, and nothing else does."""

import pytest

from heatline.analysis.ranking import is_hot, ranking_of
from heatline.profiles import storage
from heatline.profiles.model import Metric, Thread
from heatline.profiles.summary import Summary
from support.invented import Invented

SOURCE = """
while True:
    sleep(beat)
while True:
    jobs.get()
while True:
    peer.recv()
listen()
first()
second()
run_loop()
"""
JOIN = "/lib/threading.py", "Thread.join", 1
EVENT = "/lib/threading.py", "Event.wait", 1
RESULT = "/lib/concurrent/futures/_base.py", "Future.result", 1
COMMAND = "/lib/subprocess.py", "run", 1
QUEUE = "/lib/queue.py", "Queue.get", 1
ACCEPT = "/lib/socket.py", "socket.accept", 1
SERVE = "/lib/socketserver.py", "BaseServer.serve_forever", 1
SELECT = "/lib/selectors.py", "select", 1
ASYNCIO = "/lib/asyncio/runners.py", "run", 1
TRIO = "/lib/trio/_core/_run.py", "run", 1
UVICORN = "/lib/uvicorn/main.py", "run", 1
NAP = "/lib/asyncio/tasks.py", "sleep", 1
WAIT_FOR = "/lib/asyncio/tasks.py", "wait_for", 1
TASK_QUEUE = "/lib/asyncio/queues.py", "Queue.get", 1
READ = "/lib/asyncio/streams.py", "StreamReader.readline", 1
IDLE_THREADS = {
    "heartbeat": ["sleep(beat)"],
    "queue": ["jobs.get", QUEUE],
    "queue in C": ["jobs.get"],
    "socket": ["peer.recv"],
    "event": ["listen", EVENT],
    "accept": ["listen", ACCEPT],
    "server": ["listen", SERVE, SELECT],
}


def heat(threads, tasks=()):
    """By the text of each hot line. Each thread or task takes its call paths in turn, over two seconds in all."""
    run = Invented({"main.py": SOURCE}, wall_s=2, with_memory=False)
    run.process.measured.append(Metric.AWAIT)
    run.process.threads += [Thread(100 + number, "other") for number in range(1, len(threads))]
    width = run.process.bucket_s = 0.025
    waiters = [*((paths, Metric.WAIT, n) for n, paths in enumerate(threads)), *((p, Metric.AWAIT, 0) for p in tasks)]
    for bucket in range(80):
        for paths, metric, thread in waiters:
            if path := paths[bucket * len(paths) // 80]:
                frames = [run.at(frame) if isinstance(frame, str) else frame for frame in path]
                run.spend(frames, width, metric, step=0.001, bucket=bucket, thread=thread)
    return hot_lines(Summary(run.profile))


def hot_lines(summary):
    ranking = ranking_of(summary)
    rows = (row for row in summary.lines if not row.startup and is_hot(ranking.line_s(row) / 2 / summary.recorded_s))
    return {row.text.strip().rpartition("# ")[2]: ranking.line_s(row) for row in rows}


@pytest.mark.parametrize("idle", IDLE_THREADS)
@pytest.mark.parametrize("call", [JOIN, RESULT, COMMAND], ids=lambda call: call[1])
def test_a_wait_for_a_worker_without_lines_is_hot_and_idle_threads_are_not(call, idle):
    assert heat([[["first", call]], *[[IDLE_THREADS[idle]]] * 3]) == pytest.approx({"first()": 2})


def test_a_worker_that_has_a_line_gets_the_time_and_the_wait_for_it_does_not():
    assert heat([[["first", JOIN]], [["second"]]]) == pytest.approx({"second()": 2})


def test_many_threads_that_wait_at_once_take_nothing_from_a_later_wait():
    crowd = [[["listen"], None]] * 50
    hot = heat([[["first", RESULT], ["second", COMMAND]], *crowd])
    assert hot == pytest.approx({"listen()": 1, "second()": 1}, abs=0.15)


def test_a_wait_that_goes_on_after_the_program_has_moved_on_did_not_hold_it_up():
    hot = heat([[["run_loop", ASYNCIO]]], [[["first", WAIT_FOR], ["second", NAP]], *[[["listen", READ]]] * 3])
    assert hot["first()"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("loop", [ASYNCIO, TRIO], ids=["asyncio", "trio"])
def test_idle_tasks_are_not_hot(loop):
    idle = [[["jobs.get", TASK_QUEUE]], [["sleep(beat)", NAP]]] * 3
    assert heat([[["run_loop", loop]]], [[["first", WAIT_FOR]], *idle]) == pytest.approx({"first()": 2})


def test_a_server_without_clients_has_nothing_hot():
    idle = [[["jobs.get", TASK_QUEUE]], [["sleep(beat)", NAP]]]
    assert heat([[["run_loop", UVICORN, ASYNCIO, SELECT]], [["sleep(beat)"]]], idle) == {}


def test_a_real_program_with_idle_threads_and_processes(heatline):
    script = heatline.write("""
        import multiprocessing, socket, subprocess, threading, time
        def receive(connection):
            while True:
                connection.recv()
        def accept(server):
            while True:
                server.accept()
        def beat():
            while True:
                time.sleep(0.05)
        fork = multiprocessing.get_context("fork")
        ends = fork.Pipe()
        fork.Process(target=receive, args=ends[:1], daemon=True).start()
        pool = fork.Pool(4)
        threading.Thread(target=accept, args=[socket.create_server(("127.0.0.1", 0))], daemon=True).start()
        threading.Thread(target=beat, daemon=True).start()
        subprocess.run(["sleep", "0.8"])  # command
        pool.map(time.sleep, [0.5] * 4)  # pool
    """)
    assert heatline.call("run", "-q", "-o", heatline.output, script).returncode == 0
    hot = hot_lines(Summary(storage.load(heatline.output)))
    assert (hot.pop("command"), hot.pop("pool")) == pytest.approx((0.8, 0.5), abs=0.25)
    assert not hot.keys() & {"connection.recv()", "server.accept()", "time.sleep(0.05)"}
