"""Compare the lines, functions and totals of two sides."""

import collections
import functools
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from heatline.compare import measures, waits
from heatline.compare.matching import Matching
from heatline.compare.measures import MEASURES, Measure
from heatline.compare.noise import Change, Judge
from heatline.errors import HeatlineError
from heatline.profiles.rows import Figures, FunctionRow, LineRow
from heatline.profiles.stacks import Line
from heatline.profiles.summary import Summary

Key = TypeVar("Key")
Row = TypeVar("Row", bound=Figures)
Status = Literal["same", "edited", "added", "removed"]

# Waiting is often the echo of work elsewhere, so the line that does the work comes first.
_WEIGHTS = {measures.WAITING.id: 0.5, measures.AWAITING.id: 0.25}
_WEIGHT_OF_WAITING_FOR_WORKERS = 0.05
_USUAL_STEP_S = 0.01
_YARDSTICK_SAMPLES = 50


class LineVersion(Struct, frozen=True):
    file: str
    line: int
    text: str | None


class LineChange(Struct, frozen=True):
    status: Status
    before: LineVersion | None  # None if the line was added
    after: LineVersion | None  # None if it was removed
    changes: dict[str, Change]  # by measure: those that both sides measured, and that this line has any of
    leading: str | None  # the measure whose real change matters most; None if no change is real

    @property
    def place(self) -> LineVersion:
        place = self.after or self.before
        assert place is not None
        return place


class FunctionChange(Struct, frozen=True, kw_only=True):
    name: str
    file: str
    line: int
    cpu: Change  # with what it calls


class _LineKey(NamedTuple):
    """A line of the last run after or, if it was removed, of the last run before."""

    file: str
    line: int
    is_removed: bool


