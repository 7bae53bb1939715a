"""Findings on processes, threads and coroutines, in real runs."""

import pytest

from advice.programs import assert_findings


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_tiny_tasks_but_not_one_that_works_or_waits(heatline, method):
    [finding] = assert_findings(
        heatline,
        f"""
        import multiprocessing, time
        from concurrent.futures import ProcessPoolExecutor
        def work(seconds):
            end = time.process_time() + seconds
            while time.process_time() < end: sum(range(50_000))
        if __name__ == "__main__":
            context = multiprocessing.get_context("{method}")
            with context.Pool(2) as pool:  # expect: pool-overhead
                pool.map(abs, range(12_000), chunksize=1)
            time.sleep(0.1)
            with ProcessPoolExecutor(2, context) as pool:
                list(pool.map(work, [0.4, 0.4]))
            with context.Pool(2) as pool:
                pool.map(time.sleep, [0.5, 0.5])
        """,
    )
    assert "passing data took" in finding["problem"]


def test_the_line_that_starts_a_pool_is_not_blamed_if_other_lines_keep_it_busy(heatline):
    assert_findings(
        heatline,
        """
        import multiprocessing, time
        from concurrent.futures import ProcessPoolExecutor
        if __name__ == "__main__":
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(int).result()
                pool.submit(time.sleep, 1).result()
        """,
    )


def test_blocking_in_a_coroutine(heatline):
    findings = assert_findings(
        heatline,
        """
        import asyncio, multiprocessing, time
        from concurrent.futures import ProcessPoolExecutor
        def fetch():
            time.sleep(0.4)
        async def handle():
            time.sleep(0.4)  # expect: blocking-in-coroutine
            fetch()  # expect: blocking-in-coroutine
            time.sleep(0.005)
        async def main(pool):
            await handle()
            await asyncio.sleep(0.3)
            await asyncio.to_thread(fetch)
            await asyncio.get_running_loop().run_in_executor(pool, fetch)
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            asyncio.run(main(pool))
        """,
    )
    assert [each["cost"]["seconds"] for each in findings] == pytest.approx([0.4, 0.4], rel=0.4)


def test_threads_that_hold_the_gil_but_not_those_that_release_it(heatline):
    assert_findings(
        heatline,
        """
        import os, time, zlib
        from concurrent.futures import ThreadPoolExecutor
        noise = os.urandom(2_000_000)
        def spin(seconds):
            end = time.thread_time() + seconds
            while time.thread_time() < end: list(map(str, range(9000)))  # expect: gil-contention
        def briefly(_):
            list(map(str, range(9000)))
        def compress(seconds):
            end = time.thread_time() + seconds
            while time.thread_time() < end: zlib.compress(noise)
        for task in (spin, briefly, compress):
            with ThreadPoolExecutor(3) as pool:
                list(pool.map(task, [0.2] * 3))
        """,
    )
