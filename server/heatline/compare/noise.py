"""Tell a real change from chance."""

import math
import statistics
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from heatline.compare.measures import Measure

FLOOR_BESIDE_OTHERS = 0.3
"""How much an unchanged line's CPU time is taken to vary, beyond what the lines around it do."""

_FALSE_ALARMS = 0.005  # the chance that sampling alone makes any figure of one measure look changed
_FLOOR_DEVIATIONS = 3  # a measure's floor is taken as this many standard deviations of a difference
_FLOOR_REPEATS = 2
_LEAST_SHARE = 0.02


class Change(Struct, frozen=True):
    """One figure, as its mean over the runs of each side."""

    before: float
    after: float
    noise: float  # the largest difference that chance explains
    real: bool
    discounted: bool = False  # it is beyond noise, but does not count, as waiting for workers does not

    @property
    def difference(self) -> float:
        return self.after - self.before

    @property
    def direction(self) -> int:
        return (self.after > self.before) - (self.after < self.before)

    def without_effect(self) -> "Change":
        return replace(self, real=False, discounted=self.real)


class Judge:
    """Judges the figures of one measure in one comparison."""

    def __init__(self, measure: Measure, steps: Sequence[float], runs_before: int, whole: float) -> None:
        """`steps` is what one sample stands for, in each run. A small part of `whole` does not matter."""
        self.measure, self.whole, self._runs_before = measure, whole, runs_before
        self.before_steps, self.after_steps = steps[:runs_before], steps[runs_before:]
        self.least = max(measure.least, _LEAST_SHARE * whole)
        self.candidates = 1  # the more figures are looked at, the further the luckiest one strays

    def __call__(self, values: Sequence[float], drift: float | None = None, variance_share: float = 1) -> Change:
        """Takes the figure in each run.

        `drift` is the ratio by which unedited code around it changed. `variance_share` is how much of the worst
        sampling variance it is known to have.
        """
        before, after = values[: self._runs_before], values[self._runs_before :]
        old, new = sum(before) / len(before), sum(after) / len(after)
        sampling = self._sampling((old + new) / 2 * variance_share)
        noise = math.hypot(sampling, self._variation(before, after) * min(old, new))
        if drift and max(drift, 1 / drift) - 1 < self.measure.floor:
            # Most variation is the machine's speed, which the other lines have measured.
            expected = old * (max(drift, 1) if new > old else min(drift, 1))
            noise = min(noise, abs(expected - old) + math.hypot(sampling, FLOOR_BESIDE_OTHERS * min(expected, new)))
        return Change(old, new, noise, abs(new - old) > max(noise, self.least))

    def _sampling(self, level: float) -> float:
        """Counts of samples are at worst Poisson, so a figure's variance is its level times one sample's weight."""
        variance = sum(level * sum(steps) / len(steps) ** 2 for steps in (self.before_steps, self.after_steps))
        return statistics.NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / self.candidates) * math.sqrt(variance)

    def _variation(self, before: Sequence[float], after: Sequence[float]) -> float:
        """The relative difference that running again explains.

        A few repeats can agree by luck, so the floor stays in the estimate, with the weight of a few more.
        """
        squares, freedom = _FLOOR_REPEATS * (self.measure.floor / _FLOOR_DEVIATIONS) ** 2 / 2, _FLOOR_REPEATS
        for values, steps in ((before, self.before_steps), (after, self.after_steps)):
            if len(values) > 1 and (mean := sum(values) / len(values)):
                beyond_sampling = statistics.variance(values) - mean * sum(steps) / len(steps)
                squares += (len(values) - 1) * max(beyond_sampling, 0) / mean**2
                freedom += len(values) - 1
        return _FLOOR_DEVIATIONS * math.sqrt(squares / freedom * (1 / len(before) + 1 / len(after)))
