"""The kernel's totals for a stretch of this process's own life."""

import contextlib
import os
import sys
import time
from typing import NamedTuple

from heatline.agent.journal import reader as journals
from heatline.errors import Notice
from heatline.profiles.costs import seconds_by_thread
from heatline.profiles.model import KernelTotals, Profile, Unrecorded
from heatline.record import clock
from heatline.record.process.processes import own_resident_sizes, usage_of_children
from heatline.record.runfolder import RunFolder

_NO_CHILDREN_TOTAL = (
    "Windows does not tell a process how much CPU time its children used, so the block has no total. "
    "`heatline run` measures them."
)


class Counters(NamedTuple):
    own_s: float
    children_s: float
    resident_bytes: int = 0
    peak_bytes: int = 0

    @classmethod
    def now(cls) -> "Counters":
        children = usage_of_children()
        return cls(time.process_time(), (children and children.cpu_s) or 0, *own_resident_sizes())


def has_uncounted_children(folder: RunFolder, started_ns: int) -> bool:
    """On Windows only a job object could count them, and the program's process can never leave one again."""
    if sys.platform != "win32":
        return False
    import psutil

    with contextlib.suppress(journals.JournalError, OSError, psutil.Error):
        own = [path for path in folder.journals() if journals.pid_of(path) == os.getpid()]
        if any(ns > started_ns for path in own for ns in journals.read_wait_times(path)):
            return True
        started_at = time.time() - (clock.now_ns() - started_ns) / 1e9
        return any(child.create_time() > started_at for child in psutil.Process().children())
    return False


def add_totals(profile: Profile, start: Counters, end: Counters, *, lacks_children: bool = False) -> None:
    """`profile` is of the stretch."""
    if lacks_children:
        profile.warn(Notice("no-cpu-total", _NO_CHILDREN_TOTAL))
        return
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
        Unrecorded(
            "unseen-threads" if "portable" in profile.warning_codes else "recorder",
            round(max(own_s - own_rows_s, 0), 6),
        ),
        Unrecorded("earlier", resident_bytes=start.resident_bytes if has_peak else 0),
        Unrecorded("children", round(children_s - other_rows_s, 6)),
    ]
