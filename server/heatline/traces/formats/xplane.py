"""XPlane, the protobuf in which TensorFlow 2 and JAX save a profile."""

import array
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from heatline.traces.formats import wire, xprof
from heatline.traces.formats.spans import Label, Spans, SpanThread
from heatline.traces.inputs import Input
from heatline.traces.model import NOWHERE, Events, Trace

_MESSAGES = wire.declare(
    {
        # Lines stay packed until they are read, which keeps one of them in memory at a time.
        "Plane": {2: "name bytes", 3: "lines bytes*", 4: "events EventEntry*", 5: "stats StatEntry*"},
        "Line": {1: "id int", 2: "name bytes", 3: "timestamp_ns int", 4: "events Event*", 11: "display_name bytes"},
        "Event": {1: "metadata int", 2: "offset_ps int", 3: "duration_ps int", 4: "stats Stat*"},
        "Stat": {1: "metadata int", 3: "unsigned uint", 4: "signed int", 5: "text bytes", 7: "reference uint"},
        "EventEntry": {1: "key int", 2: "value Metadata"},
        "StatEntry": {1: "key int", 2: "value Metadata"},
        "Metadata": {2: "name bytes", 4: "display_name bytes", 5: "stats Stat*"},
    }
)
_PLANES, _ERRORS = 1, 2
_SIGNATURE = re.compile(rb"\n%b(?:\x08%b)?\x12[\x04-\x7f](?:/|[A-Z][a-z])" % (wire.VARINT, wire.VARINT))
_NODE_STATS = ("tf_op", "name", "level 0", "annotation")
_LABEL_STATS = (*_NODE_STATS, "hlo_op", "hlo_module", "memcpy_details", "bytes_accessed", "flops", "model_flops")


def recognises(head: bytes) -> bool:
    return bool(_SIGNATURE.match(head))


def read(source: Input) -> Trace:
    labels: dict[Label, int] = {}
    threads: list[SpanThread] = []
    origin_us: int | None = None
    label, thread = array.array("i"), array.array("i")
    start, duration, correlation = array.array("d"), array.array("d"), array.array("q")
    for plane, line in _lines(source):
        threads.append(SpanThread(plane.name, line.id, plane.name, wire.text(line.name or line.display_name)))
        if origin_us is None and line.events:
            origin_us = line.timestamp_ns // 1000
        base_ps = (line.timestamp_ns - (origin_us or 0) * 1000) * 1000
        for event in line.events:
            stats, its_correlation = [], NOWHERE
            for stat in event.stats:
                if stat.metadata in plane.in_label:
                    stats.append(stat)
                elif stat.metadata in plane.correlation:
                    its_correlation = hash(stat.unsigned or stat.signed)
            key = (event.metadata, *[stat.SerializeToString() for stat in stats])
            if key not in plane.label_numbers:
                plane.label_numbers[key] = labels.setdefault(plane.label(event.metadata, stats), len(labels))
            label.append(plane.label_numbers[key])
            thread.append(len(threads) - 1)
            start.append((base_ps + event.offset_ps) / 1e6)
            duration.append(max(event.duration_ps, 0) / 1e6)
            correlation.append(its_correlation)
    events = Events(*map(np.asarray, (label, thread, start, duration)))
    return xprof.read(Spans(list(labels), threads, events, np.asarray(correlation), origin_us=origin_us or 0), "xplane")


def _lines(source: Input) -> Iterator[tuple["_Plane", Any]]:
    for number, data in wire.whole_fields(source):
        if number == _PLANES:
            message = wire.parse(source, _MESSAGES["Plane"], data)
            plane = _Plane(message)
            yield from ((plane, wire.parse(source, _MESSAGES["Line"], line)) for line in message.lines)
        elif number == _ERRORS and not source.notices:  # their text is left out, since it names hosts
            source.warn("profiler-errors", "says that its profiler met errors, so it may lack events")


class _Plane:
    """Its events and stats have their names in tables."""

    def __init__(self, message: Any) -> None:
        self.name = wire.text(message.name)
        self.events = {entry.key: entry.value for entry in message.events}
        self.stats = {entry.key: wire.text(entry.value.name) for entry in message.stats}
        self.in_label = {key for key, name in self.stats.items() if name in _LABEL_STATS}
        self.correlation = {key for key, name in self.stats.items() if name == "correlation_id"}
        self.label_numbers: dict[tuple[Any, ...], int] = {}  # by an event's metadata and stats

    def label(self, metadata_id: int, own_stats: list[Any]) -> Label:
        metadata = self.events.get(metadata_id) or _MESSAGES["Metadata"]()
        stats = {self.stats.get(stat.metadata): self._value(stat) for stat in [*metadata.stats, *own_stats]}
        name = wire.text(metadata.name)
        return Label(
            category="",
            name=wire.text(metadata.display_name) if metadata.display_name and "TPU" in self.name else name,
            node=next((stats[key] for key in _NODE_STATS if stats.get(key, "XlaModule:") != "XlaModule:"), ""),
            hlo_op=stats.get("hlo_op", ""),
            hlo_module=stats.get("hlo_module", ""),
            bytes=stats.get("memcpy_details") or stats.get("bytes_accessed"),
            flops=stats.get("flops") or stats.get("model_flops"),
        )

    def _value(self, stat: Any) -> str:
        if stat.HasField("reference"):
            return self.stats.get(stat.reference, "")
        return wire.text(stat.text) if stat.HasField("text") else str(stat.unsigned or stat.signed)
