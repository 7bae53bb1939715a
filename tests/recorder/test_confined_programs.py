"""A program survives the limits and sandboxes that it gives itself."""

import platform
import re

import pytest

from heatline.profiles import storage
from support.running import MB, REPOSITORY, cpu
from support.sandbox import ALLOW, EPERM, KILL, SANDBOX, numbers

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the system calls have x86-64's numbers")


@pytest.mark.parametrize("all_threads", [False, True])
@pytest.mark.parametrize("call", ["socket", "process_vm_readv"])
def test_a_filter_that_spares_the_recorders_needs_is_recorded_through(recorder, call, all_threads):
    run = recorder.assert_unchanged(
        f"{SANDBOX}    confine({numbers(call)}, {KILL}, {ALLOW}, {all_threads}); work_in_thread_and_child()"
    )
    assert (run.status, len(run.report["processes"])) == (0, 2)
    assert cpu(run["work"]) > 0.05
    assert run["wait"]["wait_s"] == pytest.approx(0.3, rel=0.4)
    assert ("process_vm_readv" in run.warnings) == (call == "process_vm_readv")


@pytest.mark.parametrize(("call", "answer"), [("timer_create", KILL), ("getrusage", KILL), ("rt_sigreturn", EPERM)])
def test_one_that_does_not_ends_the_recording_and_says_so(recorder, call, answer):
    run = recorder.assert_unchanged(
        f"{SANDBOX}    confine({numbers(call)}, {answer}, {ALLOW}, True); work_in_thread_and_child()"
    )
    assert (run.status, run.find("work")) == (0, None)
    assert cpu(run["before"]) > 0.05
    assert "gave itself a seccomp filter" in run.warnings
    assert storage.load(recorder.output).is_partial


def test_the_recorder_makes_no_call_that_it_has_not_listed(recorder):
    listed = (REPOSITORY / "native/os/linux/hooks/sandbox.c").read_text().partition("enum verdict")[0]
    pythons = ("brk", "write", "exit_group", "wait4", "clock_nanosleep", "pselect6", "getrandom", "fstat", "newfstatat")
    allowed = [*numbers(*re.findall(r"\bSYS_(\w+)", listed), *pythons, "sched_getaffinity"), 435, 436]
    run = recorder.assert_unchanged(
        f"{SANDBOX}    confine({allowed}, {ALLOW}, {KILL}, True); work_in_thread_and_child()"
    )
    assert (run.status, len(run.report["processes"])) == (0, 2)
    assert cpu(run["work"]) > 0.05


def test_strict_mode(recorder):
    recorder.compile_library(
        "strict.so",
        """
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        void run(void) {
            prctl(PR_SET_SECCOMP, 1, 0, 0, 0);
            for (volatile long step = 0; step < 200000000; step++) continue;
            syscall(SYS_exit, write(1, "done", 4) != 4);
        }
        """,
    )
    assert recorder.assert_unchanged("import ctypes; ctypes.CDLL('./strict.so').run()").stdout == "done"


def test_a_python_that_the_program_starts_in_a_sandbox_is_left_alone(recorder):
    forbidden = numbers("timer_create", "clone", "clone3", "ftruncate")
    child = "import time; end = time.time() + 0.6\\nwhile time.time() < end: pass"
    sandboxed = f"preexec_fn=lambda: confine({forbidden}, {KILL}, {ALLOW})"
    run = recorder.assert_unchanged(
        f"{SANDBOX}    print(subprocess.call([sys.executable, '-c', '{child}'], {sandboxed}))"
    )
    assert run.stdout == "0\n"
    assert "seccomp filter" in run.warnings


def test_the_recorder_takes_little_of_the_address_space(recorder):
    script = recorder.write("""
        import os
        kept = [bytes(1 << 20) for _ in range(8)]
        for i in range(3_000_000): i & 3
        print(int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE"))
    """)
    assert int(recorder.run(script).stdout) - int(recorder.run_plainly(script).stdout) < 14 * MB


@pytest.mark.parametrize("has_handler", [False, True])
def test_nothing_is_written_to_a_small_alternate_stack_or_beside_it(recorder, has_handler):
    run = recorder.assert_unchanged(f"""
        import ctypes, signal, struct
        if {has_handler}: signal.signal(signal.SIGURG, print)
        room, libc = ctypes.create_string_buffer(65536), ctypes.CDLL(None)
        libc.sigaltstack(struct.pack("PiN", ctypes.addressof(room) + 32768, 0, 2048), None)
        for i in range(5_000_000): i & 3  # @work
        libc.sigaltstack(struct.pack("PiN", 0, 2, 0), None)
        print(any(room.raw))
    """)
    assert run["work"]["samples"]["cpu"] > 10
