"""A profile as the page takes it. The page's types, in `web/documents.d.ts`, are generated from these structs.

The page gets the samples and adds them up itself, since it has to filter them with no Python at hand. Findings, leaks
and the other notes on lines are made here, for the whole run.
"""

import itertools
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from heatline.advice.rules import straggler
from heatline.analysis.hosts import NodeNames
from heatline.analysis.prospects import Prospects
from heatline.analysis.ranges import TIMES
from heatline.analysis.ranking import Ranking, ranking_of
from heatline.profiles import model
from heatline.profiles import scope as scopes
from heatline.profiles.costs import ALLOC, CPU, ELAPSED
from heatline.profiles.findings import Finding
from heatline.profiles.model import (
    Device,
    GpuMemory,
    Level,
    LinePeak,
    Metric,
    Process,
    Profile,
    Scope,
    Thread,
    Variable,
)
from heatline.profiles.summary import Summary
from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.profiles.trace_blanks import for_people
from heatline.viewer.beyond_lines import BeyondLines, beyond_lines_of
from heatline.viewer.comparison_document import ComparisonDocument
from heatline.viewer.naming import FunctionKind, kind_of, short_name
from heatline.viewer.packing import Float64Array, Uint8Array, Uint32Array, columns


class Frames(Struct):
    function: Uint32Array
    line: Uint32Array


class Stacks(Struct):
    parent: Uint32Array
    frame: Uint32Array


class Samples(Struct):
    stack: Uint32Array
    thread: Uint32Array
    metric: Uint8Array
    bucket: Uint32Array
    weight: Float64Array
    count: Float64Array
    inferred: Uint8Array
    exact: Uint8Array


class Levels(Struct):
    bucket: Uint32Array
    end_bytes: Float64Array
    max_bytes: Float64Array
    lead: Uint8Array
    tail: Uint8Array


class LiveMemory(Struct):
    """A process's holdings. The levels of holding `i` run from `first_level[i]` to `first_level[i + 1]`."""

    stack: Uint32Array
    at_peak_bytes: Float64Array
    first_level: Uint32Array
    levels: Levels
    footprint: list[Level]
    line_peaks: list[LinePeak]
    reserved: list[Level]  # by PyTorch's caching allocator


class ProcessData(Struct):
    pid: int
    name: str
    worker: str | None
    started_s: float
    ended_s: float
    bucket_s: float
    measured: list[Metric]
    threads: list[Thread]
    resident: list[tuple[float, int]]
    node: str
    samples: Samples
    memory: LiveMemory | None
    gpu_memory: LiveMemory | None
    resident_growth: LiveMemory | None


class SourceFile(Struct):
    path: str
    name: str
    source: str | None
    excerpts: dict[int, str]


class LineNotes(Struct):
    startup: bool
    waits_for_workers: bool
    waits_for_tasks: bool
    waits_in_background: bool
    critical_wait_share: float
    critical_await_share: float
    leak_bytes: int | None
    gpu_leak_bytes: int | None


class ProfileDocument(Struct, tag="profile", tag_field="kind"):
    program: str
    started_at: float
    wall_s: float
    elapsed_s: float | None
    paused_s: float
    exit_code: int | None
    signal: str | None
    origin: str | None
    unmeasured: list[str]
    narrowed_to: str | None
    variables: list[Variable] | None
    trace: TraceAnalysis | None
    warnings: list[str]
    devices: list[Device]
    scope: str
    metrics: dict[str, Metric]
    groups: dict[str, tuple[Metric, ...]]
    files: list[SourceFile]
    functions: list[tuple[str, int, int, FunctionKind]]  # name, index of the file, first line and kind
    frames: Frames
    stacks: Stacks
    processes: list[ProcessData]
    # The rest needs a summary of the run.
    state: Literal["summarising", "live", "done"] = "summarising"
    ranking: Ranking = Ranking()
    line_notes: list[tuple[str, int, LineNotes]] = []
    startup_cpu_s: float | None = None
    function_peaks: list[tuple[str, int, str, int | None]] = []  # file, first line, name and bytes
    findings: list[Finding] = []
    beyond_lines: BeyondLines | None = None
    comparison: ComparisonDocument | None = None  # with an earlier run


