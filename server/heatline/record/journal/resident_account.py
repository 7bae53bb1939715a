"""The run's resident size over time: what the owner saw, and the peaks that processes reached after its last look."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from heatline.agent.journal.reader import Journal
from heatline.profiles.memory import Usage
from heatline.profiles.model import Holding, Process, Profile, Unrecorded
from heatline.record.process.monitor import Point, ProcessUsage

_ROUNDING_S = 0.001
_MOST_STRETCHES_TRIED = 8
_WORTH_TRYING = 1.02
_LEAST_FOLLOWED_BYTES = 2 << 20
_NEARER_THAN = 0.75  # of the way down from its own peak to its level, which may have been recorded late

_Span = tuple[float, float, int]  # a start, an end and a size


class Wait(NamedTuple):
    """What the wait for a process told."""

    ended_s: float
    pid: int
    parent_pid: int
    peak_bytes: int


def add_last_peaks(
    profile: Profile,
    journals: Sequence[Journal],
    seen: Mapping[int, ProcessUsage],
    totals: Sequence[Point],
    waits: Sequence[Wait],
) -> dict[float, dict[int, int]]:
    """Set `profile.resident`. Returns the peaks that it adds for processes that have no journal, by time and id."""
    peaks = {pid: usage.peak_bytes for pid, usage in seen.items()}
    for journal in journals:  # an exec resets the mark, and forks have what came before it
        peaks[journal.pid] = max(peaks.get(journal.pid, 0), journal.usage.resident_peak)
    points = [(min(time_s, profile.wall_s), size) for time_s, size in totals]

    def add(time_s: float, parent_pid: int, peak: int, part: int) -> None:
        # Other processes may have come and gone meanwhile, which is for `add_joint_peak` to tell.
        parent = seen.get(parent_pid)
        beside = _least_around(parent.resident, time_s) if parent and parent.gone_by_s > time_s else 0
        if (total := max(peak, beside + part)) > _size_at(totals, time_s):
            points.append((time_s, total))

    told = {wait.pid: wait for wait in _with_own_peak(waits, journals, peaks)}
    for journal, process in zip(journals, profile.processes, strict=True):
        wait = None if journal.usage.successor else told.pop(journal.pid, None)
        peak = max(journal.usage.resident_peak, wait.peak_bytes if wait else 0)
        usage, parent = seen.get(journal.pid), seen.get(journal.parent_pid)
        if usage and journal.usage.successor and usage.last_seen_s > process.ended_s - _ROUNDING_S:
            usage = None  # what it shares and its mark are those of the next program
        if peak <= (usage.peak_bytes if usage else 0):
            continue
        if usage and usage.resident:
            part = peak - usage.counted_elsewhere_bytes
        elif _is_fork(journal):
            part = peak - peaks.get(journal.parent_pid, 0)
        else:
            part = peak - (parent.mapped_bytes if parent else 0)
        since_s = min(max(process.started_s, usage.last_seen_s if usage else 0), process.ended_s)
        time_s = (since_s + process.ended_s) / 2
        if part > _size_at(process.resident, time_s):
            bisect.insort(process.resident, (time_s, part))
        add(time_s, journal.parent_pid, peak, part)
    others = {}
    for ended_s, pid, parent_pid, peak in told.values():
        time_s = min(max(ended_s, 0), profile.wall_s)
        part = peak - (seen[pid].counted_elsewhere_bytes if pid in seen else 0)
        add(time_s, parent_pid, peak, part)
        others[time_s] = {pid: part}
    profile.resident = sorted(points)
    return others


def _with_own_peak(waits: Sequence[Wait], journals: Sequence[Journal], peaks: Mapping[int, int]) -> Iterator[Wait]:
    """The peak that a wait tells may be that of a child's child, or after an exec that of its parent."""
    is_plain_fork = {each.pid: _is_fork(each) and not (each.children or each.usage.successor) for each in journals}
    highest = max(peaks.values(), default=0)
    for wait in sorted(waits):
        if is_plain_fork.get(wait.pid) or wait.peak_bytes > highest * _WORTH_TRYING:
            highest = max(highest, wait.peak_bytes)
            yield wait


def add_joint_peak(profile: Profile) -> None:
    """Processes may have been at their highest together between two looks. Their own records of growth tell when."""
    times = [0, *(time_s for time_s, _ in profile.resident), profile.wall_s]
    stretches = list(zip(times, times[2:], strict=False))  # around each look, and each peak that was found afterwards
    highs: list[list[tuple[Process, int]]] = [[] for _ in stretches]
    for process in profile.processes if len(profile.processes) > 1 else ():
        first = max(bisect.bisect_left(times, process.started_s) - 2, 0)
        for index in range(first, min(bisect.bisect(times, process.ended_s), len(stretches))):
            highs[index].append((process, max(_sizes_within(process.resident, *stretches[index]))))
    bounds = {index: sum(size for _, size in its) for index, its in enumerate(highs)}
    peak, best = max((size for _, size in profile.resident), default=0), None
    for index in sorted(bounds, key=lambda index: -bounds[index])[:_MOST_STRETCHES_TRIED]:
        if bounds[index] > peak * _WORTH_TRYING:
            spans = [list(_spans(process, high, *stretches[index])) for process, high in highs[index]]
            if (found := _highest_sum(spans))[1] > peak:
                (time_s, peak), best = found, list(zip(highs[index], spans, strict=True))
    if best:
        bisect.insort(profile.resident, (time_s, peak))
        for (process, _), its in best:
            if size := sum(size for start_s, end_s, size in its if start_s <= time_s < end_s):
                bisect.insort(process.resident, (time_s, size))


