"""Find a profile's leaks. They are the same in every scope, which decides only the rows that show their bytes."""

import collections
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from heatline.profiles import memory
from heatline.profiles.costs import ALLOC, Costs
from heatline.profiles.leaks import pools
from heatline.profiles.leaks.activity import Activity
from heatline.profiles.leaks.purpose import Purposes, ancestry
from heatline.profiles.leaks.shape import LEAST_BYTES, find_leak, is_surely_no_leak, lasting
from heatline.profiles.model import Holding, Process, Profile, Sample, Scope
from heatline.profiles.rows import Figures, Leak, LineRow
from heatline.profiles.scope import without_choices
from heatline.profiles.stacks import Line, StackTree
from heatline.source.keeping import Keeper

_START_UP_SHARES = (0, 0.25, 0.5)  # of the run, after which the memory is judged again
_CAUTION = 2


@dataclass(frozen=True)
class Part:
    """What one stack of one process has leaked."""

    process: Process
    holding: Holding
    leak: Leak
    allocations: list[Sample]


@dataclass
class FoundLeak:
    line: Line  # the best one to show; its file is empty if no Python code is known
    origin: Line | None  # the innermost line that allocated the most, which may be a library's
    is_made_there: bool  # the memory was allocated by `line` or by what that called
    keeper: Keeper | None
    parts: list[Part] = field(default_factory=list)
    pool: str = ""  # the folder of the library in whose own pool most of it lies

    @property
    def total(self) -> Leak:
        return _sum([part.leak for part in self.parts])

    @property
    def is_rough(self) -> bool:
        costs, figures = Costs(), Figures(file="", line=0)
        for sample in (sample for part in self.parts for sample in part.allocations):
            costs.add_sample(sample)
        costs.fill(figures, ALLOC, 0)
        return "alloc" in figures.rough


class Leaks:
    def __init__(self, profile: Profile, scope: Scope, tree: StackTree) -> None:
        """`tree` is that of `scope`."""
        self._profile, self._scope, self._scoped_tree = profile, scope, tree

    @functools.cached_property
    def found(self) -> list[FoundLeak]:
        by_line: dict[Line, FoundLeak] = {}
        for process in self._profile.processes:
            if sum(map(_held, process.holdings or ())) >= LEAST_BYTES:
                for leak in self._search(process):
                    known = by_line.setdefault(leak.line, leak)
                    if known is not leak:
                        by_line[leak.line] = max(known, leak, key=lambda each: each.total.bytes)
                        by_line[leak.line].parts = known.parts + leak.parts
        return list(by_line.values())

    def fill(self, row: Figures, stacks: Iterable[int]) -> None:
        """Give a row the leaks of the stacks that it owns."""
        leaks = [leak for stack in stacks for leak in self._by_stack.get(stack, ())]
        row.leak_bytes = sum(leak.bytes for leak in leaks)
        if leaks and isinstance(row, LineRow):
            total = _sum(leaks)
            row.leak_bytes_per_s, row.leak_confidence = total.bytes_per_s, total.confidence

    def fill_line(self, row: LineRow) -> None:
        self.fill(row, self._stacks_by_line.get((row.file, row.line), ()))

    @functools.cached_property
    def _by_stack(self) -> dict[int, list[Leak]]:
        found: dict[int, list[Leak]] = collections.defaultdict(list)
        for part in (part for leak in self.found for part in leak.parts):
            found[part.holding.stack].append(part.leak)
        return found

    @functools.cached_property
    def _stacks_by_line(self) -> dict[Line | None, list[int]]:
        found: dict[Line | None, list[int]] = collections.defaultdict(list)
        for stack in self._by_stack:
            found[self._scoped_tree.owning_line(stack)].append(stack)
        return found

    @functools.cached_property
    def _tree(self) -> StackTree:
        own_code = without_choices(self._scope)
        return self._scoped_tree if own_code == self._scope else StackTree(self._profile, own_code)

    @functools.cached_property
    def _purposes(self) -> Purposes:
        return Purposes(self._profile, self._tree)

    def _search(self, process: Process) -> Iterator[FoundLeak]:
        """Each line of the user's is judged with all that libraries allocated for it, and so is all the rest."""
        activity, purposes = Activity(process, self._tree), self._purposes
        by_line: dict[Line | None, list[Holding]] = collections.defaultdict(list)
        later = [each for each in process.holdings or () if each.levels and not self._tree.importing[each.stack]]
        for holding in pools.with_keepers(later, activity, purposes):
            by_line[self._tree.owning_line(holding.stack)].append(holding)
        for line, holdings in by_line.items():
            if not (parts := _leaking(holdings, activity)):
                continue
            many = [part.holding for part in parts if not purposes.is_one_buffer(part.holding, activity)]
            groups = (group for group in purposes.by_callers(many) if not purposes.is_one_result(group, activity))
            if len(unmeant := [holding for group in groups for holding in group]) < len(parts):
                parts = _leaking(unmeant, activity)
            if parts:
                leak = self._place(line, parts, activity)
                leak.pool = purposes.pool(max(parts, key=lambda part: part.leak.bytes).holding, activity)
                yield leak

    def _place(self, line: Line | None, parts: list[Part], activity: Activity) -> FoundLeak:
        purposes, buckets = self._purposes, activity.rise([part.holding for part in parts])
        origins: collections.Counter[Line | None] = collections.Counter()
        for part in parts:
            origins[self._innermost_line(part.holding.stack)] += part.leak.bytes
        [(origin, _)] = origins.most_common(1)
        if line and (keeper := purposes.keeper_of(max(parts, key=lambda part: part.leak.bytes).holding.stack)):
            return FoundLeak(line, origin, True, keeper, parts)
        if line != origin and (keeper := purposes.keeper_of_arguments(line, activity, buckets)):
            return FoundLeak((keeper.statement.span.file, keeper.statement.span.first), origin, False, keeper, parts)
        place = line or purposes.main_line(activity, buckets) or origin or ("", 0)
        return FoundLeak(place, origin, line is not None, None, parts)

    def _innermost_line(self, stack: int) -> Line | None:
        functions = ((each, self._tree.function(each)) for each in ancestry(self._profile, stack))
        with_lines = (each for each, function in functions if not function.native and not function.file.startswith("<"))
        return next((self._tree.line(self._tree.frame(each)) for each in with_lines), None)


