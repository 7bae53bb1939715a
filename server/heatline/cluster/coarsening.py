"""Widen a process's time buckets, so that very many processes fit into one profile. No total or peak changes."""

from heatline.errors import Notice
from heatline.profiles.model import BUCKET_PARTS, Level, Process, Sample

NOTICE = Notice("coarsened", "The timeline is coarser than it was recorded, to keep the profile small.")

_MOST_RECORDS = 2_000_000  # samples and memory levels, of all processes together
_FEWEST_BUCKETS = 8  # what judging a leak needs
_NOTHING_HELD = Level(-1, 0, 0)


def coarsen(process: Process, *, among: int) -> bool:
    """Make it fit as one among so many processes. Returns whether it had to, and could."""
    changed, most_records = False, max(_MOST_RECORDS // among, 1)
    while (records := _count_records(process)) > most_records and _count_buckets(process) >= 2 * _FEWEST_BUCKETS:
        # At best, the records shrink by the factor; going there at once spares a pass for each doubling.
        factor = min(-(-records // most_records), _count_buckets(process) // _FEWEST_BUCKETS)
        _widen(process, factor)
        changed = True
    return changed


def _count_buckets(process: Process) -> int:
    return int((process.ended_s - process.started_s) / process.bucket_s)


def _count_records(process: Process) -> int:
    return len(process.samples) + sum(map(len, _level_lists(process)))


def _level_lists(process: Process) -> list[list[Level]]:
    lists = [memory.footprint for memory in process.memories()]
    lists += [holding.levels for memory in process.memories() for holding in memory.holdings or ()]
    if gpu := process.gpu_memory:
        lists += [gpu.torch_allocated, gpu.torch_reserved]
    return lists


def _widen(process: Process, factor: int) -> None:
    process.bucket_s *= factor
    merged: dict[tuple[int, ...], Sample] = {}
    for sample in process.samples:
        sample.bucket //= factor
        key = (sample.stack, sample.thread, sample.metric, sample.bucket, sample.inferred, sample.exact)
        if (known := merged.setdefault(key, sample)) is not sample:
            known.weight += sample.weight
            known.count += sample.count
    process.samples = list(merged.values())
    for levels in _level_lists(process):
        _widen_levels(levels, factor)
    stretches = (process.resident[at : at + factor] for at in range(0, len(process.resident), factor))
    process.resident = [max(points, key=lambda point: point[1]) for points in stretches]


def _widen_levels(levels: list[Level], factor: int) -> None:
    wide: list[Level] = []
    last = _NOTHING_HELD
    for level in levels:
        level.bucket, earlier = divmod(level.bucket, factor)
        level.lead = (earlier * BUCKET_PARTS + level.lead) // factor
        level.tail = ((factor - 1 - earlier) * BUCKET_PARTS + level.tail) // factor
        if level.bucket == last.bucket:
            last.end_bytes, last.tail = level.end_bytes, level.tail
            if level.max_bytes > last.max_bytes:
                last.max_bytes = level.max_bytes
        else:
            if last.end_bytes > level.max_bytes:
                level.max_bytes = last.end_bytes
            wide.append(last := level)
    levels[:] = wide
