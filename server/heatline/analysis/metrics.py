"""The figures by which lines can be ranked and coloured."""

import bisect
from collections.abc import Callable
from dataclasses import dataclass

from heatline.lsp.messages import MetricId
from heatline.present.units import format_bytes, format_seconds
from heatline.profiles.rows import Figures, LineRow
from heatline.profiles.summary import Summary

LEAST_BYTES = 1 << 20
"""Less than this is one or two samples of memory, which says little about a line."""

_LEVEL_SHARES = (0.005, 0.02, 0.05, 0.15, 0.3)


def heat_level(share: float) -> int:
    """0 for a share too small to colour, then 1 to 5."""
    return bisect.bisect_right(_LEVEL_SHARES, share)


@dataclass(frozen=True)
class HeatMetric:
    id: MetricId
    title: str
    description: str
    whole: str  # completes "38% of ..."
    value: Callable[[Figures], float]
    total: Callable[[Summary], float | None]  # None if the profile did not measure it
    main_group: Callable[[Figures], str]  # the group of samples that most of a row's value comes from
    counts_bytes: bool = False

    def format(self, value: float) -> str:
        return format_bytes(value) if self.counts_bytes else format_seconds(value)

    def is_rough(self, row: Figures) -> bool:
        return self.main_group(row) in row.rough


def own_wait_s(row: Figures) -> float:
    """Waiting for workers is left out, since the workers' own lines show that time."""
    return 0 if isinstance(row, LineRow) and row.waits_for_workers else row.wait_s or 0


def _waits(row: Figures) -> dict[str, float]:
    return {"wait": row.wait_s or 0, "gil_wait": row.gil_wait_s or 0, "await": row.await_s or 0}


def _total_cpu(summary: Summary) -> float | None:
    return summary.totals.cpu_s if "cpu" in summary.totals.samples else None


def _total_time(summary: Summary) -> float | None:
    if (cpu_s := _total_cpu(summary)) is None:
        return None
    # Only waits on the user's lines count: the idle threads of a library would swamp them.
    own = cpu_s + sum(map(own_wait_s, summary.lines))
    with_workers = cpu_s + sum(row.wait_s or 0 for row in summary.lines)
    # A worker that is not Python has no lines, yet the run spent that time.
    return max(own, min(with_workers, summary.profile.wall_s - summary.profile.paused_s))


def _total_wait(summary: Summary) -> float | None:
    return None if summary.totals.wait_s is None else sum(sum(_waits(row).values()) for row in summary.lines)


TIME = HeatMetric(
    "time",
    "Time",
    "CPU time and waiting, summed over threads",
    "time (CPU and waiting)",
    lambda row: row.cpu_s + own_wait_s(row),
    _total_time,
    lambda row: "cpu" if row.cpu_s >= own_wait_s(row) else "wait",
)
CPU = HeatMetric(
    "cpu", "CPU time", "Python, native and system time", "CPU time", lambda row: row.cpu_s, _total_cpu, lambda _: "cpu"
)
WAIT = HeatMetric(
    "wait",
    "Waiting",
    "I/O, sleep, locks, the GIL and await",
    "waiting",
    lambda row: sum(_waits(row).values()),
    _total_wait,
    lambda row: max(_waits(row).items(), key=lambda item: item[1])[0],
)
PEAK_MEMORY = HeatMetric(
    "peakMemory",
    "Peak memory",
    "The most that each line held at one time",
    "the program's peak memory",
    lambda row: row.peak_bytes or 0,
    lambda summary: summary.totals.peak_bytes,
    lambda _: "alloc",
    counts_bytes=True,
)
ALLOCATION = HeatMetric(
    "allocation",
    "Allocation",
    "All bytes allocated, freed or not",
    "allocated bytes",
    lambda row: row.alloc_bytes or 0,
    lambda summary: summary.totals.alloc_bytes,
    lambda _: "alloc",
    counts_bytes=True,
)
COPY = HeatMetric(
    "copy",
    "Copying",
    "Bytes moved by memcpy and memmove",
    "copied bytes",
    lambda row: row.copy_bytes or 0,
    lambda summary: summary.totals.copy_bytes,
    lambda _: "copy",
    counts_bytes=True,
)
GPU = HeatMetric(
    "gpu",
    "GPU time",
    "Device time of the work that each line launched",
    "GPU time",
    lambda row: row.gpu_s or 0,
    lambda summary: summary.totals.gpu_s,
    lambda _: "gpu",
)
GPU_MEMORY = HeatMetric(
    "gpuMemory",
    "GPU memory",
    "The most device memory that each line held at one time",
    "the program's peak GPU memory",
    lambda row: row.gpu_peak_bytes or 0,
    lambda summary: summary.totals.gpu_peak_bytes,
    lambda _: "gpu",
    counts_bytes=True,
)

METRICS = {metric.id: metric for metric in (TIME, CPU, WAIT, PEAK_MEMORY, ALLOCATION, COPY, GPU, GPU_MEMORY)}
