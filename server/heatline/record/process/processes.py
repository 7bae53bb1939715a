"""Look at other processes. On Linux that is done without psutil, whose import takes longer than all of the polls."""

import os
import sys

from msgspec import Struct

_LONGEST_KERNEL_NAME = 15
_CLOCK_SLACK_S = 5


class Sighting(Struct):
    parent_pid: int
    name: str
    started: float  # it tells a process from a later one with the same id
    cpu_s: float
    resident_bytes: int  # 0 once it has ended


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
        except OSError:
            return None
        field = dict(enumerate(after.split(), 3))  # numbered as in proc_pid_stat(5)
        if not field:
            return None
        cpu_s = (int(field[14]) + int(field[15])) / os.sysconf("SC_CLK_TCK")
        return Sighting(int(field[4]), name, int(field[22]), cpu_s, int(field[24]) * os.sysconf("SC_PAGE_SIZE"))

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
                cpu_s, size = sum(process.cpu_times()[:2]), process.memory_info().rss
                return Sighting(process.ppid(), process.name(), process.create_time(), cpu_s, size)
        except psutil.Error:
            return None
