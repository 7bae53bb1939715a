"""What the server adds to LSP. `docs/editor.md` describes it, and `extension/src/protocol.ts` is generated from it."""

import enum
from typing import Any, Literal

import msgspec

from heatline.analysis.metrics import MetricId as MetricId


class _Name(str, enum.Enum):
    __str__ = str.__str__


class Command(_Name):
    """For `workspace/executeCommand`. VS Code registers these too, so they must differ from the extension's own."""

    PROFILE = "heatline.server.profile"
    PREPARE_RUN = "heatline.server.prepareRun"
    RUN_EXITED = "heatline.server.runExited"
    STOP = "heatline.server.stop"
    KILL = "heatline.server.kill"
    PAUSE = "heatline.server.pause"
    RESUME = "heatline.server.resume"
    OPEN_PROFILE = "heatline.server.openProfile"
    ANALYZE_TRACE = "heatline.server.analyzeTrace"
    PAST_RUNS = "heatline.server.pastRuns"
    COMPARE = "heatline.server.compare"
    END_COMPARISON = "heatline.server.endComparison"
    SELECT = "heatline.server.select"
    CHOOSE_WORKERS = "heatline.server.chooseWorkers"
    CLEAR_FILTERS = "heatline.server.clearFilters"
    EXPORT_FORMATS = "heatline.server.exportFormats"
    EXPORT = "heatline.server.export"
    VIEWER_PAGE = "heatline.server.viewerPage"
    VIEWER_DATA = "heatline.server.viewerData"
    CLEAR = "heatline.server.clear"
    SHOW_PLACE = "heatline.server.showPlace"
    LOCATE = "heatline.server.locate"
    NEXT_HOT_LINE = "heatline.server.nextHotLine"
    OPTIMIZE = "heatline.server.optimize"
    APPLY_REWRITE = "heatline.server.applyRewrite"


class Notification(_Name):
    """The first three need `Options.decorations`. The others need `reviews`, `terminal` and `buttons`, in turn."""

    HEAT = "heatline/heat"
    PROFILE = "heatline/profile"
    RUN = "heatline/run"
    PROPOSAL = "heatline/proposal"
    START = "heatline/start"
    ALERT = "heatline/alert"


class Request(_Name):
    """Sent only to a client that sets `Options.reviews`."""

    CONSENT = "heatline/consent"


