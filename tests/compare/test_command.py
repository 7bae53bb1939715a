import json

import pytest

from heatline.profiles import storage
from support.invented import Invented
from support.running import assert_refused

# It runs by the clock, so that the load of the machine does not change it.
PROGRAM = """
import time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
def steady():
    burn(0.3)
def changing():
    end = time.process_time() + {seconds}
    while time.process_time() < end: pass  # the one
steady()
changing()
"""


def save(heatline, name, seconds, text="work()", **fields):
    wall_s = seconds + fields.get("paused_s", 0)
    profile = Invented({"main.py": text}, wall_s=wall_s, with_memory=False).spend(text, seconds).profile
    for field, value in fields.items():
        setattr(profile, field, value)
    storage.save(profile, heatline.folder / name)


def test_a_real_slowdown_is_first_and_fails_the_gate(heatline):
    for name, source in (("before", PROGRAM.format(seconds=0.3)), ("after", "import os" + PROGRAM.format(seconds=0.9))):
        assert heatline.call("run", "-q", "-o", f"{name}.heatline", heatline.write(source)).returncode == 0
    done = heatline.call("diff", "before.heatline", "after.heatline", "--json", "--fail-above", "20")
    report = json.loads(done.stdout)
    first = report["lines"][0]
    assert (done.returncode, report["gate"]["failed"]) == (1, ["cpu"])
    assert (first["before"]["line"], first["line"], first["real"]) == (9, 10, True)
    assert first["changes"]["cpu"]["after"] == pytest.approx(0.9, rel=0.2)
    assert [each["name"] for each in report["functions"] if each["cpu"]["real"]].count("changing") == 1
    assert report["totals"]["gpu"] is None
    assert heatline.call("diff", "after.heatline", "before.heatline", "--fail-above", "0").returncode == 0


def test_the_table_names_the_line_and_keeps_its_text_harmless(heatline):
    text = "work('[red]\x1b[2J')"
    save(heatline, "a.heatline", 1, text, exit_code=3)
    save(heatline, "b.heatline", 3, text, exit_code=3)
    done = heatline.call("diff", "a.heatline", "b.heatline", "--fail-above", "400%")
    assert done.returncode == 0
    (row,) = (line for line in done.stdout.splitlines() if line.startswith("main.py:1"))
    assert row.split() == [
        "main.py:1",
        "CPU",
        "time",
        "1.0",
        "s",
        "3.0",
        "s",
        "+2.0",
        "s",
        "3.0×",
        "work('[red]",
        "[2J')",
    ]
    for words in ("ended with exit status 3", "a floor for run-to-run variation", "Passed: no real growth above 400%"):
        assert words in done.stdout
    report = json.loads(heatline.call("diff", "a.heatline", "b.heatline", "--json").stdout)
    assert "exit status 3" in dict(zip(report["warning_codes"], report["warnings"], strict=True))["program-failed"]


def gate(heatline, before="a.heatline", after="b.heatline"):
    done = heatline.call("diff", before, after, "--fail-above", "10")
    verdict = json.loads(heatline.call("diff", before, after, "--fail-above", "10", "--json").stdout)["gate"]["verdict"]
    assert ("Passed" in done.stdout) == (verdict == "passed")
    return done.returncode, verdict, " ".join(done.stdout.rpartition("\n\n")[2].split())


CRASH = {"exit_code": 1, "uncaught_error": "KeyError in main.py, line 1"}


@pytest.mark.parametrize(
    ("before", "after", "status", "verdict", "words"),
    [
        ({}, CRASH, 1, "failed", "Failed: the new run ended with an uncaught KeyError"),
        (CRASH, CRASH, 1, "failed", "uncaught KeyError"),
        ({}, {"exit_code": 2}, 1, "failed", "exit status 2"),
        ({}, {"exit_code": 137, "signal": "SIGKILL"}, 1, "failed", "SIGKILL"),
        ({}, {"exit_code": 130, "signal": "SIGINT"}, 1, "failed", "SIGINT"),
        ({}, {"exit_code": None, "is_partial": True}, 0, "undecided", "only a part of its run"),
        ({}, {"paused_s": 5}, 0, "undecided", "only a part of its run"),
        ({"paused_s": 5}, {"paused_s": 5}, 0, "passed", "Passed"),
        (CRASH, {}, 0, "undecided", "Cannot tell: the run before"),
        ({"exit_code": 1}, {"exit_code": 1}, 0, "passed", "Passed"),
    ],
)
def test_the_gate_looks_at_how_the_runs_ended(heatline, before, after, status, verdict, words):
    save(heatline, "a.heatline", 8, **before)
    save(heatline, "b.heatline", 1, **after)
    found = gate(heatline)
    assert found[:2] == (status, verdict)
    assert words in found[2]


def test_growth_against_a_part_of_a_run_fails_nothing(heatline):
    save(heatline, "a.heatline", 1, is_partial=True)
    save(heatline, "b.heatline", 8)
    assert gate(heatline)[:2] == (0, "undecided")


def test_a_real_crash_fails_the_gate_and_a_run_without_work_is_no_baseline(heatline):
    for name, source in (("a", PROGRAM.format(seconds=0)), ("b", "import no_such_module")):
        heatline.call("run", "-q", "-o", f"{name}.heatline", heatline.write(source))
    assert gate(heatline)[:2] == (1, "failed")
    assert_refused(heatline.call("diff", "b.heatline", "a.heatline"), "no baseline")


@pytest.mark.parametrize(
    ("runs", "seconds", "verdict"), [(1, 8, "undecided"), (1, 11, "undecided"), (5, 8.2, "passed"), (5, 11, "failed")]
)
def test_the_gate_passes_only_what_its_runs_can_show(heatline, runs, seconds, verdict):
    for number in range(runs):
        save(heatline, f"old/{number}.heatline", 8)
        save(heatline, f"new/{number}.heatline", seconds)
    status, found, words = gate(heatline, "old", "new")
    assert (status, found, words.startswith("Too few runs")) == (verdict == "failed", verdict, verdict == "undecided")


def test_a_folder_holds_repeats(heatline):
    for number in range(5):
        save(heatline, f"old/{number}.heatline", 8)
        save(heatline, f"new/{number}.heatline", 9.6)
    report = json.loads(heatline.call("diff", "old", "new", "--json").stdout)
    assert (report["before"]["runs"], report["variation"], report["changed"]) == (5, "measured", True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.heatline"], "there is no profile"),
        (["nothing"], "has no profile in it"),
        (["unrecorded.heatline"], "no samples to compare"),
        (["a.heatline", "--fail-above", "nan"], "not a percentage"),
        (["a.heatline", "--fail-on", "cpu"], "needs a limit"),
        (["a.heatline", "--fail-above", "5", "--fail-on", "peak"], "not every run measured peak memory"),
    ],
)
def test_bad_input_is_an_error_and_not_a_verdict(heatline, arguments, words):
    save(heatline, "a.heatline", 1)
    save(heatline, "unrecorded.heatline", 1, processes=[])
    (heatline.folder / "nothing").mkdir()
    assert_refused(heatline.call("diff", "a.heatline", *arguments), words)
