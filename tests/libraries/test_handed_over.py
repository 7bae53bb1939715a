"""Work that is handed to the pools of real libraries counts on the line that handed it over."""

import pytest

from recorder.test_handover import PRELUDE, assert_shared_one_to_three


@pytest.mark.parametrize(
    ("library", "backend"), [("anyio", ', backend="asyncio"'), ("anyio", ', backend="trio"'), ("trio", "")]
)
def test_to_thread(equipped, library, backend):
    run = equipped.run(f"""{PRELUDE}
    import {library}
    from {library} import to_thread
    rounds = rounds_for(0.05)
    async def main():
        for _ in range(4):
            await to_thread.run_sync(burn, rounds)  # @small
            await to_thread.run_sync(burn, 3 * rounds)  # @large
        await {library}.sleep(0.4)
    {library}.run(main{backend})
    """)
    assert_shared_one_to_three(run)
    assert run["large"]["wait_s"] < 0.15, "idle workers belong to no line"


@pytest.mark.parametrize(
    ("library", "group", "backend"),
    [
        ("anyio", "create_task_group", ""),
        ("anyio", "create_task_group", ', backend="trio"'),
        ("trio", "open_nursery", ""),
    ],
)
def test_to_thread_as_a_task_of_its_own(equipped, library, group, backend):
    run = equipped.run(f"""{PRELUDE}
    import {library}
    from {library} import to_thread
    rounds = rounds_for(0.2)
    async def main():
        async with {library}.{group}() as group:
            group.start_soon(to_thread.run_sync, burn, rounds)  # @small
            group.start_soon(to_thread.run_sync, burn, 3 * rounds)  # @large
    {library}.run(main{backend})
    """)
    assert_shared_one_to_three(run)


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_joblib_which_submits_most_tasks_from_a_callback(equipped, backend):
    run = equipped.run(f"""{PRELUDE}
    from joblib import Parallel, delayed
    rounds = rounds_for(0.02)
    Parallel(2, "{backend}")(delayed(burn)(rounds) for _ in range(20))  # @small
    Parallel(2, "{backend}")(delayed(burn)(3 * rounds) for _ in range(20))  # @large
    """)
    assert_shared_one_to_three(run, own_s=0.2)
