"""What the analysis of an accelerator trace found. A profile may hold one, so fields are only ever added.

Times are microseconds. A figure that the capture does not have is None.
"""

from collections.abc import Sequence

from msgspec import Struct

from heatline.profiles.findings import Finding, FunctionPlace
from heatline.profiles.notices import HasNotices


class OpRow(Struct, kw_only=True):
    """The operations of one type, name or name scope. A scope's figures include the scopes inside it."""

    name: str
    count: int = 0  # on devices
    device_us: float | None = None
    host_count: int = 0
    host_us: float | None = None  # less the operations nested in these
    host_total_us: float | None = None  # with them; only in the table of host operations
    bytes: int | None = None
    parameters: int | None = None
    flops: int | None = None


class Idle(Struct, kw_only=True):
    """Why a device was idle. The parts add up to its idle time."""

    communication_us: float  # communication that the format does not count as a device operation
    host_us: float | None  # the next operation had not been launched yet
    between_kernels_us: float | None  # it had, and the gap was under 30 µs
    other_us: float | None  # it had, and waited longer: for another stream or device
    unknown_us: float  # the capture does not have the next operation's launch


class DeviceSummary(Struct, kw_only=True):
    name: str
    op_count: int
    time_us: float  # the plain sum, in which overlap counts twice
    busy: float | None = None  # the share of `span_us` in which an operation ran
    span_us: float | None = None  # from the first operation's start to the last one's end
    busy_us: float | None = None
    idle_us: float | None = None
    idle: Idle | None = None
    communication_us: float | None = None
    exposed_communication_us: float | None = None  # while nothing was computed
    compute_op_count: int = 0  # these three leave communication out
    compute_time_us: float = 0
    compute_busy: float | None = None
    launched_op_count: int = 0  # operations whose launch is in the capture
    uncounted_copies: int = 0  # on a track of their own that is not device time


class SourceRow(Struct, kw_only=True):
    """The operations for which this function was the innermost, of all frames or of the user's."""

    place: FunctionPlace
    op_count: int = 0
    device_us: float | None = None
    host_op_count: int = 0
    host_us: float | None = None
    top_ops: list[str] = []


class Unmeasured(Struct, kw_only=True):
    """A rule that could not run."""

    rule: str
    title: str
    message: str  # starts with "not measured", and says how to collect what is missing


class ScopeNode(Struct, kw_only=True):
    name: str  # a path with slashes; its parent is the path without the last part
    nodes: int
    parameters: int | None = None
    flops: int | None = None  # of one run of each node


class GraphSummary(Struct, kw_only=True):
    name: str
    nodes: int
    edges: int
    parameters: int | None
    flops: int | None
    op_types: dict[str, int]  # these three count nodes, the most first
    placement: dict[str, int]
    xla_clusters: dict[str, int]
    nodes_on_gpu: int
    nhwc_nodes: int
    batch_norm_names: int
    fused_batch_norms: int
    scopes: list[ScopeNode]


class XlaModule(Struct, kw_only=True):
    name: str
    number: int | None
    hlo_files: list[str]
    other_files: list[str]


class InputFile(Struct, kw_only=True):
    name: str  # with `*` in place of a host name
    format: str
    use: str  # such as "rank 0", or "same work as kernel_details.csv"


class TraceAnalysis(HasNotices, Struct, kw_only=True):
    format: str  # several are joined with "+"
    files: list[InputFile] = []
    warnings: Sequence[str] = []
    warning_codes: Sequence[str] = []
    op_count: int = 0
    device_time_us: float | None = None
    host_event_count: int = 0
    host_time_us: float | None = None  # the plain sum, in which nested events count again
    devices: list[DeviceSummary] = []
    op_types: list[OpRow] = []  # of device operations
    op_names: list[OpRow] = []  # the framework's operations, on host and device
    scopes: list[OpRow] = []
    host_ops: list[OpRow] = []  # by type; Python frames are left out
    frames: list[SourceRow] = []  # by the innermost Python frame, with its path as the trace has it
    sources: list[SourceRow] = []  # by the innermost frame of the user's code, with its real local path
    findings: list[Finding] = []  # the most time at stake first
    not_measured: list[Unmeasured] = []
    graphs: list[GraphSummary] = []
    xla_modules: list[XlaModule] = []
