"""CPU time lands on the true line, as the true kind. Each program measures its own truth."""

import pytest

from support.running import cpu
from support.systems import linux_only, needs_c_hooks, needs_fine_clocks, needs_posix

pytestmark = pytest.mark.everywhere


def assert_kind(row, kind, share=0.75):
    assert row[f"{kind}_s"] >= share * cpu(row), row


@pytest.mark.smoke
def test_each_kind_of_time_is_on_its_line(recorder):
    run = recorder.run("""
        import json, os, random, time, zlib
        floats, blob = [random.random() for _ in range(300_000)], bytearray(os.urandom(4_000_000))
        cached = open("data", "w+b", 0)
        cached.write(blob)
        def main():
            marks, total = [time.thread_time()], 0
            for i in range(8_000_000): total += i & 3  # @python
            marks.append(time.thread_time())
            for _ in range(6): sorted(floats)  # @builtin
            marks.append(time.thread_time())
            for _ in range(3): zlib.compress(blob)  # @library
            marks.append(time.thread_time())
            for _ in range(1000): cached.seek(0), cached.readinto(blob)  # @system
            marks.append(time.thread_time())
            return [b - a for a, b in zip(marks, marks[1:])]
        print(json.dumps(main()))  # @caller
    """)
    kinds = {"python": "python", "builtin": "native", "library": "native", "system": "system"}
    for (label, kind), truth in zip(kinds.items(), run.truth, strict=True):
        assert cpu(run[label]) == pytest.approx(truth, rel=0.15, abs=0.03)
        assert_kind(run[label], kind)
    assert cpu(run["caller"]) < 0.03
    assert run["caller"]["total_s"] == pytest.approx(sum(run.truth), rel=0.1)
    assert run.function("main")["total_s"] == pytest.approx(sum(run.truth), rel=0.1)


def test_lines_of_one_loop_body_share_time_by_their_work(recorder):
    step = " * 0.5 + 1.0)"
    run = recorder.run(f"""
        def spin(a):
            for _ in range(3_000_000):
                a = {"(" * 5}a{step * 5}  # @light
                a = {"(" * 20}a{step * 20}  # @heavy
        spin(1.0)
    """)
    assert cpu(run["heavy"]) / (cpu(run["light"]) + cpu(run["heavy"])) == pytest.approx(0.8, abs=0.15)


def test_calling_python_functions_and_classes_is_python_time(recorder):
    run = recorder.run("""
        class Point:
            def __init__(self, x, y):
                self.x, self.y = x, y
        def scale(x, *, by=1):
            return x * by + by
        def main():
            for i in range(3_000_000): Point(i, i)  # @construct
            for i in range(4_000_000): scale(i, by=2)  # @call
        main()
    """)
    assert_kind(run["construct"], "python", 0.6)
    assert_kind(run["call"], "python", 0.6)


def test_operators_that_run_in_numpy_are_native(recorder, with_numpy):
    run = recorder.run("""
        import numpy as np
        a, b = np.random.default_rng(0).random(200_000), np.ones(200_000)
        for _ in range(4000): b[:] = a  # @assign
        for _ in range(150): b **= 0.999  # @power
    """)
    assert_kind(run["assign"], "native")
    assert_kind(run["power"], "native")


@linux_only
def test_page_faults_are_system_time(recorder):
    run = recorder.run("""
        import json, mmap, resource
        def touch():
            with mmap.mmap(-1, 64 << 20) as memory: memory[::4096] = bytes(16384)  # @touch
        for _ in range(12): touch()
        usage = resource.getrusage(resource.RUSAGE_THREAD)
        print(json.dumps(usage.ru_stime))
    """)
    assert run["touch"]["system_s"] == pytest.approx(run.truth, rel=0.3, abs=0.05)


def test_recursion_counts_once_and_deep_stacks_keep_their_callers(recorder):
    run = recorder.run("""
        import json, sys, time
        sys.setrecursionlimit(5000)
        def descend(depth):
            if depth: return descend(depth - 1)  # @recursion
            for i in range(12_000_000): i & 3  # @bottom
        start = time.thread_time()
        descend(3000)  # @top
        print(json.dumps(time.thread_time() - start))
    """)
    for label in ("top", "recursion", "bottom"):
        assert run[label]["total_s"] == pytest.approx(run.truth, rel=0.15, abs=0.03)


def test_generators_and_coroutines_are_charged_where_they_run(recorder):
    run = recorder.run("""
        import asyncio
        def produce():
            for _ in range(300):
                for i in range(30_000): i & 3  # @generator
                yield
        async def work():
            for _ in produce(): await asyncio.sleep(0)  # @consumer
        asyncio.run(work())
    """)
    assert cpu(run["generator"]) > 0.7 * run["consumer"]["total_s"] > 0.05


@needs_fine_clocks
def test_many_short_threads_lose_no_time(recorder):
    run = recorder.run("""
        import json, threading, time
        spent = []
        def work():
            for i in range(60_000): i & 3  # @work
            spent.append(time.thread_time())
        for _ in range(600):
            thread = threading.Thread(target=work)
            thread.start()
            thread.join()
        print(json.dumps(sum(spent)))
    """)
    assert cpu(run["work"]) == pytest.approx(run.truth, rel=0.3)


