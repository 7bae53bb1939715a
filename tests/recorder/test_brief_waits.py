"""Waits that the watcher cannot simply watch: those of brief threads, and of a process that has lost /proc."""

import os

import pytest

from support.running import cpu
from support.systems import linux_only, needs_c_hooks, needs_posix

pytestmark = pytest.mark.everywhere


def test_threads_that_live_for_a_tick_or_less(recorder):
    run = recorder.run("""
        import json, threading, time
        waited = {"nap": 0, "blink": 0}
        def nap(): time.sleep(0.01)  # @nap
        def blink(): time.sleep(0.002)  # @blink
        def timed(wait):
            start = time.perf_counter()
            wait()
            waited[wait.__name__] += time.perf_counter() - start
        for wait in [nap] * 80 + [blink] * 300:
            thread = threading.Thread(target=timed, args=[wait])
            thread.start()
            thread.join()
        print(json.dumps(waited))
    """)
    # The program's own clock also counts the time until it gets a core again.
    assert 0.85 * 80 * 0.01 < run["nap"]["wait_s"] < 1.3 * run.truth["nap"]
    assert 0.75 * 300 * 0.002 < run["blink"]["wait_s"] < 1.3 * run.truth["blink"]


@pytest.mark.long
@needs_posix
def test_children_of_forks_that_live_for_less_than_a_tick(recorder):
    run = recorder.run("""
        import os, time
        for _ in range(40):
            for _ in range(5):
                if not os.fork():
                    time.sleep(0.005)  # @nap
                    os._exit(0)
            for _ in range(5): os.wait()
    """)
    assert 0.2 < run["nap"]["wait_s"] / (200 * 0.005) < 1.6


@pytest.mark.long
@pytest.mark.parametrize("nap_s", [0.005, 0.02])
def test_brief_pythons_that_work_and_then_wait(recorder, nap_s):
    child = recorder.write(f"import time\nfor i in range(100_000): i & 3\ntime.sleep({nap_s})  # @nap", "child.py")
    run = recorder.run(f"""
        import subprocess, sys
        for _ in range({round(0.6 / nap_s)}): subprocess.run([sys.executable, "child.py"])
    """)
    assert 0.55 < run.find("nap", child)["wait_s"] / 0.6 < 1.6


@linux_only
def test_a_fork_that_cannot_reach_the_run_folder_is_named_for_that(recorder):
    if os.getuid():
        pytest.skip("only root can do that")
    run = recorder.run("""
        import os, time
        os.mkdir("jail"); os.chroot("jail")
        if not os.fork():
            while time.process_time() < 0.15: pass
            os._exit(0)
        os.wait()
    """)
    assert "lost-forks" in run.report["warning_codes"]
    assert "PYTHONPATH" not in run.warnings


CONFINEMENTS = {
    "chroot": "os.chroot('.')",
    "chroot and fork": "os.chroot('.'); os.fork() or os._exit(0)",
    "another user": "os.setgid(65534); os.setuid(65534)",
    "no descriptors": "resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))",
}


@pytest.mark.parametrize("name", CONFINEMENTS)
@linux_only
def test_waiting_after_the_program_confines_itself(recorder, name):
    if name != "no descriptors" and os.getuid():
        pytest.skip("only root can do that")
    run = recorder.run(f"""
        import json, os, resource, time
        time.sleep(0.1)
        {CONFINEMENTS[name]}
        for i in range(3_000_000): i & 3  # @work
        start = time.perf_counter()
        time.sleep(0.4)  # @sleep
        print(json.dumps(time.perf_counter() - start))
    """)
    assert run["sleep"]["wait_s"] == pytest.approx(run.truth, rel=0.25)
    assert run["work"]["wait_s"] < 0.2 * cpu(run["work"])
    assert ("could not be read from /proc" in run.warnings) == (name in ("chroot and fork", "no descriptors"))


@pytest.mark.long
@linux_only
@needs_c_hooks
def test_a_queue_for_a_core_beside_brief_waits_is_named(recorder):
    run = recorder.run("""
        import os, time
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        end = time.perf_counter() + 8
        for _ in range(3):
            if not os.fork():
                while time.perf_counter() < end: pass
                os._exit(0)
        while time.perf_counter() < end:
            for i in range(5_000): i & 3
            time.sleep(0.001)
    """)
    assert "short of cores" in run.warnings
