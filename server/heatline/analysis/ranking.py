"""The one answer to "what is hot?". The terminal, the editor and the viewer all order their lines by it.

A line is as hot as the time that making it free could save: its CPU time, and the part of its waiting that held the
program up. So in a program that does one thing at a time, 10 s of `await` come before 6 s of sleep, and those before
4 s of CPU time, as a clock on the wall would have it.

- Waiting is summed over threads and tasks, so an idle thread or a thousand tasks can wait for far longer than the run
  took. `heatline.profiles.critical_path` finds the share of each line's waiting that held the program up, and
  that no other line shows more directly. Waiting for the GIL never counts.
- The program was held up only while its busiest thread had nothing to do, so those shares are scaled down to fit into
  that time. That matters in a part of the run, for which the page has only the whole run's shares.
- A GPU works beside the host, and memory is not time, so neither moves a line up. A line that matters only for such a
  figure is still listed, after those that took time, and each figure has a metric of its own to order by.
"""

import bisect

from msgspec import Struct, field

from heatline.profiles.costs import CPU, ROUGH_ABOVE_ESTIMATED_SHARE, seconds_by_thread
from heatline.profiles.model import Metric
from heatline.profiles.rows import ROUGH_BELOW_SAMPLES, Figures, FunctionRow, LineRow
from heatline.profiles.summary import Summary

_BUSY = frozenset([*CPU, Metric.GIL_WAIT, Metric.PREEMPTED])  # a thread ran, or was ready to
_MOST_OVERLAP = 1.1
_CRITICAL_SHARES = {"wait_s": "critical_wait_share", "await_s": "critical_await_share"}


class Thresholds(Struct, frozen=True, kw_only=True):
    least_share: float = 0.01  # of the time, the CPU time or the GPU time, for a row in a table
    notable_share: float = 0.05  # of any other figure, for a row or a remark
    heat_levels: tuple[float, ...] = (0.005, 0.02, 0.05, 0.15, 0.3)  # the share at which each of levels 1 to 5 begins
    hot_level: int = 2  # from this level on, a line gets figures beside its code and is a hot spot
    least_seconds: float = 0.0005  # less than this would be written as 0 ms
    least_bytes: int = 1 << 20  # less than this is one or two samples, which say only that the line allocates
    least_traffic_bytes: int = 64 << 20  # allocating or copying less than this is too quick to earn a row
    least_alloc_samples: float = 0  # for a line's memory to earn it a row
    inferred_share: float = 0.05  # a time is marked if more than this part of it was inferred
    # A figure is rough if it has fewer samples than this, and more than this part of it was not counted exactly.
    rough_below_samples: int = ROUGH_BELOW_SAMPLES
    rough_above_estimated_share: float = ROUGH_ABOVE_ESTIMATED_SHARE


THRESHOLDS = Thresholds()


class Ranking(Struct, frozen=True, kw_only=True):
    """The rule for one run, as plain data, so that the viewer's JavaScript can apply it too.

    A row's heat in seconds is the sum of its figures times their weights, where of its waiting only the critical share
    counts. Rows go by falling heat, then by file and line. Start-up lines are never ranked. The defaults suit a run
    that has not been summed up yet.
    """

    line_weights: dict[str, float] = field(default_factory=lambda: {"cpu_s": 1, "wait_s": 1, "await_s": 0})
    function_weights: dict[str, float] = field(default_factory=lambda: {"total_s": 1})
    whole_s: float = 0  # a line's share is its heat over this: all CPU time, and the waiting that counts
    is_sequential: bool = False  # one thing happened at a time, so that elapsed times are parts of the run's own
    thresholds: Thresholds = THRESHOLDS

    def counted_parts(self, row: Figures) -> dict[str, float]:
        """The seconds that each figure adds to a line's heat."""
        return {name: (getattr(row, name) or 0) * weight for name, weight in self.weights_of(row).items()}

    def weights_of(self, row: Figures | None) -> dict[str, float]:
        shares = {name: getattr(row, share, 1) for name, share in _CRITICAL_SHARES.items()}
        return {name: weight * shares.get(name, 1) for name, weight in self.line_weights.items()}

    def line_s(self, row: Figures) -> float:
        return sum(self.counted_parts(row).values())

    def function_s(self, row: Figures) -> float:
        return sum((getattr(row, name) or 0) * weight for name, weight in self.function_weights.items())


