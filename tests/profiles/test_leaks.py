"""Which shapes of memory over time are leaks."""

import collections
import random

import pytest

from heatline.profiles.leaks.shape import find_growth, find_leak
from heatline.profiles.memory import Usage
from heatline.profiles.model import Level, Process

MB = 1 << 20
BUCKETS = 100


def judge(megabytes_at, first_bucket=0, *, is_active=lambda bucket: False, run_s=10, find=find_leak):
    process = Process(
        host="",
        pid=1,
        parent_pid=0,
        name="",
        python="3.12",
        started_s=0,
        ended_s=run_s,
        bucket_s=run_s / BUCKETS,
        measured=[],
        threads=[],
        samples=[],
    )
    sizes = [int(megabytes_at(bucket) * MB) for bucket in range(BUCKETS)]
    changed = [b for b in range(BUCKETS) if sizes[b] != (sizes[b - 1] if b else 0) or is_active(b)]
    return find(Usage(process, [Level(bucket, sizes[bucket], sizes[bucket]) for bucket in changed]), first_bucket)


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(lambda b: b, id="steady"),
        pytest.param(lambda b: b // 12 * 10, id="a step each epoch"),
        pytest.param(lambda b: (b // 20 + 1) * 50, id="five steps"),
        pytest.param(lambda b: b + b % 10 * 5, id="under a sawtooth"),
        pytest.param(lambda b: max(b - 50, 0), id="after a long set-up"),
        pytest.param(lambda b: min(b, 80), id="before a short wind-down"),
        pytest.param(lambda b: b * b / 100, id="faster and faster"),
        pytest.param(lambda b: 10 * b**0.5, id="slower and slower"),
        pytest.param(lambda b: b // 10 / 2, id="slow"),
    ],
)
def test_leaks(shape):
    assert judge(shape).bytes == int(shape(BUCKETS - 1) * MB)


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(lambda b: min(b, 20) * 5, id="a table loaded at the start"),
        pytest.param(lambda b: min(b, 60), id="a table that takes most of the run to load"),
        pytest.param(lambda b: max(b - 85, 0) * 10, id="a result built at the end"),
        pytest.param(lambda b: (b > 5) * 50 + (b > 90) * 50, id="two loads"),
        pytest.param(lambda b: b % 34, id="batches"),
        pytest.param(lambda b: b % 50, id="two batches"),
        pytest.param(lambda b: b if b < 99 else 0, id="released at the end"),
        pytest.param(lambda b: b / 100, id="too small to tell"),
    ],
)
def test_not_leaks(shape):
    assert judge(shape) is None


@pytest.mark.parametrize("full_at", [5, 30, 60, 70])
def test_a_bounded_cache_is_no_leak_even_with_sampling_noise(full_at):
    noise = random.Random(full_at)
    for _ in range(200):
        assert not judge(lambda b: 40 * min(b / full_at, 1) + abs(noise.gauss(0, 0.5)), is_active=lambda b: True)


def test_start_up_imports_do_not_count_as_part_of_the_run():
    def late(bucket):
        return max(bucket - 70, 0) * 2

    assert judge(late) is None
    leak = judge(late, first_bucket=70)
    assert (leak.bytes_per_s, leak.confidence) == (pytest.approx(20 * MB), "high")


@pytest.mark.parametrize(("samples_held", "buckets_kept"), [(6, 5), (16, 10), (16, 25), (60, 25), (200, 40)])
def test_a_full_cache_whose_few_samples_come_and_go_is_taken_for_a_leak_in_under_one_run_of_100(
    samples_held, buckets_kept
):
    chance, false_alarms = random.Random(samples_held), 0
    for _ in range(1000):
        times = [chance.uniform(0, BUCKETS) for _ in range(samples_held * BUCKETS // buckets_kept)]
        new = collections.Counter(map(int, times))
        false_alarms += bool(judge(lambda b, new=new: sum(new[b - age] for age in range(buckets_kept)) / 2))
    assert false_alarms < 10


def test_a_list_that_is_built_in_a_moment_is_no_leak():
    assert judge(lambda bucket: bucket, run_s=0.1) is None
    assert judge(lambda bucket: bucket, run_s=0.5)


@pytest.mark.parametrize("way_down", [[0], [20, 0], [204, 0], [300, 204, 100, 0]], ids=str)
def test_growth_is_found_wherever_buckets_end_in_the_last_release(way_down):
    sizes = [4 * step for step in range(1, 96)] + way_down + [0] * 5
    assert judge(sizes.__getitem__, find=find_growth).bytes == 380 * MB


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(lambda b: 4 * min(b, 99 - b), id="a queue that fills and drains"),
        pytest.param(lambda b: 400 * (b < 98) or 204 * (b < 99), id="a table"),
        pytest.param(lambda b: (b + 1) % 20 * 20, id="batches"),
    ],
)
def test_a_release_at_the_end_makes_no_growth_of_other_shapes(shape):
    assert judge(shape, find=find_growth) is None
