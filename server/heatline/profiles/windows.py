"""Cut a stretch of time out of a longer recording, given how that stood when the stretch began."""

import collections
from collections.abc import Container, Hashable, Iterator

from msgspec.structs import replace

from heatline.profiles.model import NO_STACK, Holding, Level, LiveMemory, Process, Profile, Sample


def since(profile: Profile, before: Profile | None, pid: int, start_s: float, wall_s: float) -> Profile:
    """What process `pid`, and the children that it started meanwhile, have added since `before`."""
    same_stack = _match_stacks(before, profile) if before else {}
    earlier = {(each.pid, each.started_s): each for each in before.processes} if before else {}
    family, processes = {pid}, []
    for process in profile.processes:
        if process.pid == pid or (process.parent_pid in family and process.started_s >= start_s):
            family.add(process.pid)
            if old := earlier.get((process.pid, process.started_s)):
                process = _subtract(process, old, same_stack, start_s)
            started_s = min(max(process.started_s - start_s, 0), wall_s)
            ended_s = wall_s if process.pid == pid else min(max(process.ended_s - start_s, started_s), wall_s)
            processes.append(replace(process, started_s=started_s, ended_s=ended_s))
    return replace(profile.without_totals(), wall_s=wall_s, paused_s=0, processes=processes)


def without_calls_from(profile: Profile, files: Container[str]) -> Profile:
    """Drop the costs of the code in `files`, and of all that it calls."""
    dropped: set[int] = set()
    for index, stack in enumerate(profile.stacks[1:], 1):
        if stack.parent in dropped or profile.functions[profile.frames[stack.frame].function].file in files:
            dropped.add(index)
    for process in profile.processes:
        process.samples = [sample for sample in process.samples if sample.stack not in dropped]
        for memory in process.memories():
            memory.holdings = [holding for holding in memory.holdings or () if holding.stack not in dropped]
    return profile


def _match_stacks(before: Profile, after: Profile) -> dict[int, int]:
    numbers: dict[Hashable, int] = {}

    def number_all(profile: Profile) -> list[int]:
        found = [NO_STACK]
        for stack in profile.stacks[1:]:
            frame = profile.frames[stack.frame]
            key = found[stack.parent], profile.functions[frame.function], frame.line
            found.append(numbers.setdefault(key, len(numbers) + 1))
        return found

    stack_of = {number: stack for stack, number in enumerate(number_all(after))}
    return {stack: stack_of[number] for stack, number in enumerate(number_all(before)) if number in stack_of}


def _subtract(process: Process, old: Process, same_stack: dict[int, int], start_s: float) -> Process:
    first_bucket = max(int((start_s - process.started_s) / process.bucket_s), 0)
    samples = list(_new_samples(process, old, same_stack, first_bucket))
    kept = replace(process, samples=samples, gpu_memory=None, resident_parts=None)
    if kept.holdings is not None:
        _subtract_memory(kept, old, same_stack, first_bucket)
    if kept.resident_growth:
        kept.resident_growth = replace(kept.resident_growth)
        _subtract_memory(kept.resident_growth, old.resident_growth or LiveMemory(), same_stack, first_bucket)
    return kept


def _subtract_memory(
    live: Process | LiveMemory, old: Process | LiveMemory, same_stack: dict[int, int], first_bucket: int
) -> None:
    held = {same_stack.get(holding.stack): _last(holding.levels) for holding in old.holdings or ()}

    def grown(holding: Holding) -> Holding:
        base = held.get(holding.stack, 0)
        levels = _above(holding.levels, base, first_bucket)
        return replace(holding, at_peak_bytes=max(holding.at_peak_bytes - base, 0), levels=levels)

    live.holdings = [each for each in map(grown, live.holdings or ()) if each.levels]
    live.footprint = _above(live.footprint, _last(old.footprint), first_bucket)


def _new_samples(process: Process, old: Process, same_stack: dict[int, int], first_bucket: int) -> Iterator[Sample]:
    widening = round(process.bucket_s / old.bucket_s)  # buckets merge as a recording goes on
    weights: collections.Counter[Hashable] = collections.Counter()
    counts: collections.Counter[Hashable] = collections.Counter()
    for each in old.samples:
        key = same_stack.get(each.stack), each.thread, each.metric, each.bucket // widening, each.inferred, each.exact
        weights[key] += each.weight
        counts[key] += each.count
    for each in process.samples:
        key = each.stack, each.thread, each.metric, each.bucket, each.inferred, each.exact
        weight, count = min(weights[key], each.weight), min(counts[key], each.count)
        weights[key] -= weight
        counts[key] -= count
        if each.weight > weight:
            bucket = max(each.bucket - first_bucket, 0)
            yield replace(each, bucket=bucket, weight=each.weight - weight, count=each.count - count)


def _last(levels: list[Level]) -> int:
    return levels[-1].end_bytes if levels else 0


def _above(levels: list[Level], base: int, first_bucket: int) -> list[Level]:
    return [
        Level(level.bucket - first_bucket, max(level.end_bytes - base, 0), max(level.max_bytes - base, 0))
        for level in levels
        if level.bucket >= first_bucket
    ]
