"""The hooks go into an interpreter that is already running, come out, and go in again."""

import json

import pytest

from heatline.agent import recorder as agent
from heatline.agent.journal import reader as journals
from heatline.profiles.model import Profile, Scope
from heatline.profiles.summary import Summary
from heatline.record import native
from heatline.record.journal.assemble import Assembler
from support.running import MB

pytestmark = pytest.mark.everywhere

PRELUDE = f"""
    import json, os, runpy, signal, sys, threading, time, tracemalloc, zlib
    recorder = runpy.run_path({agent.__file__!r})["Recorder"]({str(native.library_for_programs())!r})
    def start(name, with_memory=True):
        os.makedirs(name, exist_ok=True)
        recorder.start(os.path.abspath(name), dict(with_memory=with_memory, with_gpu=1))
"""


def rows_by_label(folder):
    (path,) = folder.glob("*.journal")
    journal = journals.read(path)
    assert journal.finished
    script = folder.parent / "program.py"
    profile = Profile(program="", started_at=0, wall_s=1, exit_code=0, scope=Scope(roots=(script.as_posix(),)))
    profile.sources[script.as_posix()] = script.read_text()
    Assembler(profile, journal.started_ns).add(journal, {})
    return {row.text.partition("# @")[2]: row for row in Summary(profile).lines}


@pytest.mark.smoke
def test_start_stop_and_restart(recorder):
    script = recorder.write(f"""{PRELUDE}
    def threads():
        if sys.platform == "linux": return set(os.listdir("/proc/self/task"))
        return {{thread.id for thread in __import__("psutil").Process().threads()}}
    go, truth, older_threads = threading.Event(), {{}}, threads()
    def older_thread():
        go.wait()  # @older_waits
        for i in range(10_000_000): i & 3  # @older_works
        truth["older"] = time.thread_time()
    thread = threading.Thread(target=older_thread)
    thread.start()
    before = bytes(64 << 20)
    start("first")
    time.sleep(0.4)
    go.set()
    thread.join()
    del before
    first = bytes(16 << 20)  # @first
    recorder.stop()
    between = bytes(32 << 20)  # @between
    while threads() - older_threads and time.process_time() < 30: pass  # `join` returns a moment early
    truth["threads"] = len(threads() - older_threads)
    truth["timers"] = open("/proc/self/timers").read() if os.path.exists("/proc/self/timers") else ""
    start("second")
    del first
    second = [bytes(100) for _ in range(200_000)]  # @second
    for i in range(5_000_000): i & 3  # @second_loop
    recorder.stop()
    truth["second"] = sum(map(sys.getsizeof, [second, *second]))
    print(json.dumps(truth))
    """)
    done = recorder.run_plainly(script)
    assert done.returncode == 0, done.stderr
    truth = json.loads(done.stdout)
    assert (truth["threads"], truth["timers"]) == (0, "")
    first, second = rows_by_label(recorder.folder / "first"), rows_by_label(recorder.folder / "second")
    assert first["first"].peak_bytes == pytest.approx(16 * MB, abs=MB)
    assert first["older_works"].cpu_s == pytest.approx(truth["older"], rel=0.2)
    assert first["older_waits"].wait_s == pytest.approx(0.4, rel=0.3)
    assert second["second"].peak_bytes == pytest.approx(truth["second"], rel=0.25)
    assert second["second_loop"].python_s > 0.05
    assert not {"between", "second"} & first.keys()
    assert not {"between", "first"} & second.keys()


def test_many_restarts_among_busy_threads_and_another_allocator_hook(recorder):
    script = recorder.write(f"""{PRELUDE}
    stop = False
    def churn():
        while not stop: zlib.decompress(zlib.compress(bytes(700_000), 1)), [str(i) for i in range(1000)]
    sys.setswitchinterval(1e-4)
    threads = [threading.Thread(target=churn) for _ in range(3)]
    for thread in threads: thread.start()
    for round in range(60):
        start("rounds", with_memory=round % 3 > 0)
        time.sleep(0.005)
        recorder.stop()
    stop = True
    for thread in threads: thread.join()
    start("under")
    tracemalloc.start()
    recorder.stop()
    tracemalloc.stop()
    start("last")
    kept = [bytes(100) for _ in range(200_000)]  # @last
    recorder.stop()
    print(sum(map(sys.getsizeof, [kept, *kept])))
    """)
    done = recorder.run_plainly(script)
    assert (done.returncode, done.stderr) == (0, "")
    assert [journals.read(path).finished for path in (recorder.folder / "rounds").iterdir()] == [True] * 60
    assert rows_by_label(recorder.folder / "last")["last"].peak_bytes == pytest.approx(int(done.stdout), rel=0.25)


def test_a_start_that_fails_says_why_and_can_be_retried(recorder):
    script = recorder.write(f"""{PRELUDE}
    for attempt in (lambda: recorder.start("missing", dict()), lambda: start("a"), lambda: start("b")):
        try: attempt(); print("started")
        except Exception as error: print(error)
    recorder.stop()
    recorder.stop()
    """)
    failed, started, twice = recorder.run_plainly(script).stdout.splitlines()
    assert "journal could not be written" in failed
    assert started == "started"
    assert "already recording" in twice
