"""Live memory over time, for any set of stacks."""

import collections
import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from heatline.profiles.model import BUCKET_PARTS, Holding, Level, LiveMemory, Process, Profile
from heatline.profiles.stacks import Line, StackTree

TIMELINE_SLICES = 32


@dataclass(frozen=True)
class Usage:
    """The levels of some memory in one process."""

    process: Process
    levels: list[Level]

    def spans(self) -> Iterator[tuple[float, float, int]]:
        """Start, end and the most bytes alive, for each stretch of the run."""
        starts = [self._time(level.bucket + level.lead / BUCKET_PARTS) for level in self.levels]
        starts.append(self.process.ended_s)
        for level, (start, until) in zip(self.levels, itertools.pairwise(starts), strict=True):
            end = self._time(level.bucket + 1 - level.tail / BUCKET_PARTS)
            yield start, end, level.max_bytes
            if until > end:
                yield end, until, level.end_bytes

    def byte_seconds(self) -> float:
        # A change is taken to happen in the middle of its bucket.
        times = [*(self._time(level.bucket + 0.5) for level in self.levels), self.process.ended_s]
        stretches = zip(self.levels, itertools.pairwise(times), strict=True)
        return sum(level.end_bytes * (end - start) for level, (start, end) in stretches)

    def _time(self, bucket: float) -> float:
        return min(self.process.started_s + bucket * self.process.bucket_s, self.process.ended_s)


class Holdings:
    """Who holds the memory of one account. The figures are None if no process measured it."""

    def __init__(self, tree: StackTree, measured: Sequence[tuple[Process, Process | LiveMemory]]) -> None:
        self.processes = [process for process, _ in measured]
        self._live = [live for _, live in measured]
        self._footprints = [Usage(process, live.footprint) for process, live in measured]
        self._line_peaks = [{(each.file, each.line): each.bytes for each in live.line_peaks} for live in self._live]
        self._function_peaks = [dict(live.function_peaks) for live in self._live]
        self._tree = tree

    def peak(self) -> int | None:
        return peak(self._footprints) if self.processes else None

    def timeline(self, run_s: float) -> list[int] | None:
        return timeline(self._footprints, run_s) if self.processes else None

    def stacks(self) -> set[int]:
        return {stack for holdings in self._by_stack for stack in holdings}

    def of_line(self, line: Line) -> dict[int, Usage]:
        """By index in `processes`."""
        return {
            index: combine(self.processes[index], holdings, self._ceiling(index, holdings))
            for index, holdings in self._by_line.get(line, {}).items()
        }

    def at_peak_bytes(self, line: Line) -> int:
        return sum(holding.at_peak_bytes for holdings in self._by_line.get(line, {}).values() for holding in holdings)

    def peak_below(self, entries: list[int], functions: set[int]) -> int | None:
        """Of these stacks and those on top of them, all of which have one of `functions`."""
        if not self.processes:
            return None
        stacks = self._tree.with_descendants(entries)
        usages = []
        for process, holdings, peaks in zip(self.processes, self._by_stack, self._function_peaks, strict=True):
            if ceiling := sum(peaks.get(function, 0) for function in functions):
                usages.append(combine(process, (holdings[s] for s in holdings.keys() & stacks), ceiling))
        return peak(usages)

    def _ceiling(self, index: int, holdings: list[Holding]) -> int | None:
        peaks = self._line_peaks[index]
        lines = {self._tree.innermost_beside_owner(holding.stack) for holding in holdings}
        return sum(peaks[line] for line in lines if line) if lines <= peaks.keys() else None

    @functools.cached_property
    def _by_stack(self) -> list[dict[int, Holding]]:
        return [{holding.stack: holding for holding in live.holdings or ()} for live in self._live]

    @functools.cached_property
    def _by_line(self) -> Mapping[Line | None, Mapping[int, list[Holding]]]:
        found: dict[Line | None, dict[int, list[Holding]]] = collections.defaultdict(dict)
        for index, live in enumerate(self._live):
            for holding in live.holdings or ():
                found[self._tree.owning_line(holding.stack)].setdefault(index, []).append(holding)
        return found


def combine(process: Process, holdings: Iterable[Holding], ceiling: int | None = None) -> Usage:
    """Add up stacks' levels.

    Stacks may peak at different moments of one bucket, so the sum of their peaks is only an upper bound. `ceiling`,
    a peak that the recorder measured exactly over the same stacks or more, cuts it down.
    """
    changes: dict[int, list[int]] = collections.defaultdict(lambda: [0, 0, BUCKET_PARTS, BUCKET_PARTS])
    for holding in holdings:
        before = 0
        for level in holding.levels:
            change = changes[level.bucket]
            change[0] += level.end_bytes - before
            change[1] += level.max_bytes - before
            change[2] = min(change[2], level.lead)
            change[3] = min(change[3], level.tail)
            before = level.end_bytes
    levels, live = [], 0
    for bucket, (growth, rise, lead, tail) in sorted(changes.items()):
        most = live + rise if ceiling is None else min(live + rise, ceiling)
        live += growth
        levels.append(Level(bucket, live, max(most, live), lead, tail))
    return Usage(process, levels)


def peak(usages: Sequence[Usage]) -> int:
    """The most bytes alive at one time, over processes that may or may not overlap."""
    alone = max((level.max_bytes for usage in usages for level in usage.levels), default=0)
    return alone if len(usages) < 2 else max(alone, *(size for _, size in _steps(usages)), 0)


def resident_growth(usages: Sequence[Usage], profile: Profile) -> int:
    """As `peak`. Processes may have mapped the same pages, so together they grew no more than the whole run did."""
    summed, whole = peak(usages), profile.kernel.peak_resident_bytes
    if len(usages) < 2 or not whole or not summed:
        return summed
    steps = _steps(usages)
    began_s, highest_s = (
        next(time for time, size in steps if size >= least) for least in (1, max(s for _, s in steps))
    )
    before = [size for time, size in profile.resident if time <= began_s][-1:] or [0]
    lowest = min(before + [size for time, size in profile.resident if began_s < time <= highest_s])
    return min(summed, max(whole - lowest, *(peak([usage]) for usage in usages)))


def timeline(usages: Sequence[Usage], run_s: float) -> list[int]:
    """The most bytes alive in each of equal slices of the run."""
    return slices(_steps(usages), run_s)


def slices(steps: Iterable[tuple[float, int]], run_s: float) -> list[int]:
    """The same, from each time at which the size changes, with the new size."""
    highest = [0] * TIMELINE_SLICES
    scale = TIMELINE_SLICES / run_s if run_s else 0
    for (start, size), (end, _) in itertools.pairwise(steps):
        first = min(int(start * scale), TIMELINE_SLICES - 1)
        for index in range(first, max(first + 1, min(math.ceil(end * scale), TIMELINE_SLICES))):
            highest[index] = max(highest[index], size)
    return highest


def _steps(usages: Iterable[Usage]) -> list[tuple[float, int]]:
    """Each time at which the total changes, with the new total."""
    changes: dict[float, int] = collections.defaultdict(int)
    for usage in usages:
        for start, end, size in usage.spans():
            changes[start] += size
            changes[end] -= size
    times = sorted(changes)
    return list(zip(times, itertools.accumulate(changes[time] for time in times), strict=True))
