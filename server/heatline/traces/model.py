"""The one model that every format is read into. Events are NumPy columns, and times are microseconds."""

import enum
import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heatline.errors import Notice
from heatline.profiles.trace_analysis import InputFile, XlaModule
from heatline.profiles.trace_blanks import NO_TYPE, UNNAMED, is_blank

Floats = NDArray[np.float64]
Indices = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
Moments = tuple[Indices, Floats]  # tracks and times
Framework = Literal["pytorch", "tensorflow", "jax", "mindspore"]

NOWHERE = -1
"""In a column of indices: there is none."""


class Kind(enum.IntEnum):
    COMPUTE = 0
    COMMUNICATION = 1
    MEMORY = 2  # a copy or a fill
    OPERATION = 3  # from here on, the host's: an operation of the framework
    RUNTIME = 4  # a call of the device's runtime or driver
    FRAME = 5  # a Python function, with a file and a line
    BUILTIN = 6  # a C function that Python called
    SCOPE = 7  # a module or a label, which gives a name scope to what runs inside it
    OTHER = 8  # also a TPU's loop or branch, which holds other device operations


class Op(NamedTuple):
    """What ran. Events that agree in all of this share one."""

    name: str
    type: str
    kind: Kind
    scope: str = ""  # a path with slashes
    engine: str = ""  # on Ascend: AI_CORE, AI_CPU and so on
    tensors: tuple[str, ...] = ()  # on Ascend: shapes, data types and formats of the inputs, then of the outputs
    bytes: int | None = None
    flops: int | None = None
    file: str = ""
    line: int = 0
    node_type: str = ""  # of a GPU's kernel in TensorFlow: the type of the operation that it belongs to
    module: str = ""  # XLA's

    @property
    def path(self) -> str:
        """A frame's file with slashes, also if it was recorded on Windows."""
        return self.file.replace("\\", "/")

    @property
    def title(self) -> str:
        """Its type or, in a capture that has only names, its name."""
        return self.name if self.type == NO_TYPE else self.type

    def without_placeholders(self) -> "Op":
        """Each profiler has its own ways to say that it does not know; the model has one for each field."""
        if self.kind is Kind.FRAME:  # a function may have any name
            return self
        name, op_type, engine, node_type = (
            "" if is_blank(text) else text for text in (self.name, self.type, self.engine, self.node_type)
        )
        return self._replace(
            name=name or op_type or UNNAMED, type=op_type or NO_TYPE, engine=engine, node_type=node_type
        )


class Role(enum.Enum):
    DEVICE = "device"
    ASIDE = "aside"  # work of a device that its format does not count as device operations
    HOST = "host"


class Track(NamedTuple):
    """A device's stream or a host's thread."""

    role: Role
    owner: str  # the device, such as "GPU:0", or the process
    name: str


