"""The host waits for each kernel before it prepares the next, so the two never work at once."""

import re

import numpy as np

from heatline.present.units import format_microseconds
from heatline.profiles.findings import Finding, FunctionPlace, Rule
from heatline.traces.evidence import NotMeasured, TraceEvidence
from heatline.traces.model import Events, Kind, Mask
from heatline.traces.nesting import outermost
from heatline.traces.wording import BY_TYPE_COLUMNS

RULE = Rule("blocking-launches", "Blocking launches")

_LEAST_LAUNCHES = 10
_LONG_KERNEL_US = 20  # a shorter one may end before any launch returns
_LAUNCH = re.compile(r"Node@launch|^(?:cu|cuda|hip)\w*Launch")
_WAIT = re.compile(r"aclrtSynchronize(?:Stream|Device)|^(?:cu|cuda|hip)(?:Stream|Device|Ctx)Synchronize")
_VARIABLES = {"cu": "CUDA_LAUNCH_BLOCKING", "hip": "HIP_LAUNCH_BLOCKING"}  # by how the runtime's calls start
_NEWER_PROFILERS = {
    "tf1-timeline": "record with `tf.profiler.experimental`, as a timeline never has them",
    "torch-autograd": "record with `torch.profiler`",
}


def check(evidence: TraceEvidence) -> Finding | None:
    trace = evidence.trace
    if not trace.device:
        return None
    calls = evidence.host_events(lambda op: op.kind is Kind.RUNTIME)
    if not calls:
        level = " at profiler level 1" if evidence.is_ascend else ""
        remedy = _NEWER_PROFILERS.get(trace.format, f"record the host too{level}, and name the capture's whole folder")
        raise NotMeasured(f"the capture has no calls of the device's runtime; {remedy}")
    return _followed_by_waits(evidence, calls) or _outlasting_their_kernels(evidence)


def _followed_by_waits(evidence: TraceEvidence, calls: Events) -> Finding | None:
    trace = evidence.trace
    calls = outermost(calls[trace.where(calls, lambda op: _LAUNCH.search(op.name) or _WAIT.search(op.name))])
    is_wait = trace.where(calls, lambda op: _WAIT.search(op.name))
    waits = calls[1:][is_wait[1:] & ~is_wait[:-1] & (np.diff(calls.track) == 0)]
    launches = int((~is_wait).sum())
    if launches < _LEAST_LAUNCHES or 2 * len(waits) <= launches:
        return None
    seen = f"{len(waits):,} of {launches:,} launches are directly followed by a wait"
    return _finding(evidence, waits, seen, evidence.place_of_host_events(waits))


def _outlasting_their_kernels(evidence: TraceEvidence) -> Finding | None:
    """With CUDA_LAUNCH_BLOCKING the wait is inside the launch."""
    trace, launches = evidence.trace, evidence.trace.launches
    kernels = trace.device
    tested: Mask = (
        trace.of_kind(kernels, Kind.COMPUTE) & (kernels.duration >= _LONG_KERNEL_US) & ~np.isnan(launches.end)
    )
    blocked = tested & (launches.end >= kernels.end)
    if tested.sum() < _LEAST_LAUNCHES or 2 * blocked.sum() <= tested.sum():
        return None
    seen = f"{blocked.sum():,} of {tested.sum():,} launches of longer kernels return only after the kernel has ended"
    return _finding(evidence, kernels[blocked], seen, evidence.place_of_device_ops(blocked))


def _finding(evidence: TraceEvidence, events: Events, seen: str, place: FunctionPlace | None) -> Finding:
    time, variable = float(events.duration.sum()), _variable(evidence)
    unset = f"Unset {variable} if it is set; it is for debugging. " if variable else ""
    return RULE.finding(
        count=len(events),
        time_us=time,
        problem=f"The host blocks on most launches, for {format_microseconds(time)}, so it cannot queue work ahead.",
        evidence=f"{seen}.",
        advice=(
            f"{unset}Take `.item()`, `.cpu()`, prints of tensors and `synchronize()` out of the loop, and read "
            "results once at its end."
        ),
        place=place,
        columns=BY_TYPE_COLUMNS,
        rows=evidence.by_type(events),
    )


def _variable(evidence: TraceEvidence) -> str | None:
    if evidence.is_ascend:
        return "ASCEND_LAUNCH_BLOCKING"
    calls = [op.name for op in evidence.trace.ops if op.kind is Kind.RUNTIME]
    return next((name for start, name in _VARIABLES.items() if any(call.startswith(start) for call in calls)), None)
