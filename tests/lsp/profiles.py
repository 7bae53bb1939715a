"""Profiles with known figures, built straight from the model's types."""

import os
from pathlib import Path

from heatline.profiles import storage
from heatline.profiles.model import (
    GPU_FILE,
    Frame,
    Function,
    GpuMemory,
    Holding,
    Level,
    LinePeak,
    Metric,
    Process,
    Profile,
    Sample,
    Scope,
    Stack,
    Thread,
)
from heatline.profiles.paths import real_path

MB = 1 << 20
BUCKETS = 40
TIME_METRICS = [metric for metric in Metric if metric < Metric.ALLOC_NATIVE]
HOST_METRICS = [metric for metric in Metric if metric <= Metric.COPY]
GPU_METRICS = [metric for metric in Metric if metric.name.startswith("GPU")]

SOURCE = """\
import time

def crunch(items):
    total = 0
    for item in items:
        total += item * item
    return total

def main():
    table = list(range(3_000_000))
    crunch(table)
    ordered = sorted(table)
    time.sleep(1)

main()
"""
# Only compiling speeds it up, and it takes long enough for that to pay.
CHECKSUM = """\
def checksum(count):
    total = 0
    for n in range(count):
        total = (total * 31 + n * n + (total >> 7)) % 1_000_003
    return total

print(checksum(25_000_000))
"""


class ProfileBuilder:
    """A call is a function's name and a line, or for library code its name and a file."""

    def __init__(self, file: Path, source: str = SOURCE, wall_s: float = 10, *, memory: bool = True) -> None:
        self.file = real_path(file)
        self.bucket = 0  # of the time and the GPU work that are added next
        self.process = Process(
            host="test",
            pid=1,
            parent_pid=0,
            name="python",
            python="3.12",
            started_s=0,
            ended_s=wall_s,
            bucket_s=wall_s / BUCKETS,
            measured=HOST_METRICS if memory else TIME_METRICS,
            threads=[Thread(1, "MainThread")],
            samples=[],
            holdings=[] if memory else None,
        )
        self.profile = Profile(
            program=self.file,
            started_at=0,
            wall_s=wall_s,
            exit_code=0,
            scope=Scope(roots=(os.path.dirname(self.file),)),
            stacks=[Stack(0, 0)],
            processes=[self.process],
            sources={self.file: source},
        )

    def spend(self, metric, seconds, *calls, count=None, inferred=False):
        count = round(seconds * 100) if count is None else count
        weight = round(seconds * 1e9)
        self.process.samples.append(Sample(self._stack(calls), 0, metric, self.bucket, weight, count, inferred))
        return self

    def copy(self, size, *calls):
        self.process.samples.append(Sample(self._stack(calls), 0, Metric.COPY, 0, size, 100))
        return self

    def allocate(self, size, *calls):
        self.process.samples.append(Sample(self._stack(calls), 0, Metric.ALLOC_PYTHON, 0, size, 100))
        return self

    def hold(self, size, *calls, growing=False):
        """Allocate `size` bytes and keep them: at once, or bit by bit through the whole run."""
        self.allocate(size, *calls)
        self.process.holdings.append(Holding(self._stack(calls), size, _levels(size, growing)))
        self.process.line_peaks.append(LinePeak(self.file, calls[-1][1], size))
        self.process.function_peaks += [(self._function(*call), size) for call in calls]
        footprint = size + (self.process.footprint[0].max_bytes if self.process.footprint else 0)
        self.process.footprint = [Level(0, footprint, footprint)]
        return self

    def on_gpu(self, metric, weight, *calls, count=1, inferred=False):
        self.process.measured = HOST_METRICS + GPU_METRICS
        sample = Sample(self._stack(calls), 0, metric, self.bucket, round(weight), count, inferred, True)
        self.process.samples.append(sample)
        return self

    def launch(self, kernel, seconds, *calls, count, inferred=False):
        self.on_gpu(Metric.GPU, seconds * 1e9, *calls, (kernel, GPU_FILE), count=count, inferred=inferred)
        return self.on_gpu(Metric.GPU_LAUNCH, count, *calls, count=count).on_gpu(Metric.GPU_BUSY, seconds * 1e9)

    def hold_on_gpu(self, size, *calls, growing=False):
        levels = _levels(size, growing)
        self.process.gpu_memory = GpuMemory(
            holdings=[Holding(self._stack(calls), size, levels)],
            line_peaks=[LinePeak(self.file, calls[-1][1], size)],
            function_peaks=[(self._function(*call), size) for call in calls],
            footprint=levels,
        )
        return self.on_gpu(Metric.GPU_ALLOC, size, *calls)

    def save(self, path: Path) -> Path:
        storage.save(self.profile, path)
        return path

    def _function(self, name, where):
        if isinstance(where, str):
            return _intern(self.profile.functions, Function(name, where, 1, native=where == GPU_FILE))
        lines = self.profile.sources[self.file].split("\n")
        first = next((number for number, line in enumerate(lines, 1) if f"def {name}(" in line), 1)
        return _intern(self.profile.functions, Function(name, self.file, first))

    def _stack(self, calls):
        stack = 0
        for name, where in calls:
            frame = Frame(self._function(name, where), 1 if isinstance(where, str) else where)
            stack = _intern(self.profile.stacks, Stack(stack, _intern(self.profile.frames, frame)), start=1)
        return stack


def in_main(line):
    return ("<module>", 15), ("main", line)


def typical(file: Path, source: str = SOURCE) -> ProfileBuilder:
    """Ten seconds: 6 on line 6, 2.5 on line 12, 1 on line 13, 0.4 on line 10 and 0.1 on line 5."""
    builder = ProfileBuilder(file, source)
    builder.spend(Metric.PYTHON, 6, *in_main(11), ("crunch", 6)).spend(Metric.PYTHON, 0.1, *in_main(11), ("crunch", 5))
    builder.spend(Metric.NATIVE, 2.5, *in_main(12)).spend(Metric.WAIT, 1, *in_main(13))
    return builder.spend(Metric.NATIVE, 0.4, *in_main(10)).hold(92 * MB, *in_main(10))


def _levels(size, growing):
    sizes = [size * (bucket + 1) // BUCKETS for bucket in range(BUCKETS)] if growing else [size]
    return [Level(bucket, held, held) for bucket, held in enumerate(sizes)]


def _intern(items, item, start=0):
    if item not in items[start:]:
        items.append(item)
    return items.index(item, start)
