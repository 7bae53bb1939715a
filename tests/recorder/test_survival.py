"""When the program or its surroundings go wrong, the profile keeps what it can and says what it lost."""

import ctypes.util
import subprocess

import pytest

from support.running import IS_WINDOWS, MB, REPOSITORY, cpu
from support.systems import KILL_SELF, linux_only, needs_c_hooks, needs_posix, windows_only

pytestmark = pytest.mark.everywhere

WORK = """
    import ctypes, os, signal, sys, time
    if os.name == "posix": import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    hoard = bytes(48 << 20)  # @hoard
    for i in range(5_000_000): i & 3  # @work
"""
# ctypes would catch a fault on the calling thread. The error mode keeps the system's dialog away.
CRASH_ON_WINDOWS = "(api := ctypes.windll.kernel32).SetErrorMode(2); api.CreateThread(0, 0, 8, 0, 0, 0); time.sleep(60)"


@pytest.mark.parametrize(
    ("ending", "status", "told"),
    [
        pytest.param(KILL_SELF, 137, "exit status 137" if IS_WINDOWS else "SIGKILL", marks=pytest.mark.smoke),
        pytest.param("os.kill(os.getpid(), signal.SIGTERM)", 143, "SIGTERM", marks=needs_posix),
        pytest.param("ctypes.string_at(8)", 139, "SIGSEGV", marks=needs_posix),
        pytest.param(CRASH_ON_WINDOWS, 0xC0000005, "The program", marks=windows_only),
        ("os._exit(3)", 3, "exit status 3"),
    ],
)
def test_a_sudden_end_loses_nothing(recorder, ending, status, told):
    run = recorder.run(f"{WORK}    {ending}\n")
    assert run.status == run.report["exit_code"] == status
    assert told in run.warnings
    assert cpu(run["work"]) > 0.05
    assert run["hoard"]["at_end_bytes"] == pytest.approx(48 * MB, abs=MB)


def test_nothing_is_left_in_the_temporary_folder(recorder):
    recorder.run("pass")
    assert list(recorder.temporary.iterdir()) == []


@linux_only
def test_a_full_disk_stops_the_recording_but_not_the_program(recorder):
    in_namespace = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    mount = 'mount -t tmpfs -o size=2m tmpfs "$TMPDIR" && exec "$@"'
    if subprocess.run([*in_namespace, mount, "sh", "true"], env=recorder.environment, capture_output=True).returncode:
        pytest.skip("a small file system cannot be mounted here")
    script = recorder.write("""
        import contextlib, os, tempfile
        for i in range(5_000_000): i & 3
        with contextlib.suppress(OSError), open(os.path.join(tempfile.gettempdir(), "filler"), "wb", 0) as file:
            while True: file.write(bytes(4096))
        for n in range(3000): exec(f"def f{n}(): bytes(1 << 20)\\nf{n}()")
        if not (child := os.fork()): os._exit(0)
        print("finished", os.waitpid(child, 0)[1])
    """)
    command = [*in_namespace, mount, "sh", *recorder.run_command(script)]
    done = subprocess.run(command, env=recorder.environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "finished 0\n", "")
    report = recorder.report()
    assert any("disk is full" in warning for warning in report["warnings"])
    assert max(map(cpu, report["lines"])) > 0.05


@pytest.mark.parametrize("punishment", ["allow", "refuse", "kill"])
@linux_only
@needs_c_hooks
def test_a_sandbox_and_its_answer_to_process_vm_readv(recorder, punishment):
    sandbox = recorder.folder / "sandbox"
    subprocess.run(["cc", "-o", sandbox, REPOSITORY / "tests/native/sandbox.c"], check=True)
    script = recorder.write(f"{WORK}    time.sleep(0.5)\n")
    done = subprocess.run([sandbox, punishment, *recorder.run_command(script)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    report = recorder.report()
    rows = {row["line"]: row for row in report["lines"]}
    assert rows[3]["peak_bytes"] == pytest.approx(48 * MB, abs=MB)
    assert rows[4]["python_s"] > 0.05
    assert rows[5]["wait_s"] == pytest.approx(0.5, rel=0.3)
    assert any("process_vm_readv" in warning for warning in report["warnings"]) == (punishment != "allow")


@linux_only
@needs_c_hooks
def test_a_preloaded_jemalloc(recorder):
    if not (jemalloc := ctypes.util.find_library("jemalloc")):
        pytest.skip("jemalloc is not installed")
    recorder.environment["LD_PRELOAD"] = jemalloc
    run = recorder.assert_unchanged(WORK)
    assert run["hoard"]["alloc_bytes"] == pytest.approx(48 * MB, abs=MB)
    assert "nother allocator replaces malloc" in run.warnings


@linux_only
@needs_c_hooks
def test_a_handler_installed_behind_the_hooks_back_ends_the_signals(recorder):
    recorder.compile_library(
        "thief.so",
        """
        #include <signal.h>
        int count;
        static void handle(int number) { count++; }
        __attribute__((constructor)) static void steal(void) { signal(SIGURG, handle); }
        """,
    )
    run = recorder.run("""
        import ctypes, json, time
        count = ctypes.c_int.in_dll(ctypes.CDLL("./thief.so"), "count")
        time.sleep(0.5)
        before = count.value
        for i in range(25_000_000): i & 3  # @work
        print(json.dumps(count.value - before))
    """)
    assert run.truth == 0
    assert cpu(run["work"]) > 0.05
    assert "could not be sampled by signal" in run.warnings
