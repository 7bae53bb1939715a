"""Make one trace of several that describe one process: its two sides, or one stretch of time after another."""

import dataclasses

import numpy as np

from heatline.traces import intervals
from heatline.traces.grouping import numbered
from heatline.traces.model import Events, Kind, Launches, Role, Trace
from heatline.traces.nesting import pick


def with_host(table: Trace, timeline: Trace) -> Trace:
    """A table has the better device operations, and its timeline has the host's side."""
    device = min(table.device_names)
    tracks = [each._replace(owner=device) if each.role is Role.ASIDE else each for each in timeline.tracks]
    if not table.has_times:
        table = dataclasses.replace(table, origin_us=timeline.origin_us)
    table, timeline = _aligned([table, dataclasses.replace(timeline, tracks=tracks)])
    twin = intervals.match(table.device.start, timeline.device.start)
    known = timeline.launches
    start, end, called_at = (np.append(times, np.nan)[twin] for times in (known.start, known.end, known.called_at))
    has_communication = table.of_kind(table.device, Kind.COMMUNICATION).any()
    takes_aside = table.has_times and not has_communication and len(table.device_names) == 1
    return dataclasses.replace(
        table,
        host=timeline.host,
        aside=timeline.aside if takes_aside else Events.none(),
        launches=Launches(start, end, pick(known.caller_track, twin), called_at),
        framework=timeline.framework or table.framework,
    )


def in_sequence(traces: list[Trace]) -> Trace:
    """msprof writes a file for each iteration, and cuts a large one into slices."""
    traces = _aligned(traces)
    sides = zip(*((trace.device, trace.aside, trace.host) for trace in traces), strict=True)
    device, aside, host = (Events.joined(*parts) for parts in sides)
    order = device.order()
    launches = (np.concatenate(parts)[order] for parts in zip(*(trace.launches for trace in traces), strict=True))
    counters = {
        name: np.concatenate([each.counters.get(name, np.full(len(each.device), np.nan)) for each in traces])[order]
        for trace in traces
        for name in trace.counters
    }
    return dataclasses.replace(
        traces[0],
        device=device[order],
        aside=aside[aside.order()],
        host=host[host.order()],
        launches=Launches(*launches),
        counters=counters,
    )


def _aligned(traces: list[Trace]) -> list[Trace]:
    """The same traces with one list of ops, one of tracks, and the first one's origin."""
    ops, op_numbers = numbered(op for trace in traces for op in trace.ops)
    tracks, track_numbers = numbered(track for trace in traces for track in trace.tracks)
    aligned = []
    for trace in traces:
        op, op_numbers = np.split(op_numbers, [len(trace.ops)])
        track, track_numbers = np.split(track_numbers, [len(trace.tracks)])
        shift, (start, end, caller, called_at) = trace.origin_us - traces[0].origin_us, trace.launches
        moved = dataclasses.replace(trace, ops=ops, tracks=tracks, origin_us=traces[0].origin_us)
        moved.device, moved.aside, moved.host = (
            Events(op[each.op], track[each.track], each.start + shift, each.duration)
            for each in (trace.device, trace.aside, trace.host)
        )
        moved.launches = Launches(start + shift, end + shift, pick(track, caller), called_at + shift)
        aligned.append(moved)
    return aligned
