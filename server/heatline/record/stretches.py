"""The kernel's totals for a stretch of this process's own life."""

import os
import time
from typing import NamedTuple

from heatline.profiles.costs import seconds_by_thread
from heatline.profiles.model import KernelTotals, Profile, Unrecorded
from heatline.record.process.processes import own_resident_sizes, usage_of_children


class Counters(NamedTuple):
    own_s: float
    children_s: float
    resident_bytes: int = 0
    peak_bytes: int = 0

    @classmethod
    def now(cls) -> "Counters":
        children = usage_of_children()
        return cls(time.process_time(), (children and children.cpu_s) or 0, *own_resident_sizes())


def add_totals(profile: Profile, start: Counters, end: Counters) -> None:
    """`profile` is of the stretch."""
    recorded = [(process.pid, sum(seconds_by_thread(process).values())) for process in profile.processes]
    own_rows_s = sum(seconds for pid, seconds in recorded if pid == os.getpid())
    other_rows_s = sum(seconds for pid, seconds in recorded if pid != os.getpid())
    # The kernel counts a child only once it has been waited for, and a pool may outlive the stretch.
    own_s, children_s = end.own_s - start.own_s, max(end.children_s - start.children_s, other_rows_s)
    # The high-water mark is that of the process's whole life, and to reset it would change what the program sees.
    has_peak = end.peak_bytes > start.peak_bytes and not children_s
    profile.kernel = KernelTotals(
        cpu_s=round(own_s + children_s, 6), peak_resident_bytes=end.peak_bytes if has_peak else None
    )
    profile.unrecorded = [
        Unrecorded("recorder", round(max(own_s - own_rows_s, 0), 6)),
        Unrecorded("earlier", resident_bytes=start.resident_bytes if has_peak else 0),
        Unrecorded("children", round(children_s - other_rows_s, 6)),
    ]
