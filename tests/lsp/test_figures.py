"""What is said about a line, for profiles whose figures are known."""

import re

import pytest
from lsprotocol import types

from heatline.errors import Notice
from heatline.profiles.model import Metric
from lsp.profiles import MB, ProfileBuilder, in_main, typical
from lsp.rendered import Rendered


def test_only_lines_that_matter_get_a_label(script):
    shown = Rendered(typical(script))
    assert shown.labels == {
        6: "60% · 6.0 s Python",
        10: "4% · 400 ms native · 92 MB",
        12: "25% · 2.5 s native",
        13: "10% · 1.0 s waiting",
    }
    assert shown.levels == {5: 1, 6: 5, 10: 2, 12: 4, 13: 3}


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("cpu", {6: "67% · 6.0 s Python", 10: "4% · 400 ms native", 12: "28% · 2.5 s native"}),
        ("wait", {13: "100% · 1.0 s waiting"}),
        ("peakMemory", {10: "100% · 92 MB peak"}),
        ("allocation", {10: "100% · 92 MB allocated"}),
        ("copy", {12: "100% · 500 MB copied · 50 MB/s"}),
    ],
)
def test_each_metric_has_its_own_labels(script, metric, expected):
    assert Rendered(typical(script).copy(500 * MB, *in_main(12)), metric).labels == expected


def test_lenses_include_what_a_function_or_loop_calls(script):
    assert Rendered(typical(script)).lenses == {
        3: "61% of the time · 6.1 s",
        5: "loop: 61% of the time · 6.1 s",
        9: "100% of the time · 10.0 s · peak 92 MB",
    }


def test_a_coroutine_that_only_awaits_its_callee_has_a_lens(script):
    lenses = Rendered(ProfileBuilder(script).spend(Metric.AWAIT, 10, ("main", 11), ("crunch", 6))).lenses
    assert "100% of the time" in lenses[9]


def test_with_parallel_work_lenses_add_the_elapsed_time(script):
    builder = ProfileBuilder(script).spend(Metric.NATIVE, 24, ("crunch", 6)).spend(Metric.NATIVE, 6, ("main", 12))
    lenses = Rendered(builder.spend(Metric.WAIT, 4, ("main", 13))).lenses
    assert lenses[3] == "80% of the time · 24.0 s"
    assert lenses[9] == "20% of the time · 6.0 s · 10.0 s elapsed over all threads"


@pytest.mark.parametrize("metric", ["time", "cpu", "wait", "peakMemory", "allocation", "copy"])
@pytest.mark.parametrize("wall_s", [4, 10, 16], ids=["in parallel", "one at a time", "on a busy machine"])
def test_a_lens_and_the_only_line_below_it_give_one_share(script, metric, wall_s):
    builder = ProfileBuilder(script, wall_s=wall_s)
    for scale, calls in ((1, [("main", 11), ("crunch", 6)]), (2, [("main", 12)])):
        builder.spend(Metric.PYTHON, 2 * scale, *calls).spend(Metric.WAIT, 3 - scale, *calls)
        builder.hold(100 * MB * scale, *calls).copy(90 * MB * scale, *calls)
    shown = Rendered(builder, metric)
    share = re.match(r"\d+%", shown.labels[6])[0]
    assert shown.lenses[3].startswith(f"{share} of ")
    assert re.match(f"loop: (up to )?{share} of ", shown.lenses[5])
    assert f"{share}  crunch" in [entry.label for entry in shown.sections["functions"]]


def test_a_figure_from_few_samples_is_rough_and_no_hot_spot(script):
    shown = Rendered(ProfileBuilder(script, wall_s=0.03).spend(Metric.PYTHON, 0.03, ("crunch", 6)))
    assert shown.labels == {6: "~100% · ~30 ms Python"}
    assert shown.lenses[3] == "~100% of the time · ~30 ms"
    assert shown.facts(6)["CPU time"] == ("~30 ms", "~30 ms Python · 3 samples")
    assert shown.diagnostics == []
    assert "too soon to measure" in shown.sections["notes"][0].label


def test_what_was_not_measured_is_never_zero(script):
    shown = Rendered(ProfileBuilder(script, memory=False).spend(Metric.PYTHON, 10, ("crunch", 6)), "peakMemory")
    assert shown.overview.metric == "time"
    assert [metric.id for metric in shown.overview.metrics if metric.measured] == ["time", "cpu", "wait"]
    assert shown.facts(6)["Memory"] == ("not measured", "")
    assert {entry.label: entry.description for entry in shown.sections["totals"]}["Peak memory"] == "not measured"
    assert "peak" not in shown.lenses[3] + shown.overview.headline


def test_imports_are_start_up_not_hot_spots(script):
    importing = ("<module>", 1), ("_find_and_load", "<frozen importlib._bootstrap>")
    shown = Rendered(ProfileBuilder(script).spend(Metric.PYTHON, 8, *importing).spend(Metric.PYTHON, 2, ("crunch", 6)))
    assert shown.labels[1] == "start-up · 8.0 s"
    assert list(shown.levels) == [6]
    assert [entry.place.line for entry in shown.sections["lines"]] == [6]


