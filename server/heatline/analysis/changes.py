"""A comparison, indexed by the lines of the later run."""

import collections

from heatline.compare import measures
from heatline.compare import wording as words
from heatline.compare.comparison import Comparison, LineChange
from heatline.compare.noise import Change
from heatline.lsp.messages import Trend
from heatline.profiles.rows import FunctionRow, LineRow


class Changes:
    def __init__(self, comparison: Comparison) -> None:
        self.verdict = words.verdict(comparison)
        self.method = words.method(comparison)
        self.caveats = words.caveats(comparison)
        self.real = [line for line in comparison.lines if line.leading]
        self._lines = {(line.after.file, line.after.line): line for line in comparison.lines if line.after}
        self._functions = {(each.file, each.name): each.cpu for each in comparison.functions}
        self.trends: dict[str, dict[int, Trend]] = collections.defaultdict(dict)
        for line in self.real:
            if line.after:
                self.trends[line.after.file][line.after.line] = trend_of(line)

    def of_row(self, row: LineRow | FunctionRow) -> dict[str, Change]:
        """By measure. For a function, with all that it calls."""
        if isinstance(row, FunctionRow):
            change = self._functions.get((row.file, row.name))
            return {measures.CPU_TIME.id: change} if change else {}
        line = self._lines.get((row.file, row.line))
        return line.changes if line else {}

    def function_trend(self, row: FunctionRow) -> Trend | None:
        change = self._functions.get((row.file, row.name))
        return _trend(measures.CPU_TIME, change) if change and change.real else None


def trend_of(line: LineChange) -> Trend:
    """For a line with a real change."""
    assert line.leading
    return _trend(measures.MEASURES[line.leading], line.changes[line.leading])


def _trend(measure: measures.Measure, change: Change) -> Trend:
    worse = change.difference > 0
    return Trend(f"{'▲' if worse else '▼'} {words.describe(measure, change)}", worse)
