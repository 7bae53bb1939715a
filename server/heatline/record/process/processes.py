"""Look at other processes. On Linux that is done without psutil, whose import takes longer than all of the polls."""

import functools
import os
import re
import sys
from pathlib import Path

from msgspec import Struct

from heatline.agent import recorder

_LONGEST_KERNEL_NAME = 15
_CLOCK_SLACK_S = 5
_FILE_TIME_SLACK_S = 0.05
_FORKED_WITHOUT_EXEC = 0x40


class Sighting(Struct):
    parent_pid: int
    name: str
    started: float  # it tells a process from a later one with the same id
    cpu_s: float
    resident_bytes: int  # 0 once it has ended
    mapped_bytes: int = 0  # the part of that which is files and shared memory
    peak_bytes: int = 0  # the kernel's high-water mark, since its last exec
    children_cpu_s: float = 0  # of those that it has waited for
    page_faults: int = 0
    is_fork: bool = False  # it has not run another program since

    @property
    def anonymous_bytes(self) -> int:
        return self.resident_bytes - self.mapped_bytes


class Sharing(Struct, frozen=True):
    resident_bytes: int
    anonymous_bytes: int
    private_bytes: int
    proportional_bytes: int  # with each shared page divided among all who have it


class FinalUsage(Struct, frozen=True):
    """What the kernel tells at a process's end, of that and of the children that it waited for."""

    cpu_s: float | None  # None if it did not count that; what it told of other processes is then in doubt too
    peak_bytes: int = 0  # of the largest one of them; 0 if it is not known


def usage_of_children() -> FinalUsage | None:
    """Windows keeps no such count. The peak is in bytes only on macOS."""
    if sys.platform == "win32":
        return None
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return FinalUsage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)


def is_alive(pid: int, started_at: float | None = None) -> bool:
    """`started_at` tells the process from a later one with the same id."""
    import psutil  # slow to import, and seldom needed by a run

    try:
        process = psutil.Process(pid)
        is_same_process = started_at is None or abs(process.create_time() - started_at) < _CLOCK_SLACK_S
        return is_same_process and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


if sys.platform == "linux":

    def all_pids() -> set[int]:
        try:
            return {int(name) for name in os.listdir("/proc") if name.isdigit()}
        except OSError:  # a sandbox may have none
            return set()

    def look_at(pid: int) -> Sighting | None:
        """None if there is no such process, or it is hidden."""
        try:
            before, _, after = _read(pid, "stat").rpartition(")")
            name = _whole_name(pid, before.partition("(")[2])
            sizes = _sizes(pid, "status")
        except OSError:
            return None
        field = dict(enumerate(after.split(), 3))  # numbered as in proc_pid_stat(5)
        if not field:
            return None
        ticks_per_s = os.sysconf("SC_CLK_TCK")
        return Sighting(
            parent_pid=int(field[4]),
            name=name,
            started=int(field[22]),
            cpu_s=(int(field[14]) + int(field[15])) / ticks_per_s,
            resident_bytes=sizes.get("VmRSS", 0),
            mapped_bytes=sizes.get("RssFile", 0) + sizes.get("RssShmem", 0),
            peak_bytes=sizes.get("VmHWM", 0),
            children_cpu_s=(int(field[16]) + int(field[17])) / ticks_per_s,
            page_faults=int(field[10]) + int(field[12]),
            is_fork=bool(int(field[9]) & _FORKED_WITHOUT_EXEC),
        )

    def read_sharing(pid: int) -> Sharing | None:
        """The kernel walks all of the process's pages for this. None if it has ended, or is another user's."""
        try:
            sizes = _sizes(pid, "smaps_rollup")
            private = sizes["Private_Clean"] + sizes["Private_Dirty"]
            return Sharing(sizes["Rss"], sizes["Anonymous"], private, sizes["Pss"])
        except (OSError, KeyError):
            return None

    def own_resident_sizes() -> tuple[int, int]:
        """The size now and the high-water mark, in bytes. Both are 0 if the system does not tell."""
        return recorder.resident_sizes()

    def may_have_made(seen: Sighting, file: Path) -> bool:
        """Not if it began later, and only has the id of the process that did. Linux is slow to use an id again."""
        return True

    def _sizes(pid: int, name: str) -> dict[str, int]:
        return {field: int(size) << 10 for field, size in re.findall(r"\n(\w+):\s+(\d+) kB", _read(pid, name))}

    def _whole_name(pid: int, name: str) -> str:
        if len(os.fsencode(name)) < _LONGEST_KERNEL_NAME:
            return name
        # A process can write its arguments into the first word, and they may hold secrets.
        program = os.path.basename(_read(pid, "cmdline").partition("\0")[0].partition(" ")[0])
        return program if program.startswith(name) else name

    def _read(pid: int, name: str) -> str:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return os.fsdecode(file.read(4096))

else:
    import psutil

    def all_pids() -> set[int]:
        return set(psutil.pids())

    def look_at(pid: int) -> Sighting | None:
        try:
            process = psutil.Process(pid)
            with process.oneshot():
                cpu_s, memory = sum(process.cpu_times()[:2]), process.memory_info()
                peak = getattr(memory, "peak_wset", 0)
                return Sighting(
                    _first_parent(process), process.name(), process.create_time(), cpu_s, memory.rss, 0, peak
                )
        except (psutil.Error, OSError):
            return None

    @functools.lru_cache(maxsize=1024)
    def _first_parent(process: psutil.Process) -> int:
        """On Windows it takes a snapshot of all processes. psutil compares two by their id and their start."""
        return int(process.ppid())

    def read_sharing(pid: int) -> Sharing | None:
        """Windows tells which pages are private, but not how many share the others. macOS tells only a debugger."""
        if sys.platform != "win32":
            return None
        try:
            sizes = psutil.Process(pid).memory_full_info()
        except (psutil.Error, OSError):
            return None
        return Sharing(sizes.rss, sizes.rss, sizes.uss, sizes.uss) if 0 < sizes.uss <= sizes.rss else None

    def own_resident_sizes() -> tuple[int, int]:
        sizes = psutil.Process().memory_info()
        if sys.platform == "darwin":
            import resource

            return sizes.rss, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return sizes.rss, getattr(sizes, "peak_wset", 0)

    def may_have_made(seen: Sighting, file: Path) -> bool:
        try:
            facts = file.stat()
        except OSError:
            return False
        return seen.started <= getattr(facts, "st_birthtime", facts.st_ctime) + _FILE_TIME_SLACK_S
