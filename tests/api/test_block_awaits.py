"""A block that begins while tasks are under way."""

import json

import pytest

from support.running import Run


def test_tasks_that_are_older_than_the_block_have_their_await_time_once(heatline):
    script = heatline.write("""
        import asyncio, heatline, json, time
        async def inner(): await asyncio.sleep(60)  # @older
        async def older(): await inner()
        async def measure():
            with heatline.profile(quiet=True) as block:
                start = time.monotonic()
                await asyncio.sleep(0.8)  # @own
                waited = time.monotonic() - start
            print(json.dumps([waited, block.as_dict()]))
        async def main():
            task = asyncio.create_task(older())
            await asyncio.sleep(0)
            await measure()
        asyncio.run(main())
    """)
    waited, report = json.loads(heatline.run_plainly(script).stdout)
    run = Run(0, "", "", report, script)
    assert run["own"]["await_s"] == pytest.approx(waited, rel=0.25)
    assert run["older"]["await_s"] == pytest.approx(waited, rel=0.25)
