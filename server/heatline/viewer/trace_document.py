"""A device trace as the page takes it; `web/trace/document.js` has the types."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.profiles.trace_blanks import for_people
from heatline.traces.devices import DeviceTime, devices_of
from heatline.traces.model import Capture, Events, Floats, Graph, Indices, Kind, Launches, Op, Trace
from heatline.traces.nesting import Nesting

# A gap between a device's operations is drawn as an event of one of these, which come first among the page's ops.
_IDLE_OPS = (
    ("Idle: waiting for the host", "idle_host"),
    ("Idle: the next operation was queued", "idle"),
    ("Idle", "idle"),
    ("Communication only", "communication"),
)
_FOR_HOST, _QUEUED, _UNKNOWN, _COMMUNICATING = range(len(_IDLE_OPS))


def trace_document(capture: Capture, analysis: TraceAnalysis, name: str) -> dict[str, Any]:
    return {
        "kind": "trace",
        "name": name or (analysis.files[0].name if len(analysis.files) == 1 else "Device trace"),
        "analysis": for_people(analysis),
        "timeline": _describe_timeline([trace for trace in capture.traces if any(trace.streams())]),
        "graphs": [_describe_graph(graph) for graph in capture.graphs],
    }


def _describe_timeline(traces: Sequence[Trace]) -> dict[str, Any] | None:
    if not traces:
        return None
    extents = [_extent(trace) for trace in traces]
    spans = [
        (trace.origin_us + first, trace.origin_us + last) for trace, (first, last) in zip(traces, extents, strict=True)
    ]
    # Hosts whose clocks disagree, or captures of different sessions, would leave the timeline nearly empty.
    share_clock = max(first for first, _ in spans) <= min(last for _, last in spans)
    earliest = min(first for first, _ in spans)
    ops: list[tuple[Any, ...]] = [(name, "", kind, "", "") for name, kind in _IDLE_OPS]
    streams: list[dict[str, Any]] = []
    length = 0.0
    for number, (trace, (first, last), (began, _)) in enumerate(zip(traces, extents, spans, strict=True)):
        shift = (began - earliest if share_clock else 0) - first
        streams += ({**stream, "trace": number} for stream in _describe_streams(trace, shift, len(ops)))
        ops += map(_describe_op, trace.ops)
        length = max(length, last + shift)
    return {"length_us": length, "share_clock": share_clock, "ops": ops, "streams": streams}


def _extent(trace: Trace) -> tuple[float, float]:
    streams = [events for _, events in trace.streams()]
    return min(float(each.start[0]) for each in streams), max(float(each.end.max()) for each in streams)


def _describe_op(op: Op) -> tuple[Any, ...]:
    """Most ops are short, and a trace may have very many."""
    common = op.name, "" if op.title == op.name else op.type, op.kind.name.lower(), op.scope, op.engine
    return (*common, op.file, op.line) if op.kind is Kind.FRAME else common


def _describe_streams(trace: Trace, shift: float, first_op: int) -> list[dict[str, Any]]:
    def describe(events: Events, launches: Launches | None = None) -> Iterator[dict[str, Any]]:
        depth = Nesting(events).depth()
        for number, rows in events.by_track():
            track, order = trace.tracks[number], rows.start + np.argsort(depth[rows], kind="stable")
            start = events.start[order]
            stream = _stream(
                trace, track.owner, track.name, start + shift, events.duration[order], events.op[order] + first_op
            )
            stream.update(track=number, role=track.role.value, rows=_edges(depth[rows]))
            if launches:
                stream["launches"] = _describe_launches(launches, order, start)
            yield stream

    timed = trace.has_times
    streams = itertools.chain(
        (_describe_idle(device, shift) for device in (devices_of(trace) if timed else ())),
        describe(trace.device, trace.launches) if timed else (),
        describe(trace.aside),
        describe(trace.host),
    )
    by_owner: dict[str, list[dict[str, Any]]] = {}
    for stream in streams:
        by_owner.setdefault(stream["owner"], []).append(stream)
    return list(itertools.chain.from_iterable(by_owner.values()))


def _describe_launches(launches: Launches, rows: Indices, start: Floats) -> dict[str, Any] | None:
    called = np.where(np.isnan(launches.called_at[rows]), launches.start[rows], launches.called_at[rows])
    if np.isnan(called).all():
        return None
    return {"delay_us": (start - called).astype(np.float64), "track": launches.caller_track[rows].astype(np.int32)}


def _describe_idle(device: DeviceTime, shift: float) -> dict[str, Any]:
    start, end = device.busy.end[:-1], device.busy.start[1:]
    conditions = [device.gaps < (end - start) / 2, device.waited_for_host, device.launch_is_known]
    causes = np.select(conditions, [_COMMUNICATING, _FOR_HOST, _QUEUED], _UNKNOWN)
    return _stream(device.trace, device.name, "Idle", start + shift, end - start, causes)


def _stream(trace: Trace, owner: str, name: str, start: Floats, duration: Floats, op: Indices) -> dict[str, Any]:
    return {
        "owner": f"{trace.label} {owner}".strip(),
        "name": name,
        "role": "idle",
        "track": None,
        "rows": [0, len(start)],
        "start_us": start.astype(np.float64),
        "duration_us": duration.astype(np.float32),
        "op": op.astype(np.uint32),
        "launches": None,
    }


def _edges(depth: Indices) -> list[int]:
    """Where each depth begins among events that are ordered by it, and where the last ends."""
    return [0, *np.cumsum(np.bincount(depth)).tolist()]


def _describe_graph(graph: Graph) -> dict[str, Any]:
    numbers = {node.name: number for number, node in enumerate(graph.nodes)}
    return {
        "name": graph.name,
        "nodes": [
            (node.name, node.type, [numbers[name] for name in node.inputs if name in numbers], node.parameters)
            for node in graph.nodes
        ],
    }
