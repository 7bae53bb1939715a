"""Pool the samples of processes that ran for only a few of the kernel's ticks.

A tick hits one in four of the workers that live for a millisecond. Alone, each of the others could only put its time on
no line, but together the ticks are a sample of all that such processes do. The scheduler starts processes in step with
its ticks, so some ages of a process are hit more often than others. The ticks are therefore stratified by age: those at
about one age share the time that all of the processes spent at that age.
"""

import bisect
import collections
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from heatline.agent.journal import layout
from heatline.agent.journal.enums import Metric, Problem, ThreadRole
from heatline.agent.journal.reader import Cell, Journal
from heatline.profiles.costs import CPU

_TICKS_PER_STRATUM = 5
_QUICKEST_SHARE = 0.02


class _Tick(NamedTuple):
    age_ns: int  # the main thread's recorded CPU time until then
    journal: int
    stack: int


def pooled(journals: Sequence[Journal], *, but: int | None) -> list[Journal]:
    """`but` is the program's own process, which keeps its exact time."""
    brief = {index: journal for index, journal in enumerate(journals) if journal.pid != but and _is_brief(journal)}
    lives = _lives_ns(brief, {child.pid: child.cpu_ns for journal in journals for child in journal.children})
    ticks = sorted(tick for index, journal in brief.items() for tick in _ticks(index, journal))
    if len(brief) < 2 or not ticks:
        return list(journals)
    weights: dict[int, collections.Counter[int]] = {index: collections.Counter() for index in brief}
    for tick, ns in _stratified([tick for tick in ticks if tick.journal in lives], sorted(lives.values())):
        weights[tick.journal][tick.stack] += ns
    for tick in ticks:
        if tick.journal not in lives:
            weights[tick.journal][tick.stack] += brief[tick.journal].usage.tick_ns
    return [_weighed(each, weights[index]) if index in brief else each for index, each in enumerate(journals)]


def _is_brief(journal: Journal) -> bool:
    if not journal.usage.tick_ns or Problem.NO_SIGNALS in journal.problems:
        return False
    most_ns = layout.EARLY_SAMPLES * journal.usage.tick_ns
    return sum(each.ticks for each in journal.early_samples) < layout.EARLY_SAMPLES and _recorded_ns(journal) < most_ns


def _is_main(journal: Journal, cell: Cell) -> bool:
    return journal.threads[cell.thread].role == ThreadRole.MAIN


def _recorded_ns(journal: Journal) -> int:
    return sum(cell.weight for cell in journal.cells if cell.metric in CPU and _is_main(journal, cell))


def _ticks(index: int, journal: Journal) -> Iterator[_Tick]:
    age_ns = 0
    for sample in journal.early_samples:
        for tick in range(1, sample.ticks + 1):
            yield _Tick(age_ns + sample.cpu_ns * tick // sample.ticks, index, sample.stack)
        age_ns += sample.cpu_ns


def _lives_ns(brief: Mapping[int, Journal], told_ns: Mapping[int, int]) -> dict[int, int]:
    """The CPU time of the main threads, where that is known. `told_ns` is what parents learnt by waiting."""
    lives = {index: _recorded_ns(journal) for index, journal in brief.items() if journal.usage.cpu_at_end_ns}
    # Of one that was killed, the rest is its time since its last sample, and the kernel's for taking it apart.
    rests = {
        index: told_ns[each.pid] - each.usage.cpu_before_ns - sum(c.weight for c in each.cells if c.metric in CPU)
        for index, each in brief.items()
        if index not in lives and each.pid in told_ns
    }
    # Those that were sampled just before their end show what the second part is.
    if sampled := sorted(rest for index, rest in rests.items() if brief[index].early_samples):
        ending_ns = sampled[int(len(sampled) * _QUICKEST_SHARE)]
        for index, rest in rests.items():
            lives[index] = _recorded_ns(brief[index]) + min(max(rest - ending_ns, 0), 2 * brief[index].usage.tick_ns)
    return lives


def _stratified(ticks: Sequence[_Tick], lives_ns: Sequence[int]) -> Iterator[tuple[_Tick, int]]:
    """The time that each tick stands for. Both are in order."""
    sums = [0, *itertools.accumulate(lives_ns)]
    spent_ns = 0
    count = math.ceil(len(ticks) / _TICKS_PER_STRATUM)
    for first, stop in itertools.pairwise(len(ticks) * number // max(count, 1) for number in range(count + 1)):
        age_ns = (ticks[stop - 1].age_ns + ticks[stop].age_ns) // 2 if stop < len(ticks) else lives_ns[-1]
        ended = bisect.bisect(lives_ns, age_ns)
        before_ns, spent_ns = spent_ns, sums[ended] + (len(lives_ns) - ended) * age_ns
        for tick in ticks[first:stop]:
            yield tick, (spent_ns - before_ns) // (stop - first)


def _weighed(journal: Journal, ns_by_stack: Mapping[int, int]) -> Journal:
    counts: collections.Counter[int] = collections.Counter()
    for cell in journal.cells:
        counts[cell.stack] += cell.samples if cell.metric in CPU and _is_main(journal, cell) else 0
    cells = []
    for cell in journal.cells:
        if cell.metric not in (*CPU, Metric.GC) or not _is_main(journal, cell):
            cells.append(cell)
        elif cell.samples and counts[cell.stack]:
            cells.append(cell._replace(weight=ns_by_stack[cell.stack] * cell.samples // counts[cell.stack]))
    return journal._replace(cells=cells)
