"""What a profile holds. These types are also the file format, so fields are only ever added, with defaults."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from heatline.agent.journal.enums import Metric as Metric
from heatline.agent.journal.layout import BUCKET_PARTS as BUCKET_PARTS
from heatline.profiles.notices import HasNotices
from heatline.profiles.rows import ResidentParts
from heatline.profiles.trace_analysis import TraceAnalysis

Index = Annotated[int, Meta(ge=0)]
Amount = Annotated[int, Meta(ge=0)]
Seconds = Annotated[float, Meta(ge=0, le=1e10)]
Share = Annotated[float, Meta(ge=0, le=1)]

Parts = Annotated[int, Meta(ge=0, lt=BUCKET_PARTS)]

NO_STACK = 0
"""The empty stack: the root of the stack tree, and the place of costs outside any Python code."""

COMMAND_FILE = "<command>"
"""The file name of a program given with `-c`."""

GPU_FILE = "<gpu>"
"""The file name of kernels, device copies and memsets, which are `native` functions."""


class Function(Struct, frozen=True, array_like=True):
    """A Python function by qualified name or, if `native`, a shared library that a sample landed in, or a kernel."""

    name: str
    file: str
    first_line: Index
    native: bool = False


class Frame(Struct, frozen=True, array_like=True, gc=False):
    function: Index
    line: Index


class Stack(Struct, frozen=True, array_like=True, gc=False):
    """A frame on top of an earlier stack."""

    parent: Index
    frame: Index


class Sample(Struct, array_like=True, gc=False):
    """The summed cost of one stack on one thread in one time bucket."""

    stack: Index
    thread: Index
    metric: Metric
    bucket: Index
    weight: Amount
    count: Amount
    inferred: bool = False  # measured on another thread or process, and charged to the line that it worked for
    exact: bool = False  # counted in full, not estimated by sampling


class Level(Struct, array_like=True, gc=False):
    """Bytes alive in a time bucket. The end value holds from the last change until the next level's first."""

    bucket: Index
    end_bytes: Amount
    max_bytes: Amount
    lead: Parts = 0  # of the bucket, before its first change
    tail: Parts = 0  # after its last change


class Content(Struct, frozen=True, array_like=True):
    """Sampled blocks of one kind that were alive at the end. No value of theirs is ever kept."""

    kind: str  # a type's name or, if `native`, the file of the library that allocated them; empty if it is not known
    native: bool
    bytes: Amount
    blocks: Amount
    retainer: Index | None = None  # in the process's `retainers`


class Retainer(Struct, frozen=True, kw_only=True):
    """A variable, or a container that one leads to, which held much memory at exit."""

    path: str  # such as `app.CACHE._items`
    kind: str  # the name of its type
    length: Amount | None = None
    item_kind: str = ""
    bytes: Amount = 0
    file: str = ""  # of the module where the path starts
    line: Index | None = None  # where its variable is assigned, if that is in the user's code


class Holding(Struct, array_like=True):
    """The live memory that one stack allocated."""

    stack: Index
    at_peak_bytes: Amount  # when its process's footprint was highest
    levels: list[Level]
    contents: list[Content] = []


class LinePeak(Struct, array_like=True):
    """The most bytes alive at once among stacks whose innermost frame in `file` is at `line`."""

    file: str
    line: Index
    bytes: Amount


class LiveMemory(Struct, kw_only=True):
    """An account of who holds some memory of a process. The fields are as those of `Process`."""

    holdings: list[Holding] = []
    line_peaks: list[LinePeak] = []
    function_peaks: list[tuple[Index, Amount]] = []
    footprint: list[Level] = []


class GpuMemory(LiveMemory, kw_only=True):
    """A process's live device memory, over all its devices."""

    torch_allocated: list[Level] = []  # PyTorch's own counters; empty if its caching allocator was not used
    torch_reserved: list[Level] = []


class Thread(Struct, array_like=True):
    id: int
    name: str  # the one that the program gave it; else "main", or the function that it runs
    other_names: tuple[str, ...] = ()  # which `--thread` takes too: that function, or a name that Python made up
    is_main: bool = False

    def __post_init__(self) -> None:
        self.is_main |= self.name == "main" and not self.other_names  # earlier releases and other tools say only that


class Process(Struct, kw_only=True):
    """One process image. Its buckets count from `started_s`, which counts from the start of the run."""

    host: str
    pid: int
    parent_pid: int
    name: str
    python: str
    started_s: Seconds
    ended_s: Seconds
    bucket_s: Annotated[float, Meta(gt=0, le=1e10)]
    measured: list[Metric]
    threads: list[Thread]
    samples: list[Sample]
    holdings: list[Holding] | None = None  # None if live memory was not measured
    line_peaks: list[LinePeak] = []
    function_peaks: list[tuple[Index, Amount]] = []  # most bytes alive at once with that function on the stack
    footprint: list[Level] = []
    resident: list[tuple[Seconds, Amount]] = []  # time in the run, and size; shared pages count for one process only
    gpu_memory: GpuMemory | None = None  # None if it was not measured
    node: str | None = None  # in a cluster job; several nodes can share a host
    worker: str | None = None  # such as "rank 3", "driver" or "worker 4121"
    rank: Index | None = None
    resident_growth: LiveMemory | None = None  # what each stack added to resident size; None if it was not measured
    resident_parts: ResidentParts | None = None
    retainers: list[Retainer] | None = None  # what `run --retainers` found

    def memories(self) -> "list[Process | LiveMemory]":
        """Its accounts of live memory that were measured."""
        return [*([] if self.holdings is None else [self]), *filter(None, [self.gpu_memory, self.resident_growth])]


