"""A sum of samples, and its translation into a row's figures."""

import collections
import operator
from collections.abc import Collection, Iterable, Sequence

from heatline.profiles.model import Metric, Process, Sample
from heatline.profiles.rows import ROUGH_BELOW_SAMPLES, Figures

CPU = (Metric.PYTHON, Metric.NATIVE, Metric.SYSTEM, Metric.UNSPLIT)
ALLOC = (Metric.ALLOC_NATIVE, Metric.ALLOC_PYTHON)
TRANSFERS = (Metric.GPU_TO_DEVICE, Metric.GPU_TO_HOST)
ELAPSED = (*CPU, Metric.WAIT, Metric.GIL_WAIT, Metric.PREEMPTED)  # a thread is in one of these at a time
_of_cpu = operator.itemgetter(*CPU)
_of_elapsed_time = operator.itemgetter(*ELAPSED)
_GROUPS = {
    "cpu": CPU,
    "wait": (Metric.WAIT,),
    "gil_wait": (Metric.GIL_WAIT,),
    "await": (Metric.AWAIT,),
    "gc": (Metric.GC,),
    "alloc": ALLOC,
    "copy": (Metric.COPY,),
}
_METRICS = len(Metric)
ROUGH_ABOVE_ESTIMATED_SHARE = 0.25


class Costs:
    __slots__ = ("counts", "estimated", "inferred_elapsed_ns", "inferred_gpu_ns", "inferred_ns", "metrics", "weights")

    def __init__(self) -> None:
        self.metrics: set[int] = set()  # those that may be other than 0, which for most stacks are one or two
        self.weights = [0] * _METRICS
        self.estimated = [0] * _METRICS  # the part of each weight that was not counted exactly
        self.counts = [0] * _METRICS
        self.inferred_ns = self.inferred_elapsed_ns = self.inferred_gpu_ns = 0

    def add_sample(self, sample: Sample) -> None:
        self.metrics.add(sample.metric)
        self.weights[sample.metric] += sample.weight
        self.counts[sample.metric] += sample.count
        if not sample.exact:
            self.estimated[sample.metric] += sample.weight
        if sample.inferred:
            self.inferred_ns += sample.weight if sample.metric in CPU else 0
            self.inferred_elapsed_ns += sample.weight if sample.metric in ELAPSED else 0
            self.inferred_gpu_ns += sample.weight if sample.metric == Metric.GPU else 0

    @classmethod
    def sum(cls, parts: Sequence["Costs"]) -> "Costs":
        total = cls()
        weights, estimated, counts = total.weights, total.estimated, total.counts
        for part in parts:
            for metric in part.metrics:
                weights[metric] += part.weights[metric]
                estimated[metric] += part.estimated[metric]
                counts[metric] += part.counts[metric]
            total.inferred_ns += part.inferred_ns
            total.inferred_elapsed_ns += part.inferred_elapsed_ns
            total.inferred_gpu_ns += part.inferred_gpu_ns
        total.metrics = {metric for metric in range(_METRICS) if weights[metric] or counts[metric]}
        return total

    def total(self, metrics: Iterable[Metric]) -> int:
        return sum(self.weights[metric] for metric in metrics)

    def seconds(self, *metrics: Metric) -> float:
        return self.total(metrics) / 1e9

    @property
    def cpu_s(self) -> float:
        return float(sum(_of_cpu(self.weights)) / 1e9)

    @property
    def wall_s(self) -> float:
        """Elapsed time on the sampled threads. Inferred time passed on other threads, at the same moments."""
        return float(sum(_of_elapsed_time(self.weights)) - self.inferred_elapsed_ns) / 1e9

    def fill(self, row: Figures, measured: Collection[Metric], run_s: float) -> None:
        """Write the figures of the measured metrics into `row`, and leave the others None."""

        def seconds(metric: Metric) -> float | None:
            return self.seconds(metric) if metric in measured else None

        row.python_s, row.native_s, row.system_s, row.unsplit_s = map(seconds, CPU)
        row.wait_s, row.gil_wait_s = seconds(Metric.WAIT), seconds(Metric.GIL_WAIT)
        row.await_s, row.gc_s = seconds(Metric.AWAIT), seconds(Metric.GC)
        row.inferred_s = self.inferred_ns / 1e9
        if Metric.ALLOC_PYTHON in measured:
            row.alloc_bytes = self.total(ALLOC)
            row.python_alloc_bytes = self.weights[Metric.ALLOC_PYTHON]
        if Metric.COPY in measured:
            row.copy_bytes = self.weights[Metric.COPY]
            row.copy_mb_s = row.copy_bytes / (1 << 20) / run_s if run_s else None
        self._fill_gpu(row, measured)
        for group, metrics in _GROUPS.items():
            if any(metric in measured for metric in metrics):
                row.samples[group] = count = sum(self.counts[metric] for metric in metrics)
                estimated = sum(self.estimated[metric] for metric in metrics)
                if count < ROUGH_BELOW_SAMPLES and estimated > ROUGH_ABOVE_ESTIMATED_SHARE * self.total(metrics):
                    row.rough.append(group)

    def _fill_gpu(self, row: Figures, measured: Collection[Metric]) -> None:
        weights = self.weights
        if Metric.GPU in measured:
            row.gpu_s, row.gpu_inferred_s = self.seconds(Metric.GPU), self.inferred_gpu_ns / 1e9
            row.gpu_launches = weights[Metric.GPU_LAUNCH]
            row.gpu_sync_s, row.gpu_syncs = self.seconds(Metric.GPU_SYNC), self.counts[Metric.GPU_SYNC]
            row.gpu_copy_s, row.gpu_copies = self.seconds(Metric.GPU_TRANSFER), self.counts[Metric.GPU_TRANSFER]
            row.gpu_copy_bytes = self.total(TRANSFERS)
            row.gpu_to_device_bytes, row.gpu_to_host_bytes = (weights[metric] for metric in TRANSFERS)
        if Metric.GPU_ALLOC in measured:
            row.gpu_alloc_bytes = weights[Metric.GPU_ALLOC]
        if Metric.GPU_RESERVE in measured:
            row.gpu_reserved_bytes = weights[Metric.GPU_RESERVE]


def costs_by_stack(processes: Iterable[Process]) -> dict[int, Costs]:
    found: dict[int, Costs] = collections.defaultdict(Costs)
    for process in processes:
        for sample in process.samples:
            found[sample.stack].add_sample(sample)
    return found


def seconds_by_thread(process: Process, metrics: Collection[Metric] = CPU) -> dict[int, float]:
    """By the index of each thread that has a sample of any kind."""
    weights: dict[int, int] = collections.defaultdict(int)
    for sample in process.samples:
        weights[sample.thread] += sample.weight if sample.metric in metrics else 0
    return {thread: weight / 1e9 for thread, weight in sorted(weights.items())}
