"""The figures that are compared, and how noisy each is."""

from collections.abc import Callable
from dataclasses import dataclass

from heatline.present.units import format_bytes, format_seconds
from heatline.profiles.costs import ALLOC, CPU
from heatline.profiles.model import Metric
from heatline.profiles.rows import Figures

_MB = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Measure:
    id: str
    title: str
    value: Callable[[Figures], float | None]
    metrics: tuple[Metric, ...] = ()  # the samples that add up to it, if any do
    group: str | None = None  # its key in `Figures.samples`, if a run's own sampling rate sets its noise
    step: float = 0  # otherwise, what one sample stands for
    floor: float  # how much an unchanged program is taken to vary between two runs, until repeats tell
    least: float  # a smaller change is never called real
    counts_bytes: bool = False

    def format(self, value: float) -> str:
        return format_bytes(value) if self.counts_bytes else format_seconds(value)


def _cpu_s(row: Figures) -> float | None:
    return row.cpu_s if "cpu" in row.samples else None


CPU_TIME = Measure(id="cpu", title="CPU time", value=_cpu_s, metrics=CPU, group="cpu", floor=0.5, least=0.02)
GPU_TIME = Measure(id="gpu", title="GPU time", value=lambda row: row.gpu_s, floor=0.3, least=0.005)
WAITING = Measure(
    id="wait", title="waiting", value=lambda row: row.wait_s, metrics=(Metric.WAIT,), group="wait", floor=0.4, least=0.1
)
AWAITING = Measure(
    id="await",
    title="await time",
    value=lambda row: row.await_s,
    metrics=(Metric.AWAIT,),
    group="await",
    floor=0.4,
    least=0.1,
)
PEAK = Measure(
    id="peak",
    title="peak memory",
    value=lambda row: row.peak_bytes,
    step=_MB / 2,
    floor=0.1,
    least=4 * _MB,
    counts_bytes=True,
)
ALLOCATION = Measure(
    id="alloc",
    title="allocation",
    value=lambda row: row.alloc_bytes,
    metrics=ALLOC,
    step=_MB / 2,
    floor=0.1,
    least=8 * _MB,
    counts_bytes=True,
)
COPYING = Measure(
    id="copy",
    title="copying",
    value=lambda row: row.copy_bytes,
    metrics=(Metric.COPY,),
    step=16 * _MB,  # the widest that the recorder's interval gets
    floor=0.1,
    least=64 * _MB,
    counts_bytes=True,
)

MEASURES = {each.id: each for each in (CPU_TIME, GPU_TIME, WAITING, AWAITING, PEAK, ALLOCATION, COPYING)}