class Message(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Options(Message, frozen=True):
    """The initialization options. The `heatline` section of a configuration change updates the fields that it has."""

    metric: MetricId = "time"
    code_lens: bool = True
    hot_spot_hints: bool = True
    live: bool = True  # show figures while the program runs
    ignored_findings: list[str] = []
    reviews: bool = False  # the client shows `Question` and `Proposal` itself, and can choose what to run
    terminal: bool = False  # the client starts the run for a rewrite itself, so that the program can read input
    buttons: bool = False  # the client has the extension's settings and commands, and shows `Alert` itself
    decorations: bool = False  # the client draws `Heat` itself, so it gets no inlay hints
    restore: bool | str = True  # at start-up show the workspace's newest profile, none, or the one at this path


class RunRequest(Message, frozen=True):
    """A program to profile: either `script` or `module`. Relative paths start at `cwd`."""

    script: str | None = None
    module: str | None = None
    args: list[str] = []
    python: str | None = None
    python_args: list[str] = []  # the interpreter's own options, such as `-O`
    root: str | None = None
    cwd: str | None = None
    env: dict[str, str | None] = {}  # None takes an inherited variable away
    workload: str = ""  # whatever else, beside the arguments, tells this run's work from another's
    cpu_only: bool = False
    no_gpu: bool = False
    start_paused: bool = False
    trace: bool = False
    ray: bool = False
    variables: bool = False
    retainers: bool = False
    profile_all: bool = False
    profile_only: list[str] = []
    profile_exclude: list[str] = []


class PreparedRun(Message, frozen=True):
    """`command` is to be started once, without a shell. It holds none of the user's text."""

    run_id: str
    title: str
    command: list[str]
    profile_path: str
    arguments_id: str  # as in `PastRun`


class RunState(Message, frozen=True):
    run_id: str
    running: bool
    paused: bool = False
    stopping: bool = False  # it has been interrupted, and has not ended yet


class PastRun(Message, frozen=True):
    path: str
    name: str
    saved_at: float  # seconds since the Unix epoch
    arguments_id: str | None  # equal for equal arguments, empty for none, and None if that is not known
    arguments: str  # themselves if this server has run them, else a mark that tells them from others
    outcome: str  # how long it took, and how it ended
    is_shown: bool


class Button(Message, frozen=True):
    title: str
    command: str  # of VS Code, of the extension or of the server
    argument: Any = None


class Alert(Message, frozen=True):
    """In place of `window/showMessage`. Its text is plain."""

    text: str
    severity: Literal["error", "warning", "info"]
    buttons: list[Button]


class Workers(Message, frozen=True):
    """Nodes and workers of a cluster job, by name. A process is chosen if it is in each list that is not empty."""

    nodes: list[str] = []
    workers: list[str] = []


class SelectRequest(Message, frozen=True):
    """A selection as the viewer gives it, or None for the whole run."""

    selection: dict[str, Any] | None = None
    label: str = ""


class ExportFormat(Message, frozen=True):
    id: str
    title: str
    suffix: str


class ExportRequest(Message, frozen=True):
    format: str
    path: str


class Place(Message, frozen=True):
    """A line as the profile names it, counted from 1, wherever edits have moved it since."""

    file: str
    line: int


class OptimizeRequest(Message, frozen=True):
    place: Place
    ask_model: bool = False  # skip the rules
    run: RunRequest | None = None  # what reaches the code, if not the command that was profiled
    choose_run: bool = False  # asks the client to have the user choose `run`
    try_numba: bool = False  # if the program's environment lacks it, download a temporary copy for the check


class Question(Message, frozen=True):
    """All its text is plain. After the choice `always`, a question with the same `key` is not to be asked again."""

    key: str
    message: str
    detail: str
    allow: str
    always: str


class Proposal(Message, frozen=True):
    """A rewrite to review. All its text is plain. One that is not `checked` cannot be applied."""

    id: str
    uri: str
    headline: str
    evidence: list[str]
    checked: bool
    old_text: str
    new_text: str
    first_line: int  # of the rewritten code in `new_text`, counted from 0
    short: "Proposal | None" = None  # the same without its guards; its evidence lists what it then assumes


class Cursor(Message, frozen=True):
    uri: str
    line: int


class Trend(Message, frozen=True):
    """A real change since an earlier run."""

    text: str
    worse: bool


class LineHeat(Message, frozen=True):
    line: int  # in the open document, counted from 0
    level: int  # 1 to 5, or 0 for a line that only has a label
    label: str | None
    stale: bool
    trend: Trend | None = None


class Heat(Message, frozen=True):
    uri: str
    version: int
    lines: list[LineHeat]


class Entry(Message, frozen=True):
    """A row in a list of hot spots. All its text is plain."""

    label: str
    description: str = ""
    tooltip: str = ""
    level: int = 0
    place: Place | None = None


class Section(Message, frozen=True):
    id: Literal[
        "notes",
        "changes",
        "findings",
        "lines",
        "functions",
        "libraries",
        "packages",
        "imports",
        "unattributed",
        "traced",
        "variables",
        "totals",
        "resident",
        "devices",
    ]
    title: str
    entries: list[Entry]


class MetricChoice(Message, frozen=True):
    id: MetricId
    title: str
    description: str
    measured: bool


class Rename(Message, frozen=True):
    old: str
    new: str


class Overview(Message, frozen=True):
    path: str
    headline: str
    metric: MetricId
    metrics: list[MetricChoice]
    sections: list[Section]
    revision: int  # changes whenever the viewer's data does
    live: bool
    is_trace: bool
    compared: bool
    selected: bool  # in the viewer
    filter: str | None  # says which part of the run the figures are of
    all_workers: Workers
    chosen_workers: Workers
    renames: list[Rename]  # of profiled files, since the run


class ProfileState(Message, frozen=True):
    overview: Overview | None
