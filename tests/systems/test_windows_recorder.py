"""What is particular to the recorder's back end for Windows."""

import pytest

from support.running import MB, cpu
from support.systems import windows_only

pytestmark = windows_only

C_RUNTIME = """
import ctypes
from ctypes import c_size_t, c_void_p
runtime = ctypes.CDLL("ucrtbase", use_errno=True, use_last_error=True)
def bind(name, *arguments):
    return ctypes.CFUNCTYPE(c_void_p, *arguments, use_errno=True, use_last_error=True)((name, runtime))
malloc, free = bind("malloc", c_size_t), bind("free", c_void_p)
aligned, aligned_free = bind("_aligned_malloc", c_size_t, c_size_t), bind("_aligned_free", c_void_p)
aligned_realloc = bind("_aligned_realloc", c_void_p, c_size_t, c_size_t)
recalloc = bind("_recalloc", c_void_p, c_size_t, c_size_t)
"""


def test_microsofts_own_allocators_are_counted_and_freed(recorder):
    run = recorder.run(
        C_RUNTIME
        + """
for _ in range(4):
    block = aligned(10 << 20, 4096)  # @aligned
    block = aligned_realloc(block, 30 << 20, 4096)  # @grown
    assert block % 4096 == 0
    aligned_free(block)
    block = recalloc(None, 5, 1 << 20)  # @cleared
    block = recalloc(block, 12, 1 << 20)  # @cleared_more
    assert ctypes.string_at(block + (11 << 20), 8) == bytes(8)
    free(block)
print(1)
"""
    )
    assert run.truth
    for label, allocated, peak in (
        ("aligned", 40, 10),
        ("grown", 80, 30),
        ("cleared", 20, 5),
        ("cleared_more", 28, 12),
    ):
        assert run[label]["alloc_bytes"] == pytest.approx(allocated * MB, abs=MB)
        assert run[label]["peak_bytes"] == pytest.approx(peak * MB, abs=MB)


def test_hooks_keep_the_last_error_and_refuse_what_the_runtime_refuses(recorder):
    run = recorder.assert_unchanged(
        C_RUNTIME
        + """
errors = set()
for size in range(1, 40 << 20, 1 << 20):
    ctypes.set_last_error(1234), ctypes.set_errno(7)
    free(malloc(size))
    errors.add((ctypes.get_last_error(), ctypes.get_errno()))
block = malloc(1 << 20)
print(errors, malloc(1 << 62), ctypes.get_errno(), recalloc(block, 1 << 40, 1 << 40), aligned(1 << 62, 64))
free(block)
"""
    )
    assert run.stdout.endswith("None 12 None None\n")


@pytest.mark.parametrize("ending", ["os._exit(3)", "ctypes.windll.ucrtbase.exit(3)", "_winapi.ExitProcess(3)"])
def test_a_process_that_ends_abruptly_among_busy_threads_keeps_its_status_and_its_time(recorder, ending):
    run = recorder.run(f"""
        import _winapi, ctypes, hashlib, os, threading, time
        for _ in range(3):
            threading.Thread(target=hashlib.pbkdf2_hmac, args=("sha256", b"", b"", 10**9), daemon=True).start()
        while time.thread_time() < 0.6: sum(range(2_000_000))  # @work
        {ending}
    """)
    assert run.status == 3
    assert run["work"]["native_s"] + run["work"]["python_s"] > 0.2


def test_waits_with_a_timeout_are_not_cut_short_and_no_fault_is_reported(recorder):
    run = recorder.assert_unchanged("""
        import ctypes, faulthandler, select, socket, threading, time
        faulthandler.enable()
        quiet, _ = socket.socketpair()
        waits = {
            "alertable": lambda: ctypes.windll.kernel32.SleepEx(200, True),
            "select": lambda: select.select([quiet], [], [], 0.2)[0],
            "lock": lambda: threading.Event().wait(0.2),
        }
        for name, wait in waits.items():
            began = time.perf_counter()
            print(name, wait(), time.perf_counter() - began > 0.18)
    """)
    assert run.stdout.count("True") == 3


def test_threads_that_are_briefer_than_the_kernels_tick_lose_no_time(recorder):
    run = recorder.run("""
        import json, threading, time
        took = []
        def work():
            began = time.perf_counter()
            for i in range(100_000): i & 3  # @work
            took.append(time.perf_counter() - began)
        for _ in range(400):
            thread = threading.Thread(target=work)
            thread.start()
            thread.join()
        print(json.dumps([min(took) * len(took), time.process_time()]))
    """)
    least, most = run.truth
    assert 0.8 * least < cpu(run["work"]) < most


def test_a_pool_that_commits_parts_far_apart_counts_on_the_lines_that_fill_them(recorder):
    run = recorder.run("""
        import ctypes, time
        from ctypes import c_size_t, c_ulong, c_void_p
        kind = ctypes.WINFUNCTYPE(c_void_p, c_void_p, c_size_t, c_ulong, c_ulong)
        allocate = kind(("VirtualAlloc", ctypes.windll.kernel32))
        RESERVE, COMMIT, WRITABLE, SIZE = 0x2000, 0x1000, 4, 60 << 20
        pool = allocate(None, 1 << 30, RESERVE, WRITABLE)
        def fill(offset):
            ctypes.memset(allocate(pool + offset, SIZE, COMMIT, WRITABLE), 1, SIZE)  # @fill
            time.sleep(0.2)
        for offset in (100, 500, 900): fill(offset << 20)
    """)
    assert run["fill"]["peak_bytes"] == pytest.approx(180 * MB, rel=0.1)
