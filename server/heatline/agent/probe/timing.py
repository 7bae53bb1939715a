"""Time the original and the candidate in alternation, and measure the memory that each needs."""

import time
from dataclasses import dataclass, field

from .execute import Code, RunResult
from .memory import Gauge
from .snapshots import load

_LEAST_ROUNDS = 3
_MOST_ROUNDS = 101
_BUDGET_S = 0.5  # for each version
_LONG_S = 0.5
_BATCH_S, _LARGEST_BATCH, _SMALL_BYTES = 0.002, 50, 1 << 20
_CLEAR_GAIN = 4
_VERY_LONG_S, _CLEAR_GAIN_IF_VERY_LONG = 1.5, 2
_NO_GAIN = 1.05


@dataclass
class Measured:
    """One version. Each capture's time counts once for every run of the code that it stands for."""

    code: Code
    memory: Gauge
    first_s: float = 0  # of the runs whose results were compared
    rounds: list[float] = field(default_factory=list)
    peak_bytes: int | None = None

    def run_first(self, data: bytes, weight: float, limit_s: float) -> RunResult:
        snapshot = load(data)
        growth = self.memory.watch()
        result = self.code.run(snapshot, limit_s)
        self.first_s += weight * result.seconds
        if (grown := growth()) is not None:
            self.peak_bytes = max(grown, self.peak_bytes or 0)
        return result


def take_rounds(original: Measured, candidate: Measured, captures: list[tuple[bytes, float]], limit_s: float) -> None:
    """A round runs each version on every capture. Long code is not run again if its first run leaves no doubt."""
    length_s, gain = original.first_s / max(weight for _, weight in captures), original.first_s / candidate.first_s
    is_very_long = length_s > _VERY_LONG_S
    if is_very_long:
        original.rounds, candidate.rounds = [original.first_s], [candidate.first_s]
        if not _NO_GAIN < gain < _CLEAR_GAIN_IF_VERY_LONG:
            return
    versions = [candidate] if length_s > _LONG_S and gain > _CLEAR_GAIN else [original, candidate]
    deadline = time.monotonic() + _BUDGET_S * len(versions)
    repeats = [_repeats(data, original.code) for data, _ in captures]
    for number in range(_MOST_ROUNDS):
        if number >= (1 if is_very_long else _LEAST_ROUNDS) and time.monotonic() > deadline:
            break
        for version in versions:
            version.rounds.append(0)
        for (data, weight), count in zip(captures, repeats, strict=True):
            for version in versions[:: 1 if number % 2 else -1]:  # the second finds the caches warmer
                *before, last = (load(data) for _ in range(count))
                result = version.code.run(last, limit_s, clean_memory=False, before=before)
                version.rounds[-1] += weight * result.seconds / count
    original.rounds = original.rounds or [original.first_s]


def _repeats(data: bytes, original: Code) -> int:
    """A run of microseconds is timed in a batch, or its cold start would be most of what is measured."""
    if len(data) > _SMALL_BYTES:
        return 1
    start = time.perf_counter()
    snapshot = load(data)
    loading_s = time.perf_counter() - start
    seconds = original.run(snapshot, _BATCH_S).seconds
    return max(int(min(_BATCH_S / max(seconds, 1e-6), 5 * _BATCH_S / loading_s, _LARGEST_BATCH)), 1)
