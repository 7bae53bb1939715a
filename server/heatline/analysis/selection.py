"""Narrow a profile: by the names of its parts, or to what is selected in the page, as `web/profile/slice.js` does."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from heatline.analysis import ranges
from heatline.analysis.hosts import NodeNames
from heatline.errors import HeatlineError
from heatline.present.words import some_of
from heatline.profiles import memory
from heatline.profiles import scope as scopes
from heatline.profiles.costs import seconds_by_thread
from heatline.profiles.model import (
    BUCKET_PARTS,
    NO_STACK,
    Frame,
    Holding,
    Level,
    LiveMemory,
    Metric,
    Process,
    Profile,
    Sample,
    Thread,
)

FrameName = tuple[str, str, int]
"""File, function, and the function's first line or, in a graph by line, the frame's own."""


class FramePath(Struct, frozen=True, kw_only=True):
    """A box of the flame graph, by the boxes that lead to it and the options that the graph was drawn with."""

    path: tuple[FrameName, ...]
    inverted: bool = False
    folded: bool = False
    by_line: bool = False


class Lane(Struct, frozen=True, array_like=True):
    node: str
    pid: int
    thread: int | None  # None for the whole process


class Selection(Struct, frozen=True, kw_only=True):
    """It names no index, so it holds for later snapshots of a running program."""

    range: tuple[float, float] | None = None  # a time bucket is inside if its middle is
    lanes: tuple[Lane, ...] = ()  # empty means all
    frame: FramePath | None = None


def select(
    profile: Profile,
    *,
    pids: Sequence[int | str] = (),
    threads: Sequence[str] = (),
    nodes: Sequence[str] = (),
    workers: Sequence[str] = (),
) -> Profile:
    """Keep what matches one of each list; an empty list matches all.

    A process or a thread is named by its id or its name, and a pool's threads also by their common prefix. A node is
    also named by its host, and a worker by its rank or process id alone.
    """
    processes = _only_named(profile.processes, "node", nodes, lambda each: (each.node or each.host, each.host))
    processes = _only_named(processes, "worker", workers, _worker_names)
    processes = _only_named(processes, "process", list(map(str, pids)), lambda each: (str(each.pid), each.name))
    if threads:
        kept = {id(thread) for wanted in threads for thread in _threads_named(processes, wanted)}
        processes = [_only_threads(each, lambda thread: id(thread) in kept) for each in processes]
    chosen = {"node": nodes, "worker": workers, "process": pids, "thread": threads}
    parts = [f"{kind} {' or '.join(map(str, names))}" for kind, names in chosen.items() if names]
    profile = profile.without_totals() if parts else profile
    return replace(profile, processes=processes, narrowed_to=" of ".join(reversed(parts)) or profile.narrowed_to)


def narrow(profile: Profile, selection: Selection) -> Profile:
    """The part of `profile` that is selected. With a range, time counts from the range's first bucket."""
    processes, wall_s = profile.processes, profile.wall_s
    if selection.lanes:
        nodes = NodeNames(profile)
        processes = [kept for each in processes if (kept := _only_lanes(each, nodes.of(each), selection.lanes))]
    if selection.range:  # while each thread still has all of its time
        processes = [ranges.fitted(process, *selection.range) for process in processes]
    if selection.frame:
        stacks = _stacks_through(profile, selection.frame)
        processes = [_only_stacks(process, stacks) for process in processes]
    if selection.range:
        processes = [kept for process in processes if (kept := _only_range(process, *selection.range))]
        origin = min((process.started_s for process in processes), default=0)
        processes = [_earlier(process, origin) for process in processes]
        wall_s = max((process.ended_s for process in processes), default=0)
    if selection != Selection():  # the driver's gauges, like the kernel's totals, are of the whole run
        profile = replace(profile.without_totals(), devices=[])
    return replace(profile, processes=processes, wall_s=wall_s)


def _only_lanes(process: Process, node: str, lanes: Sequence[Lane]) -> Process | None:
    wanted = {lane.thread for lane in lanes if (lane.node, lane.pid) == (node, process.pid)}
    if None in wanted:
        return process
    has_any = any(thread.id in wanted for thread in process.threads)
    return _only_threads(process, lambda thread: thread.id in wanted) if has_any else None


def _only_threads(process: Process, is_wanted: Callable[[Thread], bool]) -> Process:
    kept = {index for index, thread in enumerate(process.threads) if is_wanted(thread)}
    samples = [sample for sample in process.samples if sample.thread in kept]
    # Live memory belongs to a process, so for a thread it is not measured.
    return replace(process, samples=samples, holdings=None, gpu_memory=None, resident_growth=None, resident_parts=None)


def _only_named(
    processes: list[Process], kind: str, wanted: Sequence[str], names_of: Callable[[Process], Sequence[str]]
) -> list[Process]:
    """A process's first name is the one to suggest."""
    kept = [process for process in processes if not wanted or not set(wanted).isdisjoint(names_of(process))]
    if missing := set(wanted).difference(*map(names_of, kept)):
        known = dict.fromkeys(name for process in processes for name in names_of(process)[:1] if name)
        remedy = f"choose from: {some_of(known, 20)}" if known else "it is not of a cluster job"
        raise HeatlineError("bad-selection", f"the profile has no {kind} {min(missing)}", remedy)
    return kept


