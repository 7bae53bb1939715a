"""Blocked threads, the GIL and suspended tasks."""

import pytest

from support.running import cpu
from support.systems import linux_only

pytestmark = pytest.mark.everywhere


@pytest.mark.smoke
def test_sleeping_locks_and_awaits(recorder):
    run = recorder.run("""
        import asyncio, json, threading, time
        async def numbers():
            await asyncio.sleep(0.5)  # @in_generator
            yield 1
        async def inner():
            await asyncio.sleep(1)  # @inner
        async def outer():
            await inner()  # @outer
        async def consume():
            async for _ in numbers(): pass  # @consumer
        async def main():
            await asyncio.gather(outer(), outer(), consume())  # @gather
        start = time.perf_counter()
        time.sleep(0.6)  # @sleep
        slept = time.perf_counter() - start
        threading.Event().wait(0.4)  # @lock
        asyncio.run(main())  # @loop
        print(json.dumps(slept))
    """)
    assert run["sleep"]["wait_s"] == pytest.approx(run.truth, rel=0.15)
    assert run["sleep"]["total_wall_s"] == pytest.approx(run.truth, rel=0.15)
    assert cpu(run["sleep"]) < 0.03
    assert run["lock"]["wait_s"] == pytest.approx(0.4, rel=0.25)
    assert run["lock"]["gil_wait_s"] == 0
    for label, awaited in {"inner": 2, "gather": 1, "in_generator": 0.5}.items():
        assert run[label]["await_s"] == pytest.approx(awaited, rel=0.25)
    assert run["outer"]["await_s"] == run["consumer"]["await_s"] == run["loop"]["await_s"] == 0


def test_short_waits_between_work(recorder):
    run = recorder.run("""
        import json, time
        waited = 0
        for _ in range(500):
            for i in range(20_000): i & 3  # @work
            start = time.perf_counter()
            time.sleep(0.004)  # @sleep
            waited += time.perf_counter() - start
        print(json.dumps(waited))
    """)
    # The program's own clock also counts the time until it gets a core again, in which it is not blocked.
    assert 0.7 * 500 * 0.004 < run["sleep"]["wait_s"] < 1.3 * run.truth
    assert run["work"]["wait_s"] < 0.05 * run.truth


@linux_only
def test_time_without_a_core_is_not_added_to_the_next_wait(recorder):
    run = recorder.run("""
        import json, os, time
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        waited = 0
        for _ in range(4):
            end = time.perf_counter() + 1
            for _ in range(3):
                if not os.fork():
                    while time.perf_counter() < end: pass
                    os._exit(0)
            while time.perf_counter() < end: pass
            start = time.perf_counter()
            time.sleep(0.4)  # @sleep
            waited += time.perf_counter() - start
        print(json.dumps(waited))
    """)
    assert run["sleep"]["wait_s"] < 1.2 * run.truth
    assert run["sleep"]["wait_s"] > 0.8 * 4 * 0.4


def test_waiting_for_the_gil_is_apart_from_other_waiting(recorder, with_gil):
    run = recorder.run("""
        import json, threading, time
        def work():
            for i in range(20_000_000): i & 3  # @work
        threads = [threading.Thread(target=work) for _ in range(3)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()  # @join
    """)
    assert run["work"]["gil_wait_s"] > 0.5 * cpu(run["work"])
    assert run["work"]["wait_s"] < 0.1 * run["work"]["gil_wait_s"]
    assert run["join"]["wait_s"] > 0.5 * cpu(run["work"])
    assert run["join"]["waits_for_workers"]
    assert not run["work"]["waits_for_workers"]


def test_many_idle_threads(recorder):
    run = recorder.run("""
        import json, threading, time
        done, waited = threading.Event(), []
        def idle():
            start = time.perf_counter()
            done.wait()  # @idle
            waited.append(time.perf_counter() - start)
        threads = [threading.Thread(target=idle) for _ in range(200)]
        for thread in threads: thread.start()
        time.sleep(1.5)
        done.set()
        for thread in threads: thread.join()
        print(json.dumps(sum(waited)))
    """)
    assert run["idle"]["wait_s"] + run["idle"]["gil_wait_s"] == pytest.approx(run.truth, rel=0.2)


def test_many_tasks_are_sampled_in_proportion_and_cancelled_ones_stop_counting(recorder):
    run = recorder.run("""
        import asyncio, json, time
        waited = {"common": 0, "rare": 0}
        async def common():
            start = time.perf_counter()
            await asyncio.sleep(1.5)  # @common
            waited["common"] += time.perf_counter() - start
        async def rare():
            start = time.perf_counter()
            try: await asyncio.sleep(100)  # @rare
            finally: waited["rare"] += time.perf_counter() - start
        async def main():
            doomed = [asyncio.create_task(rare()) for _ in range(500)]
            asyncio.get_running_loop().call_later(0.7, lambda: [task.cancel() for task in doomed])
            await asyncio.gather(*(common() for _ in range(1500)))
        asyncio.run(main())
        print(json.dumps(waited))
    """)
    for label, truth in run.truth.items():
        assert run[label]["await_s"] == pytest.approx(truth, rel=0.3)