def _leaking(holdings: list[Holding], activity: Activity) -> list[Part]:
    """A line that starts a server also owns start-up and scratch memory, which would hide a leak in their sum."""
    if sum(map(_held, holdings)) < LEAST_BYTES:
        return []
    first, last = activity.first_bucket, max(holding.levels[-1].bucket for holding in holdings)
    suspects = [holding for holding in holdings if not is_surely_no_leak(holding, first, last)]
    for chosen, caution in _attempts(holdings, suspects, first, last):
        if leak := _judge(memory.combine(activity.process, chosen), activity, caution):
            held = (holding for holding in chosen if _held(holding))
            return [
                Part(activity.process, each, _share(leak, _held(each)), activity.allocations(each.stack))
                for each in held
            ]
    return []


def _attempts(
    holdings: list[Holding], suspects: list[Holding], first: int, last: int
) -> Iterator[tuple[list[Holding], float]]:
    """Each further look is one more chance to be fooled by noise, so it needs more caution."""
    yield suspects, 1
    for share in _START_UP_SHARES:
        yield [lasting(holding, first + share * (last - first) if share else -1) for holding in suspects], _CAUTION
    if len(suspects) < len(holdings):
        yield holdings, 1


def _judge(usage: memory.Usage, activity: Activity, caution: float) -> Leak | None:
    if not usage.levels or usage.levels[-1].end_bytes < LEAST_BYTES:
        return None
    if leak := find_leak(usage, activity.first_bucket, caution):
        return leak
    serving = activity.while_serving(usage)
    return find_leak(serving, activity.first_bucket, caution) if serving else None


def _held(holding: Holding) -> int:
    return holding.levels[-1].end_bytes if holding.levels else 0


def _share(leak: Leak, size: int) -> Leak:
    return Leak(size, leak.bytes_per_s * size / leak.bytes, leak.confidence)


def _sum(leaks: list[Leak]) -> Leak:
    confidence = max(leaks, key=lambda leak: leak.bytes).confidence
    return Leak(sum(leak.bytes for leak in leaks), sum(leak.bytes_per_s for leak in leaks), confidence)
