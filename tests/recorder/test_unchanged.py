"""The program behaves as it does without Heatline."""

import pytest

from support.running import cpu
from support.systems import LIBC, linux_only, needs_c_hooks, needs_posix

pytestmark = pytest.mark.everywhere


@pytest.mark.smoke
def test_the_program_sees_its_own_world(recorder):
    recorder.write("print('my own struct')", "struct.py")
    run = recorder.assert_unchanged("""
        import sys
        print(sorted(sys.modules), sys.path, sys.flags, sys.argv, __name__, sys.gettrace(), sys.getprofile())
        import os, signal, struct, threading
        print(getattr(sys, "_is_gil_enabled", bool)(), threading.enumerate()[1:], os.listdir())
        print([signal.getsignal(n) for n in sorted(signal.valid_signals())])
        if os.name == "posix": print(signal.pthread_sigmask(signal.SIG_BLOCK, []), os.listdir("/dev/fd"))
        sum(range(20_000_000))
        sys.exit(7)
    """)
    assert run.report["exit_code"] == 7


def test_the_users_own_sitecustomize_runs_once(recorder):
    recorder.write("import sys\nVALUE = 1\nif sys.argv[0] != '-m': print('customized')\n", "extra/sitecustomize.py")
    recorder.environment["PYTHONPATH"] = str(recorder.folder / "extra")
    run = recorder.assert_unchanged("import sys; print(sys.modules['sitecustomize'].VALUE, sys.path)")
    assert run.stdout.count("customized") == 1


def test_descriptor_numbers_are_never_taken(recorder):
    recorder.assert_unchanged("""
        import os, threading, time
        def nap():
            for _ in range(500): time.sleep(0.001)
        thread = threading.Thread(target=nap)
        thread.start()
        numbers = set()
        while thread.is_alive():
            os.closerange(3, 64)
            numbers.add(os.open(os.devnull, os.O_RDONLY))
        print(numbers)
    """)


@needs_posix
def test_the_programs_own_handler_for_the_sampling_signal_gets_only_its_own(recorder):
    run = recorder.assert_unchanged("""
        import os, signal
        seen = []
        print(signal.signal(signal.SIGURG, lambda *_: seen.append(1)))
        for i in range(5_000_000): i & 3  # @handled
        os.kill(os.getpid(), signal.SIGURG)
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}: signal.signal(number, signal.SIG_DFL)
        for i in range(5_000_000): i & 3  # @reset
        print(seen)
    """)
    assert run["handled"]["samples"]["cpu"] > 10
    assert run["reset"]["samples"]["cpu"] > 10


@needs_posix
def test_blocking_calls_are_not_interrupted(recorder):
    recorder.assert_unchanged("""
        import ctypes
        libc, failures = ctypes.CDLL(None), 0
        for _ in range(400):
            sum(range(60_000))
            failures += libc.usleep(500) != 0
        print(failures)
    """)


@pytest.mark.smoke
@needs_posix
def test_forking_gives_no_warning_about_threads_and_waiting_is_measured_after_it(recorder):
    run = recorder.assert_unchanged("""
        import logging, os, random, time, warnings
        warnings.simplefilter("always")
        os.register_at_fork(after_in_parent=lambda: sum(i for i in range(5000)))
        for _ in range(30):
            if not (child := os.fork()):
                if not (grandchild := os.fork()): os._exit(0)
                os._exit(os.waitpid(grandchild, 0)[1])
            print(os.waitpid(child, 0)[1])
        time.sleep(0.5)  # @after
    """)
    assert run["after"]["wait_s"] == pytest.approx(0.5, rel=0.3)


@pytest.mark.smoke
@needs_posix
def test_no_tracer_or_audit_hook_sees_anything_of_ours_around_a_fork(recorder):
    recorder.assert_unchanged("""
        import os, sys
        seen = []
        sys.addaudithook(lambda event, _: event.startswith("sys.") or seen.append(event))
        sys.setprofile(lambda frame, event, _: seen.append((frame.f_code.co_name, event)))
        child = os.fork()
        sys.setprofile(None)
        if child: os.wait()
        print(seen, flush=True)
    """)


