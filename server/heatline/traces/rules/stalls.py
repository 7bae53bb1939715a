"""Long pauses of a device that neither input, compilation nor communication explains."""

from itertools import zip_longest

import numpy as np

from heatline.present.units import format_microseconds, format_share
from heatline.present.words import counted
from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.intervals import Union
from heatline.traces.model import Events, Kind
from heatline.traces.rules import compilation, slow_input
from heatline.traces.wording import shorten

RULE = Rule("device-stall", "Long pauses of the device")

STALL_US = 10_000
_MINOR_SHARE = 0.1
_MOST_EXPLAINED = 20


def check(evidence: TraceEvidence) -> Finding | None:
    if not evidence.trace.has_times:
        return None  # the host-bound rule says so
    explained = Union.of(slow_input.waits(evidence), compilation.compilations(evidence))
    stalls: list[tuple[float, str, float, float]] = []
    for device in evidence.devices:
        long = np.flatnonzero(device.gaps >= STALL_US)
        start, end = device.busy.end[long], device.busy.start[long + 1]
        idle = device.gaps[long] - explained.within(start, end)
        stalls += [(float(idle[gap]), device.name, start[gap], end[gap]) for gap in np.flatnonzero(idle >= STALL_US)]
    if not stalls:
        return None
    stalls.sort(reverse=True)
    total = sum(stall[0] for stall in stalls)
    during = [_host_during(evidence, start, end) for _, _, start, end in stalls[:_MOST_EXPLAINED]]
    names = [evidence.trace.ops[events.op[0]].name if events else None for events in during]
    cause = f"The host spent most of it in {shorten(names[0])}" if names[0] else "No host event covers most of it"
    if not evidence.trace.host:
        cause = "The capture has no host events to say why"
    return RULE.finding(
        count=len(stalls),
        time_us=total,
        minor=total < _MINOR_SHARE * evidence.device_span,
        problem=(
            f"The device has nothing to do in {counted(len(stalls), 'pause')} of 10 ms or more, "
            f"{format_share(total / evidence.device_span)} of its time."
        ),
        evidence=f"The longest, on {stalls[0][1]}, lasts {format_microseconds(stalls[0][0])}. {cause}.",
        advice=(
            "If that is start-up work, record after a few warm-up steps. Otherwise take it out of the step, or do it "
            "while the device works; `heatline run` shows the lines that the host spends its time on."
        ),
        place=evidence.place_of_host_events(during[0]),
        columns=["Device", "Start (µs)", "Idle (µs)", "The host was in"],
        rows=[[device, float(start), idle, name] for (idle, device, start, _), name in zip_longest(stalls, names)],
    )


def _host_during(evidence: TraceEvidence, start: float, end: float) -> Events:
    """The shortest host event that covers over half of the pause, if there is one. A runtime's call says the most."""
    host = evidence.trace.host
    covering = host[np.minimum(host.end, end) - np.maximum(host.start, start) > (end - start) / 2]
    covering = covering[evidence.trace.of_kind(covering, Kind.RUNTIME, Kind.OPERATION)] or covering
    return covering[np.argsort(covering.duration)[:1]]
