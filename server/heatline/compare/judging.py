"""Judge any figure of one comparison: elapsed time, waiting and the rest, each by its own rule."""

import functools
import statistics
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from heatline.compare import measures
from heatline.compare.amounts import Amount, Amounts, total
from heatline.compare.measures import Measure
from heatline.compare.noise import Change, Judge
from heatline.profiles.stacks import Line
from heatline.profiles.summary import Summary

_USUAL_STEP_S = 0.01
_MOSTLY = 2 / 3
_FLOOR_OF_SAME_WAITS = 0.1  # how much the elapsed time is taken to vary if the same waits are only shared out anew


class Judges:
    def __init__(self, runs: Sequence[Summary], runs_before: int, background: Sequence[Collection[Line]]) -> None:
        """`background` has, for each run, the lines at which a thread or a task sat all along."""
        self._runs, self._runs_before = runs, runs_before
        self.amounts = [
            Amounts(run, lines, _step(measures.WAITING, run) or _USUAL_STEP_S)
            for run, lines in zip(runs, background, strict=True)
        ]
        self.of = functools.cache(self._new_judge)

    def __call__(self, measure: Measure, amounts: Sequence[Amount], drift: float | None = None) -> Change:
        """Takes a figure in each run. `drift` is as `Judge` takes it."""
        if measure.is_waiting:
            return self._waiting(measure, amounts)
        return self.of(measure)([amount.value for amount in amounts], drift)

    @functools.cached_property
    def elapsed(self) -> Change | None:
        """By the clock alone. What a busier machine may have added to the slower side counts as noise."""
        seconds = [each for run in self._runs if (each := measures.ELAPSED.total(run)) is not None]
        if len(seconds) < len(self._runs):
            return None
        judge, delays = self.of(measures.ELAPSED), [amounts.delay_s for amounts in self.amounts]
        change = judge(seconds)
        undelayed = judge([max(each - delay, 0) for each, delay in zip(seconds, delays, strict=True)])
        delay_s = max(self._difference(delays) * change.direction, 0)
        noise = undelayed.noise + delay_s
        # The floor is for the speed of the machine and of I/O. Neither changes how many threads share the waiting.
        working_s = max(amounts.overlap.working_s for amounts in self.amounts)
        narrow = _FLOOR_OF_SAME_WAITS * min(change.before, change.after) + measures.CPU_TIME.floor * working_s + delay_s
        if self._effect_of_threads() * change.direction > max(narrow, abs(change.difference) / 2):
            noise = min(noise, narrow)
        return replace(change, noise=noise, real=abs(change.difference) > max(noise, judge.least))

    def _effect_of_threads(self) -> float:
        """How much longer the same waiting takes with the number of threads after than with that before."""
        counts = [amounts.overlap.most_at_once for amounts in self.amounts]
        if not all(counts) or any(len(set(s)) > 1 for s in (counts[: self._runs_before], counts[self._runs_before :])):
            return 0
        waited_s = min(total(amounts.by_stack(measures.WAITING).values()).counted for amounts in self.amounts)
        shared = [waited_s / count for count in counts]
        # A thread that joined in only briefly did not set the pace.
        idle = (run.recorded_s - each.overlap.working_s for run, each in zip(self._runs, self.amounts, strict=True))
        is_steady = all(shared_s >= _MOSTLY * idle_s for shared_s, idle_s in zip(shared, idle, strict=True))
        return self._difference(shared) if is_steady else 0

    def _waiting(self, measure: Measure, amounts: Sequence[Amount]) -> Change:
        judge, (values, counted, alone, steady) = self.of(measure), zip(*amounts, strict=True)
        share = max(1 - sum(steady) / (sum(values) or 1), 0)
        change = judge(values, variance_share=share)
        if not change.real:
            return change
        of_counted = judge(counted, variance_share=share)
        counts = of_counted.real and of_counted.direction == change.direction
        if self.elapsed and self.elapsed.real and self.elapsed.direction != change.direction:
            # More waiting in a faster run is the price of doing things at once, unless nothing else went on meanwhile.
            counts &= self._difference(alone) * change.direction >= abs(of_counted.difference) / 2
        return change if counts else change.without_effect()

    def _difference(self, values: Sequence[float]) -> float:
        return statistics.fmean(values[self._runs_before :]) - statistics.fmean(values[: self._runs_before])

    def _new_judge(self, measure: Measure) -> Judge:
        runs = self._runs
        whole = max(run.profile.wall_s if measure.is_waiting else measure.total(run) or 0 for run in runs)
        judge = Judge(measure, [_step(measure, run) for run in runs], self._runs_before, whole)
        judge.candidates += max(sum((measure.value(row) or 0) > judge.least for row in run.lines) for run in runs)
        return judge


def _step(measure: Measure, run: Summary) -> float:
    if measure.counts_bytes or measure in (measures.GPU_TIME, measures.ELAPSED):  # those are timed, not sampled
        return measure.step_bytes
    samples = run.totals.samples.get(measure.id)
    return (measure.total(run) or 0) / samples if samples else _USUAL_STEP_S
