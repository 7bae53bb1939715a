"""Whether a loop's statements may each run over all iterations at once, one statement after another.

That keeps the loop's meaning if, of any two accesses to one element of which one is a write, the one that comes first
in the vectorised code also came first in the loop.
"""

import itertools

from heatline.rewrite.candidate import Inapplicable
from heatline.rewrite.rules.vector.arrays import Access, Array, Index
from heatline.rewrite.rules.vector.plan import VectorPlan
from heatline.rewrite.rules.vector.values import Axis


def check_order(plan: VectorPlan, array: Array) -> None:
    for first, second in itertools.combinations(array.accesses, 2):
        if (first.is_write or second.is_write) and not _keeps_order(plan, first, second):
            raise Inapplicable(f"an iteration uses an element of {array.path} that another iteration writes")


def _keeps_order(plan: VectorPlan, first: Access, second: Access) -> bool:
    distances: dict[Axis | None, int] = {}
    for a, b in zip(first.indices, second.indices, strict=True):
        if not (isinstance(a, Index) and isinstance(b, Index)) or a.axis is not b.axis:
            continue
        gap = plan.resolved(a.offset - b.offset)
        if a.axis is None and not gap.terms and gap.constant:
            return True  # they never meet
        if not gap.terms:
            distances[a.axis] = gap.constant
    # The second access reaches an element this many iterations after the first, in each loop that holds both.
    for loop in (loop for loop in first.loops if loop in second.loops):
        if loop not in distances:
            return False
        if distances[loop]:
            return distances[loop] > 0
    return True
