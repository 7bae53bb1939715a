"""Find the waiting that held the program up, by giving each window's idle time to the most direct cause in it."""

import collections
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from heatline.profiles.causes import Cause
from heatline.profiles.model import Metric, Profile
from heatline.profiles.overlap import LEAST_SHARE_OF_CORE, WAITS, Actor, Overlap
from heatline.profiles.stacks import StackTree

_NOISE = 0.25  # waiting may seem to overfill a few windows by this share of itself
_LEAST_UNEXPLAINED = 0.5  # of a wait for others, for it to count at all: on a busy machine their samples have gaps
_SAME_END = 2  # windows, within which two waits are taken to end together

_Kind = tuple[Cause, Metric]


class _Wait(NamedTuple):
    """What one actor waited on one stack in one window."""

    actor: Actor
    cause: Cause
    stack: int
    window: int
    seconds: float

    @property
    def kind(self) -> _Kind:
        return self.cause, Metric.WAIT if self.actor.awaiting_stack is None else Metric.AWAIT


def critical_seconds(profile: Profile, tree: StackTree, overlap: Overlap) -> dict[Metric, dict[int, float]]:
    """By metric and stack."""
    waits = _demote_bystanders(profile, overlap, list(_waits(tree, overlap)))
    spent: dict[_Kind, dict[int, float]] = collections.defaultdict(lambda: collections.defaultdict(float))
    for wait in waits:
        spent[wait.kind][wait.window] += wait.seconds
    work, busiest = overlap.work()
    shares = []
    for window in overlap.windows:
        around = [each for each in (window - 1, window, window + 1) if each in overlap.windows]
        length_s = sum(min(overlap.window_s, profile.wall_s - each * overlap.window_s) for each in around)
        idle_s, left_s = (length_s - sum(seconds.get(each, 0) for each in around) for seconds in (busiest, work))
        waited = collections.defaultdict(float, {kind: sum(s[each] for each in around) for kind, s in spent.items()})
        shares.append(_share_out(waited, length_s, max(idle_s, 0), left_s))
    found: dict[Metric, dict[int, float]] = {metric: collections.defaultdict(float) for metric in WAITS}
    for wait in waits:
        found[wait.kind[1]][wait.stack] += wait.seconds * shares[wait.window].get(wait.kind, 0)
    return found


def _waits(tree: StackTree, overlap: Overlap) -> Iterator[_Wait]:
    for (actor, cause, stack, window), seconds in overlap.waited.items() if overlap.windows else ():
        is_task, last = actor.awaiting_stack is not None, min(window, overlap.windows[-1])
        if (cause is Cause.IDLE and not is_task) or (is_task and not tree.owner[stack]):
            continue
        # A thread's wait is noted when it has passed, so a long one reaches back over several windows.
        count = 1 if is_task else min(max(round(seconds / overlap.window_s), 1), last + 1)
        for each in range(last + 1 - count, last + 1):
            yield _Wait(actor, cause, stack, each, seconds / count)


