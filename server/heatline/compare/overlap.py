"""What else a program was doing while it waited.

Waiting is summed over threads and tasks. A line that waits for a worker repeats the time of that worker's own lines, so
such waiting counts only while nothing more direct explains the time. The run is cut into windows to tell that.
"""

import collections
import enum
import functools
import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from heatline.profiles import blocking
from heatline.profiles.background import heartbeat_loops
from heatline.profiles.costs import CPU
from heatline.profiles.model import NO_STACK, Metric, Profile
from heatline.profiles.stacks import Line, StackTree

WAITS = (Metric.WAIT, Metric.AWAIT)
LEAST_SHARE_OF_CORE = 0.2
"""What a busy machine is taken to leave a thread. For the rest of the time, one that often blocks has no samples."""

_BUSY = (*CPU, Metric.PREEMPTED, Metric.GIL_WAIT)
_WAITS_FOR_OTHERS = (blocking.has_workers, blocking.waits_for_thread, blocking.is_event_loop)
_LEAST_WINDOW_S = 0.05  # longer than the gap between two samples
_GAPS_IN_SAMPLES = 0.25  # for so much of its time, a worker on a busy machine may seem to do nothing


class _Cause(enum.IntEnum):
    """Why time passed, from the most direct reason to the least."""

    WORK = enum.auto()  # running, being ready to, or importing
    OWN = enum.auto()  # a sleep, I/O or a lock
    COMMAND = enum.auto()  # another program, which may have no lines to show
    JOB = enum.auto()  # a pool's worker that sat on one line all along
    POOL = enum.auto()  # a main thread waits for a pool, which no thread outside that pool explains
    BACKGROUND = enum.auto()  # any other thread or task that sat on one line all along
    WORKERS = enum.auto()  # a main thread or a task waits for others
    SIGNAL = enum.auto()  # a task waits for a queue or an event, perhaps because it has no work
    HEARTBEAT = enum.auto()  # it sleeps in a loop for as long as the rest takes, so nothing waits for it
    IDLE = enum.auto()  # a worker that has no work, or an event loop whose tasks show what it waits for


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


class _Actor(NamedTuple):
    """A thread or, since the samples do not tell tasks apart, all that await on one stack."""

    process: int
    thread: int
    awaiting_stack: int | None


