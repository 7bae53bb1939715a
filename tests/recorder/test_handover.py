"""Work that a line hands to another thread or process counts on that line, if the worker has no line of its own."""

import pytest

from support.running import MB, cpu
from support.systems import START_METHOD, needs_posix

pytestmark = pytest.mark.everywhere

# `pbkdf2_hmac` is written in C, releases the GIL, and costs in proportion to its last argument.
PRELUDE = """
    import asyncio, functools, hashlib, json, multiprocessing, os, threading, time
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
    from multiprocessing.pool import ThreadPool
    burn = functools.partial(hashlib.pbkdf2_hmac, "sha256", b"", b"")
    def rounds_for(seconds):
        start, rounds = time.thread_time(), 500_000 if os.name == "nt" else 50_000  # its clock is coarse
        burn(rounds)
        return int(rounds * seconds / (time.thread_time() - start))
"""


def assert_shared_one_to_three(run, own_s=0.03):
    small, large = run["small"], run["large"]
    assert cpu(small) + cpu(large) >= 0.25
    assert cpu(small) / (cpu(small) + cpu(large)) == pytest.approx(0.25, abs=0.1)
    assert large["inferred_s"] == pytest.approx(cpu(large), abs=own_s)


@pytest.mark.parametrize(
    ("pool", "submit", "fetch"),
    [
        ("ThreadPoolExecutor(2)", "submit(burn, rounds)", "result"),
        ("ThreadPool(2)", "apply_async(burn, [rounds])", "get"),
        (f'multiprocessing.get_context("{START_METHOD}").Pool(2)', "map_async(burn, [rounds])", "get"),
        ('ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))', "submit(burn, rounds)", "result"),
        pytest.param(
            'ProcessPoolExecutor(2, multiprocessing.get_context("fork"))',
            "submit(burn, rounds)",
            "result",
            marks=[pytest.mark.long, needs_posix],
        ),
        pytest.param(
            'multiprocessing.get_context("forkserver").Pool(2)',
            "apply_async(burn, [rounds])",
            "get",
            marks=[pytest.mark.long, needs_posix],
        ),
    ],
    ids=["executor", "thread pool", "process pool", "spawned executor", "forked executor", "pool of a fork server"],
)
def test_two_lines_that_feed_one_pool_each_get_their_own_work(recorder, pool, submit, fetch):
    run = recorder.run(f"""{PRELUDE}
    if __name__ == "__main__":
        rounds, results = rounds_for(0.04), []
        with {pool} as pool:  # @made
            for _ in range(3):
                results.append(pool.{submit})  # @small
                results += [pool.{submit} for _ in range(3)]  # @large
            for result in results: result.{fetch}()  # @fetch
            time.sleep(0.3)  # @idle
    """)
    assert_shared_one_to_three(run)
    assert run.figure("made", "inferred_s") < 0.02
    assert run.figure("fetch", "total_s") < 0.05
    assert run["large"]["wait_s"] < 0.15, "idle workers belong to no line"
    assert run["large"]["total_wall_s"] < 0.25, "the work took no time on this thread"


@pytest.mark.parametrize(
    "pool",
    [
        "ThreadPoolExecutor(2)",
        pytest.param('ProcessPoolExecutor(2, multiprocessing.get_context("fork"))', marks=needs_posix),
    ],
)
def test_memory_and_waiting_count_too(recorder, pool):
    run = recorder.run(f"""{PRELUDE}
    import zlib
    def main():
        packed = zlib.compress(bytes(1000))  # the copies of a large result would count too
        with {pool} as pool:
            unpacked = pool.submit(zlib.decompress, packed, 15, 64 << 20)  # @buffer
            naps = [pool.submit(time.sleep, 0.3) for _ in range(2)]  # @naps
    main()
    """)
    assert run["buffer"]["peak_bytes"] == pytest.approx(64 * MB, abs=4 * MB)
    assert run.function("main")["peak_bytes"] >= 64 * MB
    assert run["naps"]["wait_s"] == pytest.approx(0.6, abs=0.2)
    assert run.function("main")["total_wall_s"] <= 1.1 * run.report["wall_s"]


def test_threads_that_a_line_starts_and_those_of_asyncio(recorder):
    run = recorder.run(f"""{PRELUDE}
    rounds = rounds_for(0.12)
    thread = threading.Thread(target=burn, args=[rounds])
    thread.start()  # @small
    thread.join()
    async def main():
        await asyncio.to_thread(burn, 3 * rounds)  # @large
        await asyncio.get_running_loop().run_in_executor(None, time.sleep, 0.3)  # @nap
    asyncio.run(main())
    """)
    assert_shared_one_to_three(run)
    assert run["nap"]["wait_s"] == pytest.approx(0.3, abs=0.1)
    assert run.report["findings"] == [], "the sleep did not block the event loop"


def test_a_task_that_only_hands_work_over_stands_for_the_line_that_made_it(recorder):
    run = recorder.run(f"""{PRELUDE}
    rounds = rounds_for(0.06)
    async def main():
        tasks = [asyncio.create_task(asyncio.to_thread(burn, rounds)) for _ in range(2)]  # @small
        await asyncio.gather(*[asyncio.wait_for(asyncio.to_thread(burn, rounds), 60) for _ in range(6)])  # @large
        await asyncio.wait(tasks)
    asyncio.run(main())
    """)
    assert_shared_one_to_three(run)


def test_a_task_with_lines_of_its_own_keeps_its_cost_and_may_hand_work_on(recorder):
    run = recorder.run(f"""{PRELUDE}
    rounds, pool, kept = rounds_for(0.12), ThreadPoolExecutor(2), []
    def task(left):
        kept.append(bytes(1 << 20))  # @kept
        if left:
            return pool.submit(task, left - 1)
        burn(rounds)  # @small
        pool.submit(burn, 3 * rounds).result()  # @large
    future = pool.submit(task, 19)  # @first
    while future: future = future.result()
    """)
    assert_shared_one_to_three(run)
    assert run["small"]["inferred_s"] == 0
    assert run.figure("first", "total_s") < 0.02
    assert run["kept"]["peak_bytes"] == run["kept"]["at_end_bytes"] == pytest.approx(20 * MB, abs=MB)


def test_a_thread_that_a_library_starts_belongs_to_no_line(recorder):
    run = recorder.run("""
        import logging.handlers, queue, time
        listener = logging.handlers.QueueListener(queue.Queue())
        listener.start()  # @start
        time.sleep(0.3)
    """)
    assert run.figure("start", "wait_s") < 0.1


def test_the_wrapped_functions_behave_as_before(recorder):
    recorder.assert_unchanged("""
        import contextvars, io, os, pickle, queue, traceback
        from concurrent.futures import ThreadPoolExecutor
        jobs, pickler, context = queue.SimpleQueue(), pickle.Pickler(io.BytesIO()), contextvars.copy_context()
        jobs.put(item=1, block=False)
        print(jobs.get(timeout=1), context.run(dict, key=2), pickle.loads(pickle.dumps([3]), fix_imports=False))
        with ThreadPoolExecutor(1) as pool:
            for function in jobs.put, jobs.get_nowait, pickler.dump, pickle.loads, os.write, context.run:
                print(type(function), function.__name__, function.__text_signature__)
                error = pool.submit(function).exception()
                print(repr(error), [frame.name for frame in traceback.extract_tb(error.__traceback__)])
    """)
