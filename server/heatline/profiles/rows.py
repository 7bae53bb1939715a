"""The answers that queries give. A figure that was not measured is None, never 0."""

from msgspec import Struct

ROUGH_BELOW_SAMPLES = 10
"""A figure from fewer samples than this is likely to be off by a third or more."""


class Leak(Struct, frozen=True):
    bytes: int
    bytes_per_s: float
    confidence: str  # "high" or "medium"


class Kernel(Struct, frozen=True):
    """Device work of one name: a kernel, or a kind of copy or memset."""

    name: str
    count: int
    gpu_s: float


class Figures(Struct, kw_only=True):
    """What lines and functions have in common. `docs/cli.md` and `docs/gpu.md` define each field."""

    file: str
    line: int
    python_s: float | None = None
    native_s: float | None = None
    system_s: float | None = None
    unsplit_s: float | None = None
    wait_s: float | None = None
    gil_wait_s: float | None = None
    await_s: float | None = None
    gc_s: float | None = None
    inferred_s: float | None = None
    total_s: float | None = None
    total_wall_s: float | None = None
    alloc_bytes: int | None = None
    python_alloc_bytes: int | None = None
    peak_bytes: int | None = None
    leak_bytes: int | None = None
    resident_bytes: int | None = None
    resident_at_peak_bytes: int | None = None
    copy_bytes: int | None = None
    copy_mb_s: float | None = None
    gpu_s: float | None = None
    gpu_total_s: float | None = None
    gpu_inferred_s: float | None = None
    gpu_launches: int | None = None
    gpu_sync_s: float | None = None
    gpu_syncs: int | None = None
    gpu_copy_s: float | None = None
    gpu_copies: int | None = None
    gpu_copy_bytes: int | None = None
    gpu_to_device_bytes: int | None = None
    gpu_to_host_bytes: int | None = None
    gpu_alloc_bytes: int | None = None
    gpu_peak_bytes: int | None = None
    gpu_reserved_bytes: int | None = None
    samples: dict[str, int] = {}  # by group: "cpu", "wait", "gil_wait", "await", "gc", "alloc" or "copy"
    rough: list[str] = []  # the groups whose figures rest on too few samples
    startup: bool = False  # its cost is that of importing libraries

    @property
    def cpu_s(self) -> float:
        return (self.python_s or 0) + (self.native_s or 0) + (self.system_s or 0) + (self.unsplit_s or 0)


class LineRow(Figures, kw_only=True):
    text: str | None = None
    average_bytes: int | None = None
    at_peak_bytes: int | None = None
    at_end_bytes: int | None = None
    leak_bytes_per_s: float | None = None
    leak_confidence: str | None = None
    memory_timeline: list[int] | None = None  # the most bytes alive in each of equal slices of the run
    waits_for_workers: bool = False
    waits_for_tasks: bool = False  # it runs an event loop, and the lines that await show what that waited for
    waits_in_background: bool = False  # it waits for another thread, or a thread or a task sat here all along
    critical_wait_share: float = 1  # of `wait_s`: what held the program up, and no other line shows more directly
    critical_await_share: float = 1
    gpu_kernels: list[Kernel] | None = None  # the costliest few
    gpu_leak_bytes: int | None = None
    gpu_leak_bytes_per_s: float | None = None
    gpu_memory_timeline: list[int] | None = None


class FunctionRow(Figures, kw_only=True):
    """`line` is the function's first line, that of its first decorator. `peak_bytes` includes what it calls."""

    name: str


class UnattributedRow(Figures, kw_only=True):
    """A part of the kernel's totals that no line or package explains. CPU time of unknown kind is in `unsplit_s`."""

    file: str = ""
    line: int = 0
    code: str
    cause: str


class ResidentParts(Struct, frozen=True, kw_only=True):
    """What one process's resident size was made of, when it was seen at its highest. The parts make up the total."""

    pid: int
    total_bytes: int
    live_bytes: int  # blocks of malloc and of Python's allocator
    kept_bytes: int  # freed but kept by those allocators, with their overhead and the threads' stacks
    pool_bytes: int  # private pools, such as Arrow's and Polars'
    shared_bytes: int  # shared memory and mapped files
    code_bytes: int
    earlier_bytes: int  # private memory from before the recording: the interpreter's own, or a parent's
    untouched_bytes: int  # allocated but never touched, so no part of the total


class LibraryCall(Struct, frozen=True):
    """Code outside the scope that a line entered: a library's function or, if `native`, a shared library."""

    name: str
    file: str
    native: bool
    cpu_s: float
    wait_s: float
    alloc_bytes: int


class Region(Figures, kw_only=True):
    """Lines such as a loop's, with all that they call. The peak is an upper bound, as tight as the time buckets."""

    last_line: int
    total_wall_s: float


class Startup(Struct, frozen=True):
    """What importing libraries cost."""

    cpu_s: float
    wall_s: float
    alloc_bytes: int | None


class DeviceUse(Struct, frozen=True, kw_only=True):
    """From the driver's gauges, so coarse. Only the `own_` figures leave out other programs."""

    host: str
    index: int
    name: str
    total_bytes: int | None
    utilisation: float | None  # the mean, from 0 to 1
    peak_bytes: int | None
    own_utilisation: float | None
    own_peak_bytes: int | None
    utilisation_timeline: list[float | None]  # in equal slices of the run; None where it was not read
    memory_timeline: list[int | None]


class GpuUse(Struct, frozen=True, kw_only=True):
    """The whole run. The sums of the lines' figures are in the summary's `totals`."""

    busy_s: float | None  # with overlapping work counted once, and summed over devices
    busy_timeline: list[float] | None  # that time over the length of each slice of the run
    kernels: list[Kernel]
    memory_timeline: list[int] | None
    torch_allocated_peak_bytes: int | None
    torch_reserved_peak_bytes: int | None
    torch_allocated_timeline: list[int] | None
    torch_reserved_timeline: list[int] | None
    devices: list[DeviceUse]