@dataclass(frozen=True)
class Events:
    """Ordered by track, then by start, with an event before those inside it."""

    op: Indices
    track: Indices
    start: Floats  # from the trace's origin; NaN if the trace has no start times
    duration: Floats

    @classmethod
    def none(cls) -> "Events":
        return cls(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0))

    @classmethod
    def joined(cls, *parts: "Events") -> "Events":
        """One after the other, and so perhaps not in order."""
        columns = zip(*((each.op, each.track, each.start, each.duration) for each in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.op)

    def __getitem__(self, rows: Mask | Indices | slice) -> "Events":
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            return self  # a large trace has no room for copies
        return Events(self.op[rows], self.track[rows], self.start[rows], self.duration[rows])

    @property
    def end(self) -> Floats:
        return self.start + self.duration

    @property
    def middles(self) -> Moments:
        """To ask what an event ran inside: it may start in the same microsecond in which an earlier one ends."""
        return self.track, self.start + self.duration / 2

    def order(self) -> Indices:
        """The permutation that puts freshly read events in order."""
        # Complex numbers sort by both parts in one pass, which is quick on the nearly ordered times of a trace.
        keys = self.start.astype(complex)
        keys.imag -= self.duration
        by_time = np.argsort(keys, kind="stable").astype(np.int32)
        del keys
        return by_time[np.argsort(self.track[by_time], kind="stable")]

    def by_track(self) -> Iterator[tuple[int, slice]]:
        edges = [0, *(np.flatnonzero(np.diff(self.track)) + 1).tolist(), len(self)] if len(self) else [0]
        for first, last in itertools.pairwise(edges):
            yield int(self.track[first]), slice(first, last)


class Launches(NamedTuple):
    """For each device operation, where the host asked for it. NaN and NOWHERE stand for what is not known."""

    start: Floats  # of the runtime's call
    end: Floats
    caller_track: Indices  # the thread of the framework's operation, which on Ascend is not the runtime's
    called_at: Floats

    @classmethod
    def unknown(cls, count: int) -> "Launches":
        """Read-only, and so it takes no memory."""
        never = np.broadcast_to(np.nan, count)
        return cls(never, never, np.broadcast_to(np.int32(NOWHERE), count), never)


class Cores(NamedTuple):
    """An Ascend chip's AI cores."""

    cube: int
    vector: int | None  # 0 if it has no separate ones
    source: str


@dataclass(kw_only=True)
class Trace:
    """What one process did: one rank of a distributed job."""

    format: str
    ops: list[Op]
    tracks: list[Track]
    device: Events
    launches: Launches
    aside: Events = field(default_factory=Events.none)
    host: Events = field(default_factory=Events.none)
    origin_us: int = 0  # on the capture's own clock
    has_times: bool = True  # whether device operations have start times
    numbers_devices: bool = True  # if not, its one device is called number 0
    repeats: Indices | None = None  # in a table of totals: how many operations each device event stands for
    counters: dict[str, Floats] = field(default_factory=dict)  # Ascend's columns for each device event, by name
    framework: Framework | None = None
    cores: Cores | None = None
    rank: int | None = None
    label: str = ""  # tells it from the capture's other traces; empty if it is the only one

    @functools.cached_property
    def kinds(self) -> Indices:
        """The kind of each of `ops`."""
        return np.array([op.kind for op in self.ops], np.int8)

    @property
    def device_names(self) -> set[str]:
        return {track.owner for track in self.tracks if track.role is Role.DEVICE}

    def where(self, events: Events, test: Callable[[Op], object]) -> Mask:
        """Which events have an op that passes the test. Each distinct op is tested once."""
        passes = np.zeros(len(self.ops), bool)
        used = np.flatnonzero(np.bincount(events.op))
        passes[used] = [bool(test(self.ops[index])) for index in used.tolist()]
        return passes[events.op]

    def of_kind(self, events: Events, *kinds: Kind) -> Mask:
        return np.isin(self.kinds, kinds)[events.op]

    def streams(self) -> Iterator[tuple[Track, Events]]:
        """Each track that can be drawn, with its events: the devices' first."""
        for events in (self.device if self.has_times else Events.none(), self.aside, self.host):
            for track, rows in events.by_track():
                yield self.tracks[track], events[rows]


class GraphNode(NamedTuple):
    name: str
    type: str
    inputs: tuple[str, ...]  # the names of nodes, with control inputs
    device: str = ""
    cluster: str = ""  # XLA's
    data_format: str = ""
    bytes: int | None = None  # of its outputs
    parameters: int | None = None
    flops: int | None = None


@dataclass(kw_only=True)
class Graph:
    nodes: list[GraphNode]
    compiled_clusters: dict[str, int] = field(default_factory=dict)  # XLA clusters that are functions already: nodes
    name: str = ""


@dataclass(kw_only=True)
class Capture:
    """All that a file or folder holds, with each piece of work in it once."""

    traces: list[Trace] = field(default_factory=list)
    graphs: list[Graph] = field(default_factory=list)
    xla_modules: list[XlaModule] = field(default_factory=list)
    files: list[InputFile] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


def scope_of(name: str) -> str:
    return name.rpartition("/")[0]
