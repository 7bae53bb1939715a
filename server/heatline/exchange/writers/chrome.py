"""Chrome's trace events, for Perfetto and the DevTools.

A profile knows how long each stack ran in each time bucket, but not in which order. So a bucket's stacks are laid side
by side: every length is measured, and a position is right to about a bucket.
"""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from heatline.errors import HeatlineError
from heatline.exchange.quantities import Quantity
from heatline.exchange.writers.naming import call_paths, frame_table, process_title
from heatline.profiles.model import Function, Process, Profile, Sample

Event = dict[str, Any]
CallPath = tuple[int, ...]

_NOTE = "Sampled: lengths are measured, but the order of calls within a time bucket is not."
_LONGEST_BRIDGED_GAP_NS = 30_000_000  # waiting is sampled every 10 ms or so, which leaves short buckets empty


def encode(profile: Profile, quantity: Quantity) -> bytes:
    if quantity.unit != "nanoseconds":
        raise HeatlineError(
            "usage", f"a Chrome trace shows time, not {quantity.title}", "export that in another format"
        )
    frames, path = frame_table(profile), call_paths(profile)
    events: list[Event] = []
    for pid, process in zip(_distinct_pids(profile.processes), profile.processes, strict=True):
        events.append(_metadata("process_name", pid, 0, process_title(process)))
        for index, samples in quantity.by_thread(process).items():
            thread = process.threads[index]
            events.append(_metadata("thread_name", pid, thread.id, thread.name))
            slices = sorted(_slices(_layout(process, samples, path)), key=lambda each: (each[0], -each[1], each[2]))
            for start, end, _, frame in slices:
                events.append({**_call(*frames[frame]), "pid": pid, "tid": thread.id, "ts": start, "dur": end - start})
        events += _counters(profile, process, pid)
    about = {"program": profile.program, "quantity": quantity.title, "note": _NOTE}
    return msgspec.json.encode({"traceEvents": events, "displayTimeUnit": "ms", "otherData": about})


def _distinct_pids(processes: Sequence[Process]) -> Iterator[int]:
    """Two nodes, or two images of one process, can have the same."""
    unused, seen = itertools.count(max(process.pid for process in processes) + 1), set()
    for process in processes:
        yield next(unused) if process.pid in seen else process.pid
        seen.add(process.pid)


def _layout(process: Process, samples: list[Sample], path: Callable[[int], CallPath]) -> Iterator[tuple[int, CallPath]]:
    """Each time in microseconds at which the thread's stack changes, with the new stack."""
    now_ns: int | None = None
    for bucket, its_samples in itertools.groupby(samples, lambda sample: sample.bucket):
        start_ns = round((process.started_s + bucket * process.bucket_s) * 1e9)
        if now_ns is None or start_ns - now_ns > _LONGEST_BRIDGED_GAP_NS:
            if now_ns is not None:
                yield now_ns // 1000, ()
            now_ns = start_ns
        weights: collections.Counter[CallPath] = collections.Counter()
        for sample in its_samples:
            weights[path(sample.stack)] += sample.weight
        for frames, weight in sorted(weights.items()):
            yield now_ns // 1000, frames
            now_ns += weight
    yield (now_ns or 0) // 1000, ()


def _slices(changes: Iterator[tuple[int, CallPath]]) -> Iterator[tuple[int, int, int, int]]:
    """Start, end, depth and frame. A frame that stays on the stack stays one slice."""
    opened: list[tuple[int, int]] = []  # frame, start
    for time, frames in changes:
        kept = 0
        while kept < min(len(opened), len(frames)) and opened[kept][0] == frames[kept]:
            kept += 1
        while len(opened) > kept:
            frame, start = opened.pop()
            if time > start:
                yield start, time, len(opened), frame
        opened += ((frame, time) for frame in frames[kept:])


def _call(function: Function, line: int) -> Event:
    category = "native" if function.native else "python"
    return {"ph": "X", "name": function.name, "cat": category, "args": {"file": function.file, "line": line}}


def _metadata(kind: str, pid: int, tid: int, name: str) -> Event:
    return {"ph": "M", "name": kind, "cat": "__metadata", "pid": pid, "tid": tid, "ts": 0, "args": {"name": name}}


def _counters(profile: Profile, process: Process, pid: int) -> Iterator[Event]:
    footprint = [] if "footprint_timeline" in profile.unmeasured else process.footprint
    allocated = [(process.started_s + level.bucket * process.bucket_s, level.max_bytes) for level in footprint]
    for name, points in (("Allocated memory", allocated), ("Resident memory", process.resident)):
        for time_s, size in points:
            place = {"pid": pid, "tid": 0, "ts": round(time_s * 1e6)}
            yield {"ph": "C", "name": name, "cat": "memory", **place, "args": {"bytes": size}}
