"""What else a program was doing while it waited.

Waiting is summed over threads and tasks. A line that waits for a worker repeats the time of that worker's own lines, so
such waiting counts only while nothing more direct explains the time. The run is cut into windows to tell that.
"""

import collections
import itertools
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from heatline.profiles.causes import Cause, Causes
from heatline.profiles.costs import CPU
from heatline.profiles.model import Metric, Process, Profile
from heatline.profiles.stacks import Line, StackTree

WAITS = (Metric.WAIT, Metric.AWAIT)
LEAST_SHARE_OF_CORE = 0.2
"""What a busy machine is taken to leave a thread. For the rest of the time, one that often blocks has no samples."""

_BUSY = frozenset([*CPU, Metric.PREEMPTED, Metric.GIL_WAIT])
_LEAST_WINDOW_S = 0.05  # longer than the gap between two samples
_MOST_WINDOWS = 256  # the run can be far longer than any recorded process
_GAPS_IN_SAMPLES = 0.25  # for so much of its time, a worker on a busy machine may seem to do nothing


@dataclass
class Waiting:
    """The seconds that one stack waited."""

    all_s: float = 0
    own_s: float = 0  # in a sleep, I/O or a lock
    alone_s: float = 0  # the part of that in which the program did nothing else
    explained_s: float = 0  # for others, whose own lines show that time
    unexplained_s: float = 0  # for others that have nothing to show for it

    @property
    def counted_s(self) -> float:
        return self.own_s + max(self.unexplained_s - _GAPS_IN_SAMPLES * self.explained_s, 0)


class Actor(NamedTuple):
    """A thread or, since the samples do not tell tasks apart, all that await on one stack."""

    process: int
    thread: int
    awaiting_stack: int | None


class Overlap:
    def __init__(self, profile: Profile, tree: StackTree, background: Collection[Line]) -> None:
        """`background` has the lines at which a thread or a task sat all along."""
        self._profile, self._tree = profile, tree
        self.causes = Causes(profile, tree, background)
        bucket_s = max((process.bucket_s for process in profile.processes), default=_LEAST_WINDOW_S)
        self.window_s = bucket_s * math.ceil(max(_LEAST_WINDOW_S, profile.wall_s / _MOST_WINDOWS) / bucket_s)
        if not any(sample.bucket for process in profile.processes for sample in process.samples):
            self.window_s = max(self.window_s, profile.wall_s)  # some tools do not say when anything happened
        self.windows = range(math.ceil(profile.wall_s / self.window_s))
        self.waited: dict[tuple[Actor, Cause, int, int], float] = collections.defaultdict(float)  # stack, window
        self._spent: dict[tuple[Actor, Cause], dict[int, float]] = collections.defaultdict(_seconds_by_window)
        self._add_samples()
        self._occupied = {cause: _seconds_by_window() for cause in Cause}
        for (actor, cause), spent in self._spent.items():
            for window, seconds in (spent if actor.awaiting_stack is not None else self._spread(spent)).items():
                spent[window] = seconds
                self._occupied[cause][window] += seconds

    def waits(self, metric: Metric) -> dict[int, Waiting]:
        """By stack, for one of `WAITS`."""
        found: dict[int, Waiting] = collections.defaultdict(Waiting)
        for (actor, cause, stack, window), seconds in self.waited.items():
            if (actor.awaiting_stack is not None) != (metric == Metric.AWAIT):
                continue
            waiting = found[stack]
            waiting.all_s += seconds
            # A library's own threads wait for as long as they live, and an import as the disk's cache decides.
            if self._tree.owner[stack] is None or cause is Cause.WORK:
                continue
            # A wait is noted when it has passed, so it may belong to the window before.
            has_company = self._has_company(actor, cause, window) or self._has_company(actor, cause, window - 1)
            if cause is Cause.OWN:
                waiting.own_s += seconds
                waiting.alone_s += 0 if has_company else seconds
            elif has_company:
                waiting.explained_s += seconds
            else:
                waiting.unexplained_s += seconds
        return found

    def work(self) -> tuple[Mapping[int, float], Mapping[int, float]]:
        """By window, the seconds of all threads' work, and of the busiest one's."""
        busiest = _seconds_by_window()
        for (actor, cause), spent in self._spent.items():
            if cause is Cause.WORK and actor.awaiting_stack is None:
                busiest.update({window: max(busiest[window], seconds) for window, seconds in spent.items()})
        return self._occupied[Cause.WORK], busiest

    @property
    def working_s(self) -> float:
        """The elapsed time in which some thread ran, was ready to, or imported."""
        return sum(min(seconds, self.window_s) for seconds in self._occupied[Cause.WORK].values())

    @property
    def sampled_s(self) -> float:
        """The elapsed time that work explains, or waiting that counts."""
        total = 0.0
        for window in {window for occupied in self._occupied.values() for window in occupied}:
            sums = list(itertools.accumulate(self._occupied[cause].get(window, 0) for cause in Cause))[1:]
            total += min(next(filter(self._fills_window, sums), sums[-1]), self.window_s)
        return total

    @property
    def most_at_once(self) -> int:
        """The most threads that were in waits of their own together. Tasks are sampled too coarsely to count."""
        seconds = _seconds_by_window()
        for (actor, cause), spent in self._spent.items():
            if actor.awaiting_stack is None and cause in (Cause.OWN, Cause.COMMAND, Cause.JOB, Cause.BACKGROUND):
                for window, waited_s in spent.items():
                    seconds[window] += waited_s
        return round(max(seconds.values(), default=0) / self.window_s)

    def _add_samples(self) -> None:
        for index, process in enumerate(self._profile.processes):
            work: dict[tuple[int, int], int] = collections.defaultdict(int)  # by thread and bucket
            for sample in process.samples:
                if sample.metric in _BUSY:
                    work[sample.thread, sample.bucket] += sample.weight
                elif sample.metric in WAITS:
                    actor = Actor(index, sample.thread, sample.stack if sample.metric == Metric.AWAIT else None)
                    cause, window = self.causes.of_wait(process, sample), self._window_of(process, sample.bucket)
                    self._spent[actor, cause][window] += sample.weight / 1e9
                    self.waited[actor, cause, sample.stack, window] += sample.weight / 1e9
            for (thread, bucket), weight in work.items():
                self._spent[Actor(index, thread, None), Cause.WORK][self._window_of(process, bucket)] += weight / 1e9

    def _window_of(self, process: Process, bucket: int) -> int:
        return int((process.started_s + (bucket + 0.5) * process.bucket_s) / self.window_s)

    def _has_company(self, actor: Actor, cause: Cause, window: int) -> bool:
        """Whether others worked in this window, had waits of their own, or waited for a more direct cause."""
        others_s = 0.0
        for other in Cause:
            if other < cause or other <= Cause.OWN:
                own_s = self._spent.get((actor, other), {}).get(window, 0)
                others_s += self._occupied[other].get(window, 0) - min(own_s, self.window_s)
        return self._fills_window(others_s)

    def _fills_window(self, seconds: float) -> bool:
        return seconds >= LEAST_SHARE_OF_CORE * self.window_s

    def _spread(self, spent: dict[int, float]) -> dict[int, float]:
        """A thread that is seldom looked at is charged in lumps. What a window cannot hold goes to those before."""
        spread, excess = {}, 0.0
        for window in range(max(spent), -1, -1):
            if seconds := spent.get(window, 0) + excess:
                spread[window] = min(seconds, self.window_s)
                excess = seconds - spread[window]
        return spread


def _seconds_by_window() -> dict[int, float]:
    return collections.defaultdict(float)
