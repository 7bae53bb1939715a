"""What the portable recorder measures is true, and the rest is null."""

import sys

import pytest

from support.running import cpu

SPIN = """
    import json, threading, time
    def spin(seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            for _ in range(100_000): pass
"""
UNMEASURED = "alloc_bytes", "peak_bytes", "leak_bytes", "copy_bytes", "await_s", "gil_wait_s", "gpu_s", "gc_s"


def test_lines_get_their_time_and_the_report_says_what_is_missing(portable):
    run = portable.run(f"""{SPIN}
    def keep_gil():
        for _ in range(2): pow(7, 1 << 4_000 | 1, 1 << 8_000 | 1)
    start = time.thread_time()
    spin(0.4)  # @caller
    middle = time.thread_time()
    keep_gil()
    end, before = time.thread_time(), time.perf_counter()
    time.sleep(0.5)  # @sleep
    print(json.dumps([middle - start, end - middle, time.perf_counter() - before]))
    """)
    spun, in_c, slept = run.truth
    assert run["caller"]["total_s"] == pytest.approx(spun, abs=0.08)
    assert run.function("spin")["python_s"] > 0.5 * spun
    assert run["sleep"]["wait_s"] == pytest.approx(slept, rel=0.5)
    if "pypy" not in portable.python:  # which keeps the GIL for thousands of instructions after a call
        assert run.function("keep_gil")["native_s"] > 0.5 * in_c
        assert cpu(run.function("keep_gil")) < in_c + 0.08
        assert cpu(run["sleep"]) < 0.08
    assert {run["sleep"][figure] for figure in UNMEASURED} == {None}
    for words in ("portable recorder was used, which is coarser", "not measured: memory by line, leaks, copying"):
        assert words in run.warnings
        assert words in " ".join(portable.call("report", portable.output).stdout.split())


def test_every_wait_after_work_is_seen(portable):
    run = portable.run(f"""{SPIN}
    slept = 0
    for _ in range(10):
        spin(0.02)
        before = time.perf_counter()
        time.sleep(0.1)  # @sleep
        slept += time.perf_counter() - before
    print(slept)
    """)
    assert run["sleep"]["wait_s"] == pytest.approx(run.truth, rel=0.3)


def test_each_thread_gets_its_own_cpu_time(portable):
    # Two busy threads can pass the GIL only between themselves, so they stay until the sampler has had a turn.
    run = portable.run(f"""{SPIN}
    def light(): spin(0.2), spun.wait(), done.wait()
    def heavy(): spin(0.6), spun.wait(), done.wait()
    def blocked(): done.wait()
    spun, done = threading.Barrier(3), threading.Event()
    threads = [threading.Thread(target=work) for work in (blocked, light, heavy)]  # busy ones delay the next
    for thread in threads: thread.start()
    spun.wait(), time.sleep(0.1), done.set()
    """)
    assert run.function("light")["total_s"] == pytest.approx(0.2, abs=0.1)
    assert run.function("heavy")["total_s"] == pytest.approx(0.6, abs=0.15)
    assert run.function("blocked")["total_s"] < 0.05
    assert run.function("blocked")["wait_s"] > 0.5


def test_a_thread_keeps_the_time_that_it_used_before_its_first_sample(portable):
    run = portable.run("""
        import threading, time
        def work():
            pow(7, 1 << 4_000 | 1, 1 << 8_000 | 1)
            time.sleep(0.2)
            print(time.thread_time())
        threading.Thread(target=work).start()
    """)
    assert run.function("work")["total_s"] == pytest.approx(run.truth, rel=0.2, abs=0.04)


def test_a_thread_keeps_the_time_that_it_used_after_its_last_sample(portable):
    run = portable.run(f"""{SPIN}
    import sys
    def work():
        spin(0.2)
        sys.setswitchinterval(5)  # the sampler gets no more turns
        for _ in range(20_000_000): pass
        spent.append(time.thread_time())
    spent = []
    thread = threading.Thread(target=work)
    thread.start(), thread.join(), time.sleep(0.1)
    print(*spent)
    """)
    assert run.function("work")["total_s"] == pytest.approx(run.truth, rel=0.2, abs=0.04)


def test_a_thread_that_threading_does_not_know(portable):
    run = portable.run(f"""{SPIN}
    import _thread
    def raw(): spin(0.4), done.set()
    done = threading.Event()
    _thread.start_new_thread(raw, ())
    done.wait()  # @waits
    """)
    assert run.function("raw")["total_s"] == pytest.approx(0.4, abs=0.15)
    assert cpu(run["waits"]) < 0.1


@pytest.mark.skipif(sys.platform != "linux", reason="it calls pthreads")
def test_the_time_of_a_librarys_thread_is_in_the_totals(portable):
    library = portable.compile_library(
        "worker.so",
        """
        #include <pthread.h>
        #include <time.h>
        static void *work(void *unused) {
            for (struct timespec used = {0}; used.tv_nsec < 300000000;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
            return unused;
        }
        void run(void) { pthread_t thread; pthread_create(&thread, 0, work, 0); pthread_join(thread, 0); }
    """,
    )
    run = portable.run(f"import ctypes; ctypes.CDLL({str(library)!r}).run()")
    (row,) = (row for row in run.report["unattributed"] if row["code"] == "unseen-threads")
    assert row["unsplit_s"] == pytest.approx(0.3, abs=0.1)


def test_child_processes_are_followed(portable):
    run = portable.run(f"""{SPIN}
    import multiprocessing
    if __name__ == "__main__":
        methods = set(multiprocessing.get_all_start_methods()) - {{"forkserver"}}
        for method in methods:
            worker = multiprocessing.get_context(method).Process(target=spin, args=(0.3,))
            worker.start()
            worker.join()
        print(len(methods))
    """)
    assert run.function("spin")["total_s"] == pytest.approx(0.3 * run.truth, rel=0.3)
    assert "Not followed" not in run.warnings


def test_a_sudden_end_loses_nothing(portable):
    run = portable.run(f"""{SPIN}
    import os
    spin(0.3)
    os._exit(9)
    """)
    assert run.status == 9
    assert run.function("spin")["total_s"] == pytest.approx(0.3, abs=0.1)
    assert list(portable.temporary.iterdir()) == []


def test_code_on_the_command_line(portable):
    code = "\n\nimport time\nwhile time.thread_time() < 0.4: sum(range(10_000))"
    assert portable.start("-c", code).communicate() == ("", "")
    assert max(portable.report()["lines"], key=cpu)["line"] == 4