def profile_document(summary: Summary, *, live: bool, has_model: bool) -> ProfileDocument:
    document = document_without_summary(summary.profile, summary.scope)
    document.state = "live" if live else "done"
    document.ranking = ranking_of(summary)
    for row in summary.lines:
        leaks = (None, None) if live else (row.leak_bytes, row.gpu_leak_bytes)  # what is being built grows too
        flags = row.startup, row.waits_for_workers, row.waits_for_tasks, row.waits_in_background
        shares = row.critical_wait_share, row.critical_await_share
        if any((*flags, *leaks)) or shares != (1, 1):
            document.line_notes.append((row.file, row.line, LineNotes(*flags, *shares, *leaks)))
    document.beyond_lines = beyond_lines_of(summary)
    if not live:  # the rules are made for a whole run
        nodes = NodeNames(summary.profile)
        document.warnings = list(map(nodes.in_text, summary.warnings))
        document.startup_cpu_s = summary.startup.cpu_s
        document.function_peaks = [(row.file, row.line, row.name, row.peak_bytes) for row in summary.functions]
        # Only this rule names nodes. In another's sentence, a word could be mistaken for one.
        document.findings = [
            each.replace(problem=nodes.in_text(each.problem)) if each.rule == straggler.RULE.code else each
            for each in Prospects(summary, has_model=has_model).findings()
        ]
    return document


def document_without_summary(profile: Profile, scope: Scope) -> ProfileDocument:
    """All the samples, in a tenth of the time that a summary and its findings take."""
    files = {file: index for index, file in enumerate(dict.fromkeys(each.file for each in profile.functions))}
    copied = ("program", "started_at", "wall_s", "paused_s", "exit_code", "signal", "origin", "unmeasured", "variables")
    nodes = NodeNames(profile)
    return ProfileDocument(
        **{name: getattr(profile, name) for name in copied},
        elapsed_s=profile.elapsed_s,
        narrowed_to=profile.narrowed_to,
        trace=profile.trace and for_people(profile.trace),
        warnings=list(map(nodes.in_text, profile.warnings)),
        devices=[replace(device, host=nodes.of_host(device.host)) for device in profile.devices],
        scope=scopes.describe(scope),
        metrics={metric.name.lower(): metric for metric in Metric},
        groups={"cpu": CPU, "alloc": ALLOC, "wall": ELAPSED, "times": TIMES},
        files=[
            SourceFile(file, short_name(file, scope), profile.sources.get(file), profile.excerpts.get(file, {}))
            for file in files
        ],
        functions=[(each.name, files[each.file], each.first_line, kind_of(each, scope)) for each in profile.functions],
        frames=columns(Frames, profile.frames),
        stacks=columns(Stacks, profile.stacks),
        processes=[_describe_process(process, nodes.of(process)) for process in profile.processes],
    )


def _describe_process(process: Process, node: str) -> ProcessData:
    copied = ("pid", "name", "worker", "started_s", "ended_s", "bucket_s", "measured", "threads", "resident")
    return ProcessData(
        **{name: getattr(process, name) for name in copied},
        node=node,
        samples=columns(Samples, process.samples),
        memory=None if process.holdings is None else _describe_memory(process),
        gpu_memory=_describe_memory(process.gpu_memory) if process.gpu_memory else None,
        resident_growth=_describe_memory(process.resident_growth) if process.resident_growth else None,
    )


def _describe_memory(memory: Process | model.LiveMemory) -> LiveMemory:
    holdings = memory.holdings or []
    return LiveMemory(
        stack=Uint32Array(holding.stack for holding in holdings),
        at_peak_bytes=Float64Array(holding.at_peak_bytes for holding in holdings),
        first_level=Uint32Array(itertools.accumulate((len(holding.levels) for holding in holdings), initial=0)),
        levels=columns(Levels, [level for holding in holdings for level in holding.levels]),
        footprint=memory.footprint,
        line_peaks=memory.line_peaks,
        reserved=memory.torch_reserved if isinstance(memory, GpuMemory) else [],
    )
