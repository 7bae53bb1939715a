"""Arithmetic on stretches of time."""

from dataclasses import dataclass

import numpy as np

from heatline.traces.model import NOWHERE, Events, Floats, Indices

_SAME_MOMENT_US = 0.5  # files round times differently


@dataclass(frozen=True)
class Union:
    """The stretches in which at least one of some events ran, in order."""

    start: Floats
    end: Floats
    first: Indices  # the event that begins each

    @classmethod
    def of(cls, *events: Events) -> "Union":
        """With several, `first` counts through them all."""
        together = events[0] if len(events) == 1 else Events.joined(*events)
        order = np.argsort(together.start, kind="stable").astype(np.int32)
        start, reach = together.start[order], together.end[order]
        np.maximum.accumulate(reach, out=reach)
        begins = np.append(True, start[1:] > reach[:-1])[: len(start)]
        return cls(start[begins], reach[np.roll(begins, -1)], order[begins])

    @property
    def length(self) -> float:
        return float((self.end - self.start).sum())

    @property
    def span(self) -> float:
        """From the first start to the last end."""
        return float(self.end[-1] - self.start[0]) if len(self.start) else 0

    def within(self, start: Floats, end: Floats) -> Floats:
        """How much of each given stretch is covered."""
        return self._before(end) - self._before(start) if len(self.start) and len(start) else np.zeros(len(start))

    def _before(self, time: Floats) -> Floats:
        lengths = self.end - self.start
        last = np.maximum(np.searchsorted(self.start, time, "right") - 1, 0)
        covered: Floats = (np.cumsum(lengths) - lengths)[last] + np.clip(time - self.start[last], 0, lengths[last])
        return covered


def match(times: Floats, candidates: Floats) -> Indices:
    """For each time, the candidate at the same moment, or NOWHERE."""
    if not len(candidates):
        return np.full(len(times), NOWHERE)
    order = np.argsort(candidates)
    ordered = candidates[order]
    nearest = np.searchsorted((ordered[:-1] + ordered[1:]) / 2, times)
    return np.where(np.abs(ordered[nearest] - times) <= _SAME_MOMENT_US, order[nearest], NOWHERE)
