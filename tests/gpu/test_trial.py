"""A driver and CUPTI are tried in a throwaway process before the program meets them."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from pytest import approx

from gpu.test_fallback import PROGRAM, assert_not_timed
from heatline.record import native
from support.running import IS_WINDOWS, REPOSITORY, eventually
from support.systems import linux_only


def trials(first_use):
    """The device of each trial that made a context."""
    lines = (first_use.folder / "contexts").read_text().splitlines()
    return [int(line.split()[0]) for line in lines if line.endswith("trial")]


def test_a_pair_that_passed_is_not_tried_again_until_one_of_them_changes(first_use, machine):
    driver = shutil.copy(machine.driver, first_use.folder)
    search = "PATH" if IS_WINDOWS else "LD_LIBRARY_PATH"
    first_use.environment[search] = f"{first_use.folder}{os.pathsep}{first_use.environment[search]}"
    program = "import toy; toy.set_device(1)" + PROGRAM
    for _ in range(2):
        run = first_use.run(program)
        assert (run.report["totals"]["gpu_s"], run.report["totals"]["gpu_launches"]) == (approx(0.01), 1)
    assert trials(first_use) == [1]
    os.utime(driver, (0, 0))
    first_use.run(program)
    assert trials(first_use) == [1, 1]


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("cuptiActivityEnable", -signal.SIGSEGV, "died of exception 0xC0000005" if IS_WINDOWS else "died of SIGSEGV"),
        ("cuptiFinalize", -signal.SIGABRT, "ended early" if IS_WINDOWS else "died of SIGABRT"),
        ("GIVES_NO_TIMES", 1, "missing or wrong"),
        ("DROP_EVERY", 2, "missing or wrong"),
        ("TRIAL_CONTEXT_ERROR", 2, "no memory left"),
        ("cuptiSubscribe", 39, "such as Nsight"),
    ],
)
def test_after_a_failure_the_program_goes_on_and_the_next_run_tries_again(first_use, variable, value, words):
    first_use.environment[f"DOUBLE_{variable}"] = str(int(value))
    run = first_use.run(PROGRAM + "assert not toy.has_cupti()")
    assert_not_timed(run, words)
    assert not list(first_use.folder.glob("core*"))
    del first_use.environment[f"DOUBLE_{variable}"]
    assert first_use.run(PROGRAM).report["totals"]["gpu_s"] == approx(0.01)


@linux_only
@pytest.mark.parametrize("kept_bytes", [10, 5000], ids=["refused", "crashes the loader"])
def test_a_cupti_that_was_not_downloaded_whole(first_use, machine, kept_bytes):
    (first_use.folder / "lib64").mkdir()
    (first_use.folder / "lib64/libcupti.so.12").write_bytes(machine.cupti.read_bytes()[:kept_bytes])
    first_use.environment |= {"LD_LIBRARY_PATH": f"{machine.system}:{first_use.folder / 'lib64'}", "PYTHONPATH": ""}
    run = first_use.run("""
        import ctypes
        driver = ctypes.CDLL("libcuda.so.1")
        driver.cuInit(0)
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
        print("done")
    """)
    assert_not_timed(run, "does not load" if kept_bytes == 10 else "died of SIGBUS")


@linux_only
@pytest.mark.long
def test_a_trial_that_hangs_is_ended(first_use):
    library = first_use.folder / "impatient.so"
    subprocess.run([sys.executable, REPOSITORY / "native/build.py", library, "-DTRIAL_PATIENCE_S=1"], check=True)
    first_use.environment |= {"HEATLINE_LIBRARY": str(library), "DOUBLE_cuptiSubscribe": "-1"}
    assert_not_timed(first_use.run(PROGRAM), "had not ended after 1 s")


@linux_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["handled", "fatal"])
def test_a_signal_that_stops_the_program_ends_the_trial(first_use, number):
    first_use.environment["DOUBLE_cuptiActivityFlushAll"] = "-1"
    with first_use.start(first_use.write(PROGRAM)) as owner:
        eventually((first_use.folder / "contexts").exists, "the trial's context")
        processes = psutil.Process(owner.pid).children(recursive=True)
        assert "heatline-trial" in [process.name() for process in processes]
        owner.send_signal(number)
        owner.communicate()
    assert any("had not finished when the program was" in each for each in first_use.report()["warnings"])

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(lambda: all(map(has_ended, processes)), "their end")


@linux_only
def test_a_driver_that_was_loaded_by_a_relative_path(first_use, machine):
    first_use.environment["LD_LIBRARY_PATH"] = os.path.relpath(machine.system, first_use.folder)
    run = first_use.run("import os, toy; toy.is_available(); os.chdir('/usr/lib')" + PROGRAM)
    assert run.report["totals"]["gpu_s"] == approx(0.01)


@linux_only
def test_a_recorder_that_was_deleted_meanwhile(first_use):
    library = shutil.copy(native.LIBRARY, first_use.folder)
    first_use.environment["HEATLINE_LIBRARY"] = library
    run = first_use.run(f"import os; os.remove({library!r})" + PROGRAM)
    assert_not_timed(run, "could not read Heatline's library")


@linux_only
def test_the_program_does_not_notice(first_use):
    first_use.assert_unchanged("""
        import os, signal, toy
        signal.signal(signal.SIGCHLD, lambda *_: print("a child ended"))
        before = os.listdir("/proc/self/fd"), dict(os.environ), signal.pthread_sigmask(signal.SIG_BLOCK, [])
        toy.launch("gemm", 0.01)
        print(before == (os.listdir("/proc/self/fd"), dict(os.environ), signal.pthread_sigmask(signal.SIG_BLOCK, [])))
        try:
            os.wait()
        except ChildProcessError:
            print("no children")
    """)
    assert trials(first_use) == [0]


def test_its_time_is_on_no_line_and_other_threads_wait_for_it(first_use):
    first_use.environment |= {"DOUBLE_SLOW_CALLS_MS": "1500", "DOUBLE_COSTLY": "1"}
    run = first_use.run("""
        import os, signal, threading, toy
        if os.name == "posix":
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        def second():
            toy.wait_until(lambda: os.path.exists("contexts"))
            toy.set_device(1)
            toy.launch("gemm", 0.01)  # @second
        threading.Thread(target=second).start()
        toy.set_device()  # @first
    """)
    assert run["second"]["gpu_s"] == approx(0.01)
    assert run.figure("first", "wait_s") < 0.5 and run.report["wall_s"] > 1.5
    assert "tried CUPTI in a separate process" in run.warnings and "Not followed" not in run.warnings


def test_a_runs_processes_share_one_trial_even_without_a_cache(first_use):
    first_use.environment |= {"XDG_CACHE_HOME": sys.executable, "DOUBLE_SLOW_CALLS_MS": "500"}
    run = first_use.run("""
        import subprocess, sys
        ranks = [subprocess.Popen([sys.executable, "-c", "import toy; toy.launch('gemm', 0.01)"]) for _ in range(4)]
        assert not any(rank.wait() for rank in ranks)
    """)
    assert (run.report["totals"]["gpu_s"], trials(first_use)) == (approx(0.04), [0])
    assert run.warnings.count("tried CUPTI") == 1


@pytest.mark.parametrize(("variable", "contexts"), [("COMPUTE_MODE", []), ("MODULE_ERROR", [0])])
def test_a_device_for_one_process_or_a_driver_without_a_compiler(first_use, variable, contexts):
    first_use.environment[f"DOUBLE_{variable}"] = "3"
    assert (first_use.run(PROGRAM).report["totals"]["gpu_s"], trials(first_use)) == (approx(0.01), contexts)
