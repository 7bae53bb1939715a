"""Which kind of accelerator a process of a PyTorch trace stands for."""

import re

from heatline.traces.formats.spans import Label, SpanThread

_NAMED = re.compile(r"(?:/device:)?([A-Z][A-Za-z]*)[ :]?(\d+)")
# Kineto labels a process "GPU 0" on any backend that does not say otherwise, so the host's calls have to tell.
_BY_CATEGORY = {"cuda": "GPU", "xpu": "XPU", "hpu": "HPU", "mtia": "MTIA"}
_BY_CALL = {"cuda": "GPU", "hip": "GPU", "acl": "NPU", "cn": "MLU", "musa": "MUSA"}


def usual_kind(labels: list[Label]) -> str:
    backends = {label.category.partition("_")[0] for label in labels}
    if kind := next((kind for backend, kind in _BY_CATEGORY.items() if backend in backends), None):
        return kind
    calls = [label.name for label in labels if label.category.startswith("privateuse1_")]
    kinds = (kind for prefix, kind in _BY_CALL.items() if any(call.startswith(prefix) for call in calls))
    return next(kinds, "PrivateUse1" if calls else "GPU")


def device_name(label: Label, thread: SpanThread, usual: str) -> str:
    if named := named_device(thread):
        return named
    return f"{'MTIA' if label.category.startswith('mtia_') else usual}:{thread.pid}"


def named_device(thread: SpanThread) -> str | None:
    """As a backend has named the process itself: "MTIA 3", or Gaudi's "/device:HPU:0"."""
    texts = thread.process_labels, thread.process_name if thread.process_name.startswith("/device:") else ""
    found = next(filter(None, map(_NAMED.fullmatch, texts)), None)
    return f"{found[1]}:{found[2]}" if found and found[1] not in ("GPU", "CPU") else None
