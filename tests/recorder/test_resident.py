"""Memory that no allocator hook sees, and what resident size is made of."""

import json
import platform
import subprocess
import sys

import pytest

from support.running import MB
from support.sandbox import ALLOW, KILL, SANDBOX, numbers

# As Arrow's and Polars' do, this allocator reserves a gigabyte, hands it out itself, and gives pages back in place.
POOL = """
    #include <string.h>
    #include <sys/mman.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    #define MAP 0, 1L << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L
    static char *pool;
    void reserve(void) { pool = mmap(MAP); }
    void reserve_unseen(void) { pool = (char *)syscall(SYS_mmap, MAP); }
    void fill(long at, long megabytes) { memset(pool + (at << 20), 1, megabytes << 20); }
    void *PyEval_SaveThread(void), PyEval_RestoreThread(void *);
    void fill_without_gil(long at, long megabytes, int value) {
        void *state = PyEval_SaveThread();
        memset(pool + (at << 20), value, megabytes << 20);
        PyEval_RestoreThread(state);
    }
    void purge(long at, long megabytes) { madvise(pool + (at << 20), megabytes << 20, MADV_DONTNEED); }
    void unmap(long at, long megabytes) { munmap(pool + (at << 20), megabytes << 20); }
"""
START = """
    import ctypes, hashlib, mmap, os, time
    pool, MB = ctypes.CDLL("./pool.so"), 1 << 20
    def rest(): time.sleep(0.1)
"""


@pytest.fixture
def pooled(recorder):
    recorder.compile_library("pool.so", POOL)
    return lambda source: recorder.run(START + source)


def megabytes(run, label, field="peak_bytes"):
    return run.figure(label, field) / MB


def about(size):
    return pytest.approx(size, rel=0.1, abs=4)


@pytest.mark.smoke
def test_a_pool_counts_as_it_is_touched_and_given_back(pooled):
    run = pooled("""
    pool.reserve(); rest()  # @reserve
    pool.fill(0, 100); rest()  # @first
    pool.fill(500, 60); rest()  # @second
    pool.purge(0, 100); rest()
    pool.fill(0, 80); rest()  # @reused
    pool.unmap(500, 20)
    """)
    labels = ("reserve", "first", "second", "reused")
    for field in ("peak_bytes", "alloc_bytes", "resident_bytes"):
        assert [megabytes(run, label, field) for label in labels] == [about(0), about(100), about(60), about(80)]
    assert [megabytes(run, label, "at_end_bytes") for label in labels] == [about(0), about(0), about(40), about(80)]
    assert run.report["totals"]["peak_bytes"] / MB == about(160)
    assert run.report["resident_parts"]["pool_bytes"] / MB == about(160)


def test_pages_that_a_pool_uses_again_pass_to_the_line_that_writes_them(pooled):
    run = pooled("""
    module = ctypes.PyDLL("./pool.so")
    pool.reserve(); module.fill_without_gil(0, 100, 1); rest()  # @first
    module.fill_without_gil(0, 60, 2); rest()  # @second
    """)
    assert [megabytes(run, label) for label in ("first", "second")] == [about(100), about(60)]
    assert [megabytes(run, label, "at_end_bytes") for label in ("first", "second")] == [about(40), about(60)]
    assert [megabytes(run, label, "resident_bytes") for label in ("first", "second")] == [about(100), about(0)]


def test_a_vast_reservation_that_is_barely_touched(pooled):
    run = pooled("""
    vast = mmap.mmap(-1, 1 << 40, mmap.MAP_PRIVATE | 0x4000); rest()  # MAP_NORESERVE
    for at in range(0, 1 << 40, 1 << 33): ctypes.memset((ctypes.c_char * 1).from_buffer(vast, at), 1, MB)  # @touch
    rest(); later = b"1" * (30 * MB)  # @later
    """)
    assert (megabytes(run, "touch"), megabytes(run, "later")) == (about(128), about(30))


def test_a_spike_that_is_given_back_at_once_is_whole(pooled):
    run = pooled("""
    pool.reserve(); [(pool.fill(0, 30), pool.purge(0, 30)) for _ in range(3)]  # @spike
    """)
    assert (megabytes(run, "spike"), megabytes(run, "spike", "alloc_bytes")) == (about(30), about(90))


def test_a_forked_child_is_charged_for_its_growth_in_its_parents_pool(pooled):
    run = pooled("""
    pool.reserve(); pool.fill(0, 50); rest()  # @parent
    if not os.fork():
        pool.fill(50, 70); os._exit(0)  # @child
    os.wait()
    """)
    assert (megabytes(run, "parent"), megabytes(run, "child")) == (about(50), about(70))


def test_a_pool_that_no_hook_saw_is_found_by_resident_growth(pooled):
    run = pooled("""
    pool.reserve_unseen(); rest()  # @reserve
    pool.fill(0, 150); rest()  # @fill
    pool.purge(0, 100); rest()
    """)
    assert (megabytes(run, "reserve"), megabytes(run, "fill")) == (about(0), about(150))
    assert megabytes(run, "fill", "at_end_bytes") == pytest.approx(50, abs=15)


def test_a_leak_in_a_pool_is_found(pooled):
    run = pooled("""
    pool.reserve()
    for step in range(150):
        pool.fill(step, 1)  # @leak
        sum(range(100_000))  # @work
        time.sleep(0.004)
    """)
    assert (megabytes(run, "leak", "leak_bytes"), megabytes(run, "work")) == (about(150), about(0))


