"""XPlane, the protobuf in which TensorFlow 2 and JAX save a profile."""

import array
import re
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
    columns = _Columns(source)
    for number, data in wire.whole_fields(source):
        if number == _PLANES:
            columns.add_plane(wire.parse(source, _MESSAGES["Plane"], data))
        elif number == _ERRORS and not source.notices:  # their text is left out, since it names hosts
            source.warn("profiler-errors", "says that its profiler met errors, so it may lack events")
    return xprof.read(columns.finish(), "xplane")


class _Plane:
    """Its events and stats have their names in tables."""

    def __init__(self, message: Any) -> None:
        self.name = wire.text(message.name)
        self.events = {entry.key: entry.value for entry in message.events}
        self.stats = {entry.key: wire.text(entry.value.name) for entry in message.stats}
        self.in_label = {key for key, name in self.stats.items() if name in _LABEL_STATS}
        self.correlation = {key for key, name in self.stats.items() if name == "correlation_id"}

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


class _Columns:
    def __init__(self, source: Input) -> None:
        self._source = source
        self._labels: dict[Label, int] = {}
        self._threads: list[SpanThread] = []
        self._origin_us: int | None = None
        self._label, self._thread = array.array("i"), array.array("i")
        self._start, self._duration, self._correlation = array.array("d"), array.array("d"), array.array("q")

    def add_plane(self, message: Any) -> None:
        plane = _Plane(message)
        known: dict[tuple[Any, ...], int] = {}
        for data in message.lines:
            line = wire.parse(self._source, _MESSAGES["Line"], data)
            self._threads.append(SpanThread(plane.name, line.id, plane.name, wire.text(line.name or line.display_name)))
            if line.events:
                self._add_line(plane, line, known)

    def finish(self) -> Spans:
        events = Events(*map(np.asarray, (self._label, self._thread, self._start, self._duration)))
        return Spans(
            labels=list(self._labels),
            threads=self._threads,
            events=events,
            correlation=np.asarray(self._correlation),
            origin_us=self._origin_us or 0,
        )

    def _add_line(self, plane: _Plane, line: Any, known: dict[tuple[Any, ...], int]) -> None:
        if self._origin_us is None:
            self._origin_us = line.timestamp_ns // 1000
        base_ps = (line.timestamp_ns - self._origin_us * 1000) * 1000
        for event in line.events:
            stats, correlation = [], NOWHERE
            for stat in event.stats:
                if stat.metadata in plane.in_label:
                    stats.append(stat)
                elif stat.metadata in plane.correlation:
                    correlation = hash(stat.unsigned or stat.signed)
            key = (event.metadata, *[stat.SerializeToString() for stat in stats])
            if key not in known:
                known[key] = self._labels.setdefault(plane.label(event.metadata, stats), len(self._labels))
            self._label.append(known[key])
            self._thread.append(len(self._threads) - 1)
            self._start.append((base_ps + event.offset_ps) / 1e6)
            self._duration.append(max(event.duration_ps, 0) / 1e6)
            self._correlation.append(correlation)
