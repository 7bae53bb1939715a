"""A comparison, indexed by the lines of the later run."""

import collections

from heatline.compare import measures
from heatline.compare.comparison import Comparison, LineChange
from heatline.compare.noise import Change
from heatline.lsp.messages import Trend
from heatline.present import changes
from heatline.profiles.rows import Figures, FunctionRow


class Changes:
    def __init__(self, comparison: Comparison) -> None:
        self.verdict, self.method = changes.verdict(comparison), changes.method(comparison)
        self.caveats = changes.caveats(comparison)
        self.real: list[tuple[LineChange, Trend]] = [
            (line, _trend(line.leading, line.changes[line.leading])) for line in comparison.lines if line.leading
        ]
        self._lines = {(line.after.file, line.after.line): line.changes for line in comparison.lines if line.after}
        self._functions = {(each.file, each.name): {measures.CPU_TIME.id: each.cpu} for each in comparison.functions}
        self.trends: dict[str, dict[int, Trend]] = collections.defaultdict(dict)
        for line, trend in self.real:
            if line.after:
                self.trends[line.after.file][line.after.line] = trend

    def of_row(self, row: Figures) -> dict[str, Change]:
        """By measure. For a function, with all that it calls."""
        if isinstance(row, FunctionRow):
            return self._functions.get((row.file, row.name), {})
        return self._lines.get((row.file, row.line), {})

    def function_trends(self, row: FunctionRow) -> list[str]:
        return [_trend(name, change).text for name, change in self.of_row(row).items() if change.real]


def _trend(measure: str, change: Change) -> Trend:
    worse = change.difference > 0
    return Trend(f"{'▲' if worse else '▼'} {changes.describe(measures.MEASURES[measure], change)}", worse)
