"""MindSpore's `timeline_display` files, which name no process: the pid says what ran."""

import functools
import re

from heatline.traces.formats.spans import Label, Spans, SpanThread, host_track, to_trace
from heatline.traces.model import Kind, Op, Role, Trace, Track, scope_of

_AI_CPU, _COMMUNICATION, _HOST = "9000", "10000", "11000"
_DERIVED = ("12000", "13000")  # the analysis of overlap; a GPU's kernels, which repeat its operations
_DERIVED_THREADS, _HOST_THREAD = ("100000", "100001"), "100003"  # steps and name scopes; on a GPU, the host's operators
_SERIAL_NUMBER = re.compile(r"-op\d+$")


def recognises(spans: Spans) -> bool:
    has_names = any(thread.process_name for thread in spans.threads)
    return not has_names and any(_SERIAL_NUMBER.search(label.name) for label in spans.labels)


def read(spans: Spans) -> Trace:
    numbers = {str(thread.pid) for thread in spans.threads} - {_AI_CPU, _COMMUNICATION, _HOST, *_DERIVED}
    classify = functools.partial(_classify, min(numbers, default="0"))
    return to_trace(spans, "mindspore-timeline", classify, "mindspore")


def _classify(device: str, label: Label, thread: SpanThread) -> tuple[Op, Track] | None:
    if thread.pid in _DERIVED or thread.tid in _DERIVED_THREADS:
        return None
    name = label.node or label.name
    op = Op(name, label.type or _SERIAL_NUMBER.sub("", label.name), Kind.COMPUTE, scope_of(name))
    if thread.pid == _COMMUNICATION:
        return op._replace(kind=Kind.COMMUNICATION), Track(Role.ASIDE, f"NPU:{device}", f"Communication {thread.tid}")
    if thread.pid == _HOST or thread.tid == _HOST_THREAD or thread.process_labels == "Host CPU OP":
        return op._replace(kind=Kind.OPERATION), host_track(thread)
    if thread.pid == _AI_CPU:
        return op._replace(engine="AI_CPU"), Track(Role.DEVICE, f"NPU:{device}", f"AI CPU {thread.tid}")
    chip = "GPU" if thread.process_labels == "GPU Op" else "NPU"
    return op, Track(Role.DEVICE, f"{chip}:{thread.pid}", f"Stream {thread.tid}")
