"""Timed events as a file has them, before its format says which are device operations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from heatline.traces.formats.json_events import Id
from heatline.traces.grouping import distinct_rows
from heatline.traces.model import NOWHERE, Events, Floats, Framework, Indices, Kind, Launches, Op, Role, Trace, Track
from heatline.traces.nesting import pick
from heatline.traces.waits import is_wait


class Label(NamedTuple):
    """What spans share, apart from their times. The fields after `name` are the args of some format."""

    category: str
    name: str
    node: str = ""  # the framework's name for the operation
    type: str = ""
    task_type: str = ""
    hlo_op: str = ""
    hlo_module: str = ""
    bytes: Id = None  # a number, or XPlane's `memcpy_details`
    flops: Id = None
    dims: str = ""  # these two are JSON
    scalars: str = ""


class SpanThread(NamedTuple):
    pid: Id
    tid: Id
    process_name: str = ""
    name: str = ""
    process_labels: str = ""


class Flows(NamedTuple):
    """Arrows of one kind, from a moment on one thread to a span on another."""

    from_thread: Indices
    from_time: Floats
    to_thread: Indices
    to_time: Floats


@dataclass
class Spans:
    labels: list[Label]
    threads: list[SpanThread]
    events: Events  # `op` indexes `labels`, `track` indexes `threads`; not in order yet
    correlation: Indices  # joins a device operation to its launch; NOWHERE if it has none
    flows: dict[str, Flows] = field(default_factory=dict)
    origin_us: int = 0
    rank: int | None = None


Classify = Callable[[Label, SpanThread], tuple[Op, Track] | None]
"""A format's reading of a span, or None to leave it out."""


def to_trace(spans: Spans, format_name: str, classify: Classify, framework: Framework | None = None) -> Trace:
    """Uses up the spans' events, since a large trace has no room for them twice."""
    ops, tracks, events = _classified(spans, classify)
    correlation = spans.correlation
    spans.events, spans.correlation = Events.none(), correlation[:0].copy()
    order = events.order()
    roles = [*(track.role for track in tracks), None]  # the last is for NOWHERE
    rows = {role: order[np.array([each is role for each in roles])[events.track[order]]] for role in Role}
    device, aside, host = (events[rows[role]] for role in (Role.DEVICE, Role.ASIDE, Role.HOST))
    of_device, of_host = correlation[rows[Role.DEVICE]], correlation[rows[Role.HOST]]
    del events, order, rows, correlation
    return Trace(
        format=format_name,
        ops=ops,
        tracks=tracks,
        device=device,
        aside=aside,
        host=host,
        launches=_launches(host, of_device, of_host),
        origin_us=spans.origin_us,
        rank=spans.rank,
        framework=framework,
    )


def _classified(spans: Spans, classify: Classify) -> tuple[list[Op], list[Track], Events]:
    """Each distinct pair of label and thread is read once."""
    pairs, which = distinct_rows((spans.events.op, spans.events.track))
    ops: dict[Op, int] = {}
    tracks: dict[Track, int] = {}
    readings = np.full((2, len(pairs)), NOWHERE, np.int32)
    for index, (label, thread) in enumerate(pairs):
        reading = classify(spans.labels[label], spans.threads[thread])
        if reading and not _is_devices_wait(spans.labels[label], *reading):
            op, track = reading[0].without_placeholders(), reading[1]
            readings[:, index] = ops.setdefault(op, len(ops)), tracks.setdefault(track, len(tracks))
    events = Events(readings[0][which], readings[1][which], spans.events.start, spans.events.duration)
    return list(ops), list(tracks), events


def _is_devices_wait(label: Label, op: Op, track: Track) -> bool:
    """What Ascend says that an engine computed is work, whatever its name."""
    is_on_engine = op.engine and op.kind is Kind.COMPUTE
    return track.role is not Role.HOST and not is_on_engine and is_wait(label.name)


def host_track(thread: SpanThread, owner: str = "Host") -> Track:
    name = thread.name.strip()
    return Track(Role.HOST, owner, name if str(thread.tid) in name else f"{name or 'thread'} {thread.tid}")


def whole_number(value: Id) -> int | None:
    return int(value) if str(value).isdecimal() and value is not None and len(str(value)) < 20 else None


def look_up(keys: Indices, wanted: Indices) -> Indices:
    """For each wanted value, the first row of `keys` that has it, or NOWHERE."""
    if not len(keys):
        return np.full(len(wanted), NOWHERE)
    order = np.argsort(keys, kind="stable")
    found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[found] == wanted, found, NOWHERE)


def _launches(host: Events, of_device: Indices, of_host: Indices) -> Launches:
    is_call = of_host != NOWHERE
    if not is_call.any():
        return Launches.unknown(len(of_device))
    found = pick(np.flatnonzero(is_call), look_up(of_host[is_call], of_device))
    known = found != NOWHERE
    start = np.where(known, host.start[found], np.nan)
    return Launches(start, start + host.duration[found], np.where(known, host.track[found], NOWHERE), start)