class Comparison:
    """Each side is one run or repeats of it. Places are those of each side's last run."""

    def __init__(self, before: Sequence[Summary], after: Sequence[Summary]) -> None:
        self.before, self.after = before[-1], after[-1]
        self.runs = [*before, *after]
        self.before_runs, self.after_runs = list(before), list(after)
        self.has_repeats = len(self.runs) > 2
        self.measures = [m for m in MEASURES.values() if all(m.value(run.totals) is not None for run in self.runs)]
        if not self.measures:
            raise HeatlineError(
                "not-measured", "these profiles have no measured figure in common", "see `heatline report` on each"
            )
        self.matchings = [Matching(run.profile, self.after.profile) for run in self.runs]
        """From each of `runs` to the last."""
        self._to_last_before = [Matching(run.profile, self.before.profile) for run in self.runs]
        self._texts = functools.cache(lambda run, file: run.profile.line_texts(file))

    @functools.cached_property
    def totals(self) -> dict[str, Change]:
        """By measure."""
        totals = {m.id: self.judge(m, [m.value(run.totals) or 0 for run in self.runs]) for m in self.measures}
        if measures.WAITING in self.measures:
            # Libraries' idle threads, imports, and lines that wait for workers only tell how loaded the machine was.
            rows = [[row for row in run.lines if not (row.waits_for_workers or row.startup)] for run in self.runs]
            totals[measures.WAITING.id] = self._judge_waiting(rows)
        return totals

    @functools.cached_property
    def lines(self) -> list[LineChange]:
        """Every line with a cost on either side: the real changes first, the weightiest at the top."""
        found = [self._compare_line(key, rows) for key, rows in self._line_rows.items()]
        return [line for _, line in sorted(found, key=lambda pair: pair[0], reverse=True) if line.changes]

    @functools.cached_property
    def functions(self) -> list[FunctionChange]:
        """Functions are matched by file and name. The real changes come first."""
        if measures.CPU_TIME not in self.measures or any("total_s" in run.profile.unmeasured for run in self.runs):
            return []
        found = []
        for rows in self._gather(lambda run: run.functions, self._function_key).values():
            last = next(each[-1] for each in reversed(rows) if each)
            cpu = self.judge(measures.CPU_TIME, [sum(row.total_s or 0 for row in each) for each in rows])
            if cpu.before or cpu.after:
                found.append(FunctionChange(name=last.name, file=last.file, line=last.line, cpu=cpu))
        return sorted(found, key=lambda each: (not each.cpu.real, -abs(each.cpu.difference)))

    @property
    def has_real_change(self) -> bool:
        return any(change.real for change in self.totals.values()) or any(line.leading for line in self.lines)

    def judge(self, measure: Measure, values: Sequence[float], drift: float | None = None) -> Change:
        """Judge a figure by its value in each of `runs`."""
        return self._judges[measure.id](values, drift)

    def _judge_waiting(self, rows: Sequence[Sequence[LineRow]]) -> Change:
        """Takes the rows to add up in each of `runs`."""
        values, variance = [], 0.0
        for its_rows, shares in zip(rows, self._variance_shares, strict=True):
            waited = {(row.file, row.line): row.wait_s or 0 for row in its_rows}
            values.append(sum(waited.values()))
            variance += sum(seconds * shares.get(line, 1) for line, seconds in waited.items())
        change = self._judges[measures.WAITING.id](values, variance_share=variance / (sum(values) or 1))
        # How long an import waits depends on what the disk's cache holds.
        is_import = all(row.startup for its_rows in rows for row in its_rows)
        return msgspec.structs.replace(change, real=False) if is_import else change

    @functools.cached_property
    def _variance_shares(self) -> list[dict[Line, float]]:
        return [waits.variance_shares(run, _step(measures.WAITING, run) or _USUAL_STEP_S) for run in self.runs]

    @functools.cached_property
    def _judges(self) -> dict[str, Judge]:
        judges = {}
        for measure in self.measures:
            steps = [_step(measure, run) for run in self.runs]
            whole = max(_whole(measure, run) for run in self.runs)
            judge = judges[measure.id] = Judge(measure, steps, len(self.before_runs), whole)
            large = max(sum((measure.value(row) or 0) > judge.least for row in run.lines) for run in self.runs)
            judge.candidates += large
        return judges

    @functools.cached_property
    def _line_rows(self) -> Mapping[_LineKey, list[list[LineRow]]]:
        return self._gather(lambda run: run.lines, self._line_key)

    @functools.cached_property
    def _yardsticks(self) -> dict[_LineKey, float]:
        """Well-sampled lines that were not edited, with the ratio of their CPU time. Repeats need none."""
        ratios = {}
        for key, by_run in () if self.has_repeats else self._line_rows.items():
            rows = [each[0] for each in by_run if each and each[0].samples.get("cpu", 0) >= _YARDSTICK_SAMPLES]
            if len(rows) == 2 and rows[0].cpu_s and _status(*self._places(key)) == "same":
                ratios[key] = rows[1].cpu_s / rows[0].cpu_s
        return ratios

    def _drift(self, key: _LineKey) -> float | None:
        others = [ratio for other, ratio in self._yardsticks.items() if other != key]
        return statistics.median(others) if others else None

    def _gather(
        self, rows_of: Callable[[Summary], Sequence[Row]], key_of: Callable[[int, Row], Key]
    ) -> Mapping[Key, list[list[Row]]]:
        found: dict[Key, list[list[Row]]] = collections.defaultdict(lambda: [[] for _ in self.runs])
        for index, run in enumerate(self.runs):
            for row in rows_of(run):
                found[key_of(index, row)][index].append(row)
        return found

    def _function_key(self, run: int, row: FunctionRow) -> tuple[str, str]:
        return self.matchings[run].file(row.file) or row.file, row.name

    def _line_key(self, run: int, row: LineRow) -> _LineKey:
        matching = self.matchings[run]
        if (line := matching.line(row.file, row.line)) is not None:
            return _LineKey(matching.file(row.file) or row.file, line, is_removed=False)
        matching = self._to_last_before[run]
        line = matching.line(row.file, row.line) or row.line
        return _LineKey(matching.file(row.file) or row.file, line, is_removed=True)

    def _compare_line(self, key: _LineKey, rows: list[list[LineRow]]) -> tuple[tuple[float, ...], LineChange]:
        """Also returns its rank: by real changes of time, then by those of memory, then by any change."""
        waits_for_workers = any(row.waits_for_workers for each in rows for row in each)
        changes, ranks = {}, {}
        for measure in self.measures:
            values = [sum(measure.value(row) or 0 for row in each) for each in rows]
            if any(values):
                is_telling = measure is measures.CPU_TIME and max(values) > self._judges[measure.id].least
                if measure is measures.WAITING:
                    change = self._judge_waiting(rows)
                else:
                    change = self.judge(measure, values, self._drift(key) if is_telling else None)
                changes[measure.id] = change
                size = abs(change.difference) * _WEIGHTS.get(measure.id, 1)
                if measure.counts_bytes:
                    size /= self._judges[measure.id].whole or 1
                elif measure is measures.WAITING and waits_for_workers:
                    size *= _WEIGHT_OF_WAITING_FOR_WORKERS
                ranks[measure.id] = (change.real, not measure.counts_bytes, size)
        leading = max(ranks, key=ranks.__getitem__, default=None)
        rank = ranks[leading] if leading else (False, False, 0)
        before, after = self._places(key)
        return rank, LineChange(_status(before, after), before, after, changes, leading if rank[0] else None)

    def _places(self, key: _LineKey) -> tuple[LineVersion | None, LineVersion | None]:
        if key.is_removed:
            return self._place(self.before, key.file, key.line), None
        origin = self.matchings[len(self.before_runs) - 1].origin(key.file, key.line)
        return origin and self._place(self.before, *origin), self._place(self.after, key.file, key.line)

    def _place(self, run: Summary, file: str, line: int) -> LineVersion:
        return LineVersion(file, line, self._texts(run, file).get(line))


def _status(before: LineVersion | None, after: LineVersion | None) -> Status:
    if before is None or after is None:
        return "removed" if before else "added"
    is_edited = before.text is not None and after.text is not None and before.text.strip() != after.text.strip()
    return "edited" if is_edited else "same"


def _step(measure: Measure, run: Summary) -> float:
    if measure.counts_bytes or measure is measures.GPU_TIME:  # kernels are timed, not sampled
        return measure.step_bytes
    samples = run.totals.samples.get(measure.id)
    return (measure.value(run.totals) or 0) / samples if samples else _USUAL_STEP_S


def _whole(measure: Measure, run: Summary) -> float:
    if measure in (measures.WAITING, measures.AWAITING):
        return run.profile.wall_s
    return measure.value(run.totals) or 0
