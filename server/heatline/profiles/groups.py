"""The figures of any group of stacks, such as those of a package or of an import."""

import collections
import functools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from heatline.profiles import memory
from heatline.profiles.costs import Costs
from heatline.profiles.leaks import Leaks
from heatline.profiles.model import NO_STACK, Holding, LiveMemory, Metric, Process, Profile
from heatline.profiles.rows import Figures
from heatline.profiles.stacks import Line, StackTree

_LEAST_SPIKE_BYTES = 4 << 20


def _without_churn(holding: Holding) -> Holding:
    """Short-lived small blocks are sampled now on one stack and now on another, so their peaks must not be added."""
    levels = [
        level if level.max_bytes - level.end_bytes >= _LEAST_SPIKE_BYTES else replace(level, max_bytes=level.end_bytes)
        for level in holding.levels
    ]
    return replace(holding, levels=levels)


class _Account:
    """One kind of live memory, in each process that measured it."""

    def __init__(self, tree: StackTree, measured: Sequence[tuple[Process, Process | LiveMemory]]) -> None:
        self._tree, self._measured = tree, measured
        self._line_peaks = [{(p.file, p.line): p.bytes for p in live.line_peaks} for _, live in measured]
        self._function_peaks = [dict(live.function_peaks) for _, live in measured]
        self._highest = [max((level.max_bytes for level in live.footprint), default=None) for _, live in measured]
        self.holdings = [{holding.stack: holding for holding in live.holdings or ()} for _, live in measured]

    def peak(self, stacks: Collection[int], function: int | None) -> int | None:
        """`function` is one that all the stacks have, if there is any."""
        usages, least = [], 0
        for index, (process, _) in enumerate(self._measured):
            holdings, peaks = self.holdings[index], self._function_peaks[index]
            if held := [holdings[stack] for stack in holdings.keys() & stacks]:
                least = max(least, sum(holding.at_peak_bytes for holding in held))
                if function is not None and function in peaks:  # the recorder followed that peak exactly
                    usages.append(memory.combine(process, held, peaks[function]))
                else:
                    usages.append(memory.combine(process, self._by_line(index, held), self._highest[index]))
        return max(memory.peak(usages), least) if self._measured else None

    def _by_line(self, index: int, held: Iterable[Holding]) -> Iterator[Holding]:
        """Added up for each of the user's lines, whose own peak is exact and so bounds any part of it."""
        found: dict[Line | None, list[Holding]] = collections.defaultdict(list)
        for holding in held:
            found[self._tree.innermost_beside_owner(holding.stack)].append(_without_churn(holding))
        for line, its in found.items():
            ceiling = self._line_peaks[index].get(line) if line else None
            yield Holding(NO_STACK, 0, memory.combine(self._measured[index][0], its, ceiling).levels)

    def at_peak(self, stacks: Collection[int]) -> int | None:
        held = (holdings[stack].at_peak_bytes for holdings in self.holdings for stack in holdings.keys() & stacks)
        return sum(held) if self._measured else None


class Groups:
    def __init__(
        self, profile: Profile, tree: StackTree, costs: Mapping[int, Costs], leaks: Leaks | None = None
    ) -> None:
        self._profile, self.costs, self._leaks = profile, costs, leaks
        processes = profile.processes
        self._measured = frozenset(metric for process in processes for metric in process.measured)
        self._memory = _Account(tree, [(each, each) for each in processes if each.holdings is not None])
        self._resident = _Account(tree, [(each, each.resident_growth) for each in processes if each.resident_growth])
        holders = (stack for account in (self._memory, self._resident) for each in account.holdings for stack in each)
        self.stacks = sorted({*costs, *holders} - {NO_STACK})
        """All that have any cost."""

    def sum(self, stacks: Iterable[int]) -> Costs:
        return Costs.sum([self.costs[stack] for stack in stacks if stack in self.costs])

    def fill(self, row: Figures, own: Collection[int], inclusive: Collection[int], function: int | None = None) -> None:
        """As for a function of the user's, the totals and the peaks are of the `inclusive` stacks."""
        self.sum(own).fill(row, self._measured, self._profile.wall_s)
        total = self.sum(inclusive)
        row.total_s = total.cpu_s
        row.total_wall_s = total.wall_s if Metric.WAIT in self._measured else None
        row.gpu_total_s = total.seconds(Metric.GPU) if Metric.GPU in self._measured else None
        row.peak_bytes = self._memory.peak(inclusive, function)
        row.resident_bytes = self._resident.peak(inclusive, function)
        row.resident_at_peak_bytes = self._resident.at_peak(own)
        if self._leaks and self._memory.holdings:
            self._leaks.fill(row, own)
        for name in self._profile.unmeasured:
            if name in row.__struct_fields__ and name.endswith(("_s", "_bytes")):
                setattr(row, name, None)

    @functools.cached_property
    def held_bytes(self) -> dict[int, int]:
        """For each stack, what it held at its process's peak, or in a spike of its own."""
        held: dict[int, int] = {}
        for holdings in self._memory.holdings:
            for stack, holding in holdings.items():
                most = max((level.max_bytes for level in holding.levels), default=0)
                held[stack] = held.get(stack, 0) + (most if most >= _LEAST_SPIKE_BYTES else holding.at_peak_bytes)
        return held
