"""Measure how far a run makes this process grow, and limit that for a trial. Neither costs the code anything."""

import contextlib
import ctypes
import gc
import io
import mmap
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

if sys.platform == "win32":
    from . import windows
else:
    import resource

BOARD_FILE = "memory"
_SPARE_BYTES = 1 << 30

Growth = Callable[[], int | None]


class Gauge(Protocol):
    """Make it before confining."""

    def watch(self) -> Growth:
        """Free memory is first given back, or what an earlier run freed would be reused unseen."""


class Board:
    """A few numbers in a mapped file, through which Heatline tells a replay the largest size that it saw it have."""

    _PID, _RUN, _SEEN_IN_RUN, _LARGEST = range(4)

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        with open(os.path.join(folder, BOARD_FILE), "r+b") as file:
            self._map = mmap.mmap(file.fileno(), 0)
        self._numbers = memoryview(self._map).cast("Q")
        self._runs = 0

    @classmethod
    def create(cls, folder: Path) -> "Board":
        (folder / BOARD_FILE).write_bytes(bytes(32))
        return cls(folder)

    def close(self) -> None:
        self._numbers.release()
        self._map.close()

    @property
    def pid(self) -> int:
        """Of the replay, once it has started. A virtual environment's `python.exe` only launches it."""
        return self._numbers[self._PID]

    def sign(self) -> None:
        self._numbers[self._PID] = os.getpid()

    def begin_run(self) -> None:
        self._runs += 1
        self._numbers[self._RUN] = self._runs

    def end_run(self) -> int:
        self._numbers[self._RUN] = 0
        return self._numbers[self._LARGEST] if self._numbers[self._SEEN_IN_RUN] == self._runs else 0

    def sample(self, resident_bytes: Callable[[], int]) -> None:
        numbers = self._numbers
        if run := numbers[self._RUN]:
            earlier = numbers[self._LARGEST] if numbers[self._SEEN_IN_RUN] == run else 0
            size = resident_bytes()
            if numbers[self._RUN] == run:
                numbers[self._LARGEST], numbers[self._SEEN_IN_RUN] = max(size, earlier), run


class Sampled:
    """For a system whose high-water mark cannot be reset. That mark is exact for a run that raises it."""

    def __init__(self, board: Board, sizes: Callable[[], tuple[int, int]], trim: Callable[[], object]) -> None:
        """`sizes` gives the resident size and its mark."""
        self._board, self._sizes, self._trim = board, sizes, trim

    def watch(self) -> Growth:
        gc.collect()
        self._trim()
        before, old_mark = self._sizes()
        self._board.begin_run()

        def growth() -> int | None:
            seen, (now, mark) = self._board.end_run(), self._sizes()
            return max(seen, now, mark if mark > old_mark else 0, before) - before if before else None

        return growth


class HighWaterMark:
    """Linux's mark of resident size."""

    def __init__(self) -> None:
        self._reset: io.FileIO | None = None
        self._trim: Callable[[int], object] = lambda _: None
        with contextlib.suppress(OSError, AttributeError):  # only glibc has the second
            self._reset = io.FileIO("/proc/self/clear_refs", "w")
            self._trim = ctypes.CDLL(None).malloc_trim

    def watch(self) -> Growth:
        if self._reset is None:
            return lambda: None
        gc.collect()
        self._trim(0)
        self._reset.write(b"5")
        before = _status_bytes("VmRSS")
        return lambda: max(_status_bytes("VmHWM") - before, 0)


def _status_bytes(name: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text("latin-1").partition(f"{name}:")[2].split()[0])


class Footprint:
    """The mark of what macOS charges a process for. Its resident size would also count pages that were freed."""

    _USAGE_V4, _USAGE_WORDS, _NOW_AT, _MARK_AT = 4, 37, 9, 35  # struct rusage_info_v4

    def __init__(self, system: ctypes.CDLL) -> None:
        self._usage, self._trim = system.proc_pid_rusage, system.malloc_zone_pressure_relief
        self._reset = getattr(system, "proc_reset_footprint_interval", lambda _: -1)  # no public header has it

    def watch(self) -> Growth:
        gc.collect()
        self._trim(None, ctypes.c_size_t(0))
        if self._reset(os.getpid()) or not (before := self._sizes()[0]):
            return lambda: None
        return lambda: max(*sizes, before) - before if all(sizes := self._sizes()) else None

    def _sizes(self) -> tuple[int, int]:
        self._usage(os.getpid(), self._USAGE_V4, words := (ctypes.c_uint64 * self._USAGE_WORDS)())
        return words[self._NOW_AT], words[self._MARK_AT]


def gauge(folder: str) -> Gauge:
    (board := Board(folder)).sign()
    if sys.platform == "win32":

        def sizes() -> tuple[int, int]:
            counters = windows.memory_counters()
            return counters.resident, counters.peak_resident

        return Sampled(board, sizes, ctypes.CDLL("ucrtbase")._heapmin)
    else:
        return Footprint(ctypes.CDLL(None)) if sys.platform == "darwin" else HighWaterMark()


@contextlib.contextmanager
def limited() -> Iterator[None]:
    """A changed number may be a size."""
    with contextlib.ExitStack() as afterwards:
        if "torch" not in sys.modules:  # it reserves much as it goes
            _limit(afterwards)
        yield


if sys.platform == "win32":

    def _limit(afterwards: contextlib.ExitStack) -> None:
        if (job := windows.own_job) and (committed := windows.memory_counters().committed):
            afterwards.callback(job.limit_memory, None)
            job.limit_memory(2 * committed + _SPARE_BYTES)
else:
    _TASK_INFO, _TASK_INFO_WORDS = 4, 12  # struct proc_taskinfo starts with the virtual and the resident size
    _ask_task = ctypes.CDLL(None).proc_pidinfo if sys.platform == "darwin" else None

    def _limit(afterwards: contextlib.ExitStack) -> None:
        if _ask_task:  # macOS holds a process to this from version 12
            sizes = (ctypes.c_uint64 * _TASK_INFO_WORDS)()
            _ask_task(os.getpid(), _TASK_INFO, ctypes.c_uint64(0), sizes, ctypes.sizeof(sizes))
            kind, size = resource.RLIMIT_AS, sizes[0] + sizes[1]
        else:
            kind, size = resource.RLIMIT_DATA, 2 * _status_bytes("VmData") if sys.platform == "linux" else 0
        if size and (before := resource.getrlimit(kind))[0] == resource.RLIM_INFINITY:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(kind, (size + _SPARE_BYTES, before[1]))
                afterwards.callback(resource.setrlimit, kind, before)
