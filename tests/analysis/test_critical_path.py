"""Whatever idles beside it, the wait that held the program up gets that time, and nothing else does."""

import textwrap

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


def heat(threads, tasks=(), source=SOURCE):
    """By the text of each hot line."""
    return hot_lines(Summary(invent(threads, tasks, source).profile))


def invent(threads, tasks=(), source=SOURCE):
    """Each thread or task takes its call paths in turn, over two seconds in all."""
    run = Invented({"main.py": source}, wall_s=2, with_memory=False)
    run.process.measured.append(Metric.AWAIT)
    run.process.threads += [Thread(100 + number, "other") for number in range(1, len(threads))]
    width = run.process.bucket_s = 0.025
    waiters = [*((paths, Metric.WAIT, n) for n, paths in enumerate(threads)), *((p, Metric.AWAIT, 0) for p in tasks)]
    for bucket in range(80):
        for paths, metric, thread in waiters:
            if path := paths[bucket * len(paths) // 80]:
                frames = [run.at(frame) if isinstance(frame, str) else frame for frame in path]
                run.spend(frames, width, metric, step=0.001, bucket=bucket, thread=thread)
    return run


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


def idle_lines(run):
    summary = Summary(run.profile)
    return {row.text.strip() for row in summary.lines if summary.waits.is_idle(row)}


@pytest.mark.parametrize("count", [1, 100])
def test_only_idle_lines_are_in_the_background_however_many_wait_at_once(count):
    idle = [[["jobs.get", TASK_QUEUE]]] * count
    tasks = invent([[["run_loop", ASYNCIO]]], [[["first"]], *[[["second", NAP]]] * count, *idle])
    assert idle_lines(tasks) == {"jobs.get()"}
    threads = invent([[["first", EVENT]], *[[["second"]], [["jobs.get", QUEUE]]] * count])
    assert idle_lines(threads) == {"jobs.get()"}


def test_a_greenlet_that_waits_for_a_busy_worker_is_not_in_the_background():
    run = invent([[None], [None]], [[["first", ("/lib/gevent/threadpool.py", "apply", 1)]]])
    for bucket in range(80):
        run.spend([("/lib/gzip.py", "compress", 1)], 0.025, bucket=bucket, thread=1)
    assert idle_lines(run) == set()


SLOW_LOOPS = {
    "pages": "while True:\n NAP\n page += 1\n if page == 15: return page",
    "retries": "while True:\n try: return connect()\n except OSError: NAP",
    "polls": "while child.poll() is None: NAP",
    "asks": "while not ready(): NAP",
    "sets its own flag": "while not done:\n NAP\n done = check()",
    "tests its own result": "while True:\n reply = ask()\n if reply: break\n NAP",
    "prefetches": "while True:\n NAP\n batches.put(read())",
    "yields": "while True:\n NAP\n yield read()",
    "counts": "for page in range(15): NAP",
}
HEARTBEATS = {
    "spins": "for mark in itertools.cycle('|/-'): NAP",
    "has a flag": "while self.running and not stop.is_set():\n self.ping()\n NAP",
    "breaks at a flag": "while True:\n if stop.is_set(): break\n NAP",
    "is cancelled": "while True:\n try: NAP\n except CancelledError: return",
    "has an inner loop": "while True:\n for peer in peers:\n  if peer.ping(): break\n NAP",
}


@pytest.mark.parametrize("name", [*SLOW_LOOPS, *HEARTBEATS])
def test_a_sleep_in_a_loop_is_hot_unless_the_loop_serves_nobody_and_never_ends_by_itself(name):
    loop = (SLOW_LOOPS | HEARTBEATS)[name].replace("NAP", "sleep(1)  # nap")
    source = f"{SOURCE}def work():\n{textwrap.indent(loop, ' ')}\n"
    expected = pytest.approx({"nap" if name in SLOW_LOOPS else "first()": 2})
    assert heat([[["first", EVENT]], [["# nap"]]], source=source) == expected
    assert heat([[["run_loop", ASYNCIO]]], [[["first"]], [["# nap", NAP]]], source) == expected


def test_a_pool_task_that_two_lines_wait_for_in_turn_gets_the_time_of_both():
    task = [("/lib/concurrent/futures/thread.py", "run", 1), "listen"]
    assert heat([[["first", RESULT], ["second", RESULT]], [task]]) == pytest.approx({"listen()": 2})


def test_a_late_sliver_does_not_make_a_bystander_of_a_wait():
    run = invent([[["first", EVENT], ["run_loop", JOIN]], [["listen"], ["second"]]])
    run.spend("listen", 0.004, Metric.WAIT, bucket=79, thread=1)
    assert hot_lines(Summary(run.profile)) == pytest.approx({"listen()": 1, "second()": 1}, abs=0.1)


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
