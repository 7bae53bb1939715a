"""Leaks among many stacks of a library, from simulated samples."""

import collections
import itertools
import random

import pytest

from heatline.profiles.model import Frame, Function, Holding, Level, Process, Profile, Scope, Stack
from heatline.profiles.summary import Summary

BUCKETS, STACKS, SAMPLE_BYTES = 100, 30, 512 << 10
RUNS = 100


def leaked_samples(lives):
    """Each life is a stack, the time at which its sample was allocated, and the time at which it was freed."""
    changes = collections.defaultdict(collections.Counter)
    for stack, born, freed in lives:
        changes[stack][int(born)] += SAMPLE_BYTES
        if freed < BUCKETS:
            changes[stack][int(freed)] -= SAMPLE_BYTES
    holdings = []
    for stack, by_bucket in changes.items():
        buckets = sorted(by_bucket)
        sizes = itertools.accumulate(by_bucket[bucket] for bucket in buckets)
        holdings.append(Holding(stack, 0, [Level(b, size, size) for b, size in zip(buckets, sizes, strict=True)]))
    names = {"host": "", "pid": 1, "parent_pid": 0, "name": "", "python": "3.12"}
    times = {"started_s": 0, "ended_s": 10, "bucket_s": 10 / BUCKETS}
    profile = Profile(program="", started_at=0, wall_s=10, exit_code=0, scope=Scope())
    profile.functions = [Function("serve", "/site-packages/server.py", 1)]
    profile.frames = [Frame(0, line) for line in range(STACKS + 1)]
    profile.stacks = [Stack(0, frame) for frame in range(STACKS + 1)]
    profile.processes = [Process(**names, **times, measured=[], threads=[], samples=[], holdings=holdings)]
    return sum(leak.total.bytes for leak in Summary(profile).leaks.found) // SAMPLE_BYTES


def arrivals(chance, count, lifetime, stacks=STACKS, until=BUCKETS):
    times = (chance.uniform(0, until) for _ in range(count))
    return [(chance.randint(1, stacks), time, time + lifetime) for time in times]


@pytest.mark.parametrize("stacks", [1, STACKS])
@pytest.mark.parametrize(("samples_held", "buckets_kept"), [(16, 25), (60, 25), (200, 40)])
def test_a_full_cache_is_seldom_taken_for_a_leak(samples_held, buckets_kept, stacks):
    chance, count = random.Random(samples_held), samples_held * BUCKETS // buckets_kept
    false_alarms = sum(bool(leaked_samples(arrivals(chance, count, buckets_kept, stacks))) for _ in range(RUNS))
    assert false_alarms <= 0.03 * RUNS


def test_a_thin_leak_is_found_beside_start_up_and_scratch_memory():
    chance, found = random.Random(1), []
    for _ in range(RUNS):
        start_up, scratch = arrivals(chance, 200, BUCKETS, until=10), arrivals(chance, 300, 0.3)
        found.append(leaked_samples(start_up + scratch + arrivals(chance, 60, BUCKETS)))
    assert sum(25 <= size <= 65 for size in found) >= 0.95 * RUNS
