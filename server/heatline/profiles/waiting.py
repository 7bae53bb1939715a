"""Tell the waiting that held the program up from that of idle workers, and from what other lines show already."""

import collections
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence

from heatline.profiles import blocking
from heatline.profiles.background import parked_seconds
from heatline.profiles.causes import Cause
from heatline.profiles.costs import Costs
from heatline.profiles.critical_path import critical_seconds
from heatline.profiles.model import Function, Metric, Profile
from heatline.profiles.overlap import WAITS, Actor, Overlap
from heatline.profiles.rows import LineRow
from heatline.profiles.stacks import Line, StackTree

_MOSTLY = 0.9
_NEGLIGIBLE = 0.05


class Waits:
    def __init__(self, profile: Profile, tree: StackTree, costs: Mapping[int, Costs]) -> None:
        """`costs` are by stack."""
        self._profile, self._tree, self._costs = profile, tree, costs
        self._waiting: dict[Line, list[int]] = collections.defaultdict(list)
        for stack, its_costs in costs.items():
            if its_costs.total(WAITS) and (line := tree.owning_line(stack)):
                self._waiting[line].append(stack)

    def critical_s(self, stacks: Iterable[int], metric: Metric = Metric.WAIT) -> float:
        """The elapsed time for which the waiting, or the awaiting, of these stacks held the program up.

        They need have no line. Threads that waited side by side share that time, and idle ones get none of it.
        """
        return sum(self._critical[metric].get(stack, 0) for stack in stacks)

    def fill_line(self, row: LineRow) -> None:
        """Given a row with its sampled figures, say what it waited for."""
        line = row.file, row.line
        stacks = self._waiting.get(line, [])
        if row.wait_s:
            for_workers_s = row.wait_s if blocking.waits_for_child(row.text) else 0
            for_workers_s += self._waited_in(stacks, blocking.has_workers)
            row.waits_for_workers = for_workers_s >= _MOSTLY * (row.cpu_s - (row.inferred_s or 0) + row.wait_s)
            in_loop_s = self._waited_in(stacks, blocking.is_event_loop)
            row.waits_for_tasks = self._is_awaiting and in_loop_s >= _MOSTLY * row.wait_s
            row.critical_wait_share = self.critical_s(stacks) / row.wait_s
        if row.await_s:
            row.critical_await_share = self.critical_s(stacks, Metric.AWAIT) / row.await_s
        row.waits_in_background = line in self._background

    def is_idle(self, row: LineRow) -> bool:
        """It does next to nothing but wait, and the program was not waiting with it.

        The summed waiting is no yardstick: of 100 tasks that held the program up together, each has 1% that counts.
        """
        if not (row.wait_s or row.await_s) or row.waits_for_workers or row.waits_for_tasks:
            return False
        held_s = (row.wait_s or 0) * row.critical_wait_share + (row.await_s or 0) * row.critical_await_share
        return row.cpu_s + held_s < _NEGLIGIBLE * self._longest_s[row.file, row.line]

    @functools.cached_property
    def _is_awaiting(self) -> bool:
        return any(self._costs[stack].weights[Metric.AWAIT] for stacks in self._waiting.values() for stack in stacks)

    @functools.cached_property
    def _background(self) -> set[Line]:
        parked_s = parked_seconds(self._profile, self._tree)
        return {
            line
            for line, stacks in self._waiting.items()
            if max(parked_s.get(line, 0), self._waited_in(stacks, blocking.waits_for_thread))
            >= _MOSTLY * sum(self._costs[stack].seconds(*WAITS) for stack in stacks)
        }

    @functools.cached_property
    def _critical(self) -> Mapping[Metric, Mapping[int, float]]:
        return critical_seconds(self._profile, self._tree, self._overlap)

    @functools.cached_property
    def _overlap(self) -> Overlap:
        return Overlap(self._profile, self._tree, self._background)

    @functools.cached_property
    def _longest_s(self) -> dict[Line | None, float]:
        """The most that one thread or task waited at each line, other than for the workers or tasks that it leads."""
        waited: dict[tuple[Line | None, Actor], float] = collections.defaultdict(float)
        for (actor, cause, stack, _), seconds in self._overlap.waited.items():
            if cause not in (Cause.POOL, Cause.WORKERS):
                most_s = seconds if actor.awaiting_stack is None else self._overlap.window_s
                waited[self._tree.owning_line(stack), actor] += min(seconds, most_s)
        longest: dict[Line | None, float] = collections.defaultdict(float)
        for (line, _), seconds in waited.items():
            longest[line] = max(longest[line], seconds)
        return longest

    def _waited_in(self, stacks: Sequence[int], is_wanted: Callable[[Function], bool]) -> float:
        """The waiting of those stacks that entered such a function of a library, on the line's own thread."""
        return sum(
            self._costs[stack].seconds(Metric.WAIT)
            for stack in stacks
            if (callee := self._tree.callee[stack]) is not None and is_wanted(self._profile.functions[callee])
        )
