"""Allocation, peaks, copies and leaks."""

import pytest

from support.running import HOOKS_C, IS_WINDOWS, MB
from support.systems import LIBC, needs_c_hooks, needs_posix

pytestmark = pytest.mark.everywhere


@pytest.mark.smoke
def test_large_blocks_are_exact_and_small_ones_are_close(recorder):
    run = recorder.run("""
        import json, sys
        def main():
            blob = bytes(64 << 20)  # @blob
            floats = [i + 0.5 for i in range(2_000_000)]  # @floats
            for _ in range(2000): bytearray(100_000)  # @churn
            for _ in range(4000): blob[:100_000]  # @slices
            return sys.getsizeof(floats) + len(floats) * sys.getsizeof(0.5)
        print(json.dumps(main()))  # @caller
    """)
    assert run["blob"]["peak_bytes"] == pytest.approx(64 * MB, abs=MB)
    assert run["blob"]["python_alloc_bytes"] == pytest.approx(64 * MB, abs=MB)
    assert "alloc" not in run["blob"]["rough"]
    assert run["floats"]["peak_bytes"] == pytest.approx(run.truth, rel=0.25)
    assert run["churn"]["alloc_bytes"] == pytest.approx(2000 * 100_000, rel=0.1)
    assert run["churn"]["peak_bytes"] <= 2 * MB
    assert run["slices"]["copy_bytes"] == (pytest.approx(4000 * 100_000, rel=0.15) if HOOKS_C else None)
    assert run["caller"]["peak_bytes"] <= 2 * MB
    assert run.function("main")["peak_bytes"] == pytest.approx(64 * MB + run.truth, rel=0.15)
    assert run.report["totals"]["peak_bytes"] == pytest.approx(64 * MB + run.truth, rel=0.15)


@pytest.mark.parametrize("allocator", ["malloc", "debug"])
def test_other_object_allocators_count_each_block_once(recorder, with_gil, allocator):
    recorder.environment["PYTHONMALLOC"] = allocator
    run = recorder.run("""
        blob = bytes(32 << 20)  # @blob
        kept = [bytes(200) for _ in range(1_000_000)]  # @small
    """)
    assert run["blob"]["alloc_bytes"] == pytest.approx(32 * MB, abs=MB)
    assert run["small"]["peak_bytes"] == pytest.approx(1_000_000 * 241, rel=0.2)


POSIX_ALLOCATORS = """
        libc.aligned_alloc.restype = pointer
        for _ in range(3): libc.free(pointer(libc.aligned_alloc(size_t(64), size)))  # @aligned
        for _ in range(3): libc.posix_memalign(ctypes.byref(block), size_t(64), size), libc.free(block)  # @other
"""
WINDOWS_ALLOCATORS = """
        libc._aligned_malloc.restype = libc._recalloc.restype = pointer
        for _ in range(3): libc._aligned_free(pointer(libc._aligned_malloc(size, size_t(64))))  # @aligned
        for _ in range(3): libc.free(pointer(libc._recalloc(None, size, size_t(1))))  # @other
"""


@needs_c_hooks
def test_c_allocators_are_native(recorder):
    run = recorder.run(f"""
        import ctypes
        libc, size_t, pointer = {LIBC}, ctypes.c_size_t, ctypes.c_void_p
        for name in ("malloc", "calloc", "realloc"): getattr(libc, name).restype = pointer
        size, block = size_t(16 << 20), pointer()
        for _ in range(3): libc.free(pointer(libc.malloc(size)))  # @malloc
        for _ in range(3): libc.free(pointer(libc.calloc(size, size_t(1))))  # @calloc
        for _ in range(3): libc.free(pointer(libc.realloc(None, size)))  # @realloc
        {WINDOWS_ALLOCATORS if IS_WINDOWS else POSIX_ALLOCATORS}
    """)
    for label in ("malloc", "calloc", "realloc", "aligned", "other"):
        assert run[label]["alloc_bytes"] == pytest.approx(48 * MB, abs=MB), label
        assert run[label]["peak_bytes"] == pytest.approx(16 * MB, abs=MB), label
        assert run[label]["python_alloc_bytes"] < MB
        assert run[label]["at_end_bytes"] < MB


