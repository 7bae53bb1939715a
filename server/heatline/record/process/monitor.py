"""Watch the program's processes from outside: their resident size, and those that are not being recorded."""

import math
import time

import msgspec

from heatline.agent.journal import reader as journals
from heatline.agent.recorder import APART_SUFFIX
from heatline.record import clock
from heatline.record.process.processes import Sighting, all_pids, look_at, may_have_made
from heatline.record.process.sharing import SharedPages
from heatline.record.runfolder import RunFolder

_MOST_POINTS = 512
_TRIAL_PROCESS_NAME = "heatline-trial"  # CUPTI's trial, which is no part of the program

Point = tuple[float, int]
"""A time in the run, and a size."""


class ProcessUsage(msgspec.Struct):
    started: float
    name: str = ""
    is_gone: bool = False
    cpu_s: float = 0
    first_seen_s: float = 0
    last_seen_s: float = 0
    resident: list[Point] = []  # its part of the run's resident size
    parent_pid: int = 0  # when it was first seen
    gone_by_s: float = math.inf
    children_cpu_s: float = 0
    peak_bytes: int = 0
    mapped_bytes: int = 0
    counted_elsewhere_bytes: int = 0  # how much of a new peak of its own may be pages that others have too


class ProcessMonitor:
    def __init__(self, folder: RunFolder, pid: int | None, started_ns: int) -> None:
        self.processes: dict[int, ProcessUsage] = {}
        self.resident: list[Point] = []
        """Of all processes together, with each page counted once."""
        self.poll_cost_s = 0.0
        self._folder = folder
        self._pid = pid
        self._started_ns = started_ns
        self._known_pids = all_pids() - {pid}
        self._pages = SharedPages()
        self._parts: dict[int, int] = {}

    @property
    def elapsed_s(self) -> float:
        return (clock.now_ns() - self._started_ns) / 1e9

    @property
    def living_pids(self) -> list[int]:
        return [pid for pid, usage in self.processes.items() if not usage.is_gone]

    def poll(self) -> None:
        began_s = time.thread_time()
        self._find_new_processes()
        now = self.elapsed_s
        living = {pid: seen for pid in self.living_pids if (seen := _measure(pid, self.processes[pid], now))}
        # Between a vfork and its exec, a child has the very memory of its parent.
        living = {pid: seen for pid, seen in living.items() if not _borrows_memory(seen, living.get(seen.parent_pid))}
        self.poll_cost_s = time.thread_time() - began_s
        self._pages.read_if_due(living, max(now, sum(seen.cpu_s for seen in living.values())))
        self._add_sizes(living, round(now, 3))

    def _find_new_processes(self) -> None:
        pids = all_pids()
        new_pids, self._known_pids = pids - self._known_pids, pids
        # A journal also tells of a daemon, which has left the tree of processes.
        recorded = {journals.pid_of(path): path for path in self._folder.journals()}
        # Ray's daemons: what they start is recorded in another way, or is not the program's.
        apart = {int(note.stem) for note in self._folder.files(APART_SUFFIX)}
        for pid in apart:
            self.processes.pop(pid, None)
        for pid in sorted((new_pids | (recorded.keys() & pids)) - set(self.living_pids) - apart):
            seen = look_at(pid)
            if not seen or seen.name == _TRIAL_PROCESS_NAME:
                continue
            earlier = self.processes.get(pid)
            if earlier and earlier.started == seen.started:
                continue  # it has ended, and is still listed
            is_first = pid == self._pid and not earlier
            is_recorded = pid in recorded and may_have_made(seen, recorded[pid])
            if is_first or is_recorded or seen.parent_pid in self.processes:
                self.processes[pid] = ProcessUsage(
                    seen.started, first_seen_s=self.elapsed_s, parent_pid=seen.parent_pid
                )

    def _add_sizes(self, living: dict[int, Sighting], now: float) -> None:
        before, self._parts = self._parts, self._pages.parts(living)
        throughout = {pid: min(part, before.get(pid, 0)) for pid, part in self._parts.items()}
        steady = sum(throughout.values())
        most_mapped = max((seen.mapped_bytes for seen in living.values()), default=0)
        meanwhile = round((now + (self.resident[-1][0] if self.resident else 0)) / 2, 3)
        total = spike = sum(self._parts.values())
        for pid, seen in living.items():
            usage, part = self.processes[pid], self._parts[pid]
            usage.counted_elsewhere_bytes = seen.resident_bytes - part + most_mapped - seen.mapped_bytes
            if seen.peak_bytes > max(usage.peak_bytes, seen.resident_bytes):  # it came and went between two polls
                highest = max(seen.peak_bytes - usage.counted_elsewhere_bytes, part)
                spike = max(spike, seen.peak_bytes, steady - throughout[pid] + highest)
                _add(usage.resident, (meanwhile, highest))
            usage.peak_bytes, usage.mapped_bytes = seen.peak_bytes, seen.mapped_bytes
            _add(usage.resident, (now, part))
        if spike > total:
            _add(self.resident, (meanwhile, spike))
        if living:
            _add(self.resident, (now, total))


def _measure(pid: int, usage: ProcessUsage, now: float) -> Sighting | None:
    """None once it has ended."""
    seen = look_at(pid)
    if seen and seen.started == usage.started:
        usage.name, usage.cpu_s, usage.children_cpu_s = seen.name, seen.cpu_s, seen.children_cpu_s
        if seen.resident_bytes:
            usage.last_seen_s = now
            return seen
    usage.is_gone, usage.gone_by_s = True, now
    return None


def _borrows_memory(seen: Sighting, parent: Sighting | None) -> bool:
    sizes = seen.resident_bytes, seen.mapped_bytes
    return seen.is_fork and parent is not None and sizes == (parent.resident_bytes, parent.mapped_bytes)


def _add(points: list[Point], point: Point) -> None:
    points.append(point)
    if len(points) > _MOST_POINTS:
        points[:] = _thin(points)


def _thin(points: list[Point]) -> list[Point]:
    """Keep the highest point of each of equal stretches of time, and the last."""
    start, width = points[0][0], (points[-1][0] - points[0][0]) / (_MOST_POINTS // 2) or 1
    highest: dict[int, Point] = {}
    for point in points[:-1]:
        stretch = int((point[0] - start) / width)
        if stretch not in highest or point[1] > highest[stretch][1]:
            highest[stretch] = point
    return [*highest.values(), points[-1]]
