"""A range's figures fit in the range. `tests/viewer/test_golden.py` holds the page to the same."""

import pytest

from heatline.analysis.selection import FramePath, Selection, narrow, select
from heatline.profiles.model import Metric, Thread
from heatline.profiles.summary import Summary
from support.invented import Invented


def waits(profile, **selection):
    return {row.text: row.wait_s for row in Summary(narrow(profile, Selection(**selection))).lines}


@pytest.fixture
def run():
    """Buckets are 100 ms long. In the fourth, the main thread was charged for a sleep that began long before."""
    run = Invented({"a.py": "nap()\nread()\nserve()"})
    run.process.threads += [Thread(101, "server"), Thread(0, "later threads")]
    run.spend("nap", 0.3, Metric.WAIT, bucket=3).spend("read", 0.1, Metric.WAIT, bucket=3)
    return run


def test_a_thread_has_no_more_time_than_the_range(run):
    run.spend("serve", 0.08, Metric.WAIT, bucket=3, thread=1)
    assert waits(run.profile, range=(0.3, 0.4)) == pytest.approx({"nap()": 0.075, "read()": 0.025, "serve()": 0.08})
    assert sum(waits(run.profile, range=(0.34, 0.362)).values()) == pytest.approx(2 * 0.022)
    assert waits(run.profile, range=(0, 0.4)) == pytest.approx({"nap()": 0.3, "read()": 0.1, "serve()": 0.08})


def test_a_frame_has_the_same_time_when_it_is_selected(run):
    frame = FramePath(path=(run.at("nap"),), by_line=True)
    assert waits(run.profile, range=(0.3, 0.4), frame=frame) == pytest.approx({"nap()": 0.075})


def test_the_time_of_several_threads_may_be_more(run):
    run.spend("serve", 0.5, Metric.WAIT, bucket=5, thread=2).spend("read", 0.4, Metric.NATIVE, bucket=5, inferred=True)
    totals = Summary(narrow(run.profile, Selection(range=(0.5, 0.6)))).totals
    assert (totals.wait_s, totals.cpu_s) == pytest.approx((0.5, 0.4))


def test_a_range_up_to_the_end_has_a_last_bucket_that_had_only_begun(run):
    run.process.ended_s = run.profile.wall_s = 10.02
    run.spend("serve", 0.02, Metric.WAIT, bucket=100)
    assert waits(run.profile, range=(9, 10.02)) == pytest.approx({"serve()": 0.02})


def test_a_part_of_a_run_says_which_it_is(run):
    assert select(run.profile).narrowed_to is None
    part = select(run.profile, pids=[100], threads=["server", "100"])
    assert part.narrowed_to == "thread server or 100 of process 100"
