"""The figures by which lines can be ranked and coloured. Time, the default, follows `ranking`."""

from dataclasses import dataclass
from typing import Literal

from heatline.present.units import format_bytes, format_seconds
from heatline.profiles.rows import Figures, LineRow

MetricId = Literal["time", "cpu", "wait", "peakMemory", "allocation", "copy", "gpu", "gpuMemory"]


@dataclass(frozen=True)
class HeatMetric:
    id: MetricId
    title: str
    description: str
    whole: str  # completes "38% of ..."
    figures: dict[str, str]  # the fields of a row that add up to its value, each with its group of samples

    @property
    def counts_bytes(self) -> bool:
        return all(figure.endswith("_bytes") for figure in self.figures)

    def weights_of(self, row: Figures | None) -> dict[str, float]:
        """The figures that count for this row. An event loop's waiting is already on the lines that await."""
        repeated = "wait_s" if isinstance(row, LineRow) and row.waits_for_tasks else None
        return {figure: 1 for figure in self.figures if figure != repeated}

    def format(self, value: float) -> str:
        return format_bytes(value) if self.counts_bytes else format_seconds(value)


_TIMES = {"cpu_s": "cpu", "wait_s": "wait", "await_s": "await"}
_WAITS = {"wait_s": "wait", "gil_wait_s": "gil_wait", "await_s": "await"}
TIME = HeatMetric("time", "Time", "CPU time, and waiting that held the program up", "time (CPU and waiting)", _TIMES)
CPU = HeatMetric("cpu", "CPU time", "Python, native and system time", "CPU time", {"cpu_s": "cpu"})
WAIT = HeatMetric("wait", "Waiting", "I/O, sleep, locks, the GIL and await", "waiting", _WAITS)
PEAK_MEMORY = HeatMetric(
    "peakMemory",
    "Peak memory",
    "The most that each line held at one time",
    "the program's peak memory",
    {"peak_bytes": "alloc"},
)
ALLOCATION = HeatMetric(
    "allocation", "Allocation", "All bytes allocated, freed or not", "allocated bytes", {"alloc_bytes": "alloc"}
)
COPY = HeatMetric("copy", "Copying", "Bytes moved by memcpy and memmove", "copied bytes", {"copy_bytes": "copy"})
GPU = HeatMetric("gpu", "GPU time", "Device time of the work that each line launched", "GPU time", {"gpu_s": "gpu"})
GPU_MEMORY = HeatMetric(
    "gpuMemory",
    "GPU memory",
    "The most device memory that each line held at one time",
    "the program's peak GPU memory",
    {"gpu_peak_bytes": "gpu"},
)

METRICS = {metric.id: metric for metric in (TIME, CPU, WAIT, PEAK_MEMORY, ALLOCATION, COPY, GPU, GPU_MEMORY)}
