import json
import random

import pytest

from heatline.compare import gate, measures
from heatline.compare.comparison import Comparison
from heatline.compare.stacks import compare_stacks
from heatline.present import changes
from heatline.profiles.model import Metric
from heatline.profiles.summary import Summary
from heatline.report.comparison import render_json
from heatline.source.alignment import match_lines
from heatline.viewer.comparison_document import comparison_document
from support.invented import Invented
from support.running import MB

SOURCE = """
import time
rows = parse(text)
best = rank(rows)
time.sleep(pause)
"""


def run(source=SOURCE, name="main.py", step=0.004, root="/project", **seconds):
    invented = Invented({name: source}, root=root)
    for text, time in seconds.items():
        invented.spend(text, time, Metric.WAIT if text == "sleep" else Metric.PYTHON, step=step)
    return invented


def compare(before, after):
    sides = [side if isinstance(side, list) else [side] for side in (before, after)]
    return Comparison(*([Summary(each.profile) for each in side] for side in sides))


def real(comparison):
    return [(line.place.line, line.leading, line.status) for line in comparison.lines if line.leading]


def test_a_doubled_line_comes_before_a_larger_one_that_only_varies():
    comparison = compare(run(parse=8, rank=1), run(parse=9.4, rank=2))
    assert real(comparison) == [(3, "cpu", "same")]
    assert changes.describe(measures.CPU_TIME, comparison.lines[0].changes["cpu"]) == "CPU time +1.0 s (2.0×)"
    assert (
        changes.verdict(comparison) == "Elapsed time went from 10.0 s to 10.0 s, which is within noise. 1 line changed."
    )


def test_few_samples_prove_nothing_whatever_the_rate():
    assert real(compare(run(rank=0.4), run(rank=0.8))) == [(3, "cpu", "same")]
    assert real(compare(run(rank=0.4, step=0.1), run(rank=0.8))) == []
    assert not compare(run(rank=2, step=0.001), run(rank=2, step=0.02)).has_real_change


def test_one_long_wait_is_measured_more_exactly_than_many_short_ones():
    def waiting(per_bucket, buckets):
        invented = Invented({"main.py": SOURCE}, wall_s=1)
        for bucket in buckets:
            invented.spend("sleep", per_bucket, Metric.WAIT, step=0.01, bucket=bucket)
        return invented

    assert real(compare(waiting(0.01, range(15)), waiting(0.01, range(30)))) == [(4, "wait", "same")]
    assert real(compare(waiting(0.01, range(0, 90, 6)), waiting(0.01, range(0, 90, 3)))) == []


def test_an_import_that_waited_for_the_disk_is_no_change():
    def importing(seconds):
        invented = run(rank=1)
        path = [invented.at("import time"), ("<frozen importlib._bootstrap>", "_find_and_load", 1)]
        return invented.spend(path, seconds, Metric.WAIT)

    comparison = compare(importing(0.01), importing(3))
    assert not comparison.has_real_change
    assert [line.changes["wait"].after for line in comparison.lines if line.place.line == 1] == [3]


def test_steady_repeats_show_a_change_under_the_floor_and_wild_ones_hide_one_over_it():
    def repeats(*times):
        return [run(rank=time) for time in times]

    assert real(compare(run(rank=8), run(rank=9.6))) == []
    assert real(compare(repeats(8, 8.1, 7.9, 8, 8), repeats(9.6, 9.5, 9.7, 9.6, 9.6))) == [(3, "cpu", "same")]
    assert real(compare(run(rank=8), run(rank=13))) == [(3, "cpu", "same")]
    assert real(compare(repeats(4, 12, 8), repeats(19, 7, 13))) == []


@pytest.mark.parametrize("repeats", [1, 3])
def test_false_alarms_are_rare_among_many_lines(repeats):
    """Every run has its own speed, within 17%, and every line its own sampling noise."""
    chance = random.Random(7)
    source = "".join(f"line_{number}_\n" for number in range(25))

    def noisy():
        speed = chance.uniform(0.83, 1.17)
        counts = {f"line_{n}_": max(chance.gauss(mean := speed * 300 / (n + 1), mean**0.5), 0) for n in range(25)}
        return run(source, **{text: round(count) * 0.004 for text, count in counts.items()})

    pairs = (compare(*([noisy() for _ in range(repeats)] for _ in range(2))) for _ in range(100))
    assert sum(pair.has_real_change for pair in pairs) <= 5


def test_lines_are_followed_across_edits_in_a_moved_checkout():
    edited = "# new\nimport time\nwarm_up()\n\nrows = parse(text, strict=True)\nbest = rank(rows)\n"
    comparison = compare(run(parse=1, rank=2, sleep=1), run(edited, root="/ci/build", warm_up=3, parse=3, rank=2))
    assert real(comparison) == [(3, "cpu", "added"), (5, "cpu", "edited"), (4, "wait", "removed")]
    same = comparison.lines[-1]
    assert (same.before.file, same.before.line) == ("/project/main.py", 3)
    assert (same.after.file, same.after.line) == ("/ci/build/main.py", 6)


def test_a_renamed_script_is_still_the_script():
    after = run("rank(quickly)\n", name="after.py", rank=1)
    assert real(compare(run("rank(slowly)\n", name="before.py", rank=4), after)) == [(1, "cpu", "edited")]


