"""What an export weighs its stacks by."""

import collections
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from heatline.profiles.costs import ALLOC, CPU, ELAPSED
from heatline.profiles.model import Metric, Process, Profile, Sample


@dataclass(frozen=True)
class Quantity:
    id: str
    title: str
    unit: Literal["nanoseconds", "bytes"]
    metrics: tuple[Metric, ...]  # none for memory at the peak, which is no sum of samples

    def is_measured(self, profile: Profile) -> bool:
        if not self.metrics:
            return "at_peak_bytes" not in profile.unmeasured and any(p.holdings is not None for p in profile.processes)
        return any(metric in process.measured for process in profile.processes for metric in self.metrics)

    def samples(self, process: Process) -> Iterator[Sample]:
        if not self.metrics:
            # Live memory belongs to the process, for which its first thread stands.
            held = (each for each in process.holdings or () if each.at_peak_bytes)
            return (Sample(each.stack, 0, Metric.ALLOC_NATIVE, 0, each.at_peak_bytes, 1) for each in held)
        # Inferred time passed on a library's threads, while the sampled thread's own time passed too.
        skips_inferred = self is WALL_TIME
        wanted = frozenset(self.metrics)
        return (s for s in process.samples if s.metric in wanted and s.weight and not (s.inferred and skips_inferred))

    def by_thread(self, process: Process) -> dict[int, list[Sample]]:
        """In the order of their time buckets."""
        found = collections.defaultdict(list)
        for sample in sorted(self.samples(process), key=lambda each: (each.thread, each.bucket, each.stack)):
            found[sample.thread].append(sample)
        return found


CPU_TIME = Quantity("cpu", "CPU time", "nanoseconds", CPU)
WALL_TIME = Quantity("wall", "elapsed time", "nanoseconds", ELAPSED)

QUANTITIES = {
    each.id: each
    for each in (
        CPU_TIME,
        WALL_TIME,
        Quantity("wait", "waiting", "nanoseconds", (Metric.WAIT, Metric.GIL_WAIT)),
        Quantity("await", "await time", "nanoseconds", (Metric.AWAIT,)),
        Quantity("gpu", "GPU time", "nanoseconds", (Metric.GPU,)),
        Quantity("alloc", "allocation", "bytes", ALLOC),
        Quantity("peak", "memory at the peak", "bytes", ()),
        Quantity("copy", "copying", "bytes", (Metric.COPY,)),
    )
}
