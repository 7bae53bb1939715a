"""The program behaves as it does without the portable recorder."""

import sys

import pytest

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has neither fork nor signal masks")


def test_the_program_sees_its_own_world(portable):
    portable.write("print('my own opcode')", "opcode.py")
    run = portable.assert_unchanged("""
        import sys
        print(sorted(sys.modules), sys.path, sys.argv, sys.gettrace(), sys.getprofile(), sys.getswitchinterval())
        print(len(sys.meta_path), len(sys.path_importer_cache))
        import opcode, signal, threading
        print(threading.enumerate()[1:], [signal.getsignal(n) for n in sorted(signal.valid_signals())])
        raise KeyError("secret")
    """)
    assert "uncaught KeyError" in run.warnings
    assert "secret" not in run.warnings


def test_frames_that_return_during_a_sample(portable):
    run = portable.assert_unchanged("""
        import time
        def nap(): time.sleep(0.0001)
        def inlined(): nap()
        def descend(depth): return descend(depth - 1) if depth else inlined()
        end = time.monotonic() + 2
        while time.monotonic() < end:
            for depth in range(40): descend(depth)
    """)
    assert "stopped early" not in run.warnings
    assert run.function("nap")["wait_s"] + run.function("nap")["total_s"] > 1


def test_finalizers_stay_on_the_programs_thread(portable):
    portable.assert_unchanged("""
        import gc, threading, time
        threads = set()
        class Cycle:
            def __del__(self): threads.add(threading.get_ident())
        def descend(depth):
            if depth: return descend(depth - 1)
            cycle = Cycle()
            cycle.me = cycle
            del cycle
            time.sleep(0.002)
        getattr(gc, "set_threshold", id)(20)
        for depth in range(200): descend(depth)
        gc.collect()
        print(threads == {threading.get_ident()})
    """)


def test_cprofile_sees_only_the_program(portable):
    portable.assert_unchanged("""
        import cProfile, time
        with cProfile.Profile() as profile:
            time.sleep(0.2)
        print(sorted(str(entry.code) for entry in profile.getstats() if "_lsprof" not in str(entry.code))[:1])
        print(len(profile.getstats()))
    """)


def test_an_audit_hook_that_objects_ends_only_the_recording(portable):
    run = portable.assert_unchanged("""
        import sys, time
        refused = []
        def hook(event, arguments):
            if event == "sys._current_frames":
                refused.append(event)
                raise PermissionError
        sys.addaudithook(hook)
        end = time.monotonic() + 0.5
        while time.monotonic() < end: time.sleep(0.01)
        print(sys.implementation.name)
    """)
    assert ("recording stopped early" in run.warnings.lower()) == (run.stdout == "cpython\n")


@needs_posix
def test_forking_warns_only_of_the_programs_own_threads(portable):
    portable.assert_unchanged("""
        import os, threading, warnings
        def fork():
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                filters = list(warnings.filters)
                if not os.fork(): os._exit(warnings.filters != filters)
                print(os.wait()[1], len(caught), warnings.filters == filters, flush=True)
        fork()
        done = threading.Event()
        threading.Thread(target=done.wait).start()
        fork()
        warnings.simplefilter("ignore")
        if os.fork(): os.wait()
        else: fork(), os._exit(0)
        done.set()
    """)


@needs_posix
def test_no_python_code_of_ours_runs_in_the_parent_of_a_fork(portable):
    portable.assert_unchanged("""
        import os, sys
        seen = []
        sys.settrace(lambda frame, *_: seen.append(frame.f_code.co_filename))
        child = os.fork()
        sys.settrace(None)
        if child: os.wait()
        if child: print(seen, flush=True)
        elif sys.version_info >= (3, 12): print([file for file in seen if "heatline-boot" in file], flush=True)
        os._exit(0)
    """)


@needs_posix
def test_no_signal_goes_to_the_samplers_thread(portable):
    portable.assert_unchanged("""
        import os, signal, time
        print(signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1]))
        os.kill(os.getpid(), signal.SIGUSR1)
        time.sleep(0.1)
        print(signal.sigwait([signal.SIGUSR1]))
    """)


@needs_posix
def test_descriptors_that_the_program_closed_and_reused_stay_its_own(portable):
    portable.assert_unchanged("""
        import os
        os.closerange(3, 64)
        copies = [os.dup(1) for _ in range(8)]
        if not os.fork():
            for number in copies: os.write(number, b"%d " % number)
            os._exit(0)
        print(os.wait()[1])
    """)
