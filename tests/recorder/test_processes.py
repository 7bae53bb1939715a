"""Every process of a run ends up in one profile."""

import os
import signal

import pytest

from support.running import MB, cpu
from support.systems import START_METHOD, START_METHODS, needs_posix

pytestmark = pytest.mark.everywhere

WORK = """
    import json, multiprocessing, os, subprocess, sys, time
    def work():
        start = time.thread_time()
        blob = bytes(32 << 20)  # @blob
        for i in range(24_000_000): i & 3  # @work
        return time.thread_time() - start
"""


@pytest.mark.smoke
@pytest.mark.parametrize("method", START_METHODS)
def test_pool_workers(recorder, method):
    run = recorder.run(f"""{WORK}
    if __name__ == "__main__":
        with multiprocessing.get_context("{method}").Pool(1) as pool:
            spent = pool.apply(work)  # @waits
        print(json.dumps(spent))
    """)
    assert cpu(run["work"]) == pytest.approx(run.truth, rel=0.15, abs=0.03)
    assert run["blob"]["peak_bytes"] == pytest.approx(32 * MB, abs=MB)
    assert run["waits"]["waits_for_workers"]
    assert run.unusual_warnings == []


@needs_posix
def test_a_child_through_a_shell_and_an_exec(recorder):
    run = recorder.run(f"""{WORK}
    if sys.argv[1:] == ["child"]:
        print(work())
    elif sys.argv[1:]:
        print(json.dumps(work() + float(sys.argv[1])))
    else:
        spent = float(subprocess.check_output(["sh", "-c", '"$0" "$1" child', sys.executable, __file__]))
        os.execv(sys.executable, [sys.executable, __file__, str(spent + work())])
    """)
    assert cpu(run["work"]) == pytest.approx(run.truth, rel=0.15)
    assert len(run.report["processes"]) == 3
    assert run["blob"]["alloc_bytes"] == pytest.approx(96 * MB, abs=2 * MB)
    assert run["blob"]["peak_bytes"] == pytest.approx(32 * MB, abs=MB), "the three were never alive together"


def test_peaks_of_processes_that_overlap_add_up(recorder):
    run = recorder.run(f"""
        import multiprocessing, time
        def hold(barrier):
            blob = bytes(32 << 20)  # @blob
            barrier.wait()
            time.sleep(0.2)
        if __name__ == "__main__":
            context = multiprocessing.get_context("{START_METHOD}")
            barrier = context.Barrier(3)
            workers = [context.Process(target=hold, args=(barrier,)) for _ in range(3)]
            for worker in workers: worker.start()
            for worker in workers: worker.join()
    """)
    assert run["blob"]["peak_bytes"] == pytest.approx(96 * MB, abs=2 * MB)


@needs_posix
def test_filtering_by_process_and_thread(recorder):
    run = recorder.run("""
        import json, os, threading
        def in_thread():
            for i in range(5_000_000): i & 3  # @thread
        if not (child := os.fork()):
            for i in range(3_000_000): i & 3  # @child
            os._exit(0)
        os.waitpid(child, 0)  # @waits
        threading.Thread(target=in_thread).start()
        print(json.dumps(child))
    """)
    child = run.truth
    assert run["waits"]["waits_for_workers"]
    run.report = recorder.report("--process", child)
    assert cpu(run["child"]) > 0 and run.find("thread") is None
    run.report = recorder.report("--thread", "in_thread")
    assert cpu(run["thread"]) > 0 and run.find("child") is None
    assert run["thread"]["peak_bytes"] is None


def test_a_child_that_cannot_be_followed_is_named(recorder):
    run = recorder.run("""
        import json, subprocess, sys
        # On Windows, the python.exe of a virtual environment only starts the interpreter.
        child = subprocess.Popen([sys._base_executable, "-I", "-c", "import time; time.sleep(1)"])
        child.wait()
        print(json.dumps(child.pid))
    """)
    assert "not followed: python" in run.warnings.lower()
    assert f"process {run.truth}" in run.warnings


@needs_posix
def test_a_daemon_does_not_hold_up_the_report(recorder):
    run = recorder.run("""
        import json, os, time
        readable, writable = os.pipe()
        if not (child := os.fork()):
            os.setsid()
            os.closerange(0, 3)
            while time.thread_time() < 0.3: pass
            os.write(writable, b".")
            time.sleep(600)
        os.read(readable, 1)
        print(json.dumps(child))
    """)
    os.kill(run.truth, signal.SIGKILL)  # it would raise if the daemon had been waited for
    assert "Still running" in run.warnings
    assert f"process {run.truth}" in run.warnings


def test_a_function_that_was_sent_without_its_file_name_gets_its_lines_back(recorder):
    run = recorder.run(f"""{WORK}
    work.__code__ = work.__code__.replace(co_filename="<dynamic-code>")  # as cloudpickle does
    print(json.dumps(work()))
    """)
    assert cpu(run["work"]) == pytest.approx(run.truth, rel=0.15, abs=0.03)
    assert run["blob"]["peak_bytes"] == pytest.approx(32 * MB, abs=MB)


@needs_posix
def test_peaks_of_processes_that_take_turns_do_not_add_up(recorder):
    """A turn outlasts this run's buckets of 16 ms. The timeline cannot show a gap that lies inside one bucket."""
    run = recorder.run("""
        import os, time
        def hold():
            blob = bytes(32 << 20)  # @blob
            time.sleep(0.02)
        for _ in range(10):
            if not (child := os.fork()):
                hold()
                os._exit(0)
            os.waitpid(child, 0)
            time.sleep(0.002)
            hold()
            time.sleep(0.002)
        time.sleep(1)
    """)
    assert run["blob"]["peak_bytes"] == pytest.approx(32 * MB, abs=MB)
