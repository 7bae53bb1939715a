"""Tell memory that keeps growing from memory that is merely large.

The test looks at the floor: at each moment, the least that the line holds from then until the end. Scratch space and
batches that are cleared never raise it. A table raises it once, and a bounded cache only until it is full.
"""

import bisect
import itertools
import math
from collections.abc import Sequence

from heatline.profiles.costs import ALLOC
from heatline.profiles.memory import Usage
from heatline.profiles.model import Holding, Level, Process
from heatline.profiles.rows import Leak

_SAMPLE_BYTES = 512 << 10
LEAST_BYTES = 4 * _SAMPLE_BYTES
_CONFIDENT_BYTES = 10 << 20
_LEAST_BUCKETS = 8
_LEAST_S = 0.25  # anything that is being built grows for a moment
_WINDOWS = 8
_LEAST_GROWING_WINDOWS = 4
_LEAST_SHARE_OF_RUN = 0.4
_LATEST_QUIET_SHARE = 0.25
_DEVIATIONS = 4
_START_UP_SHARE = 0.4
_TELLING_BYTES = 32 * _SAMPLE_BYTES
_BRIEF_BUCKETS = 2


def find_leak(usage: Usage, first_bucket: int, caution: float = 1) -> Leak | None:
    """Judge some memory of one process. The run counts from `first_bucket`, where start-up imports end.

    With more `caution`, the rise must be that many times what chance explains.
    """
    process, levels = usage.process, usage.levels
    held = levels[-1].end_bytes if levels else 0
    if held < LEAST_BYTES:
        return None
    buckets = [level.bucket for level in levels]
    floors = list(itertools.accumulate((level.end_bytes for level in reversed(levels)), min))[::-1]

    first_held = bisect.bisect_right(floors, 0)
    if any(level.end_bytes > held / 2 for level in levels[:first_held]):
        return None  # it let go of as much before, so this is a last batch
    start = buckets[first_held]
    stop = buckets[bisect.bisect_left(floors, 0.98 * held)]
    end = (process.ended_s - process.started_s) / process.bucket_s
    run = end - min(first_bucket, start)
    least = max(_LEAST_BUCKETS, _LEAST_S / process.bucket_s, _LEAST_SHARE_OF_RUN * run)
    if stop - start < least or end - stop > _LATEST_QUIET_SHARE * run:
        return None

    # The windows reach to the line's last activity: a full cache stays busy without growing.
    span = buckets[-1] - start
    edges = [floor_at(levels, start + span * window / _WINDOWS) for window in range(_WINDOWS + 1)]
    grown = held - edges[0]
    growing = [after - before > grown / _WINDOWS / 4 for before, after in itertools.pairwise(edges)]
    still_growing = held - edges[-3] > grown / _WINDOWS / 2
    if grown < LEAST_BYTES or sum(growing) < _LEAST_GROWING_WINDOWS or not still_growing:
        return None
    if held - edges[_WINDOWS // 2] <= max(grown / 4, caution * _largest_chance_rise(usage)):
        return None
    confident = all(growing) and grown >= _CONFIDENT_BYTES
    return Leak(held, grown / (span * process.bucket_s), "high" if confident else "medium")


def find_growth(usage: Usage, first_bucket: int) -> Leak | None:
    """As `find_leak`, but it may all be released at the end, as a list in a training function is when that returns."""
    sizes = [level.end_bytes for level in usage.levels]
    if sizes and sizes[-1] <= (half := max(sizes) / 2):
        # Releasing takes time, so a bucket may end anywhere on the way down.
        while len(sizes) > 1 and (sizes[-1] <= half or sizes[-1] < sizes[-2]):
            sizes.pop()
    return find_leak(Usage(usage.process, usage.levels[: len(sizes)]), first_bucket)


def is_surely_no_leak(holding: Holding, first_bucket: int, last_bucket: int) -> bool:
    """Whether one stack is plainly scratch space, a table or a full cache, among others that change in these buckets.

    A stack with few samples says nothing by itself. To drop those that happen to fall, and keep the others, would make
    a leak of any cache that many stacks fill.
    """
    sizes = [level.end_bytes for level in holding.levels]
    steps = [after - before for before, after in itertools.pairwise([0, *sizes])]
    if (most := max(sizes)) < _TELLING_BYTES:
        return False
    if holding.levels[-1].bucket < first_bucket + _START_UP_SHARE * (last_bucket - first_bucket):
        return True
    middle = (min(first_bucket, holding.levels[0].bucket) + holding.levels[-1].bucket) / 2
    at_middle = next((level.end_bytes for level in reversed(holding.levels) if level.bucket <= middle), 0)
    is_brief = sum(step > 0 for step in steps) < _LEAST_GROWING_WINDOWS
    return is_brief or sizes[-1] - at_middle <= max(most / 16, 2 * _deepest_fall(sizes))


def lasting(holding: Holding, since: float) -> Holding:
    """What a stack added after this bucket, without what lived for only a few buckets, as a request's own data does."""
    base, buckets = floor_at(holding.levels, since), [level.bucket for level in holding.levels]
    levels: list[Level] = []
    for index, level in enumerate(holding.levels):
        soon = holding.levels[index : bisect.bisect_right(buckets, level.bucket + _BRIEF_BUCKETS)]
        size = min(each.end_bytes for each in soon) - base
        if level.bucket > since:
            levels.append(Level(level.bucket, size, size))
    return Holding(holding.stack, 0, levels, holding.contents)


def floor_at(levels: Sequence[Level], bucket: float) -> int:
    """The least that is held from the end of this bucket on."""
    position = bisect.bisect_right([level.bucket for level in levels], bucket)
    return min(level.end_bytes for level in levels[position - 1 :]) if position else 0


def _deepest_fall(sizes: list[int]) -> int:
    return max(high - size for high, size in zip(itertools.accumulate(sizes, max), sizes, strict=True))


def _largest_chance_rise(usage: Usage) -> float:
    """A full cache's sampled size wanders, and may happen to end on a rise. Its falls tell how far it wanders."""
    sizes = [level.end_bytes for level in usage.levels]
    all_falls = sum(max(before - after, 0) for before, after in itertools.pairwise(sizes))
    return max(2 * _deepest_fall(sizes), _DEVIATIONS * math.sqrt(all_falls * _sample_bytes(usage.process)))


def _sample_bytes(process: Process) -> float:
    """Samples stand for more than usual on very deep stacks, and if the user asked for that."""
    sampled = [each for each in process.samples if each.metric in ALLOC and not each.exact]
    return max(sum(each.weight for each in sampled) / (sum(each.count for each in sampled) or 1), _SAMPLE_BYTES)
