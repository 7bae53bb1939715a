"""What each stack's live blocks are."""

import collections
import os

from heatline.agent.journal.reader import Journal
from heatline.profiles.model import Content


def by_stack(journal: Journal) -> dict[int, list[Content]]:
    """By the journal's numbers of stacks."""
    weights: dict[tuple[int, str, bool, int], list[int]] = collections.defaultdict(list)
    for block in journal.blocks:
        weights[block.stack, block.kind, block.is_native, block.retainer].append(block.weight)
    found: dict[int, list[Content]] = collections.defaultdict(list)
    for (stack, kind, is_native, retainer), sizes in weights.items():
        name = os.path.basename(kind) if is_native else kind
        found[stack].append(Content(name, is_native, sum(sizes), len(sizes), retainer - 1 if retainer else None))
    return found
