"""What a process was doing while its memory grew."""

import collections
import functools
import itertools
from collections.abc import Collection, Container

from msgspec.structs import replace

from heatline.profiles.costs import ALLOC, CPU
from heatline.profiles.leaks.shape import floor_at
from heatline.profiles.memory import Usage, combine
from heatline.profiles.model import NO_STACK, Holding, Level, Metric, Process, Sample
from heatline.profiles.stacks import Line, StackTree

_TIMES_HELD = 3
_IDLE_CPU_SHARE = 0.1
_SHORTEST_LULL_BUCKETS = 6
_LEAST_SERVING_BUCKETS = 4


class Activity:
    def __init__(self, process: Process, tree: StackTree) -> None:
        self.process, self._tree = process, tree
        self._time = [each for each in process.samples if each.metric in CPU or each.metric == Metric.WAIT]
        self.main_threads = {index for index, thread in enumerate(process.threads) if thread.is_main}
        self._lists_blocks = any(holding.contents for holding in process.holdings or ())
        self.last_bucket = int((process.ended_s - process.started_s) / process.bucket_s)

    @functools.cached_property
    def first_bucket(self) -> int:
        """The first in which the user's code did more than import."""
        working: dict[int, int] = collections.defaultdict(int)
        for sample in self._time:
            if self._tree.owner[sample.stack]:
                working[sample.bucket] += -sample.weight if self._tree.importing[sample.stack] else sample.weight
        return min((bucket for bucket, balance in working.items() if balance > 0), default=0)

    def allocations(self, stack: int) -> list[Sample]:
        return self._allocations.get(stack, [])

    def is_unhooked(self, holding: Holding) -> bool:
        """Whether it was found by resident growth, and so has no blocks. An older profile lists none for any stack."""
        ends_in_library = holding.stack != NO_STACK and self._tree.function(holding.stack).native
        return not holding.contents and (ends_in_library or self._lists_blocks)

    def is_mostly_let_go(self, holding: Holding) -> bool:
        allocated = sum(each.weight for each in self.allocations(holding.stack))
        return allocated >= _TIMES_HELD * holding.levels[-1].end_bytes

    def rise(self, holdings: list[Holding]) -> range:
        """The buckets in which the middle four fifths of the memory came, and so nothing from before or after it."""
        levels = combine(self.process, holdings).levels
        first, last = (
            next(each.bucket for each in levels if floor_at(levels, each.bucket) >= share * levels[-1].end_bytes)
            for share in (0.1, 0.9)
        )
        return range(first + 1, max(last, first + 2))

    def moments(self, threads: Container[int], buckets: range) -> list[Sample]:
        """The samples that show where these threads were. One that mostly sleeps may have only those of allocations."""
        every = itertools.chain(self._time, *self._allocations.values())
        return [each for each in every if each.thread in threads and each.bucket in buckets and each.stack != NO_STACK]

    def while_serving(self, usage: Usage) -> Usage | None:
        """The same memory, on a clock that stops while a server waits for requests. None if that is the same clock.

        A table that is loaded before a server idles has grown for all of the busy time too, so the server's own code
        must have run while the memory rose.
        """
        rises = {
            after.bucket for before, after in itertools.pairwise(usage.levels) if after.end_bytes > before.end_bytes
        }
        servers = {line for line, busy in self._library_work.items() if len(busy & rises) >= _LEAST_SERVING_BUCKETS}
        if not (idle := self._lulls(servers)):
            return None
        skipped = list(itertools.accumulate(bucket in idle for bucket in range(self.last_bucket + 1)))
        levels: dict[int, Level] = {}
        for level in usage.levels:
            bucket = max(level.bucket - skipped[min(level.bucket, self.last_bucket)], 0)
            levels[bucket] = replace(level, bucket=bucket)
        ended_s = self.process.ended_s - len(idle) * self.process.bucket_s
        return Usage(replace(self.process, ended_s=ended_s), list(levels.values()))

    def _lulls(self, servers: Collection[Line | None]) -> set[int]:
        cpu_ns: collections.Counter[int] = collections.Counter()
        waiting = set()
        for sample in self._time:
            if sample.metric in CPU:
                cpu_ns[sample.bucket] += sample.weight
            elif sample.thread in self.main_threads and self._tree.owning_line(sample.stack) in servers:
                waiting.add(sample.bucket)
        # A lone sample can stand for the little work of many buckets.
        busy = [
            cpu_ns[bucket] > _IDLE_CPU_SHARE * self.process.bucket_s * 1e9 for bucket in range(self.last_bucket + 2)
        ]
        idle: set[int] = set()
        for is_busy, run in itertools.groupby(
            range(self.last_bucket + 1), lambda b: busy[b] and busy[b - 1] | busy[b + 1]
        ):
            buckets = list(run)
            if not is_busy and len(buckets) >= _SHORTEST_LULL_BUCKETS and not waiting.isdisjoint(buckets):
                idle.update(buckets)
        return idle

    @functools.cached_property
    def _library_work(self) -> dict[Line | None, set[int]]:
        """The buckets in which each line had a library's Python code at work for it."""
        found: dict[Line | None, set[int]] = collections.defaultdict(set)
        for sample in self._time:
            if (
                sample.metric in CPU
                and self._tree.callee[sample.stack] is not None
                and not self._tree.importing[sample.stack]
            ):
                found[self._tree.owning_line(sample.stack)].add(sample.bucket)
        return found

    @functools.cached_property
    def _allocations(self) -> dict[int, list[Sample]]:
        found: dict[int, list[Sample]] = collections.defaultdict(list)
        for sample in self.process.samples:
            if sample.metric in ALLOC:
                found[sample.stack].append(sample)
        return found
