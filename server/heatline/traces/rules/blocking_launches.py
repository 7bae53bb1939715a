"""The host waits for each kernel before it prepares the next, so the two never work at once."""

import re

import numpy as np

from heatline.present.units import format_microseconds
from heatline.profiles.trace_analysis import TraceFinding
from heatline.traces.evidence import Evidence, NotMeasured
from heatline.traces.model import Events, Kind, Mask
from heatline.traces.nesting import outermost
from heatline.traces.wording import BY_TYPE_COLUMNS

RULE = "blocking-launches"
TITLE = "Blocking launches"

_LEAST_LAUNCHES = 10
_LONG_KERNEL_US = 20  # a shorter one may end before any launch returns
_LAUNCH = re.compile(r"Node@launch|^(?:cu|cuda|hip)\w*Launch")
_WAIT = re.compile(r"aclrtSynchronize(?:Stream|Device)|^(?:cu|cuda|hip)(?:Stream|Device|Ctx)Synchronize")
_VARIABLES = {"cu": "CUDA_LAUNCH_BLOCKING", "hip": "HIP_LAUNCH_BLOCKING"}  # by how the runtime's calls start
_NEWER_PROFILERS = {
    "tf1-timeline": "record with `tf.profiler.experimental`, as a timeline never has them",
    "torch-autograd": "record with `torch.profiler`",
}


def check(evidence: Evidence) -> TraceFinding | None:
    trace = evidence.trace
    if not trace.device:
        return None
    calls = evidence.host_events(lambda op: op.kind is Kind.RUNTIME)
    if not calls:
        level = " at profiler level 1" if evidence.is_ascend else ""
        remedy = _NEWER_PROFILERS.get(trace.format, f"record the host too{level}, and name the capture's whole folder")
        raise NotMeasured(f"the capture has no calls of the device's runtime; {remedy}")
    return _followed_by_waits(evidence, calls) or _outlasting_their_kernels(evidence)


def _followed_by_waits(evidence: Evidence, calls: Events) -> TraceFinding | None:
    trace = evidence.trace
    calls = outermost(calls[trace.where(calls, lambda op: _LAUNCH.search(op.name) or _WAIT.search(op.name))])
    is_wait = trace.where(calls, lambda op: _WAIT.search(op.name))
    waits = calls[1:][is_wait[1:] & ~is_wait[:-1] & (np.diff(calls.track) == 0)]
    launches = int((~is_wait).sum())
    if launches < _LEAST_LAUNCHES or 2 * len(waits) <= launches:
        return None
    finding = _finding(evidence, waits, f"{len(waits):,} of {launches:,} launches are directly followed by a wait")
    finding.place = evidence.place_of_host_events(waits)
    return finding


def _outlasting_their_kernels(evidence: Evidence) -> TraceFinding | None:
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
    finding = _finding(evidence, kernels[blocked], seen)
    finding.place = evidence.place_of_device_ops(blocked)
    return finding


def _finding(evidence: Evidence, events: Events, seen: str) -> TraceFinding:
    time, variable = float(events.duration.sum()), _variable(evidence)
    unset = f"Unset {variable} if it is set; it is for debugging. " if variable else ""
    return TraceFinding(
        rule=RULE,
        title=TITLE,
        count=len(events),
        time_us=time,
        problem=f"The host blocks on most launches, for {format_microseconds(time)}, so it cannot queue work ahead.",
        evidence=f"{seen}.",
        advice=(
            f"{unset}Take `.item()`, `.cpu()`, prints of tensors and `synchronize()` out of the loop, and read "
            "results once at its end."
        ),
        columns=BY_TYPE_COLUMNS,
        rows=evidence.by_type(events),
    )


def _variable(evidence: Evidence) -> str | None:
    if evidence.is_ascend:
        return "ASCEND_LAUNCH_BLOCKING"
    calls = [op.name for op in evidence.trace.ops if op.kind is Kind.RUNTIME]
    return next((name for start, name in _VARIABLES.items() if any(call.startswith(start) for call in calls)), None)
