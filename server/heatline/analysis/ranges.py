"""Which of a process's samples belong to a range of time. The page's `profile/ranges.js` does the same."""

import collections
import math

from msgspec.structs import replace

from heatline.profiles.costs import ELAPSED
from heatline.profiles.model import Metric, Process, Sample

TIMES = (*ELAPSED, Metric.GC, Metric.AWAIT, Metric.GPU_SYNC)
"""A thread's elapsed time, and the times that pass meanwhile."""


def buckets(process: Process, start_s: float, end_s: float) -> tuple[int, int]:
    """The first and the one after the last. A bucket is inside if its middle is."""
    if end_s >= process.ended_s:  # the process may have ended before the middle of its last bucket
        end_s += process.bucket_s / 2
    first, stop = (max(math.ceil((time - process.started_s) / process.bucket_s - 0.5), 0) for time in (start_s, end_s))
    return first, stop


def fitted(process: Process, start_s: float, end_s: float) -> Process:
    """With the times of a thread scaled down, if the range's buckets hold more of them than the range is long.

    A sample stands for all the time since the one before, which may have begun several buckets earlier.
    """
    first, stop = buckets(process, start_s, end_s)
    room_ns = max(min(end_s, process.ended_s) - max(start_s, process.started_s), 0) * 1e9
    spent_ns: collections.Counter[int] = collections.Counter()
    for each in process.samples:
        # Inferred time passed on other threads, and the thread without an id stands for many.
        if first <= each.bucket < stop and each.metric in ELAPSED and not each.inferred:
            spent_ns[each.thread] += each.weight if process.threads[each.thread].id else 0

    def fit(sample: Sample) -> Sample:
        if spent_ns[sample.thread] <= room_ns or sample.metric not in TIMES:
            return sample
        return replace(sample, weight=math.floor(sample.weight * (room_ns / spent_ns[sample.thread])))

    return replace(process, samples=list(map(fit, process.samples)))
