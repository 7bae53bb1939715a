"""An analysis seen through one metric: the level and label of each line that has one."""

import collections
from collections.abc import Iterator
from dataclasses import dataclass

from lsprotocol import types
from msgspec.structs import replace

from heatline.analysis import metrics
from heatline.analysis.index import Analysis, inclusive_cost
from heatline.lsp import wording
from heatline.lsp.documents import Document
from heatline.lsp.messages import LineHeat, MetricId
from heatline.profiles.rows import FunctionRow, LineRow

HOT_LEVEL = 2
"""From this level on, a line is listed and can be jumped to."""


@dataclass(frozen=True)
class Mark:
    row: LineRow
    level: int
    label: str | None


class Heatmap:
    def __init__(self, analysis: Analysis, wanted: MetricId) -> None:
        self.analysis = analysis
        self.metric = metrics.METRICS[wanted] if analysis.totals[wanted] is not None else metrics.TIME
        self.marks: dict[str, list[Mark]] = collections.defaultdict(list)
        """By file, the hottest first."""
        self.hot: list[Mark] = []
        for row in sorted(analysis.summary.lines, key=self.metric.value, reverse=True):
            level = 0 if row.startup else metrics.heat_level(analysis.share(self.metric, row))
            mark = Mark(row, level, wording.inline_label(analysis, self.metric, row))
            if level or mark.label:
                self.marks[row.file].append(mark)
            if level >= HOT_LEVEL:
                self.hot.append(mark)
        portions = ((self._portion(row), row) for row in analysis.functions)
        self.functions = sorted(
            (item for item in portions if metrics.heat_level(item[0].share)), key=lambda item: -item[0].share
        )

    def placed(self, document: Document) -> Iterator[tuple[Mark, int, bool]]:
        """The document's marks whose lines still exist, each with its index and whether it was edited."""
        if line_map := document.line_map:
            for mark in self.marks.get(document.file, ()):
                if (index := line_map.index(mark.row.line)) is not None:
                    yield mark, index, line_map.is_edited(mark.row.line)

    def line_heat(self, document: Document) -> list[LineHeat]:
        lines = {
            index: LineHeat(
                index, mark.level, f"edited, was {mark.label}" if stale and mark.label else mark.label, stale
            )
            for mark, index, stale in self.placed(document)
        }
        lines |= {heat.line: heat for heat in self._traced_headers(document)}
        line_map, changes = document.line_map, self.analysis.changes
        # A line that has become cheap has no mark, and its change is the very news.
        for number, trend in changes.trends.get(document.file, {}).items() if changes else ():
            if line_map and (index := line_map.index(number)) is not None and not line_map.is_edited(number):
                lines[index] = replace(lines.get(index, LineHeat(index, 0, None, stale=False)), trend=trend)
        return [lines[index] for index in sorted(lines)]

    def inlay_hints(self, document: Document, within: types.Range) -> list[types.InlayHint]:
        return [
            types.InlayHint(document.code_range(heat.line).end, text, padding_left=True)
            for heat in self.line_heat(document)
            for text in (heat.label, heat.trend.text if heat.trend else None)
            if text and within.start.line <= heat.line <= within.end.line
        ]

    def _traced_headers(self, document: Document) -> Iterator[LineHeat]:
        """For a trace alone. Beside a profile's heat, which is by line, they would mislead."""
        if (line_map := document.line_map) and self.analysis.view.recording.is_trace:
            for traced in self.analysis.traced.get(document.file, ()):
                place = traced.row.place
                index = line_map.index(place.line)
                if index is not None and (level := metrics.heat_level(traced.share)):
                    yield LineHeat(index, level, None, line_map.is_edited(place.line, place.last_line))

    def _portion(self, row: FunctionRow) -> wording.Portion:
        analysis, metric = self.analysis, self.metric
        if metric in (metrics.TIME, metrics.CPU, metrics.GPU):
            return wording.time_portion(analysis, metric, inclusive_cost(row))
        amount = metric.format(metric.value(row))
        return wording.Portion(analysis.share(metric, row), metric.whole, amount, metric.is_rough(row))
