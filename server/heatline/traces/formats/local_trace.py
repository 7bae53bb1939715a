"""`local.trace`, the protobuf that TensorFlow 2.0 and 2.1 saved before there was XPlane."""

import re

import numpy as np

from heatline.traces.formats import wire, xprof
from heatline.traces.formats.spans import Label, Spans, SpanThread
from heatline.traces.inputs import Input
from heatline.traces.model import NOWHERE, Events, Trace

_MESSAGES = wire.declare(
    {
        "DeviceEntry": {1: "key uint", 2: "value Device"},
        "Device": {1: "name bytes", 3: "resources ResourceEntry*"},
        "ResourceEntry": {1: "key uint", 2: "value Resource"},
        "Resource": {1: "name bytes"},
        "Event": {
            1: "device uint",
            2: "resource uint",
            3: "name bytes",
            9: "timestamp_ps uint",
            10: "duration_ps uint",
            11: "args Arg*",
        },
        "Arg": {1: "key bytes", 2: "value bytes"},
    }
)
_DEVICES, _EVENTS = 1, 4
_SIGNATURE = re.compile(rb"\n%b(?:\x08%b)?\x12%b\n[\x04-\x7f]/" % ((wire.VARINT,) * 3))


def recognises(head: bytes) -> bool:
    return bool(_SIGNATURE.match(head))


def read(source: Input) -> Trace:
    devices: dict[int, str] = {}
    resources: dict[tuple[int, int], str] = {}
    labels: dict[Label, int] = {}
    threads: dict[tuple[int, int], int] = {}
    rows = []
    for number, data in wire.whole_fields(source):
        if number == _DEVICES:
            entry = wire.parse(source, _MESSAGES["DeviceEntry"], data)
            devices[entry.key] = wire.text(entry.value.name)
            resources |= {(entry.key, each.key): wire.text(each.value.name) for each in entry.value.resources}
        elif number == _EVENTS:
            event = wire.parse(source, _MESSAGES["Event"], data)
            node = next((arg.value for arg in event.args if arg.key in (b"long name", b"long_name")), b"")
            label = labels.setdefault(Label("", wire.text(event.name), wire.text(node)), len(labels))
            thread = threads.setdefault((event.device, event.resource), len(threads))
            rows.append((label, thread, event.timestamp_ps / 1e6, event.duration_ps / 1e6))
    label_column, thread_column, start, duration = np.array(rows).reshape(-1, 4).T
    spans = Spans(
        labels=list(labels),
        threads=[SpanThread(*ids, devices.get(ids[0], ""), resources.get(ids, "")) for ids in threads],
        events=Events(label_column.astype(np.int32), thread_column.astype(np.int32), start, duration),
        correlation=np.full(len(rows), NOWHERE),
    )
    return xprof.read(spans, "local-trace")
