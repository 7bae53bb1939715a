"""Chrome trace JSON, which most of the formats share, as spans."""

import array
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from heatline.present.words import counted
from heatline.traces import limits
from heatline.traces.formats.json_events import Event, EventList, Id
from heatline.traces.formats.spans import Flows, Label, Spans, SpanThread, look_up
from heatline.traces.inputs import Input
from heatline.traces.model import NOWHERE, Events, Indices, Mask, Moments

FRAMEWORK_FLOW = "async_npu"
RUNTIME_FLOW = "HostToDevice"

# The PyTorch operations whose FLOPs follow from their shapes. Other operations' shapes would only make more labels.
_WITH_SHAPES = frozenset(["aten::mm", "aten::bmm", "aten::addmm", "aten::baddbmm", "aten::convolution"])
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_MOST_REMEMBERED = 100_000
_LONGEST_US = 1e18


def recognises(head: str) -> bool:
    start = head.lstrip()[:1]
    if start == "[":
        return '"ph"' in head
    return start == "{" and ('"traceEvents"' in head or '"deviceProperties"' in head)


def read(source: Input) -> Spans:
    events, columns = EventList(source), _Columns()
    count = 0
    for batch in events.batches():
        count += len(batch)
        if count > limits.EVENTS:
            raise source.past_limit(f"has more than {limits.EVENTS:,} events")
        columns.add(batch)
    spans = columns.finish()
    spans.rank = events.rank
    if damaged := events.damaged + columns.damaged:
        source.warn("damaged-events", f"has {counted(damaged, 'damaged event')}, left out of the figures")
    return spans


class _Labels(dict[tuple[Any, ...], int]):
    """From an event's fields as they stand to the number of its label."""

    def __init__(self) -> None:
        self.numbers: dict[Label, int] = {}

    def __missing__(self, key: tuple[Any, ...]) -> int:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        category, name, *args, shapes = key
        # Python names a built-in method with its object's address, which would make a label for each object.
        label = Label(category or "", _ADDRESS.sub("", str(name)), *args, *(shapes or ()))
        number = self[key] = self.numbers.setdefault(label, len(self.numbers))
        return number


class _Points:
    """The starts or the ends of flows."""

    def __init__(self) -> None:
        self.id, self.thread, self.time = array.array("q"), array.array("i"), array.array("d")

    def at(self, rows: Indices | Mask) -> Moments:
        return np.asarray(self.thread)[rows], np.asarray(self.time)[rows]


class _Columns:
    """This is where a large file's time goes, so each column of a batch is one comprehension."""

    def __init__(self) -> None:
        self.damaged = 0
        self._labels = _Labels()
        self._threads: defaultdict[tuple[Id, Id], int] = defaultdict(itertools.count().__next__)
        self._names: dict[tuple[str, ...], str] = {}
        self._origin: int | None = None
        self._label, self._thread = array.array("i"), array.array("i")
        self._start, self._duration, self._correlation = array.array("d"), array.array("d"), array.array("q")
        self._points: defaultdict[tuple[str, str], _Points] = defaultdict(_Points)
        self._open: defaultdict[tuple[Id, Id], list[Event]] = defaultdict(list)

    def add(self, batch: list[Event]) -> None:
        spans = [event for event in batch if event.ph == "X"]
        points: defaultdict[tuple[str, str], list[Event]] = defaultdict(list)
        for event in [event for event in batch if event.ph != "X"]:
            if event.cat in (FRAMEWORK_FLOW, RUNTIME_FLOW):
                points[event.cat, event.ph].append(event)
            elif event.ph in ("M", "B", "E"):
                self._add_other(event, spans)
        self._add_spans(spans)
        for key, events in points.items():
            self._points[key].id.fromlist([hash(str(event.id)) for event in events])
            self._points[key].thread.fromlist([self._threads[event.pid, event.tid] for event in events])
            self._points[key].time.fromlist(self._times(events))

    def finish(self) -> Spans:
        events = Events(*map(np.asarray, (self._label, self._thread, self._start, self._duration)))
        correlation = np.asarray(self._correlation)
        is_sound = (np.abs(events.start) < _LONGEST_US) & (events.duration >= 0) & (events.duration < _LONGEST_US)
        if not is_sound.all():
            self.damaged += int((~is_sound).sum())
            events, correlation = events[is_sound], correlation[is_sound]
        return Spans(
            labels=list(self._labels.numbers),
            threads=[self._describe(str(pid), str(tid)) for pid, tid in self._threads],
            events=events,
            correlation=correlation,
            flows={kind: self._flows(kind) for kind in (FRAMEWORK_FLOW, RUNTIME_FLOW)},
            origin_us=self._origin or 0,
        )

    def _add_other(self, event: Event, spans: list[Event]) -> None:
        if event.ph == "M":
            tid = (str(event.tid),) if event.name == "thread_name" else ()
            key = str(event.name), str(event.pid), *tid
            self._names[key] = event.args.name or event.args.labels
        elif event.ph == "B":
            self._open[event.pid, event.tid].append(event)
        elif begun := self._open[event.pid, event.tid]:
            start, end = self._times([begun[-1], event])
            spans.append(msgspec.structs.replace(begun.pop(), dur=end - start))

    def _add_spans(self, spans: list[Event]) -> None:
        labels, threads = self._labels, self._threads
        self._label.fromlist([
            labels[
                event.cat,
                event.name,
                (args := event.args).tf_op or args.level_0 or args.annotation or args.long_name or args.fullname
                or args.name,
                args.op or args.type,
                args.task_type,
                args.hlo_op,
                args.hlo_module,
                args.bytes or args.memcpy_details or args.bytes_accessed,
                args.flops or args.model_flops,
                (_text(args.dims), _text(args.scalars)) if event.name in _WITH_SHAPES else None,
            ]
            for event in spans
        ])  # fmt: skip
        self._thread.fromlist([threads[event.pid, event.tid] for event in spans])
        self._start.fromlist(self._times(spans))
        self._duration.fromlist([event.dur for event in spans])
        ids = [event.args.correlation or event.args.correlation_id for event in spans]
        self._correlation.fromlist([NOWHERE if each is None else hash(each) for each in ids])

    def _times(self, events: Sequence[Event]) -> list[float]:
        """Subtracted while they are exact: a double holds the time since 1970 only to a quarter of a microsecond."""
        if self._origin is None:
            sound = (event.ts for event in events if event.ts is not None and abs(float(event.ts)) < _LONGEST_US)
            self._origin = next(map(int, sound), None)
        origin = self._origin or 0
        return [math.nan if event.ts is None else float(event.ts - origin) for event in events]

    def _describe(self, pid: str, tid: str) -> SpanThread:
        keys = ("process_name", pid), ("thread_name", pid, tid), ("process_labels", pid)
        return SpanThread(pid, tid, *(self._names.get(key, "") for key in keys))

    def _flows(self, kind: str) -> Flows:
        starts, ends = self._points[kind, "s"], self._points[kind, "f"]
        found = look_up(np.asarray(starts.id), np.asarray(ends.id))
        known = found != NOWHERE
        return Flows(*starts.at(found[known]), *ends.at(known))


def _text(raw: msgspec.Raw) -> str:
    return str(raw, errors="replace")
