"""Compare the lines, functions and totals of two sides."""

import collections
import functools
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from heatline.compare import measures
from heatline.compare.amounts import Amount, total
from heatline.compare.judging import Judges
from heatline.compare.matching import Matching
from heatline.compare.measures import MEASURES, Measure
from heatline.compare.noise import Change
from heatline.errors import HeatlineError
from heatline.profiles.model import Function
from heatline.profiles.rows import LineRow
from heatline.profiles.stacks import Line
from heatline.profiles.summary import Summary

Status = Literal["same", "edited", "added", "removed"]

# Waiting is often the echo of work elsewhere, so the line that does the work comes first.
_WEIGHTS = {measures.WAITING.id: 0.5, measures.AWAITING.id: 0.25}
_YARDSTICK_SAMPLES = 50
_MODULE = "<module>"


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
    """With what it calls. `changes` and `leading` are as those of a line."""

    name: str
    file: str
    line: int
    changes: dict[str, Change]
    leading: str | None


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
        self.measures = [m for m in MEASURES.values() if all(m.total(run) is not None for run in self.runs)]
        if all(measure is measures.ELAPSED for measure in self.measures):
            raise HeatlineError(
                "not-measured", "these profiles have no measured figure in common", "see `heatline report` on each"
            )
        self.matchings = [Matching(run.profile, self.after.profile) for run in self.runs]
        """From each of `runs` to the last."""
        self._to_last_before = [Matching(run.profile, self.before.profile) for run in self.runs]
        self._texts = functools.cache(lambda run, file: run.profile.line_texts(file))

    @functools.cached_property
    def totals(self) -> dict[str, Change]:
        """By measure, with elapsed time first."""
        return {measure.id: self._compare_total(measure) for measure in self.measures}

    @functools.cached_property
    def lines(self) -> list[LineChange]:
        """Every line with a cost on either side: the real changes first, the weightiest at the top."""
        found = [self._compare_line(key, rows) for key, rows in self._line_rows.items()]
        return sorted((line for line in found if line.changes), key=self._rank, reverse=True)

    @functools.cached_property
    def functions(self) -> list[FunctionChange]:
        """Functions are matched by file and name, and ordered as lines are."""
        if any("total_s" in run.profile.unmeasured for run in self.runs):
            return []
        latest: dict[tuple[str, str], Function] = {}
        changes: dict[tuple[str, str], dict[str, Change]] = collections.defaultdict(dict)
        for measure in (each for each in self.measures if each.metrics):
            parts: dict[tuple[str, str], list[list[Amount]]] = collections.defaultdict(self._list_for_each_run)
            for run, amounts in enumerate(self.judges.amounts):
                for function, amount in amounts.by_function(measure).items():
                    key = self.matchings[run].file(function.file) or function.file, function.name
                    latest[key] = function
                    parts[key][run].append(amount)
            for key, by_run in parts.items():
                if any(amount.value for each in by_run for amount in each):
                    changes[key][measure.id] = self._compare_function(latest[key], measure, list(map(total, by_run)))
        found = (
            FunctionChange(name=f.name, file=f.file, line=f.first_line, changes=its, leading=self._leading(its))
            for key, f in latest.items()
            if (its := changes.get(key))
        )
        return sorted(found, key=self._rank, reverse=True)

    @functools.cached_property
    def changed_lines(self) -> list[LineChange]:
        return [line for line in self.lines if line.leading]

    @functools.cached_property
    def changed_functions(self) -> list[FunctionChange]:
        """A module's own code only repeats the totals and the lines, so it is left out."""
        return [function for function in self.functions if function.leading and function.name != _MODULE]

    @property
    def has_real_change(self) -> bool:
        return bool(self.changed_lines or self.changed_functions) or any(each.real for each in self.totals.values())

    @functools.cached_property
    def judges(self) -> Judges:
        # A line is taken as in the background only if every run agrees, or its waiting would count on one side alone.
        background: list[list[Line]] = self._list_for_each_run()
        for by_run in self._line_rows.values():
            if all(row.waits_in_background for rows in by_run for row in rows if row.wait_s or row.await_s):
                for lines, rows in zip(background, by_run, strict=True):
                    lines += [(row.file, row.line) for row in rows]
        return Judges(self.runs, len(self.before_runs), background)

    @property
    def has_other_overlap(self) -> bool:
        """Whether the elapsed time changed because more or less went on at once, and not because of what that cost."""
        elapsed = self.totals.get(measures.ELAPSED.id)
        parts = [self.totals[each.id] for each in measures.PARTS_OF_ELAPSED if each in self.measures]
        if not elapsed or not elapsed.real:
            return False
        half_s = abs(elapsed.difference) / 2
        busy_s = sum(part.before if elapsed.direction > 0 else part.after for part in parts)
        overlap_s = busy_s - min(elapsed.before, elapsed.after)  # what the faster side saved by doing things at once
        # Busy time over elapsed time also falls when a pool is followed by a new sleep, so the ratio alone cannot tell.
        extra_work_s = sum(part.difference for part in parts) * elapsed.direction
        return extra_work_s < half_s < overlap_s

    def difference_in_lines(self, measure: Measure) -> float:
        """The sum of the lines' real changes. For elapsed time, those of each kind of time that it is made of."""
        kinds = [each.id for each in (measures.PARTS_OF_ELAPSED if measure is measures.ELAPSED else [measure])]
        changes = (line.changes[kind] for line in self.changed_lines for kind in kinds if kind in line.changes)
        return sum(change.difference for change in changes if change.real)

    def _compare_total(self, measure: Measure) -> Change:
        if measure is measures.ELAPSED:
            change = self.judges.elapsed
            assert change is not None
            # The lines can show that a change is real which the clock alone could not tell from noise.
            is_explained = self.difference_in_lines(measure) * change.direction >= abs(change.difference) / 2
            is_large = abs(change.difference) > self.judges.of(measure).least
            return replace(change, real=change.real or (is_explained and is_large))
        if measure.is_waiting:
            sums = [total(amounts.by_stack(measure).values()) for amounts in self.judges.amounts]
            return self.judges(measure, [each.counted_part() for each in sums])
        return self.judges(measure, [Amount(measure.total(run) or 0) for run in self.runs])

    def _list_for_each_run(self) -> list[list[Any]]:
        return [[] for _ in self.runs]

    @functools.cached_property
    def _line_rows(self) -> Mapping[_LineKey, list[list[LineRow]]]:
        found: dict[_LineKey, list[list[LineRow]]] = collections.defaultdict(self._list_for_each_run)
        for index, run in enumerate(self.runs):
            for row in run.lines:
                found[self._line_key(index, row)][index].append(row)
        return found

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

    def _line_key(self, run: int, row: LineRow) -> _LineKey:
        matching = self.matchings[run]
        if (line := matching.line(row.file, row.line)) is not None:
            return _LineKey(matching.file(row.file) or row.file, line, is_removed=False)
        matching = self._to_last_before[run]
        line = matching.line(row.file, row.line) or row.line
        return _LineKey(matching.file(row.file) or row.file, line, is_removed=True)

    def _compare_line(self, key: _LineKey, by_run: list[list[LineRow]]) -> LineChange:
        changes = {}
        for measure in self.measures:
            if any(measure.value(row) for rows in by_run for row in rows):
                amounts = [run.of_rows(measure, rows) for run, rows in zip(self.judges.amounts, by_run, strict=True)]
                is_telling = measure is measures.CPU_TIME and max(amounts).value > self.judges.of(measure).least
                changes[measure.id] = self.judges(measure, amounts, self._drift(key) if is_telling else None)
        before, after = self._places(key)
        return LineChange(_status(before, after), before, after, changes, self._leading(changes))

    def _compare_function(self, function: Function, measure: Measure, amounts: list[Amount]) -> Change:
        change = self.judges(measure, amounts)
        # If a module's code changed alone, work only moved to or from another thread.
        if function.name == _MODULE and not (self.totals[measure.id].real or self.difference_in_lines(measure)):
            return change.without_effect()
        return change

    def _leading(self, changes: Mapping[str, Change]) -> str | None:
        real = (name for name, change in changes.items() if change.real)
        return max(real, key=lambda name: self._weight(name, changes[name]), default=None)

    def _rank(self, row: LineChange | FunctionChange) -> tuple[bool, bool, float]:
        return max(self._weight(name, change) for name, change in row.changes.items())

    def _weight(self, name: str, change: Change) -> tuple[bool, bool, float]:
        """Real changes of time come first, then those of memory, and then the rest."""
        measure, size = MEASURES[name], abs(change.difference) * _WEIGHTS.get(name, 1)
        if measure.counts_bytes:
            size /= self.judges.of(measure).whole or 1
        return change.real, not measure.counts_bytes, size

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
