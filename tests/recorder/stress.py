"""Threads, forks, generators, tasks and allocation, all at once. `.ci/full` runs it under the recorder.

Usage: stress.py SECONDS
"""

import asyncio
import faulthandler
import mmap
import os
import random
import sys
import threading
import time
import warnings
import zlib

DEADLINE = time.monotonic() + float(sys.argv[1])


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
    with mmap.mmap(-1, size, random.choice((mmap.MAP_PRIVATE, mmap.MAP_SHARED))) as pool:
        for _ in range(4):
            start = random.randrange(0, size, mmap.PAGESIZE)
            pool[start : start + 700_000] = b"1" * min(700_000, size - start)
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
    kinds = (generators, recursion, allocation, maps, new_code, short_threads, tasks, fork)
    threads = [threading.Thread(target=repeat, args=(work, rounds)) for work in kinds]
    for thread in threads:
        thread.start()
    repeat(fork, {})
    for thread in threads:
        thread.join()
    print("rounds:", rounds)


main()
