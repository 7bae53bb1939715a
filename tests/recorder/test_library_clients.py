"""Whose line a library's own threads work for, when several Python threads are in libraries."""

import pytest

from support.running import cpu

LIBRARY = """
    #include <pthread.h>
    #include <semaphore.h>
    #include <time.h>
    static sem_t jobs, results;
    static double now(void) {
        struct timespec time;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return time.tv_sec + time.tv_nsec / 1e9;
    }
    void spin(int ms) {
        for (double end = now() + ms / 1e3; now() < end;)
            for (volatile int step = 0; step < 100000; step++) continue;
    }
    static void *serve(void *unused) {
        for (;; sem_post(&results)) sem_wait(&jobs), spin(600);
    }
    void start(void) {
        pthread_t thread;
        pthread_create(&thread, NULL, serve, NULL);
    }
    void query(void) { sem_post(&jobs), sem_wait(&results); }
"""
PROGRAM = """
    import ctypes, threading, time
    pool, other = ctypes.CDLL("./pool.so"), ctypes.CDLL("./other.so")
    pool.start()
    time.sleep(0.2)
    def first(): pool.query()  # @first
    def second(): {}  # @second
    threads = [threading.Thread(target=each) for each in (first, second)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
"""


def run_beside(recorder, call):
    for name in ("pool.so", "other.so"):
        recorder.compile_library(name, LIBRARY, "-pthread")
    return recorder.run(PROGRAM.format(call))


def test_a_pools_time_goes_to_the_line_in_its_own_library(recorder):
    run = run_beside(recorder, "other.spin(600)")
    assert [cpu(run["first"]), cpu(run["second"])] == pytest.approx([0.6, 0.6], rel=0.2)
    assert "shared evenly" not in run.warnings


@pytest.mark.long
def test_lines_in_one_library_share_it_and_the_report_says_so(recorder):
    run = run_beside(recorder, "pool.query()")
    assert cpu(run["first"]) + cpu(run["second"]) == pytest.approx(1.2, rel=0.15)
    assert min(cpu(run["first"]), cpu(run["second"])) > 0.08
    assert "shared evenly" in run.warnings
