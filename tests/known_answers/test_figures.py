"""Programs whose true figures are known. Each marks lines with `# @label`, and prints the truth as JSON."""

import functools
import shutil

import pytest

from known_answers.catalogue import programs
from support.running import MB
from support.systems import needs_c_hooks, needs_posix

pytestmark = pytest.mark.everywhere

CPU = ("python_s", "native_s", "system_s")
SAMPLED_SMALL_BLOCKS = ("floats", "big_leak")


def check_cpu(truth, figure, limit=0.05):
    """At most `limit` of the CPU time is on the wrong line, and the total is within 15%."""
    seen = {label: sum(figure(label, field) for field in CPU) for label in truth}
    seen_s, true_s = sum(seen.values()), sum(truth.values())
    if not seen_s:
        yield "no CPU time on any marked line"
        return
    misplaced = sum(abs(seen[label] / seen_s - truth[label] / true_s) for label in truth) / 2
    if misplaced > limit:
        yield f"{misplaced:.1%} is on the wrong line"
    if abs(seen_s / true_s - 1) > 0.15:
        yield f"the total is {seen_s:.3g} for {true_s:.3g}"


def check_kind(truth, figure):
    """At least 80% of a line's time is of its true kind. Waits for the GIL are not in `wait_s`."""
    for label, kind in truth.items():
        share = figure(label, f"{kind}_s") / (sum(figure(label, field) for field in (*CPU, "wait_s")) or 1)
        if share < 0.8:
            yield f"@{label} is {share:.0%} {kind}"


def check_leak(truth, figure):
    for label, leaks in truth.items():
        if bool(seen := figure(label, "leak_bytes")) != leaks:
            yield f"@{label} leaks {seen} bytes"


def check_gil(truth, figure):
    for label, waits in truth.items():
        seen = figure(label, "gil_wait_s")
        if not (seen > 0.1 if waits else seen < 0.05):
            yield f"@{label} waits {seen:.3g} s"


def check_amount(truth, figure, field):
    """Within 10%, or 20% for sampled small blocks. A true zero stays under 1% of the largest, or four samples."""
    nothing = max(0.01 * max(truth.values()), 2 * MB if field.endswith("bytes") else 0)
    for label, true in truth.items():
        seen, slack = figure(label, field), 0.2 if label in SAMPLED_SMALL_BLOCKS else 0.1
        if abs(seen - true) > (slack * true if true else nothing):
            yield f"@{label} has {seen:.4g} for {true:.4g}"


# Any other key of a truth is a field of the report's lines.
CHECKS = {
    "cpu_s": check_cpu,
    "counted_cpu_s": functools.partial(check_cpu, limit=0.1),  # the truth is a count of operations, so it is rougher
    "kind": check_kind,
    "leak": check_leak,
    "waits_for_gil": check_gil,
}


def faults(truths, figure):
    """`figure(label, field)` gives what the profile says."""
    found = []
    for key, truth in truths.items():
        check = CHECKS.get(key, functools.partial(check_amount, field=key))
        found += [f"{key}: {fault}" for fault in check(truth, figure)]
    return found


@pytest.mark.parametrize("program", programs("figures/*.py", brief_workers=needs_posix, copies=needs_c_hooks))
def test_the_profile_gives_the_true_figures(recorder, version, request, program):
    if program.name.startswith("py314_") and version < (3, 14):
        pytest.skip("it needs Python 3.14")
    if "import numpy" in program.read_text():
        request.getfixturevalue("with_numpy")
    run = recorder.run(shutil.copy(program, recorder.folder / program.name))
    assert run.truth
    assert faults(run.truth, lambda label, field: run.figure(label, field) or 0) == []


@pytest.mark.parametrize(
    ("key", "right", "wrong", "fault"),
    [
        ("cpu_s", {"a": 2.9, "b": 7.1}, {"a": 3.1, "b": 6.9}, "6.0% is on the wrong line"),
        ("cpu_s", {"a": 2.2, "b": 6.6}, {"a": 2.1, "b": 6.3}, "the total is 10 for 8.4"),
        ("cpu_s", {"b": 7.5}, {"idle": 1}, "no CPU time on any marked line"),
        ("counted_cpu_s", {"a": 3.4, "b": 6.6}, {"a": 3.6, "b": 6.4}, "11.0% is on the wrong line"),
        ("kind", {"a": "python"}, {"b": "native"}, "@b is 79% native"),
        ("leak", {"a": True}, {"a": False}, "@a leaks 5 bytes"),
        ("leak", {"b": False}, {"b": True}, "@b leaks 0 bytes"),
        ("waits_for_gil", {"a": True}, {"b": True}, "@b waits 0.07 s"),
        ("waits_for_gil", {"idle": False}, {"b": False}, "@b waits 0.07 s"),
        ("await_s", {"a": 91}, {"a": 90}, "@a has 100 for 90"),
        ("await_s", {"floats": 84}, {"floats": 83}, "@floats has 100 for 83"),
        ("await_s", {"a": 100, "idle": 0}, {"a": 100, "b": 0}, "@b has 1.1 for 0"),
        ("copy_bytes", {"a": 0}, {"b": 0}, "@b has 3.146e+06 for 0"),
    ],
)
def test_the_checks_pass_a_near_figure_and_refuse_one_just_beyond(key, right, wrong, fault):
    rows = {
        "a": {"python_s": 2.5, "leak_bytes": 5, "gil_wait_s": 0.11, "await_s": 100, "copy_bytes": 2 * MB},
        "b": {"native_s": 7.5, "wait_s": 2, "gil_wait_s": 0.07, "await_s": 1.1, "copy_bytes": 3 * MB},
        "floats": {"await_s": 100},
        "idle": {},
    }

    def figure(label, field):
        return rows[label].get(field, 0)

    assert faults({key: right}, figure) == []
    assert faults({key: wrong}, figure) == [f"{key}: {fault}"]
