"""A device trace as the page takes it."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from heatline.analysis.ranking import THRESHOLDS, Thresholds
from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.profiles.trace_blanks import NO_TYPE, for_people
from heatline.traces.devices import DeviceTime, devices_of
from heatline.traces.model import Capture, Events, Floats, Graph, Indices, Kind, Launches, Op, Trace
from heatline.traces.nesting import Nesting
from heatline.viewer.packing import Float32Array, Float64Array, Int32Array, Uint32Array

# A gap between a device's operations is drawn as an event of one of these, which come first among the page's ops.
_IDLE_OPS = (
    ("Idle: waiting for the host", "idle_host"),
    ("Idle: the next operation was queued", "idle"),
    ("Idle", "idle"),
    ("Communication only", "communication"),
)
_FOR_HOST, _QUEUED, _UNKNOWN, _COMMUNICATING = range(len(_IDLE_OPS))


class Operation(Struct, array_like=True, gc=False):
    name: str
    type: str | None  # "" if it is the name, and None if it was not recorded
    kind: str
    scope: str = ""
    engine: str = ""
    file: str = ""  # only a Python frame has a place
    line: int = 0


class StreamLaunches(Struct):
    delay_us: Float64Array
    track: Int32Array


class Stream(Struct):
    """A device's stream, its idle gaps, or a host's thread. Events are ordered by depth of nesting, then by start."""

    owner: str
    name: str
    start_us: Float64Array
    duration_us: Float32Array
    op: Uint32Array
    rows: list[int]  # the events of depth `d` run from `rows[d]` to `rows[d + 1]`
    role: str = "idle"  # or that of its track
    trace: int = 0
    track: int | None = None
    launches: StreamLaunches | None = None


class Timeline(Struct):
    length_us: float
    share_clock: bool
    ops: list[Operation]
    streams: list[Stream]


class ModelGraph(Struct):
    name: str
    nodes: list[tuple[str, str, list[int], int | None]]  # name, type, indices of its inputs and count of parameters


class TraceDocument(Struct, tag="trace", tag_field="kind"):
    name: str
    analysis: TraceAnalysis
    timeline: Timeline | None
    graphs: list[ModelGraph]
    thresholds: Thresholds = THRESHOLDS


def trace_document(capture: Capture, analysis: TraceAnalysis, name: str) -> TraceDocument:
    return TraceDocument(
        name=name or (analysis.files[0].name if len(analysis.files) == 1 else "Device trace"),
        analysis=for_people(analysis),
        timeline=_describe_timeline([trace for trace in capture.traces if any(trace.streams())]),
        graphs=[_describe_graph(graph) for graph in capture.graphs],
    )


def _describe_timeline(traces: Sequence[Trace]) -> Timeline | None:
    if not traces:
        return None
    extents = [_extent(trace) for trace in traces]
    spans = [
        (trace.origin_us + first, trace.origin_us + last) for trace, (first, last) in zip(traces, extents, strict=True)
    ]
    # Hosts whose clocks disagree, or captures of different sessions, would leave the timeline nearly empty.
    share_clock = max(first for first, _ in spans) <= min(last for _, last in spans)
    earliest = min(first for first, _ in spans)
    ops = [Operation(name, "", kind) for name, kind in _IDLE_OPS]
    streams: list[Stream] = []
    length = 0.0
    for number, (trace, (first, last), (began, _)) in enumerate(zip(traces, extents, spans, strict=True)):
        shift = (began - earliest if share_clock else 0) - first
        streams += (replace(stream, trace=number) for stream in _describe_streams(trace, shift, len(ops)))
        ops += map(_describe_op, trace.ops)
        length = max(length, last + shift)
    return Timeline(length, share_clock, ops, streams)


def _extent(trace: Trace) -> tuple[float, float]:
    streams = [events for _, events in trace.streams()]
    return min(float(each.start[0]) for each in streams), max(float(each.end.max()) for each in streams)


def _describe_op(op: Op) -> Operation:
    place = (op.file, op.line) if op.kind is Kind.FRAME else ("", 0)
    op_type = None if op.type == NO_TYPE else "" if op.type == op.name else op.type
    return Operation(op.name, op_type, op.kind.name.lower(), op.scope, op.engine, *place)


def _describe_streams(trace: Trace, shift: float, first_op: int) -> list[Stream]:
    def describe(events: Events, launches: Launches | None = None) -> Iterator[Stream]:
        depth = Nesting(events).depth()
        for number, rows in events.by_track():
            track, order = trace.tracks[number], rows.start + np.argsort(depth[rows], kind="stable")
            start = events.start[order]
            stream = _stream(
                trace, track.owner, track.name, start + shift, events.duration[order], events.op[order] + first_op
            )
            stream.track, stream.role = number, track.role.value
            stream.rows = [0, *np.cumsum(np.bincount(depth[rows])).tolist()]
            stream.launches = _describe_launches(launches, order, start) if launches else None
            yield stream

    timed = trace.has_times
    streams = itertools.chain(
        (_describe_idle(device, shift) for device in (devices_of(trace) if timed else ())),
        describe(trace.device, trace.launches) if timed else (),
        describe(trace.aside),
        describe(trace.host),
    )
    by_owner: dict[str, list[Stream]] = {}
    for stream in streams:
        by_owner.setdefault(stream.owner, []).append(stream)
    return list(itertools.chain.from_iterable(by_owner.values()))


def _describe_launches(launches: Launches, rows: Indices, start: Floats) -> StreamLaunches | None:
    called = np.where(np.isnan(launches.called_at[rows]), launches.start[rows], launches.called_at[rows])
    if np.isnan(called).all():
        return None
    return StreamLaunches(Float64Array(start - called), Int32Array(launches.caller_track[rows]))


def _describe_idle(device: DeviceTime, shift: float) -> Stream:
    start, end = device.busy.end[:-1], device.busy.start[1:]
    conditions = [device.gaps < (end - start) / 2, device.waited_for_host, device.launch_is_known]
    causes = np.select(conditions, [_COMMUNICATING, _FOR_HOST, _QUEUED], _UNKNOWN)
    return _stream(device.trace, device.name, "Idle", start + shift, end - start, causes)


def _stream(trace: Trace, owner: str, name: str, start: Floats, duration: Floats, op: Indices) -> Stream:
    events = Float64Array(start), Float32Array(duration), Uint32Array(op)
    return Stream(f"{trace.label} {owner}".strip(), name, *events, rows=[0, len(start)])


def _describe_graph(graph: Graph) -> ModelGraph:
    numbers = {node.name: number for number, node in enumerate(graph.nodes)}
    nodes = [
        (node.name, node.type, [numbers[name] for name in node.inputs if name in numbers], node.parameters)
        for node in graph.nodes
    ]
    return ModelGraph(graph.name, nodes)
