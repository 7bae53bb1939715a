"""One run's sampled figures by stack, line and function, with what it takes to judge waiting."""

import collections
import functools
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from heatline.compare.measures import Measure
from heatline.compare.waits import variance_shares
from heatline.profiles.costs import costs_by_stack
from heatline.profiles.model import Function, Metric
from heatline.profiles.overlap import LEAST_SHARE_OF_CORE, WAITS, Overlap
from heatline.profiles.rows import LineRow
from heatline.profiles.stacks import Line, StackTree
from heatline.profiles.summary import Summary


class Amount(NamedTuple):
    """Seconds or bytes. The fields after the first are parts of it, and only waiting has them."""

    value: float = 0
    counted: float = 0  # what no other line explains
    alone: float = 0  # the line's own waiting, while the program did nothing else
    steady: float = 0  # what is known without sampling noise

    def counted_part(self) -> "Amount":
        return self._replace(value=self.counted, steady=self.steady * self.counted / (self.value or 1))


def total(amounts: Iterable[Amount]) -> Amount:
    return Amount(*map(sum, zip(*amounts, strict=True)))


class Amounts:
    def __init__(self, run: Summary, background: Collection[Line], wait_step_s: float) -> None:
        """`background` is as `Overlap` takes it, and `wait_step_s` is what one sample of waiting stands for."""
        self._run, self._wait_step_s = run, wait_step_s
        self._tree = StackTree(run.profile, run.scope)
        self._costs = costs_by_stack(run.profile.processes)
        self.overlap = Overlap(run.profile, self._tree, background)
        self.by_stack = functools.cache(self._by_stack)
        self._of_lines = functools.cache(self._by_line)

    def of_rows(self, measure: Measure, rows: Iterable[LineRow]) -> Amount:
        if measure.is_waiting:
            return total(self._of_lines(measure).get((row.file, row.line), Amount()) for row in rows)
        return Amount(sum(measure.value(row) or 0 for row in rows))

    def by_function(self, measure: Measure) -> dict[Function, Amount]:
        """With all that each calls."""
        columns: list[dict[int, float]] = [{} for _ in Amount._fields]
        for stack, amount in self.by_stack(measure).items():
            for column, part in zip(columns, amount, strict=True):
                column[stack] = part
        below = [self._tree.subtree_sums(column) for column in columns]
        return {
            self._run.profile.functions[function]: Amount(*(sum(sums[stack] for stack in entries) for sums in below))
            for function, entries in self._function_entries.items()
        }

    @property
    def delay_s(self) -> float:
        """How much of the elapsed time may be the machine's doing: waiting for a core, or for the disk in imports."""
        cpu_s = self._run.totals.cpu_s
        held_s = sum(
            costs.seconds(Metric.PREEMPTED, *(WAITS if self._tree.importing[stack] else ()))
            for stack, costs in self._costs.items()
        )
        working_s = self.overlap.working_s
        running_s = min(working_s * cpu_s / (cpu_s + held_s or 1), cpu_s)
        unsampled_s = max(self._run.recorded_s - self.overlap.sampled_s, 0)
        return working_s - running_s + min(unsampled_s, cpu_s / LEAST_SHARE_OF_CORE - cpu_s)

    @functools.cached_property
    def _function_entries(self) -> dict[int, list[int]]:
        return self._tree.outermost(lambda frame: frame.function)

    def _by_stack(self, measure: Measure) -> Mapping[int, Amount]:
        if not measure.is_waiting:
            unit = 1 if measure.counts_bytes else 1e-9
            return {stack: Amount(n * unit) for stack, c in self._costs.items() if (n := c.total(measure.metrics))}
        (metric,) = measure.metrics
        shares = variance_shares(self._run.profile, self._tree, self._wait_step_s) if metric == Metric.WAIT else {}
        return {
            stack: Amount(s.all_s, s.counted_s, s.alone_s, s.all_s * (1 - shares.get(self._tree.owning_line(stack), 1)))
            for stack, s in self.overlap.waits(metric).items()
        }

    def _by_line(self, measure: Measure) -> Mapping[Line | None, Amount]:
        parts = collections.defaultdict(list)
        for stack, amount in self.by_stack(measure).items():
            parts[self._tree.owning_line(stack)].append(amount)
        return {line: total(amounts) for line, amounts in parts.items()}
