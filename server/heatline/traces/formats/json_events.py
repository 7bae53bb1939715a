"""The events of a Chrome trace file, decoded a piece at a time so that a large file is never held whole."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
import numpy as np

from heatline.present.units import format_bytes
from heatline.traces import limits
from heatline.traces.formats.backslashes import Backslashes
from heatline.traces.inputs import Input
from heatline.traces.model import Indices

Id = int | str | None

_LIST_START = re.compile(rb'\A\s*\[|"traceEvents"\s*:\s*\[')
_BETWEEN_OBJECTS = re.compile(rb"\}\s*,\s*\{")
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_FINITE = re.compile(r"(?<=:)\s*-?(?:inf|nan)(?=\s*[,}])")
_RANK = re.compile(rb'"distributedInfo"\s*:\s*\{[^{}]*?"rank"\s*:\s*(\d{1,9})')
_STEPS = bytes(1 if byte in b"[{" else 255 if byte in b"]}" else 0 for byte in range(256))
_NOT_BRACKETS = bytes(byte for byte in range(256) if not _STEPS[byte])
_EXACT_BELOW_US = 2**43  # a double holds such times to a nanosecond


class Args(msgspec.Struct, frozen=True, gc=False):
    """Those that any format needs. The decoder passes over all others."""

    name: str = ""
    labels: str = ""
    op: str = ""
    type: str = ""
    fullname: str = ""
    task_type: str = msgspec.field(name="Task Type", default="")
    dims: msgspec.Raw = msgspec.field(name="Input Dims", default=msgspec.Raw())
    scalars: msgspec.Raw = msgspec.field(name="Concrete Inputs", default=msgspec.Raw())
    bytes: Id = None
    correlation: Id = None
    correlation_id: Id = None
    long_name: str = ""
    tf_op: str = ""
    level_0: str = msgspec.field(name="level 0", default="")
    annotation: str = ""
    hlo_op: str = ""
    hlo_module: str = ""
    memcpy_details: str = ""
    bytes_accessed: Id = None
    flops: Id = None
    model_flops: Id = None


class Event(msgspec.Struct, gc=False):
    ph: str = ""
    cat: str | None = ""
    name: Id = ""
    pid: Id = 0
    tid: Id = 0
    ts: Any = None
    dur: float = 0.0
    id: Id | float = None  # torch_npu may use the kernel's start
    args: Args = Args()


class _QuickEvent(Event, gc=False):
    ts: int | float | None = None


class _ExactEvent(Event, gc=False):
    ts: Decimal | None = None


_INVALID = ValueError, msgspec.DecodeError  # the second is a kind of the first only from msgspec 0.21
_QUICK_DECODER = msgspec.json.Decoder(list[_QuickEvent], strict=False)
_EXACT_DECODER = msgspec.json.Decoder(list[_ExactEvent], strict=False)


class _Piece(NamedTuple):
    events: list[Event]
    rest: bytes
    is_last: bool = False


class EventList:
    def __init__(self, source: Input) -> None:
        self.rank: int | None = None  # these two are known once all batches are read
        self.damaged = 0
        self._source = source
        self._decoder: msgspec.json.Decoder[Any] = _QUICK_DECODER

    def batches(self) -> Iterator[list[Event]]:
        chunks, backslashes = self._source.utf8_chunks(), Backslashes()
        piece = _Piece([], self._after_start(chunks))
        while not piece.is_last:
            chunk = self._more(chunks, piece.rest)
            text = backslashes.escaped(piece.rest + chunk, is_all=not chunk)
            piece = (self._guess_cut(text) if chunk else None) or self._find_cut(text)
            yield piece.events
            if not chunk and not piece.is_last:
                self._source.is_cut_off = True
                return
        self._note_rank(piece.rest + next(chunks, b""))

    def _after_start(self, chunks: Iterator[bytes]) -> bytes:
        text = b""
        while not (start := _LIST_START.search(text)):
            if not (chunk := self._more(chunks, text)):
                raise self._source.unreadable("ends before its list of events", "record it again")
            text += chunk
        self._depths(text[: start.end()])
        self._note_rank(text[: start.start()])
        return text[start.end() :]

    def _more(self, chunks: Iterator[bytes], held: bytes) -> bytes:
        """At least as much again as is held, or a huge event would be scanned once for each chunk of it."""
        if len(held) > limits.EVENT_BYTES:
            raise self._source.past_limit(f"has an event of more than {format_bytes(limits.EVENT_BYTES)} unpacked")
        more = next(chunks, b"")
        while len(more) < min(len(held), limits.EVENT_BYTES - len(held)) and (chunk := next(chunks, b"")):
            more += chunk
        return more

    def _note_rank(self, text: bytes) -> None:
        if found := _RANK.search(text):
            self.rank = int(found[1])

    def _guess_cut(self, text: bytes) -> _Piece | None:
        """A cut inside an event or a string leaves something open, so one that decodes was right."""
        cuts = [found.start() + 1 for found in _BETWEEN_OBJECTS.finditer(text, max(len(text) - (16 << 10), 0))]
        if not cuts or _may_nest_too_deeply(text):
            return None
        try:
            return _Piece(self._decode(_as_list(text[: cuts[-1]])), text[cuts[-1] :])
        except (*_INVALID, RecursionError):
            return None

    def _find_cut(self, text: bytes) -> _Piece:
        """Count brackets, which is slower. It also finds the list's end and passes over damaged events."""
        places, depths = self._depths(text)
        is_last = bool((depths < 0).any())
        inside = int(np.argmax(depths < 0)) if is_last else len(depths)
        ends = (places[:inside][depths[:inside] == 0] + 1).tolist()
        whole = ends[-1] if ends else 0
        try:
            events = self._decode(_as_list(text[:whole]))
        except _INVALID:
            parts = (text[first:last] for first, last in zip([0, *ends], ends, strict=False))
            events = [event for part in parts for event in self._decode_leniently(_as_list(part))]
        return _Piece(events, text[whole:], is_last)

    def _depths(self, text: bytes) -> tuple[Indices, Indices]:
        """Where the brackets outside strings are, and the depth after each."""
        plain = _ESCAPE.sub(b"__", text)
        in_string = np.logical_xor.accumulate(np.frombuffer(plain, np.uint8) == ord('"'))
        steps = np.frombuffer(plain.translate(_STEPS), np.int8)
        places = np.flatnonzero((steps != 0) & ~in_string)
        depths = np.cumsum(steps[places], dtype=np.int32)
        if depths.max(initial=0) > limits.NESTING:
            raise self._source.past_limit(f"has nesting of more than {limits.NESTING} levels")
        return places, depths

    def _decode(self, text: bytes) -> list[Event]:
        events: list[Event] = self._decoder.decode(text)
        if self._decoder is _QUICK_DECODER and any(map(_has_lost_digits, events[::16] + events[-1:])):
            self._decoder = _EXACT_DECODER
            return self._decode(text)
        return events

    def _decode_leniently(self, text: bytes) -> list[Event]:
        """Kineto writes raw control characters, broken UTF-8 and `inf`, and any tool may give our args other types."""
        try:
            return self._decode(text)
        except _INVALID:
            pass
        try:
            (event,) = json.loads(_NOT_FINITE.sub("null", text.decode(errors="replace")), strict=False)
            args = event.pop("args", None) or {}
            usable = {key: value for key, value in args.items() if _is_usable(key, value)}
            return self._decode(msgspec.json.encode([{**event, "args": usable}]))
        except (*_INVALID, TypeError, AttributeError):
            self.damaged += 1
            return []


def _has_lost_digits(event: Event) -> bool:
    return isinstance(event.ts, float) and event.ts > _EXACT_BELOW_US


def _is_usable(key: str, value: object) -> bool:
    try:
        msgspec.json.decode(msgspec.json.encode({key: value}), type=Args, strict=False)
    except _INVALID:
        return False
    return True


def _as_list(events: bytes) -> bytes:
    return b"[%b]" % events.lstrip(b", \t\r\n")


def _may_nest_too_deeply(text: bytes) -> bool:
    """Quick, since it also counts brackets in strings."""
    steps = np.frombuffer(text.translate(_STEPS, _NOT_BRACKETS), np.int8)
    return bool(np.cumsum(steps, dtype=np.int32).max(initial=0) > limits.NESTING)
