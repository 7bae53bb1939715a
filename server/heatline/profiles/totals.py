"""The kernel's totals for a run, and what the rows leave unexplained of them."""

import collections
import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from heatline.present.words import counted
from heatline.profiles import memory
from heatline.profiles.costs import Costs
from heatline.profiles.model import NO_STACK, KernelTotals, Level, Process, Profile, Unrecorded
from heatline.profiles.rows import Figures, UnattributedRow

_CAUSES = {
    "starting": "starting processes and interpreters, with the recorder in each",
    "exiting": "interpreters freeing their objects and exiting",
    "exiting-or-children": "interpreters exiting, and brief children that were not followed",
    "children": "child processes starting and exiting, and those that could not be followed",
    "not-followed": "that could not be followed",
    "copied": "pages that forked processes copied from their parents, as reference counts make them do",
    "between-looks": "memory that grew between the recorder's looks, or after its last one",
    "no-memory": "processes whose memory was not recorded by line",
    "earlier": "what the process held already",
    "cut-short": "the last moments of processes that were killed or were still running",
    "paused": "while recording was paused",
    "stopped": "after recording had stopped",
    "recorder": "Heatline's own recorder",
    "unseen-threads": "threads that the portable recorder does not see: its own, libraries' own, and very brief ones",
    "library-threads": "libraries' own threads, while no line was seen to use them",
    "no-python": "the interpreter outside any Python code, as when it compiles the program",
    "unrecorded": "not recorded, for no known reason",
}
_LEAST_S, _LEAST_BYTES = 1e-4, 4096  # less is only rounding


def unattributed(profile: Profile, rows: Sequence[Figures]) -> list[UnattributedRow]:
    """`rows` are those of the lines and packages. With these, the costliest first, they make up the totals."""
    recorded = list(_without_stack(profile))
    parts, kernel = profile.unrecorded, profile.kernel
    rest_s = max((kernel.cpu_s or 0) - sum(row.cpu_s for row in (*rows, *recorded)), 0)
    held = sum(row.resident_at_peak_bytes or 0 for row in (*rows, *recorded))
    rest_bytes = max((kernel.peak_resident_bytes or 0) - held, 0)
    times = _fitted([part.cpu_s for part in parts], rest_s)
    sizes = _fitted([part.resident_bytes for part in parts], rest_bytes)
    found = recorded
    for part, cpu_s, size in zip([*parts, Unrecorded("unrecorded")], times, sizes, strict=True):
        if cpu_s >= _LEAST_S or size >= _LEAST_BYTES:
            found.append(row := _row_of(part))
            row.unsplit_s = None if kernel.cpu_s is None else round(cpu_s, 6)
            row.resident_at_peak_bytes = None if kernel.peak_resident_bytes is None else int(size)
    return sorted(found, key=lambda row: (-row.cpu_s, -(row.resident_at_peak_bytes or 0)))


def _fitted(parts: Sequence[float], whole: float) -> list[float]:
    """The parts, and then what they leave. Some are estimates, so together they can come out a little too high."""
    share = min(whole / (sum(parts) or 1), 1)
    return [*(part * share for part in parts), max(whole - sum(parts), 0)]


def add_up(merged: Profile, parts: Sequence[Profile]) -> None:
    """Nobody saw the parts' resident sizes at one moment, so several have no peak."""
    if len(parts) == 1:
        merged.kernel, merged.unrecorded, merged.resident = parts[0].kernel, parts[0].unrecorded, parts[0].resident
    elif all(part.kernel.cpu_s is not None for part in parts):
        merged.kernel = KernelTotals(cpu_s=sum(part.kernel.cpu_s or 0 for part in parts))
        merged.unrecorded = joined([replace(each, resident_bytes=0) for part in parts for each in part.unrecorded])


def resident_timeline(profile: Profile) -> list[int] | None:
    """The highest resident size in each of equal slices of the run."""
    if not profile.resident:
        usages = [_resident_usage(process) for process in profile.processes if process.resident]
        return memory.timeline(usages, profile.wall_s) if usages else None
    return memory.slices([*profile.resident, (profile.wall_s, 0)], profile.wall_s)


def _resident_usage(process: Process) -> memory.Usage:
    sizes: dict[int, list[int]] = collections.defaultdict(list)
    for time, size in process.resident:
        sizes[max(0, int((time - process.started_s) / process.bucket_s))].append(size)
    return memory.Usage(process, [Level(bucket, sizes[bucket][-1], max(sizes[bucket])) for bucket in sorted(sizes)])


def _row_of(part: Unrecorded) -> UnattributedRow:
    cause = _CAUSES.get(part.code, part.code)
    if part.code == "not-followed":
        cause = f"{part.program}{': ' * bool(part.program)}{counted(part.processes, 'child process')} {cause}"
    return UnattributedRow(code=part.code, cause=cause, file=part.file, line=part.line)


def joined(parts: Sequence[Unrecorded]) -> list[Unrecorded]:
    """One for each cause."""
    found: dict[Unrecorded, Unrecorded] = {}
    for part in parts:
        cause = replace(part, cpu_s=0, resident_bytes=0, processes=0)
        sum_ = found.get(cause, cause)
        found[cause] = replace(
            part,
            cpu_s=round(sum_.cpu_s + part.cpu_s, 6),
            resident_bytes=sum_.resident_bytes + part.resident_bytes,
            processes=sum_.processes + part.processes,
        )
    return list(found.values())


def _without_stack(profile: Profile) -> Iterator[UnattributedRow]:
    by_code: dict[str, Costs] = collections.defaultdict(Costs)
    for sample in itertools.chain.from_iterable(process.samples for process in profile.processes):
        if sample.stack == NO_STACK:
            by_code["library-threads" if sample.inferred else "no-python"].add_sample(sample)
    measured = {metric for process in profile.processes for metric in process.measured}
    growths = [process.resident_growth for process in profile.processes if process.resident_growth]
    held = sum(each.at_peak_bytes for growth in growths for each in growth.holdings if each.stack == NO_STACK)
    for code in ("library-threads", "no-python"):
        row = _row_of(Unrecorded(code))
        by_code[code].fill(row, measured, profile.wall_s)
        row.resident_at_peak_bytes = held * (code == "no-python") if growths else None
        if row.cpu_s or row.resident_at_peak_bytes:
            yield row