@needs_posix
def test_an_exception_of_a_signal_handler_is_not_lost_in_a_fork(recorder):
    run = recorder.run("""
        import os, signal
        def ring(*_): raise TimeoutError
        def fork_for_a_while(delay_s):
            signal.setitimer(signal.ITIMER_REAL, delay_s)
            while signal.getitimer(signal.ITIMER_REAL)[0]:
                if not os.fork(): os._exit(0)
            for _ in range(100_000): abs(0)
        signal.signal(signal.SIGALRM, ring)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        caught = 0
        for attempt in range(100):
            try: fork_for_a_while(0.002 + attempt * 1e-5)
            except TimeoutError: caught += 1
        print(caught)
    """)
    assert (run.stdout, run.stderr) == ("100\n", "")


@needs_posix
def test_a_child_forked_from_a_thread_ends_with_that_thread(recorder):
    recorder.assert_unchanged("""
        import os, threading, warnings
        warnings.simplefilter("ignore")
        def fork():
            if child := os.fork(): print(os.waitpid(child, 0)[1])
        thread = threading.Thread(target=fork)
        thread.start()
        thread.join()
    """)


@linux_only
@needs_c_hooks
def test_namespaces_that_need_a_single_thread(recorder):
    recorder.assert_unchanged("""
        import ctypes
        CLONE_NEWUSER = 0x10000000
        print(ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWUSER), ctypes.get_errno())
    """)


@linux_only
def test_libraries_find_their_neighbours_and_the_next_symbol(recorder):
    recorder.compile_library("private/libinner.so", "int answer(void) { return 42; }")
    recorder.compile_library(
        "libouter.so",
        """
        #include <dlfcn.h>
        int ask(void) {
            void *inner = dlopen("libinner.so", RTLD_NOW);
            return inner ? ((int (*)(void))dlsym(inner, "answer"))() : -1;
        }
        int is_own_next(void) { return dlsym(RTLD_NEXT, "ask") != 0; }
        """,
        "-Wl,-rpath,$ORIGIN/private",
    )
    run = recorder.assert_unchanged("""
        import ctypes
        outer = ctypes.CDLL("./libouter.so", ctypes.RTLD_GLOBAL)
        print(outer.ask(), outer.is_own_next())
        for attempt in (lambda: ctypes.CDLL("./missing.so"), lambda: outer.missing):
            try: attempt()
            except (OSError, AttributeError) as error: print(error)
    """)
    assert run.stdout.startswith("42 0")


def test_failed_allocations_fail_the_same_way(recorder):
    recorder.assert_unchanged(f"""
        import ctypes
        libc, size_t, pointer = {LIBC}, ctypes.c_size_t, ctypes.c_void_p
        libc.malloc.restype = libc.realloc.restype = pointer
        block = pointer(libc.malloc(size_t(1 << 20)))
        print(libc.malloc(size_t(1 << 62)), libc.realloc(block, size_t(1 << 62)), ctypes.get_errno())
        libc.free(block)
        try: bytearray(1 << 60)
        except MemoryError: print("no memory")
    """)


def test_tracers_work_and_lines_are_still_measured(recorder):
    run = recorder.assert_unchanged("""
        import cProfile, sys, tracemalloc
        def work():
            return [str(i) for i in range(300_000)]  # @work
        tracemalloc.start()
        kept = work()
        print(tracemalloc.get_traced_memory()[0] >> 22)
        tracemalloc.stop()
        cProfile.Profile().runcall(work)
        events = []
        def trace(frame, event, argument):
            if event == "call": events.append(frame.f_code.co_name)
        sys.settrace(trace)
        work()
        sys.settrace(None)
        print(events)
    """)
    assert cpu(run["work"]) > 0
    assert run["work"]["peak_bytes"] > 10 << 20


def test_daemon_threads_that_are_busy_at_exit(recorder):
    for _ in range(5):
        recorder.assert_unchanged("""
            import threading, time, zlib
            def churn():
                while True: zlib.compress(bytes(1 << 20), 1)
            for _ in range(3): threading.Thread(target=churn, daemon=True).start()
            time.sleep(0.1)
        """)
