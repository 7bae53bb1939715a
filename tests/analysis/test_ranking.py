"""How much of a line's waiting counts, and which lines are listed for another figure."""

import subprocess
import sys

import pytest

from heatline.analysis import metrics
from heatline.analysis.hot_spots import HotSpots
from heatline.analysis.ranking import Thresholds, lines_that_matter, ranking_of
from heatline.present.figures import marked_lines
from heatline.profiles.model import Metric, Thread
from heatline.profiles.summary import Summary
from lsp.profiles import MB, ProfileBuilder

EVENT_LOOP = ("run", "/lib/python3/asyncio/runners.py")


@pytest.fixture
def run(tmp_path):
    """Twenty seconds, in which line 2 computes for 4."""
    return ProfileBuilder(tmp_path / "a.py", "pass\n" * 50, wall_s=20).spend(Metric.PYTHON, 4, ("f", 2))


def heat(builder):
    summary = Summary(builder.profile)
    ranking = ranking_of(summary)
    return {row.line: round(ranking.line_s(row), 3) for row in summary.lines}


def listed(builder, **thresholds):
    summary = Summary(builder.profile)
    return [row.line for row in lines_that_matter(summary, ranking_of(summary, Thresholds(**thresholds)), 20)[0]]


def labels(builder, metric=metrics.TIME):
    return [(mark.row.line, mark.label) for mark in marked_lines(HotSpots(Summary(builder.profile)), metric)]


def test_a_thousand_tasks_share_the_time_in_which_their_event_loop_was_idle(run):
    run.spend(Metric.WAIT, 11, ("f", 3)).spend(Metric.WAIT, 5, ("f", 9), EVENT_LOOP)
    run.spend(Metric.AWAIT, 4000, ("f", 4)).spend(Metric.AWAIT, 1000, ("f", 5))
    assert heat(run) == {2: 4, 3: 11, 4: 4, 5: 1, 9: 0}
    assert labels(run)[-2:] == [(5, "5% · 1,000 s in await"), (9, "5.0 s waiting for tasks")]


def test_the_waiting_metric_leaves_out_an_event_loop_whose_tasks_have_lines(run):
    run.spend(Metric.WAIT, 5, ("f", 9), EVENT_LOOP).spend(Metric.AWAIT, 5, ("f", 4)).spend(Metric.WAIT, 5, ("f", 3))
    spots = HotSpots(Summary(run.profile))
    assert {row.line: spots.share(metrics.WAIT, row) for row in spots.summary.lines} == {2: 0, 3: 0.5, 4: 0.5, 9: 0}


def test_an_event_loop_keeps_its_waiting_if_no_line_awaits(run):
    assert heat(run.spend(Metric.WAIT, 16, ("f", 9), EVENT_LOOP)) == {2: 4, 9: 16}


def test_an_idle_thread_beside_a_busy_one_is_listed_but_not_hot(run):
    run.spend(Metric.PYTHON, 15, ("f", 3)).spend(Metric.WAIT, 20, ("heartbeat", 7))
    run.process.threads.append(Thread(2, "heartbeat"))
    run.process.samples[-1].thread = 1
    assert heat(run) == {2: 4, 3: 15, 7: 0}
    assert listed(run) == [3, 2, 7]


def test_a_sleep_counts_in_full_beside_parallel_work(run):
    for thread in range(1, 8):
        run.spend(Metric.NATIVE, 4, ("f", 2)).process.threads.append(Thread(thread + 1, "worker"))
        run.process.samples[-1].thread = thread
    assert heat(run.spend(Metric.WAIT, 16, ("f", 3))) == {2: 32, 3: 16}


def test_memory_and_gpu_time_earn_a_row_after_time_and_lead_their_own_metrics(run):
    run.hold(90 * MB, ("f", 5)).launch("gemm", 15, ("f", 6), count=10).spend(Metric.WAIT, 16, ("f", 7))
    assert listed(run) == [7, 2, 6, 5]
    assert listed(run, least_alloc_samples=101) == [7, 2, 6]
    assert [labels(run, metric)[0][0] for metric in (metrics.CPU, metrics.PEAK_MEMORY, metrics.GPU)] == [2, 5, 6]


def test_many_lukewarm_lines_do_not_crowd_out_the_one_with_the_memory(run):
    for line in range(10, 40):
        run.spend(Metric.PYTHON, 0.6 - line / 200, ("f", line))
    assert listed(run.hold(90 * MB, ("f", 45))) == [2, *range(10, 28), 45]


def test_hot_spots_and_their_phrases_need_no_front_end():
    code = "import sys, heatline.analysis.history, heatline.present.breakdown; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "heatline.present.figures" in loaded
    unwanted = ("heatline.lsp", "heatline.viewer", "heatline.report", "heatline.cli", "pygls", "rich", "numpy")
    assert [name for name in loaded if name.startswith(unwanted)] == []