def _spans(process: Process, high: int, start_s: float, end_s: float) -> Iterator[_Span]:
    """The least that its size can have been, within a stretch in which that reached `high`."""
    start_s, end_s = max(start_s, process.started_s), min(end_s, process.ended_s)
    growth = _growth(process)
    steps = [(time_s, size) for time_s, _, size in growth]
    base = max(min((size - _size_at(steps, time_s) for time_s, size in process.resident), default=0), 0)
    for since_s, until_s, size in [(start_s, growth[0][0] if growth else end_s, 0), *growth]:
        if max(since_s, start_s) < min(until_s, end_s):
            yield max(since_s, start_s), min(until_s, end_s), min(base + size, high)


def _growth(process: Process) -> list[_Span]:
    """The last of a climb may be recorded only as the memory is freed, long after it was touched."""
    levels = [replace(level) for level in process.resident_growth.footprint] if process.resident_growth else []
    for before, level in itertools.pairwise(levels):
        if level.end_bytes < before.end_bytes < level.max_bytes < 2 * before.end_bytes:
            before.end_bytes = level.max_bytes
    return list(Usage(process, levels).spans())


def _highest_sum(spans: Iterable[Sequence[_Span]]) -> Point:
    changes = sorted(it for a, b, size in itertools.chain(*spans) for it in ((a, size), (b, -size)))
    sums = itertools.accumulate(changes, lambda before, change: (change[0], before[1] + change[1]))
    return max(sums, key=lambda point: point[1], default=(0, 0))


def _sizes_within(points: Sequence[Point], start_s: float, end_s: float) -> list[int]:
    first, stop = (bisect.bisect(points, time_s, key=lambda point: point[0]) for time_s in (start_s, end_s))
    return [_size_at(points, start_s), *(size for _, size in points[first:stop])]


def divide_peak(
    profile: Profile, journals: Sequence[Journal], time_s: float, seen: Mapping[int, int]
) -> Iterator[Unrecorded]:
    """Set what each stack held at the run's peak, which need not be its own process's, and explain the rest.

    `seen` has the sizes at that time, which may be after a journal's end: freeing a large heap takes a while.
    """
    last = {journal.pid: journal for journal in journals}
    for journal, process in zip(journals, profile.processes, strict=True):
        if time_s <= process.ended_s:
            part = _size_at(process.resident, time_s)
        else:
            part = seen.get(journal.pid, 0) if last[journal.pid] is journal and not journal.usage.successor else 0
        if not process.resident_growth:
            yield Unrecorded("no-memory", resident_bytes=part)
            continue
        holdings, is_fork = process.resident_growth.holdings, _is_fork(journal)
        interpreter = 0 if is_fork else _interpreter_bytes(process)
        bucket = int((time_s - process.started_s) / process.bucket_s)
        at_own_peak, then = [each.at_peak_bytes for each in holdings], [_held(each, bucket) for each in holdings]
        # The time of a peak between two looks is only a guess.
        is_own_peak = part - interpreter >= sum(at_own_peak) - (sum(at_own_peak) - sum(then)) * _NEARER_THAN
        held = at_own_peak if is_own_peak else then
        share = min(part / max(sum(held), 1), 1)  # pages that it shares may count for another process
        for holding, size in zip(holdings, held, strict=True):
            holding.at_peak_bytes = int(size * share)
        rest = max(part - sum(held), 0)
        if is_fork:
            yield Unrecorded("copied", 0, rest)
        elif rest - interpreter < _LEAST_FOLLOWED_BYTES:
            yield Unrecorded("starting", 0, rest)
        else:
            yield from (Unrecorded("starting", 0, interpreter), Unrecorded("between-looks", 0, rest - interpreter))


def _interpreter_bytes(process: Process) -> int:
    """What it had before any line made it grow. The code that lines paged in is in their holdings."""
    parts, growth = process.resident_parts, process.resident_growth
    if not parts or not growth:
        return 0
    return max(parts.total_bytes - max((level.max_bytes for level in growth.footprint), default=0), 0)


def _is_fork(journal: Journal) -> bool:
    return journal.description.agent_pid != journal.pid


def _held(holding: Holding, bucket: int) -> int:
    level = next((each for each in reversed(holding.levels) if each.bucket <= bucket), None)
    return 0 if level is None else level.max_bytes if level.bucket == bucket else level.end_bytes


def sizes_at(seen: Mapping[int, ProcessUsage], time_s: float) -> dict[int, int]:
    """Each process's part of the resident size."""
    return {
        pid: _size_at(usage.resident, time_s) for pid, usage in seen.items() if time_s < usage.gone_by_s - _ROUNDING_S
    }


def _least_around(points: Sequence[Point], time_s: float) -> int:
    index = bisect.bisect(points, time_s, key=lambda point: point[0])
    return min((size for _, size in points[max(index - 1, 0) : index + 1]), default=0)


def _size_at(points: Sequence[Point], time_s: float) -> int:
    index = bisect.bisect(points, time_s, key=lambda point: point[0])
    return points[index - 1][1] if index else 0
