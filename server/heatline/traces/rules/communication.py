"""Communication while nothing is computed."""

from heatline.advice.settings import Setting, not_in_use, sentence
from heatline.present.units import format_microseconds, format_share
from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.intervals import Union
from heatline.traces.model import Events, Kind
from heatline.traces.wording import BY_TYPE_COLUMNS, costliest

RULE = Rule("exposed-communication", "Communication is not overlapped")

_LEAST_SHARE, _MINOR_SHARE = 0.01, 0.1
_WAYS = {
    Setting.GRADIENT_BUCKETS: "reduce gradients in buckets during the backward pass",
    Setting.ASYNC_COLLECTIVES: "use `async_op=True`",
    Setting.ACCUMULATION: "accumulate gradients over several steps",
}


def check(evidence: TraceEvidence) -> Finding | None:
    trace = evidence.trace
    devices = [device for device in evidence.devices if any(device.communication_events)]
    if not devices:
        return None
    evidence.require_times()
    exposed = sum(device.exposed_communication for device in devices)
    total = sum(device.communication.length for device in devices)
    span = sum(Union.of(device.events, *device.communication_events).span for device in devices)
    if exposed <= _LEAST_SHARE * span:
        return None
    events = Events.joined(*(each for device in devices for each in device.communication_events))
    rows = evidence.by_type(events)
    not_offered = set() if trace.framework in ("pytorch", None) else {Setting.ASYNC_COLLECTIVES}
    ways = not_in_use(evidence.settings | not_offered, _WAYS) or ["put more computation between the two"]
    return RULE.finding(
        count=len(events),
        time_us=exposed,
        minor=exposed < _MINOR_SHARE * span,
        problem=(
            f"For {format_microseconds(exposed)}, {format_share(exposed / span)} of its time, the device communicates "
            "and computes nothing."
        ),
        evidence=(
            f"Computation overlaps {format_share(1 - exposed / total)} of the {format_microseconds(total)} of "
            f"communication, which is mostly {costliest(rows)}."
        ),
        advice=(
            f"{sentence('Start collectives early and wait for them late: ', ways, 'or')}A collective also waits for "
            "the slowest rank, which is the one with the least communication time; analyse all ranks' folder to "
            "compare them."
        ),
        place=evidence.place_of_device_ops(trace.of_kind(trace.device, Kind.COMMUNICATION)),
        columns=BY_TYPE_COLUMNS,
        rows=rows,
    )
