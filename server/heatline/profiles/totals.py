"""The kernel's totals for a run, and what the rows leave unexplained of them."""

import collections
import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from heatline.present.words import counted
from heatline.profiles import memory
from heatline.profiles.costs import CPU, Costs
from heatline.profiles.model import NO_STACK, KernelTotals, Level, Process, Profile, Unrecorded
from heatline.profiles.rows import Figures, UnattributedRow

_CAUSES = {
    "starting": "starting processes and interpreters",
    "exiting": "interpreters freeing their objects and exiting",
    "exiting-or-children": "interpreters exiting, and brief children that were not followed",
    "children": "child processes starting and exiting, and those that could not be followed",
    "cut-short": "the last moments of processes that were killed or were still running",
    "paused": "while recording was paused",
    "stopped": "after recording had stopped",
    "recorder": "Heatline's own recorder",
    "library-threads": "libraries' own threads, while no line was seen to use them",
    "no-python": "the interpreter outside any Python code, as when it compiles the program",
    "unrecorded": "not recorded, for no known reason",
}
_LEAST_S = 1e-4  # below this is rounding


def unattributed(profile: Profile, rows: Sequence[Figures]) -> list[UnattributedRow]:
    """`rows` are those of the lines and packages. With these, the costliest first, they make up the totals."""
    found = list(_without_stack(profile))
    unrecorded = list(map(_row_of, profile.unrecorded))
    if profile.kernel.cpu_s is not None:
        rest_s = max(profile.kernel.cpu_s - sum(row.cpu_s for row in (*rows, *found)), 0)
        # A few causes are estimates, so together they can come out a little too high.
        named_s = sum(row.cpu_s for row in unrecorded)
        for row in unrecorded if named_s > rest_s else ():
            row.unsplit_s = round(row.cpu_s * rest_s / named_s, 6)
        unrecorded.append(_row("unrecorded", round(max(rest_s - named_s, 0), 6)))
    found += [row for row in unrecorded if row.cpu_s > _LEAST_S or row.resident_at_peak_bytes]
    return sorted(found, key=lambda row: -row.cpu_s)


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


def _row(code: str, cpu_s: float | None = None) -> UnattributedRow:
    return UnattributedRow(code=code, cause=_CAUSES.get(code, code), unsplit_s=cpu_s)


def _row_of(part: Unrecorded) -> UnattributedRow:
    row = _row(part.code, part.cpu_s)
    row.file, row.line, row.resident_at_peak_bytes = part.file, part.line, part.resident_bytes or None
    if part.code == "not-followed":
        children = counted(part.processes, "child process")
        row.cause = f"{part.program}{': ' * bool(part.program)}{children} that could not be followed"
    return row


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
    for code, costs in by_code.items():
        if costs.total(CPU):
            costs.fill(row := _row(code), measured, profile.wall_s)
            yield row