def test_a_growing_buffer_counts_its_growth(recorder):
    run = recorder.run("""
        def main():
            buffer, piece = bytearray(), bytes(1000)
            for _ in range(50_000): buffer += piece  # @buffer
        main()
    """)
    assert run["buffer"]["peak_bytes"] == pytest.approx(53_000_000, rel=0.1)
    assert run["buffer"]["alloc_bytes"] < 2 * run["buffer"]["peak_bytes"]
    assert run["buffer"]["at_end_bytes"] == 0


def test_a_string_that_grows_in_place_by_a_few_bytes(recorder, with_gil):
    run = recorder.run("""
        def main():
            text = ""
            for _ in range(2_000_000): text += "0123456789"  # @text
        main()
    """)
    assert 18_000_000 < run["text"]["peak_bytes"] < 42_000_000
    assert run["text"]["at_end_bytes"] == 0


def test_a_lines_peak_is_what_was_alive_at_once_not_the_sum_of_its_stacks(recorder):
    recorder.write("def first(): bytes(30 << 20)\ndef second(): bytes(20 << 20)\n", "site-packages/library.py")
    run = recorder.run("""
        import sys
        sys.path.insert(0, "site-packages")
        from library import first, second
        def make(): return bytes(10 << 20)  # @make
        for _ in range(50): first(), second()  # @both
        a, b = make(), make()
        del a, b
        for _ in range(50): make()
    """)
    assert run["both"]["peak_bytes"] == pytest.approx(30 * MB, abs=MB)
    assert run["make"]["peak_bytes"] == pytest.approx(20 * MB, abs=MB)


def test_what_each_line_held_at_the_peak_and_over_time(recorder):
    run = recorder.run("""
        import time
        early = bytes(20 << 20)  # @early
        time.sleep(0.5)
        kept = bytes(10 << 20)  # @kept
        del early
        late = bytes(50 << 20)  # @late
        time.sleep(0.5)
        del late
        after = bytes(5 << 20)  # @after
    """)
    at_peak = {label: round(run[label]["at_peak_bytes"] / MB) for label in ("early", "kept", "late", "after")}
    assert at_peak == {"early": 0, "kept": 10, "late": 50, "after": 0}
    early, late = run["early"]["memory_timeline"], run["late"]["memory_timeline"]
    assert early.index(max(early)) < late.index(max(late))
    assert early[-1] == late[0] == 0
    assert run["late"]["average_bytes"] == pytest.approx(50 * MB * 0.5 / run.report["wall_s"], rel=0.3)
    assert max(run.report["resident_timeline"]) > 2 * MB


@needs_c_hooks
def test_leaks_are_told_from_tables_caches_and_batches(recorder):
    run = recorder.run(f"""
        import collections, ctypes, time
        libc = {LIBC}
        table = [bytes(2000) for _ in range(10_000)]  # @table
        kept, cache, batch = [], collections.deque(maxlen=300), []
        for step in range(1500):
            kept.append(bytes(30_000))  # @leak
            libc.malloc(20_000)  # @native_leak
            cache.append(bytes(60_000))  # @cache
            batch.append(bytes(50_000))  # @batch
            if len(batch) == 400: batch.clear()
            time.sleep(0.001)
        result = [bytes(2000) for _ in range(10_000)]  # @result
    """)
    leaking = {
        label for label in ("table", "leak", "native_leak", "cache", "batch", "result") if run[label]["leak_bytes"]
    }
    assert leaking == {"leak", "native_leak"}
    assert run["leak"]["leak_bytes"] == pytest.approx(45_000_000, rel=0.4)
    assert run["leak"]["leak_bytes_per_s"] == pytest.approx(run["leak"]["leak_bytes"] / run.report["wall_s"], rel=0.5)
    assert {finding["line"] for finding in run.report["findings"]} == {run["leak"]["line"], run["native_leak"]["line"]}


