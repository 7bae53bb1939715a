"""The run's resident size over time: what the owner saw, and the peaks that processes reached after its last look."""

import bisect
from collections.abc import Iterator, Mapping, Sequence

from heatline.agent.journal.reader import Journal
from heatline.profiles.model import Holding, Profile, Unrecorded
from heatline.record.process.monitor import Point, ProcessUsage

_ROUNDING_S = 0.001


def add_last_peaks(
    profile: Profile,
    journals: Sequence[Journal],
    seen: Mapping[int, ProcessUsage],
    totals: Sequence[Point],
    largest_bytes: int,
) -> None:
    """Set `profile.resident`. `largest_bytes` is the kernel's word for the highest peak of any one process, or 0."""
    peaks = {pid: usage.peak_bytes for pid, usage in seen.items()}
    peaks |= {journal.pid: journal.usage.resident_peak for journal in journals if journal.usage.resident_peak}
    points = [(min(time_s, profile.wall_s), size) for time_s, size in totals]
    for journal, process in zip(journals, profile.processes, strict=True):
        peak, usage = journal.usage.resident_peak, seen.get(journal.pid)
        if usage and usage.resident:
            if peak <= usage.peak_bytes:
                continue
            part, counted = peak - usage.counted_elsewhere_bytes, _size_at(usage.resident, process.ended_s)
        else:
            is_fork, parent = journal.description.agent_pid != journal.pid, seen.get(journal.parent_pid)
            inherited = peaks.get(journal.parent_pid, 0) if is_fork else parent.mapped_bytes if parent else 0
            part, counted = peak - inherited, 0
        if not peak:
            continue
        time_s = round((max(process.started_s, usage.last_seen_s if usage else 0) + process.ended_s) / 2, 3)
        time_s = min(time_s, process.ended_s)
        # The others are taken at the lower of the looks before and after.
        others = _size_at(totals, time_s) - counted
        if (following := bisect.bisect(totals, (process.ended_s, 0))) < len(totals):
            others = min(others, totals[following][1])
        if part > counted:
            bisect.insort(process.resident, (time_s, part))
        if (total := max(peak, others + part)) > _size_at(totals, time_s):
            points.append((time_s, total))
    if largest_bytes > max((size for _, size in points), default=0):
        points.append((profile.wall_s, largest_bytes))
    profile.resident = sorted(points)


def divide_peak(profile: Profile, journals: Sequence[Journal], time_s: float) -> Iterator[Unrecorded]:
    """Set what each stack held at the run's peak, which need not be its own process's, and explain the rest."""
    for journal, process in zip(journals, profile.processes, strict=True):
        is_alive = process.started_s <= time_s <= process.ended_s + _ROUNDING_S
        part = _size_at(process.resident, time_s) if is_alive else 0
        if not process.resident_growth:
            yield Unrecorded("no-memory", resident_bytes=part)
            continue
        holdings, parts = process.resident_growth.holdings, process.resident_parts
        is_fork = journal.description.agent_pid != journal.pid
        interpreter = parts.earlier_bytes + parts.code_bytes if parts and not is_fork else 0
        bucket = int((time_s - process.started_s) / process.bucket_s)
        at_own_peak, then = [each.at_peak_bytes for each in holdings], [_held(each, bucket) for each in holdings]
        # The time of a peak between two looks is only a guess.
        held = min(at_own_peak, then, key=lambda sizes: abs(interpreter + sum(sizes) - part))
        share = min(part / max(sum(held), 1), 1)  # pages that it shares may count for another process
        for holding, size in zip(holdings, held, strict=True):
            holding.at_peak_bytes = int(size * share)
        rest = max(part - sum(held), 0)
        yield (
            Unrecorded("copied", resident_bytes=rest) if is_fork else Unrecorded("starting", 0, min(rest, interpreter))
        )


def _held(holding: Holding, bucket: int) -> int:
    level = next((each for each in reversed(holding.levels) if each.bucket <= bucket), None)
    return 0 if level is None else level.max_bytes if level.bucket == bucket else level.end_bytes


def sizes_at(seen: Mapping[int, ProcessUsage], time_s: float) -> dict[int, int]:
    """Each process's part of the resident size."""
    return {
        pid: _size_at(usage.resident, time_s) for pid, usage in seen.items() if time_s < usage.gone_by_s - _ROUNDING_S
    }


def _size_at(points: Sequence[Point], time_s: float) -> int:
    index = bisect.bisect(points, time_s, key=lambda point: point[0])
    return points[index - 1][1] if index else 0
