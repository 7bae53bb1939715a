"""Threads, children, libraries, generators, tasks and allocation, all at once. `.ci/full` runs it under the recorder.

Usage: stress.py SECONDS [--blocks]; with --blocks it starts and stops the recorder itself, again and again.
"""

import _ctypes
import asyncio
import ctypes
import ctypes.util
import faulthandler
import mmap
import os
import random
import subprocess
import sys
import threading
import time
import warnings
import zlib

DEADLINE = time.monotonic() + float(sys.argv[1])
IS_WINDOWS = sys.platform == "win32"
# Nothing else here loads them, so each is really mapped and unmapped.
LIBRARIES = ("winmm", "dbghelp", "msimg32") if IS_WINDOWS else (ctypes.util.find_library("resolv"),)


def nest(depth):
    if depth:
        yield from nest(depth - 1)
    yield depth


def generators():
    assert sum(nest(60)) == 1830


def recursion(depth=400):
    return recursion(depth - 1) if depth else [str(n) for n in range(200)]


def allocation():
    blocks = [bytearray(random.choice((10, 600, 70_000, 2_000_000))) for _ in range(20)]
    blocks[0] += bytes(900_000)
    assert zlib.decompress(zlib.compress(blocks[1], 1)) == blocks[1]
    mmap.mmap(-1, 1 << 20).close()


def maps():
    size = random.randrange(1, 24) << 20
    flags = () if IS_WINDOWS else (random.choice((mmap.MAP_PRIVATE, mmap.MAP_SHARED)),)
    with mmap.mmap(-1, size, *flags) as pool:
        for _ in range(4):
            start = random.randrange(0, size, mmap.PAGESIZE)
            pool[start : start + 700_000] = b"1" * min(700_000, size - start)
            if not IS_WINDOWS:
                pool.madvise(mmap.MADV_DONTNEED, random.randrange(0, size, mmap.PAGESIZE), 1 << 20)
    assert len(bytes(size) + b"1") == size + 1


def new_code():
    scope = {}
    exec(
        f"def f{random.randrange(500)}(): return sum(i for i in range(300))\nresult = [*globals().values()][-1]()",
        scope,
    )
    assert scope["result"] == 44850


def short_threads():
    threads = [threading.Thread(target=generators) for _ in range(5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def tasks():
    async def nap(depth):
        await (nap(depth - 1) if depth else asyncio.sleep(0.001))

    async def many():
        await asyncio.gather(*(nap(n % 7) for n in range(50)))

    asyncio.run(many())


def fork():
    if not (child := os.fork()):
        generators()
        allocation()
        maps()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    time.sleep(0.1)


def child():
    program = "print(len([bytearray(700_000) for _ in range(7)]), sum(range(10**6)))"
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"7", b"499999500000"]
    time.sleep(0.5)


def libraries():
    library = ctypes.CDLL(random.choice(LIBRARIES))
    time.sleep(random.choice((0, 0.02)))
    (_ctypes.FreeLibrary if IS_WINDOWS else _ctypes.dlclose)(library._handle)


def blocks():
    import heatline

    with heatline.profile(quiet=True) as result:
        kept = bytes(32 << 20)
        time.sleep(random.choice((0, 0.01, 0.2)))
    (row,) = (row for row in result.lines if row.text.strip().startswith("kept ="))
    assert row.alloc_bytes >= len(kept), row


def repeat(work, rounds):
    while time.monotonic() < DEADLINE:
        work()
        rounds[work.__name__] = rounds.get(work.__name__, 0) + 1


def main():
    warnings.simplefilter("ignore", DeprecationWarning)  # for forking among threads
    faulthandler.dump_traceback_later(float(sys.argv[1]) + 120, exit=True)
    threading.excepthook = lambda failure: (sys.excepthook(*failure[:3]), os._exit(1))
    sys.setswitchinterval(2e-4)
    rounds = {}
    process = child if IS_WINDOWS else fork
    kinds = {generators, recursion, allocation, maps, new_code, short_threads, tasks, libraries, child, process}
    threads = [threading.Thread(target=repeat, args=(work, rounds)) for work in kinds]
    for thread in threads:
        thread.start()
    repeat(blocks if "--blocks" in sys.argv else process, rounds)
    for thread in threads:
        thread.join()
    print("rounds:", rounds)


main()
