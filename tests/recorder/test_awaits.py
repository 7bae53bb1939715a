"""Await time, whatever drives the task and whatever lies between it and the line that waits."""

import pytest

pytestmark = pytest.mark.everywhere

WAYS_TO_AWAIT = """
    import asyncio, json, time
    class Request:
        def __await__(self): return self.send().__await__()
        async def send(self): await asyncio.sleep(0.6)  # @wrapper
    class ByHand:
        def __init__(self, coroutine): self.coroutine = coroutine
        def __await__(self): return self
        def __next__(self): return self.coroutine.send(None)
    async def driven(): await asyncio.sleep(0.6)  # @by_hand
    async def with_default():
        await asyncio.sleep(0.6)  # @default
        yield
    async def as_task():
        await asyncio.sleep(0.6)  # @generator_task
        yield
    async def closing():
        try: yield
        finally: await asyncio.sleep(0.6)  # @closing
    async def in_python_task(): await asyncio.sleep(0.6)  # @python_task
    async def close():
        await anext(generator := closing())
        await outer(generator.aclose())
    async def outer(awaitable): await awaitable  # @outer
    async def main():
        stepped, start = as_task(), time.monotonic()
        await asyncio.gather(
            outer(Request()), outer(ByHand(driven())), outer(anext(with_default(), None)), close(),
            asyncio.ensure_future(anext(stepped)), asyncio.tasks._PyTask(in_python_task()),
        )
        print(json.dumps(time.monotonic() - start))
        await asyncio.sleep(0.3)
    asyncio.run(main())
"""


@pytest.mark.smoke
def test_each_way_to_await_counts_once_on_the_innermost_line(recorder):
    run = recorder.run(WAYS_TO_AWAIT)
    for label in ("wrapper", "by_hand", "default", "generator_task", "closing", "python_task"):
        assert run[label]["await_s"] == pytest.approx(run.truth, rel=0.25), label
    assert run["outer"]["await_s"] < 0.05


def test_a_loop_of_the_programs_own(recorder):
    run = recorder.run("""
        import asyncio, json, time
        async def job():
            await asyncio.sleep(0)  # @first
            await asyncio.sleep(0)  # @second
        jobs, waited = [job(), job()], []
        for seconds in (0.3, 0.6):
            for each in jobs: each.send(None)
            start = time.monotonic()
            time.sleep(seconds)
            waited.append(2 * (time.monotonic() - start))
        for each in jobs: each.close()
        time.sleep(0.3)
        print(json.dumps(waited))
    """)
    assert [run["first"]["await_s"], run["second"]["await_s"]] == pytest.approx(run.truth, rel=0.25)
