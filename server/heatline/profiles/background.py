"""Find the lines at which a thread or a task sat from its start to the end, as a heartbeat or an idle worker does."""

import collections

from heatline.profiles.loops import Loops
from heatline.profiles.model import Metric, Profile
from heatline.profiles.stacks import Line, StackTree

_NEARLY_ALL = 0.9


def parked_seconds(profile: Profile, tree: StackTree) -> dict[Line | None, float]:
    """How much of each line's waiting and awaiting is of that kind. The sleeps of one heartbeat are taken together."""
    found: dict[Line | None, float] = collections.defaultdict(float)
    loop_of = Loops(profile).heartbeat
    for process in profile.processes:
        # The samples do not tell tasks apart, so all of a process's are under None, and threads under their index.
        waited: dict[tuple[int | None, Line | None], float] = collections.defaultdict(float)
        buckets: dict[int | None, set[int]] = collections.defaultdict(set)
        for sample in process.samples:
            if sample.metric == Metric.AWAIT or not process.threads[sample.thread].is_main:
                waiter = None if sample.metric == Metric.AWAIT else sample.thread
                buckets[waiter].add(sample.bucket)
                if sample.metric in (Metric.WAIT, Metric.AWAIT):
                    waited[waiter, tree.owning_line(sample.stack)] += sample.weight / 1e9
        together: dict[tuple[int | None, Line | None], float] = collections.defaultdict(float)
        for (waiter, line), seconds in waited.items():
            together[waiter, loop_of(line) or line] += seconds
        for (waiter, line), seconds in waited.items():
            start_s = min(buckets[waiter]) * process.bucket_s
            end_s = process.ended_s - process.started_s
            if waiter is None or loop_of(line):  # an event loop or a heartbeat may be stopped long before its process
                end_s = min(end_s, (max(buckets[waiter]) + 1) * process.bucket_s)
            # More than the whole time takes several tasks, which may well come and go unless they are heartbeats.
            span_s, together_s = end_s - start_s, together[waiter, loop_of(line) or line]
            if _NEARLY_ALL * span_s <= together_s and (loop_of(line) or together_s <= span_s / _NEARLY_ALL):
                found[line] += seconds
    return found
