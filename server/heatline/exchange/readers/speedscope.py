"""speedscope's format, as py-spy, pyinstrument and others write it."""

import collections
import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from heatline.errors import HeatlineError, Notice
from heatline.exchange.readers import new_process
from heatline.exchange.readers.speedscope_frames import FrameEntries, FrameEntry
from heatline.present.units import printable
from heatline.profiles.model import NO_STACK, Index, Metric, Process, Profile, Sample, Scope, Stack, Thread
from heatline.profiles.numbering import Tables

MARK, KEY = '"profiles"', "profiles"

_NANOSECONDS = {"seconds": 1e9, "milliseconds": 1e6, "microseconds": 1e3, "nanoseconds": 1.0}
_PYINSTRUMENT_INTERVAL_NS = 1e6  # its default; the file does not say
_LONGEST_RUN_NS = 1e18
_THREAD_TITLE = re.compile(r'(?:Process (\d{1,18}) )?Thread (0x[0-9A-Fa-f]{1,15}|\d{1,18}) "(.*)"', re.DOTALL)
_WHAT_TOOLS_SAMPLE = {
    "py-spy": (
        "py-spy samples running threads or, with --idle, all of them. It does not tell Python, native and waiting time "
        "apart, and measures no memory."
    ),
    "pyinstrument": (
        "pyinstrument measures one thread's elapsed time by function, so a function's time stands on its first line. "
        "It does not tell Python, native and waiting time apart, and measures no memory."
    ),
}
_OTHER_TOOLS = "A speedscope file does not tell Python, native and waiting time apart, and this one gives no memory."

_Value = Annotated[float, Meta(ge=0, le=1e19)]


class _Event(Struct):
    type: Literal["O", "C"]
    at: _Value
    frame: Index


class _Track(Struct, kw_only=True):
    """What speedscope calls a profile: usually one thread."""

    type: Literal["sampled", "evented"]
    unit: str
    name: str = ""
    start: float | None = msgspec.field(default=None, name="startValue")
    end: float | None = msgspec.field(default=None, name="endValue")
    samples: list[list[Index]] = []
    weights: list[_Value] = []
    events: list[_Event] = []


class _Shared(Struct):
    frames: list[FrameEntry]


class _File(Struct):
    shared: _Shared
    profiles: list[_Track]
    exporter: str | None = None


def read(document: dict[str, Any], path: Path) -> Profile:
    """Raises ValueError or ValidationError if the document contradicts the format."""
    file = msgspec.convert(document, _File, strict=False)
    tracks = [track for track in file.profiles if track.unit in _NANOSECONDS]
    if not any(track.samples or track.events for track in tracks):
        units = sorted({track.unit for track in file.profiles} - _NANOSECONDS.keys())
        what = f"only figures of the unit {', '.join(map(repr, units))}" if units else "no samples"
        raise HeatlineError(
            "no-samples", f"{path} has {what}, and Heatline reads time from it", "record a longer run, in units of time"
        )
    tool = (file.exporter or "").partition("@")[0][:40] or "an unnamed tool"
    frames = FrameEntries(file.shared.frames, path)
    elapsed_s = _elapsed_s(tracks)
    profile = Profile(program=printable(path.name), started_at=0, wall_s=elapsed_s or 0, exit_code=None, scope=Scope())
    profile.origin, profile.unmeasured = tool, ["inferred_s"] if elapsed_s else ["inferred_s", "wall_s"]
    tables = Tables(profile)
    numbers = frames.number(tables)
    processes: dict[int, Process] = {}
    for track in tracks:
        pid, thread = _identify(track, sum(len(process.threads) for process in processes.values()))
        process = processes.setdefault(pid, new_process(profile, pid, [Metric.UNSPLIT]))
        process.threads.append(thread)
        weights: dict[int, float] = collections.defaultdict(float)
        counts: dict[int, float] = collections.defaultdict(float)
        for stack, weight in _weighed_stacks(track, numbers, tables):
            weights[stack] += (weight := weight * _NANOSECONDS[track.unit])
            counts[stack] += 1 if track.type == "sampled" else weight / _PYINSTRUMENT_INTERVAL_NS
        if sum(weights.values()) > _LONGEST_RUN_NS:
            raise ValueError("its times add up to decades")
        process.samples += [
            Sample(stack, len(process.threads) - 1, Metric.UNSPLIT, 0, round(weight), max(round(counts[stack]), 1))
            for stack, weight in weights.items()
            if weight
        ]
        profile.wall_s = max(profile.wall_s, sum(weights.values()) / 1e9)
    profile.processes = list(processes.values())
    profile.warn(Notice("foreign-profile", f"Recorded by {tool}. {_WHAT_TOOLS_SAMPLE.get(tool, _OTHER_TOOLS)}"))
    frames.add_sources(profile)
    for process in profile.processes:  # the name and length of the run are known only now
        process.name, process.ended_s, process.bucket_s = profile.program, profile.wall_s, profile.wall_s or 1
    return profile


def _elapsed_s(tracks: Sequence[_Track]) -> float | None:
    """Only events lie on a time axis. A sampled track ends at the sum of its weights, whatever the clock said."""
    starts_ns, ends_ns = [], []
    for track in tracks:
        if track.type != "evented" or track.start is None or track.end is None:
            return None
        starts_ns.append(track.start * _NANOSECONDS[track.unit])
        ends_ns.append(track.end * _NANOSECONDS[track.unit])
    elapsed_ns = max(ends_ns) - min(starts_ns)
    return elapsed_ns / 1e9 if 0 < elapsed_ns <= _LONGEST_RUN_NS else None


def _identify(track: _Track, position: int) -> tuple[int, Thread]:
    """Other titles are not kept: pyinstrument's holds the program's arguments."""
    if title := _THREAD_TITLE.fullmatch(track.name):
        return int(title[1] or 0), Thread(int(title[2], 16 if "x" in title[2] else 10), title[3] or "thread")
    return 0, Thread(position, "thread")


def _weighed_stacks(track: _Track, frames: Sequence[int | None], tables: Tables) -> Iterator[tuple[int, float]]:
    def on_top(stack: int, entry: int) -> int:
        if entry >= len(frames):
            raise ValueError("a sample names no frame")
        frame = frames[entry]
        return stack if frame is None else tables.stack(Stack(stack, frame))

    if len(track.samples) != len(track.weights):
        raise ValueError("it has not one weight for each sample")
    known: dict[tuple[int, ...], int] = {}
    for entries, weight in zip(map(tuple, track.samples), track.weights, strict=True):
        if entries not in known:
            known[entries] = functools.reduce(on_top, entries, NO_STACK)
        yield known[entries], weight

    opened: list[tuple[int, int]] = []  # entry, stack
    latest = 0.0
    for event in track.events:
        if event.at < latest:
            raise ValueError("its events go back in time")
        if opened:
            yield opened[-1][1], event.at - latest
        latest = event.at
        if event.type == "O":
            opened.append((event.frame, on_top(opened[-1][1] if opened else NO_STACK, event.frame)))
        elif not opened or opened.pop()[0] != event.frame:
            raise ValueError("an event closes a frame that is not the innermost")
