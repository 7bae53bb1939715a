"""Watch the program's processes from outside: their resident size, and those that are not being recorded."""

import time

import msgspec

from heatline.agent.journal import reader as journals
from heatline.agent.recorder import APART_SUFFIX
from heatline.record.process.processes import all_pids, look_at
from heatline.record.runfolder import RunFolder

_MOST_POINTS = 512
_TRIAL_PROCESS_NAME = "heatline-trial"  # CUPTI's trial, which is no part of the program


class ProcessUsage(msgspec.Struct):
    started: float
    name: str = ""
    is_gone: bool = False
    cpu_s: float = 0
    first_seen_s: float = 0
    last_seen_s: float = 0
    resident: list[tuple[float, int]] = []


class ProcessMonitor:
    def __init__(self, folder: RunFolder, pid: int | None, started_ns: int) -> None:
        self.processes: dict[int, ProcessUsage] = {}
        self._folder = folder
        self._pid = pid
        self._started_ns = started_ns
        self._known_pids = all_pids() - {pid}

    @property
    def elapsed_s(self) -> float:
        return (time.monotonic_ns() - self._started_ns) / 1e9

    @property
    def living_pids(self) -> list[int]:
        return [pid for pid, usage in self.processes.items() if not usage.is_gone]

    def poll(self) -> None:
        self._find_new_processes()
        now = self.elapsed_s
        for pid in self.living_pids:
            _measure(pid, self.processes[pid], now)

    def _find_new_processes(self) -> None:
        pids = all_pids()
        new_pids, self._known_pids = pids - self._known_pids, pids
        # A journal also tells of a daemon, which has left the tree of processes.
        recorded = set(map(journals.pid_of, self._folder.journals()))
        # Ray's daemons: what they start is recorded in another way, or is not the program's.
        apart = {int(note.stem) for note in self._folder.files(APART_SUFFIX)}
        for pid in apart:
            self.processes.pop(pid, None)
        for pid in sorted((new_pids | recorded) - self.processes.keys() - apart):
            seen = look_at(pid)
            if not seen or seen.name == _TRIAL_PROCESS_NAME:
                continue
            if pid == self._pid or pid in recorded or seen.parent_pid in self.processes:
                self.processes[pid] = ProcessUsage(seen.started, first_seen_s=self.elapsed_s)


def _measure(pid: int, usage: ProcessUsage, now: float) -> None:
    seen = look_at(pid)
    if not seen or seen.started != usage.started or not seen.resident_bytes:
        usage.is_gone = True
        return
    usage.name, usage.cpu_s, usage.last_seen_s = seen.name, seen.cpu_s, now
    usage.resident.append((round(now, 3), seen.resident_bytes))
    if len(usage.resident) > _MOST_POINTS:
        usage.resident = _thin(usage.resident)


def _thin(points: list[tuple[float, int]]) -> list[tuple[float, int]]:
    """Keep the highest point of each of equal stretches of time, and the last."""
    start, width = points[0][0], (points[-1][0] - points[0][0]) / (_MOST_POINTS // 2) or 1
    highest: dict[int, tuple[float, int]] = {}
    for point in points[:-1]:
        stretch = int((point[0] - start) / width)
        if stretch not in highest or point[1] > highest[stretch][1]:
            highest[stretch] = point
    return [*highest.values(), points[-1]]
