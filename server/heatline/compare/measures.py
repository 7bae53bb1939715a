"""The figures that are compared, and how noisy each is."""

from collections.abc import Callable
from dataclasses import dataclass

from heatline.present.units import format_bytes, format_seconds
from heatline.profiles.costs import ALLOC, CPU
from heatline.profiles.model import Metric
from heatline.profiles.rows import Figures
from heatline.profiles.summary import Summary

_MB = 1 << 20


@dataclass(frozen=True, eq=False)
class Measure:
    id: str
    title: str
    value: Callable[[Figures], float | None]
    metrics: tuple[Metric, ...]  # the samples that add up to it, if any do
    floor: float  # how much an unchanged program is taken to vary between two runs, until repeats tell
    least: float  # a smaller change is never called real
    step_bytes: float = 0  # what one sample of memory stands for; for time, a run's own sampling rate decides

    @property
    def counts_bytes(self) -> bool:
        return bool(self.step_bytes)

    @property
    def is_waiting(self) -> bool:
        return self in (WAITING, AWAITING)

    def total(self, run: Summary) -> float | None:
        if self is not ELAPSED:
            return self.value(run.totals)
        return None if run.profile.elapsed_s is None else run.recorded_s

    def format(self, value: float) -> str:
        return format_bytes(value) if self.counts_bytes else format_seconds(value)


def _cpu_s(row: Figures) -> float | None:
    return row.cpu_s if "cpu" in row.samples else None


ELAPSED = Measure("elapsed", "elapsed time", lambda row: None, (), floor=0.5, least=0.1)  # only a whole run has it
CPU_TIME = Measure("cpu", "CPU time", _cpu_s, CPU, floor=0.5, least=0.02)
GPU_TIME = Measure("gpu", "GPU time", lambda row: row.gpu_s, (), floor=0.3, least=0.005)
WAITING = Measure("wait", "waiting", lambda row: row.wait_s, (Metric.WAIT,), floor=0.4, least=0.1)
AWAITING = Measure("await", "await time", lambda row: row.await_s, (Metric.AWAIT,), floor=0.4, least=0.1)
PEAK = Measure("peak", "peak memory", lambda row: row.peak_bytes, (), floor=0.1, least=4 * _MB, step_bytes=_MB / 2)
ALLOCATION = Measure(
    "alloc", "allocation", lambda row: row.alloc_bytes, ALLOC, floor=0.1, least=8 * _MB, step_bytes=_MB / 2
)
# Its step is the widest that the recorder's interval gets.
COPYING = Measure(
    "copy", "copying", lambda row: row.copy_bytes, (Metric.COPY,), floor=0.1, least=64 * _MB, step_bytes=16 * _MB
)

PARTS_OF_ELAPSED = (CPU_TIME, WAITING, AWAITING)
MEASURES = {each.id: each for each in (ELAPSED, CPU_TIME, GPU_TIME, WAITING, AWAITING, PEAK, ALLOCATION, COPYING)}