def test_a_line_that_waits_for_a_worker_without_lines_says_so_and_is_hot(script):
    builder = ProfileBuilder(script).spend(Metric.WAIT, 9.9, *in_main(11), ("run", "/lib/python3/subprocess.py"))
    shown = Rendered(builder.spend(Metric.PYTHON, 0.1, *in_main(12)))
    assert shown.labels == {11: "99% · 9.9 s waiting for workers"}
    assert shown.levels == {11: 5, 12: 1}
    assert shown.facts(11)["Waiting"] == ("9.9 s", "only for workers · 990 samples")


def test_inferred_time_gc_gil_and_await_are_named(script):
    builder = ProfileBuilder(script).spend(Metric.NATIVE, 6, *in_main(12), inferred=True)
    builder.spend(Metric.PYTHON, 4, *in_main(10)).spend(Metric.GC, 2, *in_main(10))
    shown = Rendered(builder.spend(Metric.GIL_WAIT, 3, *in_main(11)).spend(Metric.AWAIT, 30, *in_main(13)))
    assert shown.labels == {
        10: "40% · 4.0 s Python (2.0 s in GC)",
        11: "3.0 s waiting for the GIL",
        12: "60% · 6.0 s native (6.0 s inferred)",
        13: "30.0 s in await",
    }
    named = {10: "Garbage collection", 11: "GIL wait", 12: "Inferred", 13: "Await"}
    assert [shown.facts(line)[name][0] for line, name in named.items()] == ["2.0 s", "3.0 s", "6.0 s", "30.0 s"]


def test_a_leak_is_a_warning_and_a_table_is_not(script):
    shown = Rendered(typical(script).hold(200 * MB, *in_main(12), growing=True))
    [leak] = [each for each in shown.diagnostics if each.code == "memory-leak"]
    assert (leak.range.start.line + 1, leak.severity) == (12, types.DiagnosticSeverity.Warning)
    assert leak.message.startswith("Possible memory leak: 200 MB held. Memory from this line kept growing, by 20 MB/s")
    assert shown.labels[12].endswith("may leak 20 MB/s")
    assert [entry.place.line for entry in shown.sections["findings"]] == [12, 5]


def test_a_hover_has_every_memory_figure(script):
    facts = Rendered(typical(script).hold(200 * MB, *in_main(12), growing=True).copy(500 * MB, *in_main(12))).facts(12)
    assert facts["Peak memory"] == ("200 MB", "200 MB at the program's peak, 200 MB at its end")
    assert facts["Possible leak"] == ("200 MB", "growing by 20 MB/s, high confidence")
    assert facts["Allocated"] == ("200 MB", "100% for Python objects · 100 samples")
    assert facts["Copied"] == ("500 MB", "50 MB/s · 100 samples")
    average, timeline = facts["Average memory"]
    assert average == "100 MB"
    assert timeline == "▂▂▂▃▃▄▄▅▅▅▆▆▇▇██ over the run"


def test_a_hover_names_the_three_costliest_library_calls(script):
    builder = ProfileBuilder(script)
    for seconds in (1, 4, 2, 3):
        builder.spend(Metric.NATIVE, seconds, *in_main(12), (f"call_{seconds}", "/lib/pandas/frame.py"))
    calls = [fact[1:] for fact in Rendered(builder).hover(12).facts if fact[0] == "Library call"]
    assert calls == [(f"{n}.0 s", f"call_{n} (pandas/frame.py)") for n in (4, 3, 2)]


def test_a_hover_on_a_header_is_about_the_function(script):
    shown = Rendered(typical(script))
    assert shown.hover(9).title.startswith("main")
    assert [shown.facts(9)[name][0] for name in ("CPU time", "With all it calls")] == ["2.9 s", "9.0 s"]


def test_names_stay_text_in_markdown(script):
    name = "__init__ [x](command:quit) <b>|\n# y"
    markdown = (
        Rendered(typical(script).spend(Metric.NATIVE, 1, *in_main(12), (name, "/lib/a.py"))).hover(12).as_markdown()
    )
    assert r"\_\_init\_\_ \[x\]\(command\:quit\) \<b\>\| \# y" in markdown


@pytest.mark.parametrize(
    ("exit_code", "signal", "expected"),
    [
        (3, None, "ended with exit status 3."),
        (137, "SIGKILL", "was ended by SIGKILL."),
        (None, None, "may stop early."),
    ],
)
def test_an_unusual_end_is_noted(script, exit_code, signal, expected):
    builder = typical(script)
    builder.profile.exit_code, builder.profile.signal = exit_code, signal
    assert Rendered(builder).sections["notes"][0].label.endswith(expected)


def test_an_empty_profile_shows_its_warning_and_no_figure(script):
    builder = ProfileBuilder(script)
    builder.profile.processes = []
    builder.profile.warn(Notice("no-recorder", "The recorder did not start."))
    shown = Rendered(builder)
    assert (shown.labels, shown.lenses) == ({}, {})
    assert [entry.label for entry in shown.sections["notes"]] == ["The recorder did not start."]