class Overlap:
    def __init__(self, profile: Profile, tree: StackTree, background: Collection[Line]) -> None:
        """`background` has the lines at which a thread or a task sat all along."""
        self._profile, self._tree, self._background = profile, tree, background
        self._texts = functools.cache(profile.line_texts)
        self._heartbeat_loop = heartbeat_loops(profile)
        samples = (sample for process in profile.processes for sample in process.samples)
        self._shows_tasks = any(sample.metric == Metric.AWAIT and tree.owner[sample.stack] for sample in samples)
        bucket_s = max((process.bucket_s for process in profile.processes), default=_LEAST_WINDOW_S)
        self._window_s = bucket_s * math.ceil(_LEAST_WINDOW_S / bucket_s)
        self._waits: dict[tuple[_Actor, _Cause, int, int], float] = collections.defaultdict(float)  # stack, window
        self._spent: dict[tuple[_Actor, _Cause], dict[int, float]] = collections.defaultdict(_seconds_by_window)
        self._add_samples()
        self._occupied = {cause: _seconds_by_window() for cause in _Cause}
        for (actor, cause), spent in self._spent.items():
            for window, seconds in (spent if actor.awaiting_stack is not None else self._spread(spent)).items():
                spent[window] = seconds
                self._occupied[cause][window] += seconds

    def waits(self, metric: Metric) -> dict[int, Waiting]:
        """By stack, for one of `WAITS`."""
        found: dict[int, Waiting] = collections.defaultdict(Waiting)
        for (actor, cause, stack, window), seconds in self._waits.items():
            if (actor.awaiting_stack is not None) != (metric == Metric.AWAIT):
                continue
            waiting = found[stack]
            waiting.all_s += seconds
            # A library's own threads wait for as long as they live, and an import as the disk's cache decides.
            if self._tree.owner[stack] is None or cause is _Cause.WORK:
                continue
            # A wait is noted when it has passed, so it may belong to the window before.
            has_company = self._has_company(actor, cause, window) or self._has_company(actor, cause, window - 1)
            if cause is _Cause.OWN:
                waiting.own_s += seconds
                waiting.alone_s += 0 if has_company else seconds
            elif has_company:
                waiting.explained_s += seconds
            else:
                waiting.unexplained_s += seconds
        return found

    @property
    def working_s(self) -> float:
        """The elapsed time in which some thread ran, was ready to, or imported."""
        return sum(min(seconds, self._window_s) for seconds in self._occupied[_Cause.WORK].values())

    @property
    def sampled_s(self) -> float:
        """The elapsed time that work explains, or waiting that counts."""
        total = 0.0
        for window in {window for occupied in self._occupied.values() for window in occupied}:
            sums = list(itertools.accumulate(self._occupied[cause].get(window, 0) for cause in _Cause))[1:]
            total += min(next(filter(self._fills_window, sums), sums[-1]), self._window_s)
        return total

    @property
    def most_at_once(self) -> int:
        """The most threads that were in waits of their own together. Tasks are sampled too coarsely to count."""
        seconds = _seconds_by_window()
        for (actor, cause), spent in self._spent.items():
            if actor.awaiting_stack is None and cause in (_Cause.OWN, _Cause.COMMAND, _Cause.JOB, _Cause.BACKGROUND):
                for window, waited_s in spent.items():
                    seconds[window] += waited_s
        return round(max(seconds.values(), default=0) / self._window_s)

    def _add_samples(self) -> None:
        cause_of = functools.cache(self._cause_of_wait)
        for index, process in enumerate(self._profile.processes):
            for sample in process.samples:
                metric, stack, is_wait = sample.metric, sample.stack, sample.metric in WAITS
                if not is_wait and metric not in _BUSY:
                    continue
                is_main = metric == Metric.WAIT and process.threads[sample.thread].is_main
                cause = cause_of(stack, metric, is_main) if is_wait else _Cause.WORK
                actor = _Actor(index, sample.thread, stack if metric == Metric.AWAIT else None)
                window = int((process.started_s + (sample.bucket + 0.5) * process.bucket_s) / self._window_s)
                self._spent[actor, cause][window] += sample.weight / 1e9
                if is_wait:
                    self._waits[actor, cause, stack, window] += sample.weight / 1e9

    def _cause_of_wait(self, stack: int, metric: Metric, is_main: bool) -> _Cause:
        line, callee = self._tree.owning_line(stack), self._tree.callee[stack]
        if self._tree.importing[stack]:
            return _Cause.WORK
        if line is None:
            return _Cause.IDLE
        function = None if callee is None else self._profile.functions[callee]
        if blocking.runs_command(function) if function else blocking.waits_for_child(self._texts(line[0]).get(line[1])):
            return _Cause.COMMAND
        if function and blocking.takes_lock(function):
            return _Cause.OWN
        if metric == Metric.AWAIT:
            if function is None or blocking.awaits_task(function):  # a future, such as `gather`'s, has no frame
                return _Cause.WORKERS
            if blocking.awaits_signal(function):
                return _Cause.SIGNAL
        elif function and any(test(function) for test in _WAITS_FOR_OTHERS):
            if not is_main or (self._shows_tasks and blocking.is_event_loop(function)):
                return _Cause.IDLE
            return _Cause.POOL if blocking.manages_workers(function) else _Cause.WORKERS
        if line not in self._background:
            return _Cause.OWN
        if self._is_in_pool(stack):
            return _Cause.JOB
        return _Cause.HEARTBEAT if self._heartbeat_loop(line) else _Cause.BACKGROUND

    def _is_in_pool(self, stack: int) -> bool:
        while stack != NO_STACK and not blocking.manages_workers(self._tree.function(stack)):
            stack = self._profile.stacks[stack].parent
        return stack != NO_STACK

    def _has_company(self, actor: _Actor, cause: _Cause, window: int) -> bool:
        """Whether others worked in this window, had waits of their own, or waited for a more direct cause."""
        others_s = 0.0
        for other in _Cause:
            if other < cause or other <= _Cause.OWN:
                own_s = self._spent.get((actor, other), {}).get(window, 0)
                others_s += self._occupied[other].get(window, 0) - min(own_s, self._window_s)
        return self._fills_window(others_s)

    def _fills_window(self, seconds: float) -> bool:
        return seconds >= LEAST_SHARE_OF_CORE * self._window_s

    def _spread(self, spent: dict[int, float]) -> dict[int, float]:
        """A thread that is seldom looked at is charged in lumps. What a window cannot hold goes to those before."""
        spread, excess = {}, 0.0
        for window in range(max(spent), -1, -1):
            if seconds := spent.get(window, 0) + excess:
                spread[window] = min(seconds, self._window_s)
                excess = seconds - spread[window]
        return spread


def _seconds_by_window() -> dict[int, float]:
    return collections.defaultdict(float)
