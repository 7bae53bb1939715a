"""The Linux build that works as the recorder of macOS does. `.ci/full signal_free` runs the other tests with it."""

import subprocess
import sys

import pytest

from support.running import MB, REPOSITORY, Heatline, cpu

pytestmark = pytest.mark.xdist_group("signal_free")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("signal_free") / "libheatline.so"
    flags = ["-O0", "-g0", "-DHEATLINE_DEBUG", "-Wl,--no-undefined"]
    subprocess.run(
        [sys.executable, REPOSITORY / "native/build.py", "--target", "signal-free", path, *flags], check=True
    )
    return path


@pytest.fixture
def signal_free(library, tmp_path, python, temporary):
    heatline = Heatline(tmp_path, python, temporary)
    heatline.environment["HEATLINE_LIBRARY"] = str(library)
    return heatline


def test_time_and_memory_are_on_their_lines_and_no_signal_is_sent(signal_free):
    """A signal for a thread that blocks them all would stay pending, even one that is ignored."""
    run = signal_free.run("""
        import ctypes, json, signal, time
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        libc = ctypes.CDLL(None)
        libc.malloc.restype = ctypes.c_void_p
        def main():
            start = time.thread_time()
            for i in range(5_000_000): i & 3  # @loop
            took = time.thread_time() - start
            time.sleep(0.2)  # @sleep
            blob = bytes(30 << 20)  # @blob
            ctypes.memset(libc.malloc(100 << 20), 1, 100 << 20); time.sleep(0.1)  # @native
            return took
        took = main()
        caught = [line.split()[1] for line in open("/proc/self/status") if line.startswith("SigCgt")]
        handled = [number for number in range(1, 32) if int(caught[0], 16) >> number - 1 & 1]
        print(json.dumps({"took": took, "pending": list(signal.sigpending()), "handled": handled}))
    """)
    assert (run.truth["pending"], run.truth["handled"]) == ([], [2])  # Python's own, for SIGINT
    assert run["loop"]["python_s"] == pytest.approx(run.truth["took"], rel=0.25)
    assert run["sleep"]["wait_s"] == pytest.approx(0.2, abs=0.1)
    assert run["blob"]["python_alloc_bytes"] == pytest.approx(30 * MB, rel=0.05)
    assert run["native"]["peak_bytes"] == pytest.approx(100 * MB, rel=0.25)
    assert run["blob"]["copy_bytes"] is None
    assert {"no-registers", "no-hooks"} <= set(run.report["warning_codes"])


def test_it_has_no_means_to_send_a_signal_or_to_patch_a_library(library):
    imports = subprocess.check_output(["nm", "-DuP", "--without-symbol-versions", library], text=True).split()
    assert "mincore" in imports
    assert {"kill", "raise", "pthread_kill", "sigqueue", "timer_create", "setitimer", "mprotect"}.isdisjoint(imports)


@pytest.mark.usefixtures("with_numpy")
def test_operators_on_arrays_are_native_and_numpy_has_its_memory(signal_free):
    run = signal_free.run("""
        import numpy as np
        def main(small):
            array = np.zeros(64 << 20, np.uint8)  # @array
            for _ in (1,):
                for i in range(300_000): small * small  # @operator
            for i in range(2_000_000): i % 7 & 3  # @integers
        main(np.ones(20))
        print(np._core.multiarray.get_handler_name())
    """)
    assert run.stdout == "default_allocator\n"
    assert run["array"]["alloc_bytes"] == pytest.approx(64 * MB, rel=0.02)
    assert run["array"]["python_alloc_bytes"] < MB
    assert run["operator"]["native_s"] > 0.6 * cpu(run["operator"])
    assert run["integers"]["python_s"] > 0.8 * cpu(run["integers"])


@pytest.mark.long
def test_among_brief_calls_time_stays_off_the_lines_that_return_and_call(signal_free):
    run = signal_free.run("""
        def work(x):
            for _ in range(10): x = x * 0.5 + 1.0  # @work
            return x  # @return
        def main(x):
            for _ in range(5_000_000):
                x = work(x)  # @call
                x = (((((((x * 0.5 + 1) * 0.5 + 1) * 0.5 + 1) * 0.5 + 1) * 0.5 + 1) * 0.5 + 1) * 0.5 + 1) * 0.5  # @own
        main(1.0)
    """)
    assert cpu(run["call"]) < 0.75 * cpu(run["own"])
    assert run.figure("return", "python_s") < 0.12 * cpu(run["work"])


@pytest.mark.long
@pytest.mark.usefixtures("with_gil")
def test_a_wait_for_the_gil_after_a_call_is_told_from_a_sleep(signal_free):
    run = signal_free.run("""
        import threading, time
        def spin():
            for _ in range(400): sorted(range(100_000))  # @spin
        threads = [threading.Thread(target=spin) for _ in range(2)]
        for thread in threads: thread.start()
        while any(thread.is_alive() for thread in threads):
            time.sleep(0.3)  # @sleep
    """)
    assert run["spin"]["gil_wait_s"] > 3 * run["spin"]["wait_s"]
    assert run["sleep"]["wait_s"] > 5 * run["sleep"]["gil_wait_s"]


@pytest.mark.long
def test_a_slow_native_leak_is_on_its_line_and_a_brief_sleep_gets_no_cpu_time(signal_free):
    run = signal_free.run("""
        import ctypes, hashlib, time
        libc = ctypes.CDLL(None)
        libc.malloc.restype = ctypes.c_void_p
        data = bytes(300_000)
        for _ in range(3000):
            ctypes.memset(libc.malloc(50_000), 1, 50_000)  # @leak
            hashlib.md5(data).digest()  # @hash
            time.sleep(0.0002)  # @sleep
    """)
    assert run["leak"]["peak_bytes"] > 75 * MB
    assert cpu(run["sleep"]) < 0.15 * cpu(run["hash"])


@pytest.mark.smoke
def test_the_table_of_instructions_matches_the_interpreter(python):
    assert subprocess.call([python, REPOSITORY / "native/layouts/bytecode.py", "--check"]) == 0


@pytest.mark.usefixtures("with_numpy")
def test_samples_do_not_gather_where_large_blocks_are_freed(signal_free):
    run = signal_free.run("""
        import numpy as np
        def main(array):
            for _ in range(10_000):
                result = -array  # @operator
                del result  # @free
        main(np.ones(100_000))
    """)
    assert run["operator"]["native_s"] > 0.6 * (cpu(run["operator"]) + run.figure("free", "python_s"))
