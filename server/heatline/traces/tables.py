"""Operations summed by type, by name, by name scope and by Python function, over all of a capture's traces."""

import collections
from collections.abc import Callable
from typing import Any

import numpy as np

from heatline.profiles.findings import FunctionPlace
from heatline.profiles.trace_analysis import OpRow, SourceRow
from heatline.profiles.trace_blanks import UNNAMED
from heatline.traces.callers import Callers
from heatline.traces.graphs import enclosing_scopes
from heatline.traces.grouping import Number, group
from heatline.traces.model import NOWHERE, Floats, Graph, GraphNode, Indices, Kind, Moments, Op, Trace, scope_of
from heatline.traces.nesting import Nesting

_TOP_OPS = 3


class _Table(dict[str, OpRow]):
    def __missing__(self, name: str) -> OpRow:
        row = self[name] = OpRow(name=name)
        return row

    def add(self, name: str, part: OpRow) -> None:
        row = self[name]
        row.count += part.count
        row.host_count += part.host_count
        for figure in ("device_us", "host_us", "host_total_us", "bytes", "parameters", "flops"):
            setattr(row, figure, _plus(getattr(row, figure), getattr(part, figure)))

    def rows(self) -> list[OpRow]:
        return sorted(self.values(), key=lambda row: (-(row.device_us or 0), -(row.host_us or 0), -(row.flops or 0)))


class OpTables:
    def __init__(self) -> None:
        self.types, self.names, self.host_ops = _Table(), _Table(), _Table()
        self._own_scopes = _Table()
        self.frames, self.sources = _Functions(), _Functions()

    def add_trace(self, callers: Callers) -> None:
        self._add_device_operations(callers)
        self._add_host_operations(callers)
        self._add_host_events(callers.trace)
        if callers.has_frames:
            self.frames.add(callers, callers.frame, lambda op: _frame_place(callers.trace.ops[op]))
            self.sources.add(callers, callers.place, callers.places.__getitem__)

    def add_graphs(self, graphs: list[Graph]) -> None:
        """A node's bytes and FLOPs count for each time that it ran, or once if the capture has no trace."""
        has_traces = bool(self.host_ops or self.types)
        for node in {node.name: node for graph in reversed(graphs) for node in graph.nodes}.values():
            ran = self.names.get(node.name)
            runs = (ran.host_count or ran.count) if ran else int(not has_traces)
            part = _part(node, runs) if runs else OpRow(name="")
            part.parameters = node.parameters
            if ran or part.parameters or (part.flops and not has_traces):
                self.names.add(node.name, part)
            if ran or part.parameters or part.flops or part.bytes:
                self._own_scopes.add(scope_of(node.name), part)
            for table in (self.types, self.host_ops):
                if ran and node.type in table:
                    table.add(node.type, part)

    def scopes(self) -> list[OpRow]:
        totals = _Table()
        for own in self._own_scopes.values():
            for scope in enclosing_scopes(own.name):
                totals.add(scope, own)
        return totals.rows()

    def _add_device_operations(self, callers: Callers) -> None:
        trace = callers.trace
        keys = trace.device.op, callers.operation(callers.launches), callers.scope(callers.launches)
        launch_time = _launch_time(trace)
        has_launch = ~np.isnan(launch_time)
        figures = trace.repeats, trace.device.duration, np.where(has_launch, launch_time, 0), has_launch
        for (own, caller, scope), (count, time, on_host, launches) in group(keys, figures):
            op = trace.ops[own]
            part = _part(op, int(count), count=int(count), device_us=time)
            # A bare kernel goes by the name of the framework's operation that launched it.
            named = trace.ops[caller] if op.name in (op.type, UNNAMED) and caller != NOWHERE else op
            self.names.add(named.name, part)
            self._own_scopes.add(named.scope or (callers.scope_paths[scope] if scope != NOWHERE else ""), part)
            part.host_count, part.host_us = int(launches), on_host if launches else None
            self.types.add(op.type, part)

    def _add_host_operations(self, callers: Callers) -> None:
        trace, events = callers.trace, callers.operations.events
        keys = events.op, callers.scope(callers.operation_middles)
        for (own, scope), (count, time) in group(keys, (None, callers.operation_time)):
            op = trace.ops[own]
            part = _part(op, int(count), host_count=int(count), host_us=time)
            self.names.add(op.name, part)
            self._own_scopes.add(op.scope or (callers.scope_paths[scope] if scope != NOWHERE else ""), part)
            if trace.format == "tf1-timeline" and op.type in self.types:  # it has no launches, but the same types
                self.types.add(op.type, part)

    def _add_host_events(self, trace: Trace) -> None:
        events = trace.host[trace.where(trace.host, lambda op: not _is_python(op))]
        figures = None, Nesting(events).own_time(), events.duration
        for (own,), (count, own_time, time) in group((events.op,), figures):
            part = _part(trace.ops[own], int(count), host_count=int(count), host_us=own_time, host_total_us=time)
            self.host_ops.add(trace.ops[own].title, part)


