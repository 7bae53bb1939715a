"""Split each rank's elapsed time into its own work, by line, and its waiting for the other ranks."""

import collections
import functools
import re
from dataclasses import dataclass, field

from heatline.profiles.costs import costs_by_stack
from heatline.profiles.model import NO_STACK, Function, Metric, Profile, Scope
from heatline.profiles.stacks import Line, StackTree

# DistributedDataParallel waits for its gradients inside `backward`, where no frame of torch.distributed shows.
_COLLECTIVE_FILES = ("/torch/distributed/", "/torch/nn/parallel/distributed.py", "/torch/autograd/")
_RENDEZVOUS = "init_process_group"  # waiting there only tells which rank started last
_WAITS_FOR_HANDLE = re.compile(r"\.wait\(\)")  # of `async_op=True`; it is written in C++, and leaves no frame


@dataclass
class RankTime:
    node: str | None
    waiting_s: float = 0
    work_s: dict[Line, float] = field(default_factory=lambda: collections.defaultdict(float))
    preempted_s: dict[Line, float] = field(default_factory=lambda: collections.defaultdict(float))  # part of the work


def measure_ranks(profile: Profile, scope: Scope) -> dict[int, RankTime]:
    """Imports are left out, and so are the processes that a rank starts."""
    ranked = [process for process in profile.processes if process.rank is not None]
    if len({process.rank for process in ranked}) < 2:
        return {}
    parents = {(process.host, process.pid, process.rank) for process in ranked}
    tree, texts = StackTree(profile, scope), functools.cache(profile.line_texts)
    library_calls = functools.cache(functools.partial(_library_calls, profile, tree))
    ranks: dict[int, RankTime] = {}
    for process in ranked:
        if process.rank is None or (process.host, process.parent_pid, process.rank) in parents:
            continue
        rank = ranks.setdefault(process.rank, RankTime(process.node))
        for stack, costs in costs_by_stack([process]).items():
            line, calls = tree.owning_line(stack), library_calls(stack)
            if line is None or tree.importing[stack] or any(call.name == _RENDEZVOUS for call in calls):
                continue
            # With NCCL a collective returns at once, and the wait is wherever the host next needs the device.
            waiting_s = costs.seconds(Metric.GPU_SYNC)
            waits_for_handle = not calls and _WAITS_FOR_HANDLE.search(texts(line[0]).get(line[1], ""))
            if waits_for_handle or any(part in call.file for call in calls for part in _COLLECTIVE_FILES):
                waiting_s = max(waiting_s, costs.seconds(Metric.WAIT))
            rank.waiting_s += waiting_s
            rank.work_s[line] += costs.wall_s - waiting_s
            rank.preempted_s[line] += costs.seconds(Metric.PREEMPTED)
    return ranks


def _library_calls(profile: Profile, tree: StackTree, stack: int) -> list[Function]:
    """The Python functions on top of the user's innermost line."""
    calls = []
    while stack != NO_STACK and tree.callee[stack] is not None:
        calls.append(tree.function(stack))
        stack = profile.stacks[stack].parent
    return [call for call in calls if not call.native]