def test_shared_memory_counts_once_for_whoever_touches_it_first(pooled):
    run = pooled("""
    block = mmap.mmap(-1, 400 * MB); rest()  # @map
    if not os.fork():
        ctypes.memset((ctypes.c_char * 1).from_buffer(block), 1, 100 * MB); os._exit(0)  # @fill
    os.wait()
    hashlib.sha512(memoryview(block)[: 100 * MB]); rest()  # @read
    """)
    assert (megabytes(run, "map"), megabytes(run, "fill")) == (about(0), about(100))
    assert megabytes(run, "read") < 10
    assert megabytes(run, "read", "resident_bytes") == about(100)


def test_pages_that_workers_share_count_once_in_a_lines_resident_growth(pooled):
    run = pooled("""
    block = mmap.mmap(-1, 100 * MB); ctypes.memset((ctypes.c_char * 1).from_buffer(block), 1, 100 * MB); rest()
    for _ in range(3):
        if not os.fork(): hashlib.sha512(block); rest(); rest(); os._exit(0)  # @read
    for _ in range(3): os.wait()
    """)
    assert megabytes(run, "read", "resident_bytes") == about(100)


def test_a_block_is_allocated_by_one_line_and_made_resident_by_another(pooled):
    run = pooled("""
    libc = ctypes.CDLL(None); libc.calloc.restype = ctypes.c_void_p
    block = ctypes.c_void_p(libc.calloc(300, MB)); rest()  # @allocate
    zeros = ctypes.c_void_p(libc.calloc(200, MB)); rest()  # @zeros
    libc.memchr(zeros, 1, 200 * MB); rest()  # @read
    libc.free(zeros); rest()
    ctypes.memset(block, 1, 120 * MB); rest()  # @touch
    """)
    labels = ("allocate", "zeros", "read", "touch")
    assert [megabytes(run, label) for label in labels] == [about(300), about(200), about(0), about(0)]
    assert [megabytes(run, label, "resident_bytes") for label in labels] == [about(0), about(0), about(0), about(120)]
    parts = run.report["resident_parts"]
    assert (parts["live_bytes"] / MB, parts["untouched_bytes"] / MB) == (about(120), about(180))


def test_a_block_that_comes_at_the_peak_and_is_never_touched(pooled):
    run = pooled("""
    text = b"1" * (50 * MB); rest()
    libc = ctypes.CDLL(None); libc.malloc(200 * MB); rest()
    """)
    assert run.report["resident_parts"]["untouched_bytes"] / MB == about(200)


def test_the_parts_of_resident_size_make_up_the_kernels_peak(pooled, with_gil):
    run = pooled("""
    with open("data", "wb") as file:
        for _ in range(60): file.write(bytes(MB))
    rows = [bytes(400) for _ in range(200_000)]; rest()  # @rows
    rows = rows[::20]; rest()
    file = open("data", "rb")
    mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ); mapped.find(b"x"); rest()  # @file
    pool.reserve(); pool.fill(0, 40); rest()
    large = b"1" * (50 * MB); rest()
    """)
    parts = {name: size / MB for name, size in run.report["resident_parts"].items()}
    assert (parts["pool_bytes"], parts["shared_bytes"]) == (about(40), about(60))
    assert parts["live_bytes"] == pytest.approx(55, abs=8)
    assert parts["kept_bytes"] == pytest.approx(82, abs=12)
    assert 2 < parts["code_bytes"] < 30
    assert parts["total_bytes"] == pytest.approx(run.report["kernel"]["peak_resident_bytes"] / MB, rel=0.03)
    assert (megabytes(run, "file"), megabytes(run, "file", "resident_bytes")) == (about(0), about(60))
    assert megabytes(run, "rows", "resident_bytes") == about(87)


def test_blocks_that_malloc_recycles_are_not_taken_for_unseen_growth(pooled):
    run = pooled("""
    for size in [*range(4, 32), *range(32, 4, -1)] * 3: bytes(size * MB), time.sleep(0.002)  # @churn
    """)
    assert megabytes(run, "churn") == pytest.approx(32, abs=1)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the system calls have x86-64's numbers")
def test_a_sandbox_that_hides_which_pages_are_resident(pooled):
    run = pooled(f"""{SANDBOX}
    confine({numbers("mincore", "fstatfs")}, {KILL}, {ALLOW}, True)
    pool.reserve(); rest()  # @reserve
    pool.fill(0, 150); rest()  # @fill
    with open("data", "w+b") as file: file.truncate(MB), mmap.mmap(file.fileno(), MB).close()
    """)
    assert (run.status, megabytes(run, "reserve"), megabytes(run, "fill")) == (0, about(0), about(150))
    assert "no-resident-pages" in run.report["warning_codes"]


def test_a_block_of_code_sees_the_growth_of_a_pool_that_is_older(recorder):
    recorder.compile_library("pool.so", POOL)
    script = recorder.write(f"""{START}
    import heatline, json
    pool.reserve(); pool.fill(0, 30)
    old = [bytes(MB).replace(b"\\0", b"1") for _ in range(50)]
    with heatline.profile() as result:
        pool.fill(30, 90); rows = [str(n) for n in range(300_000)]; del rows; rest()
        del old; rest()
        new = [b"1" * MB for _ in range(50)]; rest()
    print(json.dumps({{row.text.split()[0]: row.at_end_bytes / MB for row in result.lines}}))
    """)
    held = json.loads(subprocess.run([sys.executable, script], cwd=script.parent, capture_output=True).stdout)
    assert (held["pool.fill(30,"], held["new"]) == (about(90), about(50))
