"""What a rule may look at: one trace, and the graphs and dumps that came with it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from heatline.advice.settings import Settings
from heatline.profiles.findings import FunctionPlace
from heatline.traces.callers import Callers
from heatline.traces.devices import devices_of
from heatline.traces.grouping import group
from heatline.traces.intervals import Union
from heatline.traces.model import NOWHERE, Capture, Cores, Events, Floats, Indices, Kind, Mask, Moments, Op
from heatline.traces.nesting import Nesting
from heatline.traces.settings import in_use
from heatline.traces.wording import Total


class NotMeasured(Exception):
    """Its message says what the capture lacks, and how to collect it."""


class TraceEvidence:
    def __init__(self, capture: Capture, callers: Callers, cores: Cores | None) -> None:
        self.capture, self.callers, self.cores = capture, callers, cores
        self.trace = callers.trace
        self.devices = devices_of(self.trace)
        # Other makers call their chips NPUs too, and only Ascend's own formats have what its rules need.
        self.is_ascend = self.trace.format != "kineto" and any(each.name.startswith("NPU") for each in self.devices)
        # What is true of the whole capture is reported with its first trace.
        self.is_first = not capture.traces or self.trace is capture.traces[0]

    @cached_property
    def compute_time(self) -> float:
        """Without communication, whose waits would make every kernel look small."""
        device = self.trace.device
        return float(device.duration[~self.trace.of_kind(device, Kind.COMMUNICATION)].sum())

    @cached_property
    def span(self) -> float:
        """From the first event to the last."""
        trace = self.trace
        timed = list(filter(None, [trace.host, trace.aside, trace.device] if trace.has_times else [trace.host]))
        return float(max(each.end.max() for each in timed) - min(each.start.min() for each in timed)) if timed else 0

    @property
    def device_span(self) -> float:
        return sum(device.busy.span for device in self.devices)

    @property
    def whole_time(self) -> float:
        """What a finding's time is a share of. Each device can lose all of the span."""
        return self.span * max(len(self.devices), 1) or float(self.trace.device.duration.sum())

    @cached_property
    def busy(self) -> Union:
        """When any device was."""
        if len(self.devices) == 1 and self.trace.has_times:
            return self.devices[0].busy
        return Union.of(self.trace.device if self.trace.has_times else Events.none())

    @cached_property
    def work(self) -> tuple[Events, Floats]:
        """The device's operations or, if there are none, the host's, with the time of each."""
        if device := self.trace.device:
            holds_others = self.trace.of_kind(device, Kind.OTHER)
            if holds_others.any():
                return device, np.where(holds_others, Nesting(device).own_time(), device.duration)
            return device, device.duration
        return self.callers.operations.events, self.callers.operation_time

    @cached_property
    def settings(self) -> Settings:
        """Those that the program has already, and that no advice should therefore suggest."""
        return in_use(self.callers, *self.work)

    def require_times(self) -> None:
        if not self.trace.has_times:
            raise NotMeasured(
                "the operations have no usable start times; give kernel_details.csv, op_summary.csv or a timeline, "
                "as the profiler wrote it"
            )

    def require_host(self) -> None:
        if self.trace.device and not self.trace.host:
            raise NotMeasured(
                "the capture has no host events; record the CPU's activity too, and name the capture's whole folder"
            )

    def idle_during(self, stretches: Union) -> float:
        """The part of them in which no device worked."""
        return max(stretches.length - float(self.busy.within(stretches.start, stretches.end).sum()), 0)

    def host_events(self, test: Callable[[Op], object]) -> Events:
        return self.trace.host[self.trace.where(self.trace.host, test)]

    def place_of_device_ops(self, rows: Mask | Indices, weights: Floats | None = None) -> FunctionPlace | None:
        if not self.callers.places:
            return None
        track, time = self.callers.launches
        return self._heaviest(
            (track[rows], time[rows]), self.trace.device.duration[rows] if weights is None else weights
        )

    def place_of_host_events(self, events: Events, weights: Floats | None = None) -> FunctionPlace | None:
        return self._heaviest(events.middles, events.duration if weights is None else weights)

    def by_type(self, events: Events, times: Floats | None = None) -> list[Total]:
        return self.sum_by(lambda op: op.node_type or op.title, events, events.duration if times is None else times)

    def sum_by(self, name_of: Callable[[Op], str], events: Events, times: Floats) -> list[Total]:
        """The costliest first."""
        totals: dict[str, Total] = {}
        for (op,), (count, time) in group((events.op,), (None, times)):
            total = totals.setdefault(name := name_of(self.trace.ops[op]), [name, 0, 0])
            total[1:] = total[1] + int(count), total[2] + time
        return sorted(totals.values(), key=lambda total: -total[2])

    def time_by_name(self) -> dict[str, float]:
        return {name: time for name, _, time in self.sum_by(lambda op: op.name, *self.work)}

    def _heaviest(self, moments: Moments, weights: Floats) -> FunctionPlace | None:
        places = self.callers.place(moments)
        known = places != NOWHERE
        return self.callers.places[int(np.bincount(places[known], weights[known]).argmax())] if known.any() else None