class _Functions:
    def __init__(self) -> None:
        self._rows: dict[FunctionPlace, SourceRow] = {}
        self._op_times: dict[tuple[FunctionPlace, bool], dict[str, float]] = collections.defaultdict(dict)

    def add(
        self, callers: Callers, locate: Callable[[Moments], Indices], place_of: Callable[[int], FunctionPlace]
    ) -> None:
        trace, operations = callers.trace, callers.operations.events
        sides = [
            (True, trace.device, callers.launches, trace.device.duration),
            (False, operations, callers.operation_middles, callers.operation_time),
        ]
        for on_device, events, moments, times in sides:
            for (found, op), (count, time) in group((locate(moments), events.op), (None, times)):
                if found == NOWHERE:
                    continue
                place = place_of(found)
                row = self._rows.setdefault(place, SourceRow(place=place, device_us=0.0 if trace.device else None))
                if on_device:
                    row.op_count, row.device_us = row.op_count + int(count), _plus(row.device_us, time)
                else:
                    row.host_op_count, row.host_us = row.host_op_count + int(count), _plus(row.host_us, time)
                op_times, title = self._op_times[place, on_device], trace.ops[op].title
                op_times[title] = op_times.get(title, 0) + time

    def rows(self) -> list[SourceRow]:
        for place, row in self._rows.items():
            op_times = self._op_times[place, bool(row.op_count)]
            row.top_ops = sorted(op_times, key=op_times.__getitem__, reverse=True)[:_TOP_OPS]
        return sorted(self._rows.values(), key=lambda row: (-(row.device_us or 0), -(row.host_us or 0)))


def _launch_time(trace: Trace) -> Floats:
    """The host's time in each operation's launch. The kernels of one graph launch share it equally."""
    launches = trace.launches
    time: Floats = launches.end - launches.start
    known = ~np.isnan(time)
    starts = launches.start[known]
    distinct, sharers = np.unique(starts, return_counts=True)
    time[known] /= sharers[np.searchsorted(distinct, starts)]
    return time


def _is_python(op: Op) -> bool:
    return op.kind in (Kind.FRAME, Kind.BUILTIN) or op.type == "nn.Module"


def _frame_place(frame: Op) -> FunctionPlace:
    return FunctionPlace(file=frame.file, line=frame.line, last_line=frame.line, function=frame.type)


def _part(op: Op | GraphNode, runs: int, **figures: Any) -> OpRow:
    return OpRow(name="", bytes=_times(op.bytes, runs), flops=_times(op.flops, runs), **figures)


def _times(figure: int | None, count: int) -> int | None:
    return None if figure is None else figure * count


def _plus(one: Number | None, other: Number | None) -> Number | None:
    return one if other is None else other if one is None else one + other
