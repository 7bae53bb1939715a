"""Time the original and the candidate in alternation, and measure the memory that each needs."""

import contextlib
import ctypes
import gc
import io
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .execute import Code, Result
from .snapshots import load

_LEAST_ROUNDS = 3
_MOST_ROUNDS = 101
_BUDGET_S = 1.5
_CLEAR_GAIN = 4


class Memory:
    """The kernel's high-water mark of resident size, which costs the code nothing. Make it before confining."""

    def __init__(self) -> None:
        self._reset: io.FileIO | None = None
        self._trim: Callable[[int], object] = lambda _: None
        if sys.platform == "linux":
            with contextlib.suppress(OSError, AttributeError):  # only glibc has the second
                self._reset = io.FileIO("/proc/self/clear_refs", "w")
                self._trim = ctypes.CDLL(None).malloc_trim

    def watch(self) -> Callable[[], int | None]:
        if self._reset is None:
            return lambda: None
        gc.collect()
        self._trim(0)  # or memory that an earlier run freed would be reused unseen
        self._reset.write(b"5")
        before = status_bytes("VmRSS")
        return lambda: max(status_bytes("VmHWM") - before, 0)


def status_bytes(name: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition(f"{name}:")[2].split()[0])


@dataclass
class Measured:
    """One version. Each capture's time counts once for every run of the code that it stands for."""

    code: Code
    first_s: float = 0  # of the runs whose results were compared
    rounds: list[float] = field(default_factory=list)
    peak_bytes: int | None = None

    def run_first(self, data: bytes, weight: float, limit_s: float, memory: Memory) -> Result:
        snapshot = load(data)
        growth = memory.watch()
        result = self.code.run(snapshot, limit_s)
        self.first_s += weight * result.seconds
        if (grown := growth()) is not None:
            self.peak_bytes = max(grown, self.peak_bytes or 0)
        return result


def take_rounds(original: Measured, candidate: Measured, captures: list[tuple[bytes, float]], limit_s: float) -> None:
    """A round runs each version on every capture. An original that is long, and clearly slower, is not run again."""
    is_clear = original.first_s > _CLEAR_GAIN * candidate.first_s and original.first_s > max(w for _, w in captures) / 2
    deadline = time.monotonic() + (_BUDGET_S / 3 if is_clear else _BUDGET_S)
    while len(candidate.rounds) < _LEAST_ROUNDS or (
        time.monotonic() < deadline and len(candidate.rounds) < _MOST_ROUNDS
    ):
        totals = [0.0, 0.0]
        for data, weight in captures:
            for index, version in list(enumerate((original, candidate)))[is_clear:]:
                totals[index] += weight * version.code.run(load(data), limit_s, clean_memory=False).seconds
        original.rounds += [] if is_clear else totals[:1]
        candidate.rounds += totals[1:]
    original.rounds = original.rounds or [original.first_s]