@needs_c_hooks
def test_numpy_copies_and_views(recorder, with_numpy):
    run = recorder.run("""
        import numpy as np
        array = np.ones(32 << 20, dtype=np.uint8)  # @array
        for _ in range(20): array.copy()  # @copy
        for _ in range(20): array[1:]  # @view
    """)
    assert run["array"]["peak_bytes"] == pytest.approx(32 * MB, abs=MB)
    assert run["array"]["python_alloc_bytes"] < MB
    assert run["copy"]["copy_bytes"] == pytest.approx(640 * MB, rel=0.05)
    assert run["copy"]["copy_mb_s"] == pytest.approx(640 / run.report["wall_s"], rel=0.05)
    assert run.figure("view", "copy_bytes") < 20 * MB


@needs_c_hooks
def test_samples_of_slow_copying_thin_out_and_the_figures_stay_right(recorder):
    run = recorder.run("""
        import time
        source, target = memoryview(bytes(128 << 10)), memoryview(bytearray(128 << 10))
        for turn in range(8192):
            target[:] = source  # @early
            if turn % 4 == 0: time.sleep(0.001)
        for turn in range(1024):
            target[:] = source  # @late
            time.sleep(0.001)
    """)
    assert run["early"]["copy_bytes"] == pytest.approx(1024 * MB, rel=0.03)
    assert run["late"]["copy_bytes"] == pytest.approx(128 * MB, rel=0.1)
    assert run["late"]["samples"]["copy"] < 200  # 512 at the shortest distance


def test_cpu_only_leaves_memory_unmeasured_not_zero(recorder):
    run = recorder.run("blob = bytes(64 << 20); sum(range(10_000_000))  # @line", "--cpu-only")
    assert run["line"]["native_s"] > 0
    for field in ("alloc_bytes", "python_alloc_bytes", "peak_bytes", "leak_bytes", "copy_bytes", "gpu_s"):
        assert run["line"][field] is None


@needs_posix
def test_short_and_overlapping_copies_move_the_right_bytes(recorder):
    recorder.compile_library(
        "mover.so",
        """
        #include <string.h>
        void move(char *bytes, int to, int from, int size) { memmove(bytes + to, bytes + from, size); }
        void copy(char *bytes, int to, int from, int size) { memcpy(bytes + to, bytes + from, size); }
        """,
    )
    run = recorder.run("""
        import ctypes, itertools, json
        library, wrong = ctypes.CDLL("./mover.so"), []
        for to, size in itertools.product(range(60), range(20)):
            for function in (library.move, library.copy)[: 1 + (abs(to - 30) >= size)]:
                memory, expected = ctypes.create_string_buffer(bytes(range(90)), 90), list(range(90))
                function(memory, to, 30, size)
                expected[to : to + size] = range(30, 30 + size)
                if list(memory.raw) != expected: wrong.append([to, size])
        print(json.dumps(wrong))
    """)
    assert run.truth == []


SMALL_BLOCKS = """
    import sys
    def fill(depth):
        if depth: return fill(depth - 1)
        for place in places: kept[place] = bytes(size)  # @fill
    size, places = 2048 - sys.getsizeof(b""), list(range(128 << 10))
    kept = places.copy()
    sys.setrecursionlimit(2000)
    fill({depth})
"""


@pytest.mark.parametrize(
    ("depth", "options", "interval"),
    [
        (0, (), MB / 2),
        (1050, (), 2 * MB),
        (0, ("--allocation-sampling-window", "65000"), MB / 16),
        (0, ("--allocation-sampling-window", "4194304"), 4 * MB),
    ],
)
def test_the_distance_between_samples_changes_their_number_and_not_the_figure(recorder, depth, options, interval):
    row = recorder.run(SMALL_BLOCKS.format(depth=depth), *options)["fill"]
    assert row["peak_bytes"] == pytest.approx(256 * MB, abs=2 * interval + 3 * MB)
    assert row["samples"]["alloc"] == pytest.approx(256 * MB / interval, rel=0.15)
