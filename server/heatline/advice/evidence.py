"""What rules work from: the hot code of a profile, and what was measured on it."""

import ast
import collections
import functools
from collections.abc import Callable, Iterator

from heatline.advice.kinds import Kinds
from heatline.advice.settings import Settings, in_code, in_recording
from heatline.present.units import format_bytes, format_seconds
from heatline.present.words import approximate
from heatline.profiles.findings import Cost
from heatline.profiles.model import Function, Metric
from heatline.profiles.rows import ROUGH_BELOW_SAMPLES, Figures, LibraryCall, LineRow
from heatline.profiles.summary import Summary
from heatline.source.syntax import Definition, Loop, Source, Span, Statement

_HOT_SHARE = 0.05
_LEAST_SECONDS = 0.05


class Evidence:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self._rows: dict[str, dict[int, LineRow]] = collections.defaultdict(dict)
        for row in summary.lines:
            if not row.startup:
                self._rows[row.file][row.line] = row
        self.has_gpu_times = Metric.GPU in summary.measured
        self._whole_s = _working_time(summary)
        self.source = functools.cache(lambda file: Source(file, summary.profile.sources.get(file, "")))

    @functools.cached_property
    def sources(self) -> list[Source]:
        """The files in which something may be hot. The others are never parsed."""
        return [self.source(file) for file in self._rows if self._may_be_hot(self.rows_of(file))]

    @functools.cached_property
    def all_sources(self) -> list[Source]:
        """Code that sets a program up is seldom hot."""
        return list(map(self.source, self.summary.profile.sources))

    @functools.cached_property
    def settings(self) -> Settings:
        """Those that the program has anywhere."""
        ran = in_recording(function.name for function in self.summary.profile.functions)
        return ran.union(*map(in_code, self.all_sources))

    def settings_at(self, span: Span) -> Settings:
        """Those on these lines, and in the `with` statements and decorators around them."""
        source = self.source(span.file)
        inside = [each for each in source.statements if span.first <= each.span.first <= span.last]
        nodes = [node for statement in inside for node in statement.walk()]
        for outer in source.ancestors(inside[0].node) if inside else ():
            heads = outer.items if isinstance(outer, ast.With) else getattr(outer, "decorator_list", [])
            nodes += (node for head in heads for node in ast.walk(head))
        return in_code(source, nodes)

    @functools.cached_property
    def kinds(self) -> Kinds:
        return Kinds(self.sources)

    @functools.cached_property
    def statements(self) -> list[Statement]:
        """Those that may be hot with all that they call. A rule still has to test the figure that it blames."""
        every = (statement for source in self.sources for statement in source.statements)
        return [statement for statement in every if self._may_be_hot(self.rows(statement.span))]

    @functools.cached_property
    def busy_statements(self) -> list[tuple[Statement, Figures]]:
        """Those that are hot by their own CPU time, with their own figures."""
        return [(each, own) for each in self.statements if self.is_busy(own := self.own(each.span))]

    @functools.cached_property
    def loops(self) -> list[tuple[Source, Loop]]:
        """As `statements`. An outer loop comes before those inside it."""
        every = (statement for source in self.sources for statement in source.statements)
        loops = ((each.source, each.node) for each in every if isinstance(each.node, Loop))
        return [(source, loop) for source, loop in loops if self._may_be_hot(self.rows(source.span(loop)))]

    @functools.cached_property
    def hot_spans(self) -> list[Span]:
        """The places of `statements`, and single lines of the files that have no syntax tree."""
        unparsed = (source.file for source in self.sources if not source.statements)
        lines = [Span(file, row.line, row.line) for file in unparsed for row in self.rows_of(file)]
        return [each.span for each in self.statements] + [span for span in lines if self._may_be_hot(self.rows(span))]

    def rows_of(self, file: str) -> list[LineRow]:
        return list(self._rows[file].values())

    def rows(self, span: Span) -> list[LineRow]:
        rows = self._rows[span.file]
        return [rows[line] for line in range(span.first, span.last + 1) if line in rows]

    def own(self, span: Span) -> Figures:
        return self.summary.own_figures(span.file, span.first, span.last)

    def inclusive(self, span: Span, without: Callable[[Function], bool] | None = None) -> Figures:
        return self.summary.inclusive_figures(span.file, span.first, span.last, without)

    def library_calls(self, span: Span) -> Iterator[LibraryCall]:
        return (call for row in self.rows(span) for call in self.summary.library_calls(row.file, row.line))

    def library_cpu_s(self, span: Span, *path_parts: str) -> float:
        """CPU time in the libraries whose path has one of these parts, or in all of them."""
        calls = self.library_calls(span)
        return sum(call.cpu_s for call in calls if not path_parts or any(part in call.file for part in path_parts))

    def is_repeated(self, source: Source, node: ast.AST) -> bool:
        """Whether it is in a loop, or in a function that a loop calls."""
        scope = source.scope(node)
        callers = self.kinds.call_sites(scope) if isinstance(scope, Definition) else []
        return any(where.loop_around(each) for where, each in [(source, node), *callers])

    def is_hot(self, seconds: float) -> bool:
        return seconds >= max(_LEAST_SECONDS, _HOT_SHARE * self._whole_s)

    def is_busy(self, figures: Figures) -> bool:
        """Hot by its CPU time, which rests on enough samples."""
        return self.is_hot(figures.cpu_s) and figures.samples.get("cpu", 0) >= ROUGH_BELOW_SAMPLES

    def time_cost(self, seconds: float, kind: str = "of CPU time") -> Cost:
        share = min(seconds / self._whole_s, 1)
        return Cost(f"{format_seconds(seconds)} {kind}", share, seconds=seconds)

    def memory_cost(self, size: int, *, rough: bool) -> Cost:
        share = min(size / (self.summary.totals.peak_bytes or size), 1)
        return Cost(f"{approximate(format_bytes(size), rough)} held", share, bytes=size)

    def _may_be_hot(self, rows: list[LineRow]) -> bool:
        if self.is_hot(sum(max(row.total_s or 0, row.total_wall_s or 0, row.gpu_total_s or 0) for row in rows)):
            return True
        return sum(row.at_peak_bytes or 0 for row in rows) > _HOT_SHARE * (self.summary.totals.peak_bytes or 0)


def _working_time(summary: Summary) -> float:
    """What a hot share is a share of: CPU time, and the waiting that made the run longer.

    Imports are left out, or a short program that imports pandas would have no hot code.
    """
    cpu_s = summary.totals.cpu_s - summary.startup.cpu_s
    wait_s = sum(row.wait_s or 0 for row in summary.lines if not row.startup)
    return max(cpu_s, min(cpu_s + wait_s, summary.profile.wall_s - summary.startup.wall_s), _LEAST_SECONDS)
