"""How hot a profile's lines, loops and functions are, by any metric. `heatline.present.figures` adds the words."""

import collections
import functools
from collections.abc import Callable, Iterator

from heatline.analysis.metrics import CPU, GPU, METRICS, PEAK_MEMORY, TIME, WAIT, HeatMetric
from heatline.analysis.ranking import THRESHOLDS, heat_level, is_worth_showing, ranking_of
from heatline.profiles.costs import ALLOC, Costs
from heatline.profiles.model import Metric
from heatline.profiles.rows import Figures, FunctionRow, LineRow, Region
from heatline.profiles.stacks import Line
from heatline.profiles.summary import Summary
from heatline.source.outline import Block, find_blocks

CostedBlock = tuple[Block, FunctionRow | Region]  # a function or a loop; the cost is with all that it calls

_FROM_COSTS: dict[str, Callable[[Costs], float]] = {
    "cpu_s": lambda costs: costs.cpu_s,
    "wait_s": lambda costs: costs.seconds(Metric.WAIT),
    "gil_wait_s": lambda costs: costs.seconds(Metric.GIL_WAIT),
    "await_s": lambda costs: costs.seconds(Metric.AWAIT),
    "alloc_bytes": lambda costs: costs.total(ALLOC),
    "copy_bytes": lambda costs: costs.total([Metric.COPY]),
}


class HotSpots:
    def __init__(self, summary: Summary, *, is_selection: bool = False) -> None:
        self.summary = summary
        self.is_selection = is_selection  # the figures are of a part of the run
        self.ranking = ranking_of(summary)
        self.totals = {metric.id: self._total(metric) for metric in METRICS.values()}
        """None for a metric that the profile did not measure."""
        self._inclusive: dict[str, Callable[[FunctionRow | Region], float]] = {}
        self.lines: dict[str, dict[int, LineRow]] = collections.defaultdict(dict)
        for row in summary.lines:
            self.lines[row.file][row.line] = row

    @property
    def functions(self) -> list[FunctionRow]:
        """Names such as <module> and <listcomp> have no header to carry figures."""
        return [row for row in self.summary.functions if not row.name.endswith(">")]

    def parts(self, metric: HeatMetric, row: Figures) -> dict[str, float]:
        """What each of the metric's figures adds to a row's value."""
        if metric is TIME:
            return self.ranking.counted_parts(row)
        return {figure: getattr(row, figure) or 0 for figure in metric.weights_of(row)}

    def value(self, metric: HeatMetric, row: Figures) -> float:
        return sum(self.parts(metric, row).values())

    def inclusive_value(self, metric: HeatMetric, block: FunctionRow | Region) -> float:
        """With all that it calls. Each cost counts as it does on its line, so a block never has less than its lines."""
        if not metric.figures.keys() <= _FROM_COSTS.keys():
            return (block.gpu_total_s or 0) if metric is GPU else self.value(metric, block)  # a peak includes callees
        if metric.id not in self._inclusive:
            self._inclusive[metric.id] = self.summary.summing(functools.partial(self._value_of_costs, metric))
        return self._inclusive[metric.id](block)

    def share(self, metric: HeatMetric, row: Figures) -> float:
        """A row's own part of the whole."""
        return self.share_of(metric, self.value(metric, row)) if self.totals[metric.id] else 0

    def share_of(self, metric: HeatMetric, value: float) -> float:
        """0 if the value is too small to mean anything."""
        total = self.totals[metric.id]
        return min(value / total, 1) if total and value and (is_worth_showing(value) or not metric.counts_bytes) else 0

    def is_rough(self, metric: HeatMetric, row: Figures) -> bool:
        """Whether the largest part of a row's value rests on too few samples."""
        parts = self.parts(metric, row)
        return metric.figures[max(parts, key=parts.__getitem__)] in row.rough

    def is_rough_time(self, seconds: float) -> bool:
        """For a time that includes callees, which has no sample count of its own."""
        totals = self.summary.totals
        for group, sampled_s in (("cpu", totals.cpu_s), ("wait", totals.wait_s or 0)):
            if samples := totals.samples.get(group):
                return seconds < THRESHOLDS.rough_below_samples * sampled_s / samples
        return True

    def blocks(self, file: str) -> Iterator[CostedBlock]:
        """The functions that are warm enough to colour, and the loops with a notable share."""
        rows, sources = self.lines[file], self.summary.profile.sources
        if not (warm := [row.line for row in rows.values() if heat_level(self._largest_share(row))]):
            return
        functions = {row.line: row for row in self.functions if row.file == file}
        for block in find_blocks(sources[file]) if file in sources else [Block("def", n, n, n) for n in functions]:
            numbers = range(block.first_line, block.last_line + 1)
            if block.keyword == "def":
                if (row := functions.get(block.first_line)) and heat_level(self._share_of_block(row)):
                    yield block, row
            elif any(line in numbers for line in warm):
                cost = self.summary.region(file, block.first_line, block.last_line)
                cost.await_s = sum(rows[line].await_s or 0 for line in numbers if line in rows)
                if self._share_of_block(cost) >= THRESHOLDS.notable_share:
                    yield block, cost

    def _share_of_block(self, block: FunctionRow | Region) -> float:
        """Only the Time metric counts what a coroutine's callees await."""
        return max(self._largest_share(block), self.share_of(TIME, self.inclusive_value(TIME, block)))

    def _largest_share(self, cost: Figures) -> float:
        """With all that it calls: of the time, the elapsed time, the GPU time or the peak memory."""
        elapsed_s = self.ranking.function_s(cost) if self.ranking.is_sequential else cost.total_wall_s
        parts = (
            (cost.total_s, self.totals[TIME.id]),
            (elapsed_s, self.summary.recorded_s),
            (cost.gpu_total_s, self.totals[GPU.id]),
        )
        return max(self.share(PEAK_MEMORY, cost), *(part / whole if part and whole else 0 for part, whole in parts))

    def _value_of_costs(self, metric: HeatMetric, line: Line | None, costs: Costs) -> float:
        row = self.lines.get(line[0], {}).get(line[1]) if line else None
        weights = self.ranking.weights_of(row) if metric is TIME else metric.weights_of(row)
        return sum(_FROM_COSTS[figure](costs) * weight for figure, weight in weights.items())

    def _total(self, metric: HeatMetric) -> float | None:
        totals = self.summary.totals
        if metric is WAIT:  # only the user's lines count: the idle threads of a library would swamp them
            return None if totals.wait_s is None else sum(self.value(WAIT, row) for row in self.summary.lines)
        if metric in (TIME, CPU) and "cpu" not in totals.samples:
            return None
        return self.ranking.whole_s if metric is TIME else getattr(totals, *metric.figures)
