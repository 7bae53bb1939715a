"""What TensorBoard's three formats share: which lines hold device operations, and how operations are named."""

import functools
import re

from heatline.traces.formats.spans import Label, Spans, SpanThread, host_track, to_trace, whole_number
from heatline.traces.model import Kind, Op, Role, Trace, Track, scope_of

_PLANE = re.compile(r"/(?:device:|host:|(?=gpu:))(\w+(?::\d+)?)")  # a host's name may stand before it
_NODE = re.compile(r"([^:]+):(\w*)")
_HLO_NUMBER = re.compile(r"(?:\.\d+|\.clone)+$")
_FRAME = re.compile(r"\$(.*\.py):(\d{1,9}) (.*)")
_COPY_SIZE = re.compile(r"\b(?:size|num_bytes):(\d+)")
_COLLECTIVE = re.compile(
    r"(?:void )?[nr]ccl|%?(?:(?:ragged.)?all.(?:reduce|gather|to.all)|reduce.scatter|(?:async-)?collective-)"
    r"|(?:psum|ppermute)\b|%?(?:send|recv)(?:-done)?(?:\.|$)"
)
_CONTROL_FLOW = re.compile(r"%?(?:while|conditional|cond|call)(?:\.|$)")
_FOR_THE_HOST = re.compile(r"%?(?:in|out)feed(?:\.|$)")  # a TPU is blocked in these until the host gives or takes
_MOST_EVENTS_IN_JSON = 1_000_000
_COPY = re.compile(r"mem(?:cpy|set)|__amd_rocclr_(?:copy|fill)Buffer|%?copy-(?:start|done)", re.IGNORECASE)
_RUNTIME_CALL = re.compile(r"(?:cu|cuda|hip)[A-Z]|Mem(?:cpy|set)")
_EAGER_CALL = re.compile(r"EagerLocalExecute: ([A-Z]\w*)")
_JAX = re.compile(r"jit_|PjitFunction|PjRt")


def recognises(spans: Spans) -> bool:
    return any(_PLANE.search(thread.process_name) for thread in spans.threads)


def is_capped(spans: Spans) -> bool:
    return len(spans.events) == _MOST_EVENTS_IN_JSON and recognises(spans)


def read(spans: Spans, format_name: str = "tensorboard-json") -> Trace:
    trace = to_trace(spans, format_name, functools.partial(_classify, _counted_lines(spans.threads)))
    is_jax = any(_JAX.match(label.hlo_module or label.name) for label in spans.labels)
    trace.framework = "jax" if is_jax else "tensorflow"
    # At the usual level of detail, newer TensorFlow records an eager operation only as a call of its runtime.
    recorded = {op.name for op in trace.ops if op.kind is Kind.OPERATION}
    for index, op in enumerate(trace.ops):
        if (found := _EAGER_CALL.fullmatch(op.name)) and found[1] not in recorded:
            trace.ops[index] = Op(found[1], found[1], Kind.OPERATION)
    return trace


def _counted_lines(threads: list[SpanThread]) -> dict[SpanThread, Track]:
    """The lines whose events are device operations. A device's other lines are derived from these."""
    # In `local.trace` each stream is a process, and `stream:all`, where it exists, repeats them all.
    stream = "/stream:all" if any("/stream:all" in thread.process_name for thread in threads) else "/stream"
    planes: dict[str, dict[str, int]] = {}
    tracks = {}
    for thread in threads:
        if not (plane := _PLANE.search(thread.process_name)):
            continue
        device, host = plane[1].upper(), thread.process_name[: plane.start()]
        if device.startswith("TPU"):
            is_counted = thread.name == "XLA Ops"
        else:
            is_host = device.startswith("CPU") or plane[0].startswith("/host:")
            is_counted = not is_host and (thread.name.startswith("Stream #") or stream in plane.string)
        if is_counted:
            hosts = planes.setdefault(device, {})
            number = hosts.setdefault(host, len(hosts))
            owner = f"{device} of host {number}" if number else device
            tracks[thread] = Track(Role.DEVICE, owner, thread.name or f"stream {thread.tid}")
    return tracks


def _classify(counted: dict[SpanThread, Track], label: Label, thread: SpanThread) -> tuple[Op, Track] | None:
    if track := counted.get(thread):
        if _FOR_THE_HOST.match(label.name):
            name = label.name.removeprefix("%")
            return Op(name, name, Kind.OTHER), Track(Role.ASIDE, track.owner, "Waits for the host")
        return _device_op(label), track
    return (_host_op(label), host_track(thread)) if "/host:" in thread.process_name else None


def _device_op(label: Label) -> Op:
    kernel = label.name
    kinds = (_COLLECTIVE, Kind.COMMUNICATION), (_COPY, Kind.MEMORY), (_CONTROL_FLOW, Kind.OTHER)
    kind = next((kind for pattern, kind in kinds if pattern.match(kernel)), Kind.COMPUTE)
    node, node_type = _node(label.node)
    size = _COPY_SIZE.search(str(label.bytes))
    return Op(
        name=_hlo_name(label) or node or kernel,
        type=kernel,
        kind=kind,
        scope=scope_of(node) or label.hlo_module,
        bytes=whole_number(size[1] if size else label.bytes) or None,
        flops=whole_number(label.flops) or None,
        node_type=node_type,
        module=label.hlo_module,
    )


def _host_op(label: Label) -> Op:
    name = label.name.strip()
    if frame := _FRAME.fullmatch(name):
        return Op(name[1:], frame[3], Kind.FRAME, file=frame[1], line=int(frame[2]))
    if name.startswith("$"):
        return Op(name[1:], name[1:], Kind.BUILTIN)
    if _RUNTIME_CALL.match(name):
        return Op(name, name, Kind.RUNTIME)
    if label.hlo_op == name:  # XLA on the CPU
        return Op(
            _hlo_name(label), _HLO_NUMBER.sub("", name), Kind.OPERATION, label.hlo_module, module=label.hlo_module
        )
    node, op_type = _node(label.node)
    if op_type != name:  # the long name is not that of this event
        node, op_type = _node(name) if ":" in name else ("", "")
    if node and op_type:
        return Op(node, op_type, Kind.OPERATION, scope_of(node))
    return Op(name, name, Kind.OTHER)


def _node(text: str) -> tuple[str, str]:
    """From `scope/name:Type#metadata#`, or from JAX's `jit(f)/scope/primitive`."""
    if " = " in text:  # a TPU's long name, which is the HLO instruction
        return "", ""
    text = text.partition("#")[0]
    if found := _NODE.fullmatch(text):
        return ("", "") if found[1] == "XlaModule" else (found[1], found[2])
    return (text, "") if "/" in text else ("", "")


def _hlo_name(label: Label) -> str:
    return f"{label.hlo_module}/{label.hlo_op}".lstrip("/") if label.hlo_op else ""