def _threads_named(processes: list[Process], wanted: str) -> list[Thread]:
    """A pool's prefix counts only if it is no thread's whole name."""
    named = [(it, (str(it.id), it.name, *it.other_names)) for each in processes for it in each.threads]
    in_pool = re.compile(rf"{re.escape(wanted)}_\d+").fullmatch
    found = [thread for thread, names in named if wanted in names]
    if found := found or [thread for thread, names in named if any(map(in_pool, names))]:
        return found
    sampled = (each.threads[index] for each in processes for index in seconds_by_thread(each))
    known = some_of([f"{thread.name!r} ({thread.id})" for thread in sampled if thread.id], 20)
    raise HeatlineError("bad-selection", f"the profile has no thread {wanted!r}", f"choose from: {known}")


def _worker_names(process: Process) -> Sequence[str]:
    return (process.worker, process.worker.rpartition(" ")[2]) if process.worker else ()


def _stacks_through(profile: Profile, box: FramePath) -> set[int]:
    own = [scopes.includes_function(profile.scope, function) for function in profile.functions]

    def name(frame: Frame) -> FrameName:
        function = profile.functions[frame.function]
        return function.file, function.name, frame.line if box.by_line else function.first_line

    # For each stack, the names at the end of it from which the graph grows, as far as the path reaches.
    ends: list[tuple[FrameName, ...]] = [()]
    in_library = [False]
    for stack in profile.stacks[NO_STACK + 1 :]:
        frame, end = profile.frames[stack.frame], ends[stack.parent]
        in_library.append(not own[frame.function])
        if not (box.folded and in_library[-1] and in_library[stack.parent]):
            end = ((name(frame), *end) if box.inverted else (*end, name(frame)))[: len(box.path)]
        ends.append(end)
    return {index for index, end in enumerate(ends) if end == box.path}


def _only_stacks(process: Process, stacks: set[int]) -> Process:
    samples = [sample for sample in process.samples if sample.stack in stacks]
    kept, memories = _copy(process, samples=samples, resident=[])
    for live in memories:
        live.holdings = [holding for holding in live.holdings or () if holding.stack in stacks]
        live.footprint = memory.combine(kept, live.holdings, _highest(live.footprint).max_bytes).levels
    return kept


def _only_range(process: Process, start_s: float, end_s: float) -> Process | None:
    first, stop = ranges.buckets(process, start_s, end_s)
    started_s = process.started_s + first * process.bucket_s
    ended_s = min(process.started_s + stop * process.bucket_s, process.ended_s)
    if first >= stop or started_s > ended_s:
        return None
    samples = [replace(each, bucket=each.bucket - first) for each in process.samples if first <= each.bucket < stop]
    resident = [(time, size) for time, size in process.resident if started_s <= time <= ended_s]
    kept, memories = _copy(process, started_s=started_s, ended_s=ended_s, samples=samples, resident=resident)
    for live in memories:
        _clip_memory(live, first, stop)
        # An empty sample keeps the row of a line that only holds what it allocated earlier.
        samples += [Sample(holding.stack, 0, Metric.ALLOC_NATIVE, 0, 0, 0) for holding in live.holdings or ()]
    return kept


def _copy(process: Process, **changes: object) -> tuple[Process, list[Process | LiveMemory]]:
    """A changed copy, with its accounts of live memory, which are its own to change."""
    kept = replace(process, resident_parts=None, **changes)
    kept.resident_growth = kept.resident_growth and replace(kept.resident_growth)
    if kept.gpu_memory:
        # PyTorch's counters know no stacks.
        kept.gpu_memory = replace(kept.gpu_memory, torch_allocated=[], torch_reserved=[])
    return kept, kept.memories()


def _clip_memory(live: Process | LiveMemory, first: int, stop: int) -> None:
    has_true_peak = first <= _highest(live.footprint).bucket < stop
    live.footprint = _clip(live.footprint, first, stop)
    peak = _highest(live.footprint).bucket

    def at_peak(holding: Holding, levels: list[Level]) -> int:
        return holding.at_peak_bytes if has_true_peak else _highest(_clip(levels, peak, peak + 1)).max_bytes

    clipped = ((holding, _clip(holding.levels, first, stop)) for holding in live.holdings or ())
    live.holdings = [Holding(holding.stack, at_peak(holding, levels), levels) for holding, levels in clipped if levels]


def _clip(levels: Sequence[Level], first: int, stop: int) -> list[Level]:
    """The levels of these buckets, counted from the first, with what was already held when it began."""
    kept = [replace(each, bucket=each.bucket - first) for each in levels if first <= each.bucket < stop]
    held = next((level.end_bytes for level in reversed(levels) if level.bucket < first), 0)
    if held and kept and kept[0].bucket == 0:
        kept[0].lead = 0
    elif held:
        kept.insert(0, Level(0, held, held, tail=BUCKET_PARTS - 1))
    return kept


def _highest(levels: Sequence[Level]) -> Level:
    return max(levels, key=lambda level: level.max_bytes, default=Level(0, 0, 0))


def _earlier(process: Process, seconds: float) -> Process:
    resident = [(time - seconds, size) for time, size in process.resident]
    return replace(process, started_s=process.started_s - seconds, ended_s=process.ended_s - seconds, resident=resident)
