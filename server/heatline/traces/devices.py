"""How each device spent its time."""

from functools import cached_property

import numpy as np

from heatline.profiles.trace_analysis import DeviceSummary, Idle
from heatline.traces.intervals import Union
from heatline.traces.model import Events, Floats, Indices, Kind, Mask, Op, Role, Trace

_KERNEL_GAP_US = 30


class DeviceTime:
    """One device of a trace. Gap `i` lies between the busy stretches `i` and `i + 1`."""

    def __init__(self, trace: Trace, name: str) -> None:
        self.trace, self.name = trace, name
        is_own = np.array([track.owner == name for track in trace.tracks])
        self.rows: Indices = np.arange(len(trace.device), dtype=np.int32)[is_own[trace.device.track]]
        self.events = trace.device[is_own[trace.device.track]]
        self._aside = trace.aside[is_own[trace.aside.track]]

    @cached_property
    def busy(self) -> Union:
        return Union.of(self.events)

    @cached_property
    def communication_events(self) -> list[Events]:
        return [each[self.trace.of_kind(each, Kind.COMMUNICATION)] for each in (self.events, self._aside)]

    @cached_property
    def communication(self) -> Union:
        return Union.of(*self.communication_events)

    @cached_property
    def exposed_communication(self) -> float:
        if not any(self.communication_events):
            return 0
        compute = Union.of(self.events[self.trace.where(self.events, _computes)])
        overlapped = compute.within(self.communication.start, self.communication.end).sum()
        return max(self.communication.length - float(overlapped), 0)

    @cached_property
    def gaps(self) -> Floats:
        """Each gap's length, less any communication in it."""
        start, end = self.busy.end[:-1], self.busy.start[1:]
        return np.maximum(end - start - self.communication.within(start, end), 0)

    @property
    def after_gap(self) -> Indices:
        """The row of `trace.device` that ends each gap."""
        return self.rows[self.busy.first[1:]]

    @cached_property
    def launch_is_known(self) -> Mask:
        return ~np.isnan(self._launched_at(self.after_gap))

    @cached_property
    def waited_for_host(self) -> Mask:
        return self._launched_at(self.after_gap) > self.busy.end[:-1]

    def _launched_at(self, rows: Indices) -> Floats:
        return np.fmax(self.trace.launches.start[rows], self.trace.launches.called_at[rows])

    def summary(self) -> DeviceSummary:
        trace, events = self.trace, self.events
        counts = np.ones(len(events), np.int8) if trace.repeats is None else trace.repeats[self.rows]
        is_compute = ~trace.of_kind(events, Kind.COMMUNICATION)
        device = DeviceSummary(
            name=f"{trace.label} {self.name}".strip(),
            op_count=int(counts.sum()),
            time_us=float(events.duration.sum()),
            compute_op_count=int(counts[is_compute].sum()),
            compute_time_us=float(events.duration[is_compute].sum()),
            launched_op_count=int((~np.isnan(self._launched_at(self.rows))).sum()),
            uncounted_copies=int(trace.of_kind(self._aside, Kind.MEMORY).sum()),
        )
        if trace.has_times:
            device.busy = _share(self.busy)
            device.compute_busy = device.busy if is_compute.all() else _share(Union.of(events[is_compute]))
            device.span_us, device.busy_us = self.busy.span, self.busy.length
            device.idle_us = max(device.span_us - device.busy_us, 0)
            device.idle = self._idle(device.idle_us)
            device.communication_us = self.communication.length
            device.exposed_communication_us = self.exposed_communication
        return device

    def _idle(self, total: float) -> Idle:
        gaps, known = self.gaps, self.launch_is_known
        was_queued = known & ~self.waited_for_host

        def measured(which: Mask) -> float | None:
            return float(gaps[which].sum()) if known.any() else None

        return Idle(
            communication_us=max(round(total - float(gaps.sum()), 3), 0.0),
            host_us=measured(self.waited_for_host),
            between_kernels_us=measured(was_queued & (gaps < _KERNEL_GAP_US)),
            other_us=measured(was_queued & (gaps >= _KERNEL_GAP_US)),
            unknown_us=float(gaps[~known].sum()),
        )


def devices_of(trace: Trace) -> list[DeviceTime]:
    used = (trace.tracks[track] for track, _ in trace.device.by_track())
    names = {track.owner for track in used if track.role is Role.DEVICE}
    return [DeviceTime(trace, name) for name in sorted(names, key=lambda name: (len(name), name))]


def carries_a_collective(op: Op) -> bool:
    """Ascend lists such a kernel beside the collective's own row."""
    return op.name == "AivKernel" or op.name.endswith("AicpuKernel")


def _computes(op: Op) -> bool:
    return op.kind is Kind.COMPUTE and not carries_a_collective(op)


def _share(union: Union) -> float | None:
    return min(union.length / union.span, 1) if union.span else None
