"""PyTorch's traces. torch_npu writes its host's side in the same way."""

import functools
import json
import math
import re

from heatline.traces.formats.spans import Label, Spans, SpanThread, host_track, to_trace, whole_number
from heatline.traces.model import Kind, Op, Role, Trace, Track

_KERNELS = ("kernel", "Kernel", "mtia_ccp_events")
_COPIES = ("gpu_memcpy", "gpu_memset", "Memcpy", "Memset")
_OPERATIONS = ("cpu_op", "Operator")
_LEFT_OUT = ("gpu_user_annotation", "cuda_sync", "cuda_event", "xpu_sync", "mtia_insight", "Trace", "overhead")
_FRAME = re.compile(r"(.*\.py)\((\d{1,9})\): ?(.*)", re.DOTALL)
_COLLECTIVE = re.compile(r"(?:void )?(?:[nr]ccl\w*Kernel|mscclKernel|hccl::)")
_MTIA_COPY = "dma_request"
_GAUDI_ENGINE = re.compile(r"MME|TPC|(DMA)")
_MODULE = "nn.Module: "
_NAMED = re.compile(r"(?:/device:)?([A-Z][A-Za-z]*)[ :]?(\d+)")
# Kineto labels a process "GPU 0" on any backend that does not say otherwise, so the host's calls have to tell.
_BY_CATEGORY = {"cuda": "GPU", "xpu": "XPU", "hpu": "HPU", "mtia": "MTIA"}
_BY_CALL = {"cuda": "GPU", "hip": "GPU", "acl": "NPU", "cn": "MLU", "musa": "MUSA"}


def recognises(spans: Spans) -> bool:
    categories = {*_KERNELS, *_COPIES, *_OPERATIONS, "python_function", "user_annotation", "cuda_runtime"}
    return any(label.category in categories for label in spans.labels)


def read(spans: Spans) -> Trace:
    return to_trace(spans, "kineto", functools.partial(_classify, _usual_kind(spans.labels)), "pytorch")


def host_op(label: Label) -> Op:
    name, category = label.name, label.category
    if category == "python_function":
        if frame := _FRAME.fullmatch(name):
            return Op(name, frame[3], Kind.FRAME, file=frame[1], line=int(frame[2]))
        if name.startswith(_MODULE):
            return Op(name.removeprefix(_MODULE), "nn.Module", Kind.SCOPE)
        return Op(name, name, Kind.BUILTIN)
    if name.startswith("ProfilerStep#"):
        return Op(name, "ProfilerStep", Kind.OTHER)
    if category in _OPERATIONS:
        return Op(name, name, Kind.OPERATION, flops=_flops(label))
    if category.endswith(("_runtime", "_driver", "Runtime")):
        return Op(name, name, Kind.RUNTIME)
    return Op(name, name, Kind.SCOPE if category == "user_annotation" else Kind.OTHER)


def _classify(usual: str, label: Label, thread: SpanThread) -> tuple[Op, Track] | None:
    if label.category in _LEFT_OUT:
        return None
    if label.category in _COPIES or (label.category in _KERNELS and label.name == _MTIA_COPY):
        kind = Kind.MEMORY
    elif label.category == "hpu_op" and _named_device(thread):  # Gaudi gives the host's calls this category too
        if not (engine := _GAUDI_ENGINE.search(thread.name)):
            return None
        kind = Kind.MEMORY if engine[1] else Kind.COMPUTE
    elif label.category in _KERNELS:
        kind = Kind.COMMUNICATION if _COLLECTIVE.match(label.name) else Kind.COMPUTE
    else:
        return host_op(label), host_track(thread, f"Process {thread.pid}")
    stream = str(thread.tid).removeprefix("stream ")
    op = Op(label.name, label.name, kind, bytes=whole_number(label.bytes))
    device = _named_device(thread) or f"{'MTIA' if label.category.startswith('mtia_') else usual}:{thread.pid}"
    return op, Track(Role.DEVICE, device, f"stream {stream}")


def _usual_kind(labels: list[Label]) -> str:
    """The kind of accelerator that a process stands for, unless it is named."""
    backends = {label.category.partition("_")[0] for label in labels}
    if kind := next((kind for backend, kind in _BY_CATEGORY.items() if backend in backends), None):
        return kind
    calls = [label.name for label in labels if label.category.startswith("privateuse1_")]
    kinds = (kind for prefix, kind in _BY_CALL.items() if any(call.startswith(prefix) for call in calls))
    return next(kinds, "PrivateUse1" if calls else "GPU")


def _named_device(thread: SpanThread) -> str | None:
    """As a backend has named the process itself: "MTIA 3", or Gaudi's "/device:HPU:0"."""
    texts = thread.process_labels, thread.process_name if thread.process_name.startswith("/device:") else ""
    found = next(filter(None, map(_NAMED.fullmatch, texts)), None)
    return f"{found[1]}:{found[2]}" if found and found[1] not in ("GPU", "CPU") else None


def _flops(label: Label) -> int | None:
    """A multiplication and an addition count as two. Shapes are recorded with `record_shapes=True`."""
    if not label.dims:
        return None
    try:
        dims = json.loads(label.dims)
        if isinstance(dims, str):  # torch_npu's, as in "2,3;3,5"
            dims = [list(map(int, re.findall(r"-?\d+", shape))) for shape in dims.split(";")]
        if label.name == "aten::convolution":
            return _convolution_flops(dims[0], dims[1], json.loads(label.scalars))
        left, right = dims[1:3] if "add" in label.name else dims[:2]
        return 2 * math.prod(map(int, left)) * int(right[-1])
    except (ValueError, TypeError, LookupError, ArithmeticError):
        return None


def _convolution_flops(image: list[int], weight: list[int], scalars: list[str]) -> int:
    sizes = image[2:]
    if scalars[6] != "True":  # a transposed convolution applies its kernel once for each input position
        strides, paddings, dilations = (json.loads(text) * len(sizes) for text in scalars[3:6])
        sizes = [
            (size + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1
            for size, kernel, stride, padding, dilation in zip(
                sizes, weight[2:], strides, paddings, dilations, strict=False
            )
        ]
    return 2 * math.prod(map(int, [image[0], *sizes, *weight]))
