"""From a capture to what is slow in it, why, and what to change."""

import re
from collections.abc import Iterator, Sequence

from heatline.errors import Notice
from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.traces import advisor, graphs
from heatline.traces.callers import Callers
from heatline.traces.evidence import TraceEvidence
from heatline.traces.model import Capture, Cores, Events, Kind, Launches, Trace
from heatline.traces.tables import OpTables
from heatline.traces.user_code import UserCode

_LAUNCH = re.compile(r"LaunchKernel|KernelLaunch|^runFunction")
# Some rules need only a graph or a dump.
_NO_TRACE = Trace(format="", ops=[], tracks=[], device=Events.none(), launches=Launches.unknown(0))
_NESTED_OPERATIONS = Notice(
    "nested-operations",
    "A loop or branch (`while`, `conditional`) holds other operations, whose time the tables count in both",
)
_GAPS_INCLUDED = Notice(
    "gaps-included",
    "Device time includes the gaps inside each operation; `torch.profiler` times the kernels themselves",
)


def analyze_capture(capture: Capture, *, roots: Sequence[str] = (), cores: Cores | None = None) -> TraceAnalysis:
    """`roots` are the folders in which the user's code is looked for."""
    user_code, tables, advice = UserCode(roots), OpTables(), advisor.Advice()
    analysis = TraceAnalysis(format=_format(capture), files=capture.files)
    analysis.warn(*capture.notices)
    for trace in capture.traces or [_NO_TRACE]:
        callers = Callers(trace, user_code)
        tables.add_trace(callers)
        evidence = TraceEvidence(capture, callers, cores or trace.cores)
        analysis.devices += [device.summary() for device in evidence.devices]
        analysis.warn(*_caveats(trace))
        advice.add(evidence)
    tables.add_graphs(capture.graphs)

    analysis.op_count = sum(device.op_count for device in analysis.devices)
    if capture.traces:
        analysis.device_time_us = sum((device.time_us for device in analysis.devices), 0.0)
    if hosts := [trace.host for trace in capture.traces if trace.host]:
        analysis.host_event_count = sum(map(len, hosts))
        analysis.host_time_us = sum(float(host.duration.sum()) for host in hosts)
    analysis.op_types, analysis.op_names = tables.types.rows(), tables.names.rows()
    analysis.scopes, analysis.host_ops = tables.scopes(), tables.host_ops.rows()
    analysis.frames, analysis.sources = tables.frames.rows(), tables.sources.rows()
    analysis.findings, analysis.not_measured = advice.findings(), list(advice.not_measured.values())
    analysis.graphs, analysis.xla_modules = list(map(graphs.summarise, capture.graphs)), capture.xla_modules
    return analysis


def _caveats(trace: Trace) -> Iterator[Notice]:
    if trace.of_kind(trace.device, Kind.OTHER).any():
        yield _NESTED_OPERATIONS
    if trace.format == "torch-autograd" and trace.device:
        yield _GAPS_INCLUDED
    if trace.device:
        return
    launches = [op.name for op in trace.ops if op.kind is Kind.RUNTIME and _LAUNCH.search(op.name)]
    for_gpu = any(track.owner.startswith("Host, for") and "GPU:" in track.owner for track in trace.tracks)
    if launches or for_gpu:
        is_cuda = for_gpu or any(name.startswith("cu") for name in launches)
        yield Notice(
            "no-kernels",
            f"Work went to a {'GPU' if is_cuda else 'device'}, but the capture has no kernels, so device time is not "
            f"measured; record its activity too{', and check that the profiler can load CUPTI' if is_cuda else ''}",
        )


def _format(capture: Capture) -> str:
    names = [trace.format for trace in capture.traces]
    names += [name for name, found in (("graph", capture.graphs), ("xla-dump", capture.xla_modules)) if found]
    return "+".join(dict.fromkeys(names)) or capture.files[0].format
