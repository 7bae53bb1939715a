"""Ascend's timelines: msprof's and task_time's, and the trace_view of torch_npu and MindSpore."""

import functools
import re

import numpy as np

from heatline.traces import intervals
from heatline.traces.formats import kineto
from heatline.traces.formats.chrome import FRAMEWORK_FLOW, RUNTIME_FLOW
from heatline.traces.formats.spans import Flows, Label, Spans, SpanThread, host_track, to_trace
from heatline.traces.model import NOWHERE, Indices, Kind, Launches, Op, Role, Trace, Track, scope_of
from heatline.traces.nesting import Nesting

_HARDWARE = ("Ascend Hardware", "Task Scheduler")
_COMMUNICATION = ("HCCL", "Communication")
_MINDSPORE = ("MindSpore", "CPU OP")
_DERIVED = ("Overlap Analysis", "Scope Layer")
ENGINES = {
    **{engine: engine for engine in ("AI_CORE", "AI_CPU", "AI_VECTOR_CORE", "MIX_AIC", "MIX_AIV", "DSA_SQE")},
    "KERNEL_AICORE": "AI_CORE",
    "KERNEL_AICPU": "AI_CPU",
    "KERNEL_AIVEC": "AI_VECTOR_CORE",
    "KERNEL_MIX_AIC": "MIX_AIC",
    "KERNEL_MIX_AIV": "MIX_AIV",
}
_BOOKKEEPING = re.compile(r"Other|[A-Z0-9_]+")
_SERIAL_NUMBER = re.compile(r"(?:-op|_)\d+$")
_MINDSPORE_NAME = re.compile(r"(?:Default|Gradients)/|.*-op\d+$")


def recognises(spans: Spans) -> bool:
    return any(thread.process_name in (*_HARDWARE, "CANN", *_MINDSPORE) for thread in spans.threads)


def read(spans: Spans) -> Trace:
    devices = _number_devices(spans.threads, _HARDWARE) | _number_devices(spans.threads, _COMMUNICATION)
    trace = to_trace(spans, "ascend-timeline", functools.partial(_classify, devices))
    numbers: dict[Track | None, int] = {track: number for number, track in enumerate(trace.tracks)}
    tracks = np.array([numbers.get(_track(devices, thread), NOWHERE) for thread in spans.threads], np.int32)
    _follow_flows(trace, spans.flows[RUNTIME_FLOW], spans.flows[FRAMEWORK_FLOW], tracks)
    name_framework(trace)
    if any(thread.process_name in _MINDSPORE for thread in spans.threads):
        trace.framework = "mindspore"
    return trace


def name_framework(trace: Trace) -> None:
    if any(op.name.startswith("aten::") for op in trace.ops):
        trace.framework = "pytorch"
    elif any(_MINDSPORE_NAME.match(op.name) for op in trace.ops):
        trace.framework = "mindspore"


def guess_type(name: str) -> str:
    """Timelines do not have the type, but names end with it."""
    return _SERIAL_NUMBER.sub("", name.rpartition("/")[2]).rpartition("_")[2] or name


def _collective_type(name: str) -> str:
    """Of `hcom_allReduce__538_0_1` or `Default/AllReduce-op534_0`."""
    return re.sub(r"(?:(?:-op|_)\d+)+$", "", name.rpartition("/")[2])


def _number_devices(threads: list[SpanThread], process_names: tuple[str, ...]) -> dict[str, str]:
    """Newer files label a process "NPU 3". In older ones the order must do."""
    labels = {str(each.pid): each.process_labels for each in threads if each.process_name in process_names}
    ordered = enumerate(sorted(labels, key=lambda pid: (len(pid), pid)))
    return {pid: "NPU:" + (re.sub(r"\D", "", labels[pid]) or str(index)) for index, pid in ordered}


def _track(devices: dict[str, str], thread: SpanThread) -> Track | None:
    if thread.process_name in _HARDWARE:
        return Track(Role.DEVICE, devices[str(thread.pid)], thread.name or f"Stream {thread.tid}")
    if thread.process_name in _COMMUNICATION:
        is_detail = thread.name.startswith("Plane")  # the steps of the operations on the other threads
        return None if is_detail else Track(Role.ASIDE, devices[str(thread.pid)], thread.name or "Communication")
    if thread.process_name in _DERIVED or thread.process_labels.startswith("NPU"):
        return None
    return host_track(thread, thread.process_name or "Host")


def _classify(devices: dict[str, str], label: Label, thread: SpanThread) -> tuple[Op, Track] | None:
    name, track = label.name, _track(devices, thread)
    if track is None:
        return None
    if track.role is Role.ASIDE:
        return Op(name, _collective_type(name), Kind.COMMUNICATION, engine="HCCL"), track
    if thread.process_name == "CPU OP":
        return Op(name, guess_type(name), Kind.OPERATION, scope_of(name)), track
    if track.role is Role.HOST:
        return Op(name, name, Kind.RUNTIME) if thread.process_name == "CANN" else kineto.host_op(label), track
    is_unlabelled_kernel = label.task_type == "Other" and not _BOOKKEEPING.fullmatch(name)
    if label.task_type not in ENGINES and not is_unlabelled_kernel:
        return None
    kind = Kind.COMMUNICATION if name.startswith("hcom_") else Kind.COMPUTE
    return Op(name, guess_type(name), kind, scope_of(name), ENGINES.get(label.task_type, "")), track


def _follow_flows(trace: Trace, from_runtime: Flows, from_framework: Flows, tracks: Indices) -> None:
    start, end, called_at = np.full((3, len(trace.device)), np.nan)
    launches = trace.launches = Launches(start, end, np.full(len(start), NOWHERE, np.int32), called_at)
    kernels, flows = _ends(trace, from_runtime, tracks)
    launches.start[kernels] = from_runtime.from_time[flows]
    calls = Nesting(trace.host[trace.of_kind(trace.host, Kind.RUNTIME)])
    call = calls.around(tracks[from_runtime.from_thread[flows]], from_runtime.from_time[flows])
    launches.end[kernels] = np.append(calls.events.end, np.nan)[call]

    kernels, flows = _ends(trace, from_framework, tracks)
    launches.called_at[kernels] = from_framework.from_time[flows]
    launches.caller_track[kernels] = tracks[from_framework.from_thread[flows]]


def _ends(trace: Trace, flows: Flows, tracks: Indices) -> tuple[Indices, Indices]:
    """The kernels at whose start a flow ends, and those flows."""
    found = np.full(len(trace.device), NOWHERE)
    to_track = tracks[flows.to_thread]
    for track, rows in trace.device.by_track():
        if len(arriving := np.flatnonzero(to_track == track)):
            match = intervals.match(trace.device.start[rows], flows.to_time[arriving])
            found[rows] = np.where(match == NOWHERE, NOWHERE, arriving[match])
    kernels = np.flatnonzero(found != NOWHERE)
    return kernels, found[kernels]
