"""The timelines that TensorFlow 1 makes from a step's statistics."""

import re

from heatline.traces.formats.spans import Label, Spans, SpanThread, to_trace
from heatline.traces.model import Kind, Op, Role, Trace, Track, scope_of

_DEVICE = re.compile(r"(?:/job:(\w+)/replica:\d+/task:(\d+))?/(?:device:)?(\w+:\d+)(?:/(stream:\w+|memcpy))?")


def recognises(spans: Spans) -> bool:
    return any(label.category == "Op" and label.type for label in spans.labels)


def read(spans: Spans) -> Trace:
    return to_trace(spans, "tf1-timeline", _classify, "tensorflow")


def _classify(label: Label, thread: SpanThread) -> tuple[Op, Track] | None:
    process, found = thread.process_name, _DEVICE.search(thread.process_name)
    job, task, device, part = found.groups("") if found else ("", "", "Host", "")
    device = device.upper() if job in ("", "localhost") else f"{job} {task} {device.upper()}"
    # On a GPU's tracks some versions write the node as `name:Type`, and the kernel after `@@`.
    name, _, type_in_name = label.node.partition("@@")[0].partition("#")[0].partition(":")
    op_type = type_in_name if type_in_name and label.type in ("", "unknown") else label.type or label.name
    op = Op(name or op_type, op_type, Kind.COMPUTE, scope_of(name))
    if part == "stream:all":
        kind = Kind.COMMUNICATION if op_type.startswith(("Nccl", "Collective", "Horovod")) else Kind.COMPUTE
        return op._replace(kind=kind), Track(Role.DEVICE, device, f"all streams {thread.tid}")
    if part == "memcpy":
        return op._replace(kind=Kind.MEMORY), Track(Role.ASIDE, device, f"copies {thread.tid}")
    if part:
        return None  # a single stream, which repeats those two
    # Later versions add "/host:CPU", the threads' view of what the "/job:" processes have already.
    kind = Kind.OPERATION if process.startswith("/job:") else Kind.OTHER
    return op._replace(kind=kind), Track(Role.HOST, f"Host, for {device}", f"lane {thread.tid} of {thread.pid}")
