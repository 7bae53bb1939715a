"""A profile seen through one metric, on the lines of the open documents."""

import collections
from collections.abc import Iterator

from msgspec.structs import replace

from heatline.analysis.metrics import METRICS, TIME, MetricId
from heatline.analysis.ranking import THRESHOLDS, heat_level
from heatline.lsp.documents import TextDocument
from heatline.lsp.messages import LineHeat
from heatline.lsp.shown import Shown, ShownProfile
from heatline.present.figures import Mark, marked_lines


class Heatmap:
    def __init__(self, shown: ShownProfile, wanted: MetricId) -> None:
        self.shown, self.spots = shown, shown.spots
        self.metric = TIME if self.spots.totals[wanted] is None else METRICS[wanted]
        marks = list(marked_lines(self.spots, self.metric))
        self.hot = [mark for mark in marks if mark.level >= THRESHOLDS.hot_level]
        self._by_file: dict[str, list[Mark]] = collections.defaultdict(list)
        for mark in marks:
            self._by_file[mark.row.file].append(mark)

    def placed(self, document: TextDocument) -> Iterator[tuple[Mark, int, bool]]:
        """The marks whose lines still exist, the hottest first, each with its index and whether it was edited."""
        if line_map := document.line_map:
            for mark in self._by_file.get(document.file, ()):
                if (index := line_map.index(mark.row.line)) is not None:
                    yield mark, index, line_map.is_edited(mark.row.line)

    def line_heat(self, document: TextDocument) -> list[LineHeat]:
        lines = {
            index: LineHeat(
                index, mark.level, f"edited, was {mark.label}" if stale and mark.label else mark.label, stale
            )
            for mark, index, stale in self.placed(document)
        }
        line_map, changes = document.line_map, self.shown.changes
        # A line that has become cheap has no mark, and its change is the very news.
        for number, trend in changes.trends.get(document.file, {}).items() if changes else ():
            if line_map and (index := line_map.index(number)) is not None and not line_map.is_edited(number):
                lines[index] = replace(lines.get(index, LineHeat(index, 0, None, stale=False)), trend=trend)
        return [lines[index] for index in sorted(lines)]


def header_heat(shown: Shown, document: TextDocument) -> Iterator[LineHeat]:
    """For a trace alone. Beside a profile's heat, which is by line, marks on the functions' headers would mislead."""
    if line_map := document.line_map:
        for function in sorted(shown.trace_functions.get(document.file, ()), key=lambda each: each.first_line):
            place = function.row.place
            if (index := line_map.index(place.line)) is not None and (level := heat_level(function.share)):
                yield LineHeat(index, level, None, line_map.is_edited(place.line, place.last_line))