def ranking_of(summary: Summary, thresholds: Thresholds = THRESHOLDS) -> Ranking:
    lines, totals, run_s = summary.lines, summary.totals, summary.recorded_s
    # Only the user's lines count: the idle threads of a library would swamp them.
    blocked_s = sum((row.wait_s or 0) * row.critical_wait_share for row in lines)
    awaited_s = sum((row.await_s or 0) * row.critical_await_share for row in lines)
    for_others_s = sum(row.wait_s or 0 for row in lines if row.waits_for_workers or row.waits_for_tasks)
    busy_s = (s for process in summary.profile.processes for s in seconds_by_thread(process, _BUSY).values())
    idle_s = max(run_s - max(busy_s, default=0), 0)
    counted_s = totals.cpu_s + min(blocked_s, idle_s) + min(awaited_s, idle_s)
    own_waits_s = sum(row.wait_s or 0 for row in lines if not row.waits_for_workers)
    thread_s = totals.cpu_s + own_waits_s + (totals.gil_wait_s or 0)
    await_weight = _fit(sum(row.await_s or 0 for row in lines), min(awaited_s, idle_s))
    is_sequential = summary.process_count == 1 and totals.wait_s is not None and thread_s <= _MOST_OVERLAP * run_s
    return Ranking(
        line_weights={"cpu_s": 1, "wait_s": _fit(blocked_s, idle_s), "await_s": _fit(awaited_s, idle_s)},
        function_weights={"total_wall_s": 1, "await_s": await_weight} if is_sequential else {"total_s": 1},
        # What a worker or a task waited for may have no line, yet the run spent that time.
        whole_s=max(counted_s, min(counted_s + for_others_s, run_s)),
        is_sequential=is_sequential,
        thresholds=thresholds,
    )


def _fit(waited_s: float, room_s: float) -> float:
    """The weight that makes so much waiting fit into so much time."""
    return min(room_s / waited_s, 1) if waited_s else 1


def heat_level(share: float) -> int:
    """0 for a share too small to colour, then 1 to 5."""
    return bisect.bisect_right(THRESHOLDS.heat_levels, share)


def is_hot(share: float) -> bool:
    return heat_level(share) >= THRESHOLDS.hot_level


def is_worth_showing(size: float | None) -> bool:
    return (size or 0) >= THRESHOLDS.least_bytes


def is_partly_inferred(inferred_s: float | None, seconds: float | None) -> bool:
    return (inferred_s or 0) > THRESHOLDS.inferred_share * (seconds or 0)


def lines_that_matter(summary: Summary, ranking: Ranking, most: int) -> tuple[list[LineRow], int]:
    """At most `most` lines, the hottest first, and how many there would be without that limit."""
    pairs = ((row, _importance(summary, ranking, row)) for row in summary.lines if not row.startup)
    ranked = sorted(
        (pair for pair in pairs if pair[1] >= ranking.thresholds.least_share),
        key=lambda pair: (-ranking.line_s(pair[0]), -pair[1]),
    )
    # The last quarter of the places goes by importance, so that a leak is not crowded out by many lukewarm lines.
    sure = most - most // 4
    rest = sorted(range(sure, len(ranked)), key=lambda index: -ranked[index][1])[: most - sure]
    return [row for index, (row, _) in enumerate(ranked) if index < sure or index in rest], len(ranked)


def functions_that_matter(summary: Summary, ranking: Ranking) -> list[FunctionRow]:
    """With all that they call, the hottest first. The time that an idle worker's function waits earns it no row."""
    totals, least = summary.totals, THRESHOLDS
    idle = {(row.file, row.line) for row in summary.lines if summary.waits.is_idle(row)}
    active_s = summary.summing(lambda line, costs: 0 if line in idle else costs.wall_s + costs.seconds(Metric.AWAIT))
    return [
        row
        for row in sorted(summary.functions, key=lambda row: -ranking.function_s(row))
        if row.name != "<module>"
        and not row.startup
        and (
            (row.total_s or 0) >= least.least_share * totals.cpu_s > 0
            or min(active_s(row), (row.total_wall_s or 0) + (row.await_s or 0))
            >= least.notable_share * summary.recorded_s
            or (row.gpu_total_s or 0) >= least.least_share * (totals.gpu_s or 0) > 0
            or (row.peak_bytes or 0) >= max(least.least_bytes, least.notable_share * (totals.peak_bytes or 0))
        )
    ]


def _importance(summary: Summary, ranking: Ranking, row: LineRow) -> float:
    """A line's largest share of any figure, scaled so that each earns a row from `least_share`."""
    if row.leak_bytes or row.gpu_leak_bytes:
        return 1
    least = ranking.thresholds

    def share(figure: str, smallest: float = 0) -> float:
        value, total = getattr(row, figure) or 0, getattr(summary.totals, figure)
        return value / total if total and value >= smallest else 0

    waited_s = max(row.wait_s or 0, row.gil_wait_s or 0, row.await_s or 0)
    others = [min(waited_s / (summary.recorded_s or 1), 1), share("gpu_peak_bytes", least.least_bytes)]
    others += [share(figure, least.least_traffic_bytes) for figure in ("copy_bytes", "resident_bytes")]
    if row.samples.get("alloc", 0) >= least.least_alloc_samples:
        others += [share("peak_bytes", least.least_bytes), share("alloc_bytes", least.least_traffic_bytes)]
    scale = THRESHOLDS.least_share / THRESHOLDS.notable_share
    return max(ranking.line_s(row) / (ranking.whole_s or 1), share("cpu_s"), share("gpu_s"), scale * max(others))