def test_new_code_at_a_dead_code_objects_address_gets_its_own_name(recorder):
    for name in ("first", "second"):
        recorder.write(f"def {name}(n):\n    for i in range(n): i & 3\n{name}(n)\n", f"{name}.py")
    run = recorder.run("""
        import json, os, time
        spent = {"first": 0, "second": 0}
        for name, n in [("first", 1_000_000), ("second", 3_000_000)] * 15:
            path = os.path.abspath(name + ".py")
            scope, start = {"n": n}, time.thread_time()
            exec(compile(open(path).read(), path, "exec"), scope)
            spent[name] += time.thread_time() - start
            scope.clear()
        print(json.dumps(spent))
    """)
    for name, truth in run.truth.items():
        assert run.function(name)["total_s"] == pytest.approx(truth, rel=0.35, abs=0.04)


def test_garbage_collection_is_timed(recorder):
    run = recorder.run("""
        import gc, json, time
        gc.disable()
        kept = [[] for _ in range(1_000_000)]
        start = time.thread_time()
        while time.thread_time() - start < 0.4: gc.collect()  # @collect
        spent = time.thread_time() - start
        for i in range(3_000_000): i & 3  # @loop
        print(json.dumps(spent))
    """)
    assert run["collect"]["gc_s"] == pytest.approx(run.truth, rel=0.2)
    assert run["loop"]["gc_s"] == 0


WORKER_LIBRARY = """
    #include <pthread.h>
    #include <stdlib.h>
    #include <time.h>
    static void *spin(void *kept) {
        *(void **)kept = malloc(40 << 20);
        struct timespec now = {0};
        while (now.tv_nsec < 400000000) {
            for (volatile int i = 0; i < 100000; i++);
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        }
        return 0;
    }
    void work_on_two_threads(void) {
        pthread_t threads[2];
        void *kept[2];
        for (int i = 0; i < 2; i++) pthread_create(&threads[i], 0, spin, &kept[i]);
        for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
        for (int i = 0; i < 2; i++) free(kept[i]);
    }
    static void *call_back(void *callback) { ((void (*)(void))callback)(); return 0; }
    void call_from_new_thread(void *callback) {
        pthread_t thread;
        pthread_create(&thread, 0, call_back, callback);
        pthread_join(thread, 0);
    }
"""


@needs_posix
@needs_c_hooks
def test_a_librarys_own_threads_are_charged_to_the_line_that_waits(recorder):
    recorder.compile_library("workers.so", WORKER_LIBRARY)
    run = recorder.run("""
        import ctypes, threading, time
        done = threading.Event()
        def idle():
            done.wait()  # @idle
        threading.Thread(target=idle).start()
        library = ctypes.CDLL("./workers.so")
        time.sleep(0.05)
        library.work_on_two_threads()  # @waits
        done.set()
    """)
    assert run["waits"]["inferred_s"] == pytest.approx(0.8, rel=0.2)
    assert run["waits"]["native_s"] == pytest.approx(0.8, rel=0.2)
    assert run["waits"]["peak_bytes"] == pytest.approx(80 << 20, rel=0.05)
    assert run["idle"]["inferred_s"] == 0


@needs_posix
def test_python_called_from_a_librarys_thread_is_sampled(recorder):
    recorder.compile_library("workers.so", WORKER_LIBRARY)
    run = recorder.run("""
        import ctypes, json, time
        @ctypes.CFUNCTYPE(None)
        def callback():
            for i in range(15_000_000): i & 3  # @callback
            print(json.dumps(time.thread_time()))
        ctypes.CDLL("./workers.so").call_from_new_thread(callback)
    """)
    assert cpu(run["callback"]) == pytest.approx(run.truth, rel=0.2)
    assert_kind(run["callback"], "python")


@linux_only
@needs_c_hooks
def test_a_thread_that_blocks_signals_is_still_measured_and_the_report_says_how(recorder):
    run = recorder.run("""
        import json, signal, time
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        start = time.thread_time()
        for i in range(25_000_000): i & 3  # @loop
        print(json.dumps([time.thread_time() - start, sorted(signal.sigpending())]))
    """)
    spent, pending = run.truth
    assert pending == []
    assert cpu(run["loop"]) == pytest.approx(spent, rel=0.2, abs=0.03)
    assert "could not be sampled by signal" in run.warnings


@pytest.mark.long
@needs_c_hooks
def test_samples_thin_out_in_a_long_run_and_the_figures_stay_right(recorder):
    run = recorder.run("""
        import time
        while time.thread_time() < 8: sum(range(10_000))  # @early
        while time.thread_time() < 9.5: sum(range(10_000))  # @late
    """)
    assert cpu(run["late"]) == pytest.approx(1.5, abs=0.15)
    assert 85 <= run["late"]["samples"]["cpu"] / 1.5 <= 125


@pytest.mark.long
@needs_posix
@needs_c_hooks
def test_a_fork_goes_on_at_its_parents_rate_and_its_figures_stay_right(recorder):
    run = recorder.run("""
        import os, time
        while time.thread_time() < 8: sum(range(10_000))
        if os.fork(): os.wait(); os._exit(0)
        while time.thread_time() < 1.5: sum(range(10_000))  # @child
    """)
    assert cpu(run["child"]) == pytest.approx(1.5, abs=0.15)
    assert 85 <= run["child"]["samples"]["cpu"] / 1.5 <= 125
