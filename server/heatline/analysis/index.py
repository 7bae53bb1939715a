"""A view of a profile, indexed for the editor. Building it is the slow part, and is done off the event loop."""

import collections
import functools
from dataclasses import dataclass

from heatline.advice import Finding
from heatline.analysis.changes import Changes
from heatline.analysis.metrics import GPU, LEAST_BYTES, METRICS, PEAK_MEMORY, TIME, HeatMetric
from heatline.analysis.trace_lines import findings_on_source, traced_functions
from heatline.analysis.view import View
from heatline.profiles.rows import ROUGH_BELOW_SAMPLES, Figures, FunctionRow, LineRow, Region
from heatline.source.outline import Block, find_blocks

_LEAST_FUNCTION_SHARE = 0.005
_LEAST_LOOP_SHARE = 0.05
_MOST_OVERLAP = 1.1


@dataclass(frozen=True)
class CostedBlock:
    """A function or, if `function` is None, a loop, with the cost of all that it calls."""

    block: Block
    cost: Region
    function: FunctionRow | None = None


class Analysis:
    def __init__(self, view: View) -> None:
        """Only what the heatmap needs. `add_detail` does the rest."""
        self.view = view
        self.summary = summary = view.summary()
        self.profile = summary.profile
        self.totals = {metric.id: metric.total(summary) for metric in METRICS.values()}
        self.lines: dict[str, dict[int, LineRow]] = collections.defaultdict(dict)
        for row in summary.lines:
            self.lines[row.file][row.line] = row
        self.changes = Changes(view.comparison) if view.comparison and not view.filter_label else None
        self.traced = traced_functions(self.profile)
        self.trace_findings = findings_on_source(self.profile)
        self.notes: list[str] = []
        self.findings: list[Finding] = []
        self.functions: list[FunctionRow] = []
        self.blocks: dict[str, list[CostedBlock]] = {}

    def add_detail(self) -> None:
        recording, summary = self.view.recording, self.summary
        self.notes = [*recording.notes, *(self.changes.caveats if self.changes else ())]
        self.findings = [*recording.findings, *self.trace_findings]
        # Names such as <module> and <listcomp> have no header to carry figures.
        self.functions = [row for row in summary.functions if not row.name.endswith(">")]
        self.blocks = {file: self._costed_blocks(file) for file in list(self.lines)}
        # The summary keeps these, so the event loop finds them ready.
        _ = summary.footprint_timeline, summary.resident_timeline, summary.startup, summary.gpu

    @property
    def run_s(self) -> float:
        """The time for which there are figures."""
        return max(self.profile.wall_s - self.profile.paused_s, 0)

    @functools.cached_property
    def is_sequential(self) -> bool:
        """Whether one thing happened at a time, so that elapsed times are parts of the run's own."""
        busy_s = (self.totals[TIME.id] or 0) + (self.summary.totals.gil_wait_s or 0)
        return self.process_count == 1 and busy_s <= _MOST_OVERLAP * self.run_s

    @functools.cached_property
    def process_count(self) -> int:
        return len({(process.node or process.host, process.pid) for process in self.profile.processes})

    def share(self, metric: HeatMetric, row: Figures) -> float:
        """A row's own part of the whole, or 0 if its value is too small to mean anything."""
        value, total = metric.value(row), self.totals[metric.id]
        if not total or (metric.counts_bytes and value < LEAST_BYTES):
            return 0
        return min(value / total, 1)

    def is_rough_time(self, seconds: float) -> bool:
        """For a time that includes callees, which has no sample count of its own."""
        totals = self.summary.totals
        for group, sampled_s in (("cpu", totals.cpu_s), ("wait", totals.wait_s or 0)):
            if samples := totals.samples.get(group):
                return seconds < ROUGH_BELOW_SAMPLES * sampled_s / samples
        return True

    def weight(self, cost: Region) -> float:
        """A block's largest share: of the CPU time, the elapsed time, the GPU time or the peak memory."""
        peak = cost.peak_bytes if cost.peak_bytes and cost.peak_bytes >= LEAST_BYTES else 0
        parts = (
            (cost.total_s, self.totals[TIME.id]),
            (cost.total_wall_s, self.run_s),
            (cost.gpu_total_s or 0, self.totals[GPU.id]),
            (peak, self.totals[PEAK_MEMORY.id]),
        )
        return max(part / whole if whole else 0 for part, whole in parts)

    def _costed_blocks(self, file: str) -> list[CostedBlock]:
        rows = self.lines[file]
        notable = [row.line for row in rows.values() if self.weight(inclusive_cost(row)) >= _LEAST_FUNCTION_SHARE]
        if not notable:
            return []
        functions = {row.line: row for row in self.functions if row.file == file}
        if file in self.profile.sources:
            blocks = find_blocks(self.profile.sources[file])
        else:
            blocks = [Block("def", line, line, line) for line in functions]
        costed = []
        for block in blocks:
            if block.keyword == "def":
                row = functions.get(block.first_line)
                if row and self.weight(inclusive_cost(row)) >= _LEAST_FUNCTION_SHARE:
                    costed.append(CostedBlock(block, inclusive_cost(row), row))
            elif any(block.first_line <= line <= block.last_line for line in notable):
                cost = self.summary.region(file, block.first_line, block.last_line)
                if self.weight(cost) >= _LEAST_LOOP_SHARE:
                    costed.append(CostedBlock(block, cost))
        return costed


def inclusive_cost(row: Figures) -> Region:
    return Region(row.total_s or 0, row.total_wall_s or 0, row.peak_bytes, row.gpu_total_s)
