"""The GPU figures that are more than sums of samples: kernels by name, live memory, and the devices over time."""

import collections
import functools
from collections.abc import Iterable, Mapping

from heatline.profiles import memory
from heatline.profiles.costs import Costs
from heatline.profiles.leaks import find_growth
from heatline.profiles.memory import TIMELINE_SLICES
from heatline.profiles.model import GPU_FILE, NO_STACK, Device, Metric, Profile
from heatline.profiles.rows import DeviceUse, GpuUse, Kernel, LineRow
from heatline.profiles.stacks import StackTree

_KERNELS_PER_LINE = 5
_KERNELS_PER_RUN = 20


class GpuQueries:
    def __init__(self, profile: Profile, tree: StackTree, by_stack: Mapping[int, Costs]) -> None:
        self._profile, self._tree, self._by_stack = profile, tree, by_stack
        self._is_timed = any(Metric.GPU in process.measured for process in profile.processes)
        self._measured = [(process, process.gpu_memory) for process in profile.processes if process.gpu_memory]
        self.memory = memory.Holdings(tree, self._measured)

    def seconds_below(self, entries: list[int]) -> float | None:
        return round(sum(self._below[stack] for stack in entries), 9) if self._is_timed else None

    def fill_line(self, row: LineRow, stacks: list[int]) -> None:
        if self._is_timed:
            row.gpu_kernels = self._kernels(stacks)[:_KERNELS_PER_LINE]
        if not self._measured:
            return
        by_process = self.memory.of_line((row.file, row.line))
        usages = list(by_process.values())
        leaks = list(filter(None, (find_growth(usage, self._first_buckets[i]) for i, usage in by_process.items())))
        row.gpu_peak_bytes = memory.peak(usages)
        row.gpu_memory_timeline = memory.timeline(usages, self._profile.wall_s) if usages else []
        row.gpu_leak_bytes = sum(leak.bytes for leak in leaks)
        row.gpu_leak_bytes_per_s = sum(leak.bytes_per_s for leak in leaks) or None

    def whole_run(self) -> GpuUse | None:
        profile, run_s = self._profile, self._profile.wall_s
        if not (self._is_timed or self._measured or profile.devices):
            return None
        allocated = [memory.Usage(p, each.torch_allocated) for p, each in self._measured if each.torch_allocated]
        reserved = [memory.Usage(p, each.torch_reserved) for p, each in self._measured if each.torch_reserved]
        return GpuUse(
            busy_s=self._by_stack.get(NO_STACK, Costs()).seconds(Metric.GPU_BUSY) if self._is_timed else None,
            busy_timeline=_busy_timeline(profile) if self._is_timed else None,
            kernels=self._kernels(self._by_stack)[:_KERNELS_PER_RUN],
            memory_timeline=self.memory.timeline(run_s),
            torch_allocated_peak_bytes=memory.peak(allocated) if allocated else None,
            torch_reserved_peak_bytes=memory.peak(reserved) if reserved else None,
            torch_allocated_timeline=memory.timeline(allocated, run_s) if allocated else None,
            torch_reserved_timeline=memory.timeline(reserved, run_s) if reserved else None,
            devices=[_describe_device(device, run_s) for device in profile.devices],
        )

    @functools.cached_property
    def _below(self) -> list[float]:
        return self._tree.subtree_sums({stack: costs.seconds(Metric.GPU) for stack, costs in self._by_stack.items()})

    @functools.cached_property
    def _first_buckets(self) -> list[int]:
        """When each process first used a device."""
        processes = self.memory.processes
        return [min((each.bucket for each in p.samples if each.metric >= Metric.GPU), default=0) for p in processes]

    def _kernels(self, stacks: Iterable[int]) -> list[Kernel]:
        by_name: dict[str, list[Costs]] = collections.defaultdict(list)
        for stack in stacks:
            if stack != NO_STACK and self._by_stack[stack].weights[Metric.GPU]:
                function = self._tree.function(stack)
                if function.file == GPU_FILE:
                    by_name[function.name].append(self._by_stack[stack])
        sums = {name: Costs.sum(parts) for name, parts in by_name.items()}
        kernels = (Kernel(name, its.counts[Metric.GPU], its.seconds(Metric.GPU)) for name, its in sums.items())
        return sorted(kernels, key=lambda kernel: (-kernel.gpu_s, kernel.name))


def _busy_timeline(profile: Profile) -> list[float]:
    """Work is filed under the time of its launch, so what does not fit a slice is carried into the next ones."""
    width = profile.wall_s / TIMELINE_SLICES or 1
    launched = [0.0] * TIMELINE_SLICES
    for process in profile.processes:
        for sample in process.samples:
            if sample.metric == Metric.GPU_BUSY:
                start = (process.started_s + sample.bucket * process.bucket_s) / width
                length = process.bucket_s / width
                for index in range(int(start), min(int(start + length) + 1, TIMELINE_SLICES)):
                    overlap = min(start + length, index + 1) - max(start, index)
                    launched[index] += sample.weight / 1e9 / width * overlap / length
    room, queued, shares = max(len(profile.devices), 1), 0.0, []
    for share in launched:
        queued += share
        shares.append(round(min(queued, room), 4))
        queued = max(queued - room, 0)
    return shares


def _describe_device(device: Device, run_s: float) -> DeviceUse:
    readings = device.readings
    slices: list[list[int]] = [[] for _ in range(TIMELINE_SLICES)]
    for number, reading in enumerate(readings):
        slices[min(int(reading.time_s / (run_s or 1) * TIMELINE_SLICES), TIMELINE_SLICES - 1)].append(number)
    for index in range(1, TIMELINE_SLICES):
        if not slices[index] and slices[index - 1] and slices[index - 1][-1] + 1 < len(readings):
            slices[index] = slices[index - 1][-1:]  # a reading holds until the next
    return DeviceUse(
        host=device.host,
        index=device.index,
        name=device.name,
        total_bytes=device.total_bytes,
        utilisation=_mean(each.utilisation for each in readings),
        peak_bytes=_highest(each.used_bytes for each in readings),
        own_utilisation=_mean(each.own_utilisation for each in readings),
        own_peak_bytes=_highest(each.own_bytes for each in readings),
        utilisation_timeline=[_mean(readings[n].utilisation for n in part) for part in slices],
        memory_timeline=[_highest(readings[n].used_bytes for n in part) for part in slices],
    )


def _highest(values: Iterable[int | None]) -> int | None:
    return max((value for value in values if value is not None), default=None)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(sum(known) / len(known), 4) if known else None