class KernelTotals(Struct, frozen=True, kw_only=True):
    """What the operating system counted for the whole run, with its children. None where that is not known."""

    cpu_s: Seconds | None = None
    peak_resident_bytes: Amount | None = None  # pages that processes share count once


class Unrecorded(Struct, frozen=True):
    """A part of the kernel's totals that no recorder saw. `profiles.totals` has the words for each code."""

    code: str
    cpu_s: Seconds = 0
    resident_bytes: Amount = 0  # at the run's peak
    program: str = ""  # that children ran which could not be followed
    processes: Amount = 0  # how many did
    file: str = ""  # with `line`, the user's line that waited for them
    line: Index = 0


class Reading(Struct, array_like=True, gc=False):
    """A device's gauges, as its driver shows them: coarse, and None where it cannot tell."""

    time_s: Seconds
    utilisation: Share | None  # the share of up to a second in which a kernel of any program ran
    used_bytes: Amount | None  # by all programs
    own_utilisation: Share | None = None  # by the profiled processes
    own_bytes: Amount | None = None  # with their contexts and caches


class Device(Struct, kw_only=True):
    """A GPU that the program used."""

    host: str
    index: Index  # as `nvidia-smi` numbers it
    name: str
    total_bytes: Amount | None
    readings: list[Reading] = []


class Variable(Struct, frozen=True):
    """A module's variable at the program's exit. Its value is never kept."""

    name: str
    kind: str  # the name of its type
    bytes: Amount
    file: str
    line: Index | None = None  # where it is last assigned


class Scope(Struct, frozen=True, kw_only=True):
    """Which files count as the user's code; `heatline.profiles.scope` applies it."""

    roots: tuple[str, ...] = ()  # files and folders
    environments: tuple[str, ...] = ()  # folders of installed code, left out even when they are inside a root
    everything: bool = False
    only: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    functions: tuple[tuple[str, int, int], ...] = ()  # if any, only these: each a file, a first and a last line


class ProgramError(Struct, frozen=True):
    """An exception's type, and the user's innermost line in its traceback."""

    name: str
    file: str | None = None
    line: int = 0

    def __str__(self) -> str:
        return f"{self.name} in {self.file}, line {self.line}" if self.file else self.name


class Profile(HasNotices, Struct, kw_only=True):
    program: str  # the script, `-m module` or `-c`; never its arguments, which may hold secrets
    started_at: float  # seconds since the Unix epoch; 0 if another tool's file does not say
    wall_s: Seconds  # the length of its time axis; `elapsed_s` is the figure to show
    exit_code: int | None  # None if nobody saw the program end
    signal: str | None = None  # the signal that ended it
    uncaught_error: str | None = None  # the type and place of the exception that ended it
    error: ProgramError | None = None  # that one, or one that the program reported, as pytest does, before it failed
    arguments_id: str | None = None  # see `heatline.record.identity`
    is_partial: bool = False  # the recording ended early, or the program had not been seen to end
    first_part: str | None = None  # if `heatline merge` made it: that file, from the folder that it was saved in
    is_private: bool = False  # it holds source that not every user may read
    paused_s: Seconds = 0
    origin: str | None = None  # the tool that recorded it, if not Heatline
    unmeasured: list[str] = []  # figures that its samples seem to give, but that this tool did not measure
    narrowed_to: str | None = None  # if it is a part of a run: which, such as "thread loader"
    scope: Scope
    # `storage.load_heading` reads only what comes before this.
    warnings: Sequence[str] = []
    warning_codes: Sequence[str] = []
    functions: list[Function] = []
    frames: list[Frame] = []
    stacks: list[Stack] = []  # a parent comes before its children; entry `NO_STACK` is a placeholder
    processes: list[Process] = []
    kernel: KernelTotals = KernelTotals()
    unrecorded: list[Unrecorded] = []
    resident: list[tuple[Seconds, Amount]] = []  # of all processes together, also those that were not recorded
    devices: list[Device] = []
    trace: TraceAnalysis | None = None  # what `run --trace` found
    variables: list[Variable] | None = None  # what `run --variables` found, the largest first
    sources: dict[str, str] = {}  # the user's files as they were profiled, with "\n" line ends
    excerpts: dict[str, dict[int, str]] = {}  # of other files, only the lines that ran

    @property
    def elapsed_s(self) -> float | None:
        """None if the tool that recorded it did not measure that. `wall_s` is then the least that it can be."""
        return None if "wall_s" in self.unmeasured else self.wall_s

    def without_totals(self) -> "Profile":
        """For a profile that is to hold less or more than the run that the kernel counted."""
        return replace(self, kernel=KernelTotals(), unrecorded=[], resident=[])

    def line_texts(self, file: str) -> dict[int, str]:
        """The known lines of a file, by number."""
        if file in self.sources:
            return dict(enumerate(self.sources[file].split("\n"), 1))
        return self.excerpts.get(file, {})
