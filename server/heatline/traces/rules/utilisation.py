"""TensorFlow and JAX: an accelerator that works for less than half of the time."""

from heatline.advice.settings import Setting, not_in_use, sentence
from heatline.present.units import format_microseconds, format_share
from heatline.profiles.findings import Finding, Rule
from heatline.traces.devices import DeviceTime
from heatline.traces.evidence import TraceEvidence
from heatline.traces.intervals import Union

RULE = Rule("low-utilisation", "Low accelerator utilisation")

_LOW = 0.5
_PLACEMENT = "check that no operation in the step is placed on the CPU"


def check(evidence: TraceEvidence) -> Finding | None:
    if not evidence.trace.has_times:
        return None
    figures = [(device.name, device.busy.length, _span(evidence, device)) for device in evidence.devices]
    low = [(name, busy, span) for name, busy, span in figures if busy < _LOW * span]
    if not low:
        return None
    how = "`lax.scan`" if evidence.trace.framework == "jax" else "`steps_per_execution`"
    settings = {
        Setting.PREFETCH: "prefetch the input",
        Setting.STEPS_IN_GRAPH: f"run several steps in each call ({how})",
    }
    ways = ["use larger batches", *not_in_use(evidence.settings, settings), _PLACEMENT]
    return RULE.finding(
        count=len(low),
        time_us=sum(span - busy for _, busy, span in low),
        problem=f"Utilisation is low: {', '.join(f'{name} {format_share(busy / span)}' for name, busy, span in low)}.",
        evidence=" ".join(
            f"{name} works for {format_microseconds(busy)} of {format_microseconds(span)}." for name, busy, span in low
        ),
        advice=sentence("Keep the device fed: ", ways).strip(),
        columns=["Device", "Utilisation", "Busy (µs)", "Elapsed (µs)"],
        rows=[[name, round(busy / span, 4), busy, span] for name, busy, span in low],
    )


def _span(evidence: TraceEvidence, device: DeviceTime) -> float:
    """TensorFlow 1 also records when the host scheduled the device's operations, and that time counts."""
    scheduling = (events for track, events in evidence.trace.streams() if track.owner == f"Host, for {device.name}")
    return Union.of(device.events, *scheduling).span
