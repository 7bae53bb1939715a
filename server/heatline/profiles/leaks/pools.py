"""Decide whose leak the growth of a library's own pool is.

A pool grows for whichever line asks when it is empty, which is often one that needs scratch space. The recorder passes
those pages on when another line writes them, but it cannot afford to see every call, and gaps stay behind.
"""

import collections
from collections.abc import Iterator

from msgspec.structs import replace

from heatline.profiles.leaks.activity import Activity
from heatline.profiles.leaks.purpose import Purposes
from heatline.profiles.leaks.shape import LEAST_BYTES
from heatline.profiles.model import Holding

_LEAST_BUCKETS = 8  # in which a line that keeps adding to a pool allocates
_MOST_GAPS = 1 / 3  # of what is kept
_LEAST_KEPT = 0.05  # of what the others hold, for all of that to be the keeper's


def with_keepers(holdings: list[Holding], activity: Activity, purposes: Purposes) -> Iterator[Holding]:
    """Where one stack keeps most of what it takes from a pool, it gets what scratch space seems to hold there."""
    by_pool: dict[str, list[Holding]] = collections.defaultdict(list)
    for holding in holdings:
        by_pool[purposes.pool(holding, activity)].append(holding)
    yield from by_pool.pop("", ())
    for its in by_pool.values():
        scratch = [each for each in its if activity.is_mostly_let_go(each)]
        others = [each for each in its if not activity.is_mostly_let_go(each)]
        keepers = [
            each for each in others if len({s.bucket for s in activity.allocations(each.stack)}) >= _LEAST_BUCKETS
        ]
        kept, left = (sum(each.levels[-1].end_bytes for each in group) for group in (keepers, scratch))
        yield from others
        if kept < max(LEAST_BYTES, _LEAST_KEPT * left):
            yield from scratch
        elif left > _MOST_GAPS * kept:
            stack = max(keepers, key=lambda each: each.levels[-1].end_bytes).stack
            yield from (replace(each, stack=stack) for each in scratch)
