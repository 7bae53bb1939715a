"""Threads and tasks that only sit there do not outrank what held the program up."""

import pytest

from heatline import advice
from heatline.analysis.ranking import lines_that_matter, ranking_of
from heatline.profiles import storage
from heatline.profiles.summary import Summary

START = """
import asyncio, multiprocessing, queue, threading, time
def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(range(20_000))  # work
def start(target, count=1):
    for _ in range(count): threading.Thread(target=target, daemon=True).start()
"""
PROGRAMS = {
    "heartbeat task": """
async def heartbeat():
    await asyncio.sleep(60)  # idle
async def main():
    task = asyncio.create_task(heartbeat())
    await asyncio.sleep(1)  # first
    work(0.4)
asyncio.run(main())
""",
    "idle threads": """
def idle():
    time.sleep(60)  # idle
start(idle, 8)
work(0.05)
time.sleep(1)  # first
""",
    "main thread waits for its workers' queue": """
jobs = queue.Queue()
def download():
    while jobs.get():
        time.sleep(0.1)  # first
        jobs.task_done()
for _ in range(80): jobs.put(True)
start(download, 8)
jobs.join()
""",
    "workers one after another": """
def monitor():
    while True: time.sleep(0.1)  # idle
start(monitor)
for _ in range(4):
    worker = multiprocessing.get_context("fork").Process(target=work, args=(0.25,))
    worker.start()
    worker.join()
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_what_held_the_program_up_comes_first(heatline, name):
    script = heatline.write(START + PROGRAMS[name])
    assert heatline.call("run", "-q", "-o", heatline.folder / "out.heatline", script).returncode == 0
    summary = Summary(storage.load(heatline.folder / "out.heatline"))
    ranking = ranking_of(summary)
    rows, _ = lines_that_matter(summary, ranking, 20)
    assert rows[0].text.endswith("# first" if "# first" in PROGRAMS[name] else "# work")
    idle = [row for row in rows if row.text.endswith("# idle")]
    assert len(idle) == PROGRAMS[name].count("# idle")
    assert all(row.waits_in_background and ranking.line_s(row) < ranking.line_s(rows[0]) / 3 for row in idle)
    assert "pool-overhead" not in [finding.rule for finding in advice.find(summary)]