def _demote_bystanders(profile: Profile, overlap: Overlap, waits: list[_Wait]) -> list[_Wait]:
    """If the program got past a wait while another one went on, it was not waiting for that other one."""
    ends = _ends(waits, overlap.window_s)

    def is_main(actor: Actor) -> bool:
        return (
            actor.process == 0 and actor.awaiting_stack is None and profile.processes[0].threads[actor.thread].is_main
        )

    first_ends: dict[int, dict[Cause, int]] = collections.defaultdict(dict)  # by window
    for wait in waits:
        leads = is_main(wait.actor) or (wait.actor.process == 0 and wait.actor.awaiting_stack is not None)
        if (
            leads
            and Cause.OWN <= wait.cause <= Cause.WORKERS
            and wait.seconds >= LEAST_SHARE_OF_CORE * overlap.window_s
        ):
            end, by_cause = ends[wait.actor, wait.stack], first_ends[wait.window]
            by_cause[wait.cause] = min(by_cause.get(wait.cause, end), end)
    loops_end = max((wait.window for wait in waits if wait.cause is Cause.LOOP), default=0)

    def is_second_best(wait: _Wait) -> bool:
        end = ends[wait.actor, wait.stack]
        if wait.kind == (Cause.HEARTBEAT, Metric.AWAIT):
            return end + _SAME_END < loops_end  # it was polling for something, which came
        # A pool's worker that goes on at the same line may have finished the awaited task, and begun another.
        served = Cause.POOL if overlap.causes.is_in_pool(wait.stack) else None
        passed = (its_end for cause, its_end in first_ends[wait.window].items() if cause is not served)
        is_outlasting = end > min(passed, default=end) + _SAME_END
        return is_outlasting and Cause.OWN <= wait.cause <= Cause.WORKERS and not is_main(wait.actor)

    return [wait._replace(cause=Cause.SIGNAL) if is_second_best(wait) else wait for wait in waits]


def _ends(waits: list[_Wait], window_s: float) -> dict[tuple[Actor, int], int]:
    """By actor and stack, the window in which the waiting ended."""
    spent: dict[tuple[Actor, int], dict[int, float]] = collections.defaultdict(lambda: collections.defaultdict(float))
    for wait in waits:
        spent[wait.actor, wait.stack][wait.window] += wait.seconds
    ends = {}
    for key, seconds in spent.items():
        # A sliver that is charged late does not mean that the wait went on.
        windows = sorted([each for each in seconds if seconds[each] >= LEAST_SHARE_OF_CORE * window_s] or seconds)
        last, before = windows[-1], windows[-2:][0]
        # Among many tasks, each is seen only now and then, so it may have waited on until it was next due.
        ends[key] = last + max(min(last - before, round(seconds[last] / window_s)) - 1, 0)
    return ends


def _share_out(waited: Mapping[_Kind, float], length_s: float, idle_s: float, left_s: float) -> dict[_Kind, float]:
    """For `idle_s` of this stretch the busiest thread had nothing to do, and no work at all explains `left_s`."""
    blocked_s, awaited_s = (waited[Cause.OWN, metric] for metric in WAITS)
    in_loop_s = waited[Cause.LOOP, Metric.WAIT]
    shares = {(Cause.WORK, metric): 1.0 for metric in WAITS}
    shares[Cause.OWN, Metric.WAIT] = _fit(blocked_s, idle_s)
    # Tasks held the program up while their event loop was idle, or at least while no thread explains the time.
    shares[Cause.OWN, Metric.AWAIT] = _fit(awaited_s, min(idle_s, max(in_loop_s, idle_s - blocked_s)))
    left_s -= blocked_s + awaited_s
    longest_s = min(in_loop_s or length_s, length_s)
    for cause in Cause:
        its_s = sum(waited[cause, metric] for metric in WAITS)
        if Cause.OWN < cause < Cause.HEARTBEAT and left_s > _LEAST_UNEXPLAINED * min(its_s, longest_s):
            shares[cause, Metric.WAIT] = shares[cause, Metric.AWAIT] = _fit(its_s, left_s)
            left_s -= its_s
    if left_s > _LEAST_UNEXPLAINED * longest_s and not waited[Cause.IDLE, Metric.AWAIT]:
        # A task that polls to the end looks like a heartbeat, but its event loop has nothing else to wait for.
        if polled_s := waited[Cause.HEARTBEAT, Metric.AWAIT]:
            shares[Cause.HEARTBEAT, Metric.AWAIT] = _fit(polled_s, min(left_s, in_loop_s))
        else:
            shares[Cause.LOOP, Metric.WAIT] = _fit(in_loop_s, left_s)
    return shares


def _fit(waited_s: float, room_s: float) -> float:
    return 1 if room_s >= (1 - _NOISE) * waited_s else room_s / waited_s
