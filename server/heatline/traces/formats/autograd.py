"""The traces of `torch.autograd.profiler`, from before Kineto. They time operations, and know of no kernels."""

from heatline.traces.formats.spans import Label, Spans, SpanThread, host_track, to_trace
from heatline.traces.model import Kind, Launches, Op, Role, Trace, Track
from heatline.traces.nesting import outermost

_HOST, _DEVICE = "cpu functions", "cuda functions"


def recognises(spans: Spans) -> bool:
    return any(str(thread.pid).lower() == _HOST for thread in spans.threads)


def read(spans: Spans) -> Trace:
    trace = to_trace(spans, "torch-autograd", _classify, "pytorch")
    trace.device = outermost(trace.device)  # an operation's time on the GPU includes that of those that it calls
    trace.launches = Launches.unknown(len(trace.device))
    return trace


def _classify(label: Label, thread: SpanThread) -> tuple[Op, Track]:
    if str(thread.pid).lower() == _DEVICE:
        return Op(label.name, label.name, Kind.COMPUTE), Track(Role.DEVICE, f"GPU:{thread.tid}", "all streams")
    return Op(label.name, label.name, Kind.OPERATION), host_track(thread)
