"""Which event ran inside which. The loops here go by level, each over whole columns."""

import numpy as np

from heatline.errors import HeatlineError
from heatline.traces import limits
from heatline.traces.model import NOWHERE, Events, Floats, Indices, Mask

_ROUNDING_US = 0.002


class Nesting:
    def __init__(self, events: Events) -> None:
        self.events = events
        self._end = events.end
        self.parent = self._find_parents()

    def depth(self) -> Indices:
        depth: Indices = (self.parent != NOWHERE).astype(np.int32)
        above = self.parent.copy()
        while len(rows := np.flatnonzero(above != NOWHERE)):
            depth[rows] += depth[above[rows]]
            above[rows] = above[above[rows]]
        return depth

    def own_time(self) -> Floats:
        """Each event's duration, less that of the events directly inside it."""
        inside = np.bincount(self.parent + 1, self.events.duration, len(self.events) + 1)[1:]
        return np.maximum(self.events.duration - inside, 0)

    def around(self, track: Indices, time: Floats) -> Indices:
        """The innermost event that holds each moment of a track, or NOWHERE."""
        found = np.full(len(time), NOWHERE, np.int32)
        if not self.events:
            return found
        order = np.argsort(track, kind="stable")
        ordered = track[order]
        for number, rows in self.events.by_track():
            asked = order[np.searchsorted(ordered, number) : np.searchsorted(ordered, number, "right")]
            begun = np.searchsorted(self.events.start[rows], time[asked], "right")
            found[asked] = np.where(begun > 0, rows.start + begun - 1, NOWHERE)
        climbing = np.flatnonzero(found != NOWHERE)
        while len(climbing := climbing[self._end[found[climbing]] < time[climbing]]):
            found[climbing] = self.parent[found[climbing]]
            climbing = climbing[found[climbing] != NOWHERE]
        return found

    def nearest(self, chosen: Mask) -> Indices:
        """For each event, the innermost chosen one of itself and those around it, or NOWHERE."""
        found = np.where(chosen, np.arange(len(chosen), dtype=np.int32), self.parent)
        climbing = np.flatnonzero(found != NOWHERE)
        while len(climbing := climbing[~chosen[found[climbing]]]):
            found[climbing] = found[found[climbing]]
            climbing = climbing[found[climbing] != NOWHERE]
        return found

    def _find_parents(self) -> Indices:
        """The parent is the nearest earlier event that ends no sooner. A candidate that fails hands on its own."""
        parent = np.arange(-1, len(self.events) - 1, dtype=np.int32)
        parent[np.flatnonzero(np.diff(self.events.track)) + 1] = NOWHERE
        rows, end = np.flatnonzero(parent != NOWHERE), self._end
        for _ in range(limits.SPAN_NESTING):
            rows = rows[end[parent[rows]] < end[rows] - _ROUNDING_US]
            if not len(rows):
                return parent
            parent[rows] = parent[parent[rows]]
            rows = rows[parent[rows] != NOWHERE]
        raise HeatlineError(
            "too-large",
            f"the trace has nesting of more than {limits.SPAN_NESTING:,} events, the limit for a capture",
            "record it without Python stacks",
        )


def pick(column: Indices, rows: Indices) -> Indices:
    """`column[rows]`, where NOWHERE stays NOWHERE."""
    return np.append(column, np.int32(NOWHERE))[rows]


def outermost(events: Events) -> Events:
    return events[Nesting(events).parent == NOWHERE]