def test_files_of_one_name_are_told_apart_by_their_folders():
    def checkout(root, mark):
        sources = {"main.py": "go()", "a/util.py": f"first({mark})", "b/util.py": f"second({mark})"}
        return Invented(sources, root=root).spend("first", 1).spend("second", 5)

    comparison = compare(checkout("/old", 1), checkout("/new", 2))
    assert [line.status for line in comparison.lines] == ["edited", "edited"]
    assert not comparison.has_real_change


def test_functions_that_swapped_places_keep_their_lines():
    first, second = ["def a():", "    x = one()", "    return x"], ["def b():", "    y = two()", "    return y"]
    matched = match_lines(dict(enumerate(first + second, 1)), dict(enumerate(second + first, 1)))
    assert matched == {1: 4, 2: 5, 3: 6, 4: 1, 5: 2, 6: 3}


def test_memory_is_judged_too_but_only_if_both_sides_measured_it():
    small, large = run(rank=1).hold("parse", 100 * MB), run(rank=1).hold("parse", 150 * MB)
    assert real(compare(small, large)) == [(2, "peak", "same")]
    assert gate.check(compare(small, large), 40).failed == ["peak"]
    comparison = compare(Invented({"main.py": SOURCE}, with_memory=False).spend("rank", 1), large)
    assert not comparison.has_real_change
    assert "Not compared, because not every run measured it: peak memory." in changes.caveats(comparison)


@pytest.mark.parametrize(
    ("after", "growth"),
    [
        ({"parse": 8, "rank": 4}, 20),  # real on its line, though not in the total
        ({"parse": 9.5, "rank": 2.3}, 0),  # noise
        ({"parse": 2, "rank": 8}, 0),  # moved from one line to another
        ({"parse": 16, "rank": 4}, 100),
        ({"parse": 2, "rank": 1}, 0),
    ],
)
def test_the_gate_counts_real_growth_of_the_whole(after, growth):
    checked = gate.check(compare(run(parse=8, rank=2), run(**after)), 10)
    assert checked.growth_percent["cpu"] == pytest.approx(growth)
    assert checked.failed == ["cpu"] * (growth > 10)


def test_waiting_grows_against_the_length_of_the_run():
    checked = gate.check(compare(run(rank=9, sleep=0.1), run(rank=9, sleep=0.6)), 10)
    assert (checked.growth_percent["wait"], checked.failed) == (pytest.approx(5), [])


def callers(metric=Metric.PYTHON, **seconds):
    invented = Invented({"main.py": "help(first)\nhelp(second)\nwork()\ngo()"})
    for name, amount in seconds.items():
        invented.spend([invented.at("go()"), invented.at(name, name), invented.at("work()", "help")], amount, metric)
    return invented


@pytest.mark.parametrize(
    ("metric", "growth"),
    [
        (Metric.PYTHON, "CPU time +3.0 s"),
        (Metric.WAIT, "waiting +3.0 s"),
        (Metric.ALLOC_NATIVE, "allocation +2.8 GB"),
    ],
)
def test_callers_that_swap_their_costs_are_a_change(metric, growth):
    comparison = compare(callers(metric, first=1, second=4), callers(metric, first=4, second=1))
    assert (comparison.has_real_change, real(comparison)) == (True, [])
    assert changes.verdict(comparison).endswith(f"2 functions changed, such as first, with {growth} (4.0×).")
    report = json.loads(render_json(comparison, None))
    assert report["changed"]
    assert {each["name"] for each in report["functions"] if each["real"]} == {"first", "second"}
    assert {each.name for each in comparison_document(comparison).functions} == {"first", "second"}
    checked = gate.check(comparison, 70)
    assert checked.verdict == "passed"
    assert changes.gate_result(checked, comparison).endswith("did grow, but the limit is for the whole program.")


def test_a_caller_that_grew_fails_the_gate_though_its_helper_is_within_noise():
    comparison = compare(callers(first=1, second=9), callers(first=4, second=9))
    checked = gate.check(comparison, 10)
    assert (real(comparison), checked.failed) == ([], ["cpu"])
    assert "CPU time grew by 30% through the lines or functions that changed" in changes.gate_result(
        checked, comparison
    )


def test_call_paths_of_both_sides_form_one_tree():
    def calls(source, root, **seconds):
        invented = Invented({"main.py": source}, root=root)
        for name, time in seconds.items():
            invented.spend([invented.at("go()"), invented.at(name, name)], time)
        return invented

    after = calls("\n\nkept\nfresh\ngo()", "/new", kept=3, fresh=1)
    changes = compare_stacks(compare(calls("kept\nstale\ngo()", "/old", kept=1, stale=2), after), measures.CPU_TIME)
    found = {path.function and path.function.name: (path.change.before, path.change.after) for path in changes}
    assert found == {None: (3, 4), "<module>": (3, 4), "kept": (1, 3), "stale": (2, 0), "fresh": (0, 1)}
    (kept,) = (path for path in changes if path.function and path.function.name == "kept")
    assert (kept.function.file, kept.change.real) == ("/new/main.py", True)
    assert changes[kept.parent].function.name == "<module>"
