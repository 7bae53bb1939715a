"""`heatline report`, in a terminal and as JSON."""

import io
import json
import re
import sys
from pathlib import Path

import pytest
from rich.cells import cell_len

from heatline.profiles.model import Metric
from heatline.profiles.summary import Summary
from heatline.report.terminal import print_report
from lsp.profiles import ProfileBuilder
from support.running import Heatline, assert_refused

DESIGNED_FIELDS = """file line python_s native_s system_s wait_s gil_wait_s await_s total_s total_wall_s alloc_bytes
    python_alloc_bytes peak_bytes leak_bytes copy_bytes gpu_s gpu_peak_bytes gpu_copy_bytes""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    heatline = Heatline(tmp_path_factory.mktemp("report"), sys.executable)
    heatline.write("for i in range(3_000_000): i & 3", "site-packages/slow_import.py")
    heatline.run("""
        import sys, time; sys.path.insert(0, "site-packages")
        import slow_import
        def light():
            for i in range(3_000_000): i & 3  # 轻的循环 [bold]x[/] \x1b[31m
        def heavy():
            for i in range(50_000_000): i & 3
        light()
        blob = bytes(40 << 20)
        heavy()
        time.sleep(0.3)
    """)
    return heatline


def show(heatline, **environment):
    done = heatline.call("report", heatline.output, env={**heatline.environment, **environment})
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_line_that_matters_most_comes_first_and_imports_are_one_figure(recorded):
    text = show(recorded, COLUMNS="200")
    lines, functions = text.split("\nLines")[1].split("\nFunctions")
    listed = re.findall(r"^program\.py:(\d+)", lines, re.MULTILINE)
    assert listed[0] == "6"
    assert {"4", "8", "10"} <= set(listed) and "2" not in listed
    assert re.search(r"Start-up +imports took \d+ ms \(\d+% of CPU time\)", text)
    assert re.search(r"^Elapsed .*\n^CPU time ", text, re.MULTILINE)
    assert re.search(r"program\.py:8 .* 40 MB .*█", lines)
    assert functions.index("heavy") < functions.index("light")


@pytest.mark.parametrize("width", [40, 60, 80, 120])
def test_it_fits_the_terminal(recorded, width):
    text = show(recorded, COLUMNS=str(width))
    assert max(map(cell_len, text.splitlines())) <= width
    assert re.search(r"py:6 +>?\d\d%.* for i", text)


def test_source_is_shown_as_text_and_colour_only_where_wanted(recorded):
    plain = show(recorded, COLUMNS="250")
    assert "[bold]x[/]" in plain
    assert "\x1b" not in plain
    assert "\x1b[34m" in show(recorded, FORCE_COLOR="1", TERM="xterm")
    assert show(recorded, PYTHONIOENCODING="ascii").isascii()


def test_the_command_prints_the_figures_that_other_tests_read_directly(heatline):
    run = heatline.run("blob = bytes(40 << 20)\nfor i in range(3_000_000): i & 3")
    assert run.report["lines"]
    assert heatline.report() == run.report


def test_json_has_the_public_fields(recorded):
    report = recorded.report()
    assert (report["schema"], report["exit_code"], report["warnings"], report["findings"]) == (1, 0, [], [])
    assert report["wall_s"] > report["cpu_s"] > 0
    for row in report["lines"]:
        assert set(DESIGNED_FIELDS) <= set(row)
        assert row["gpu_s"] is None
    assert [row["line"] for row in report["lines"] if row["startup"]] == [2]


def test_files_that_are_not_whole_profiles(recorded, tmp_path):
    def report_on(data):
        (tmp_path / "bad.heatline").write_bytes(data)
        return recorded.call("report", tmp_path / "bad.heatline")

    good = recorded.output.read_bytes()
    assert_refused(recorded.call("report", "missing.heatline"), "no profile at missing.heatline")
    assert_refused(recorded.call("report", tmp_path), "cannot read", "directory")
    assert_refused(report_on(b""), "is empty")
    assert_refused(report_on(b'{"files": {}}'), "not a Heatline profile")
    for length in (5, 10, 12, len(good) // 2, len(good) - 1):
        assert_refused(report_on(good[:length]), "truncated")
    assert_refused(report_on(good[:-1] + bytes([good[-1] ^ 1])), "damaged")
    assert_refused(report_on(good[:8] + b"\x63\0\0\0" + good[12:]), "format version 99", "upgrade")
    assert_refused(recorded.call("report", recorded.output, "--process", "1"), "no process 1")
    assert_refused(recorded.call("report", recorded.output, "--thread", "x"), "no thread 'x'", "main")


@pytest.mark.parametrize("stored", sorted(Path(__file__).with_name("stored").glob("*.heatline")), ids=lambda p: p.stem)
def test_profiles_of_every_released_format_open_whole(heatline, stored):
    """Never replace these files. A new format version adds one."""
    heatline.output = stored
    report, expected = heatline.report(), json.loads(stored.with_suffix(".json").read_text())
    assert len(report["lines"]) == len(expected) > 0
    for row, figures in zip(report["lines"], expected, strict=True):
        assert {field: row[field] for field in figures} == pytest.approx(figures)


def test_no_line_ends_in_spaces(recorded):
    for environment in ({}, {"COLUMNS": "60"}, {"FORCE_COLOR": "1", "TERM": "xterm"}):
        assert not re.search(r" (\x1b\[\d+m)*$", show(recorded, **environment), re.MULTILINE)


def test_findings_are_listed_with_their_cost_and_the_way_on(heatline):
    heatline.run("total = 0\nfor n in range(4_000_000):\n    total += n * n\n")
    findings = show(heatline).split("\nFindings")[1]
    assert re.search(r"^program\.py:2  elementwise-loop  [\d.]+ m?s of CPU time\n  This loop", findings, re.MULTILINE)
    assert "`heatline optimize SCRIPT`" in findings


def test_each_warning_has_a_code_and_only_the_terminal_names_flags(recorded):
    flags = ("--profile-only", "nothing like this")
    report, sentence = recorded.report(*flags), "No sample landed in the code that was taken as yours."
    assert (report["warnings"], report["warning_codes"]) == ([sentence], ["no-own-samples"])
    assert f"! {sentence} Use --profile-all" in recorded.call("report", recorded.output, *flags).stdout


@pytest.mark.parametrize(("wait_s", "marked"), [(0.0001, []), (0.05, ["~50 ms", "~ rough"])])
def test_the_legend_for_rough_figures_is_printed_only_with_a_marked_figure(tmp_path, monkeypatch, wait_s, marked):
    """The shorter wait is rough too, but too small to be shown."""
    monkeypatch.setenv("COLUMNS", "200")
    run = ProfileBuilder(tmp_path / "a.py").spend(Metric.PYTHON, 4, ("crunch", 6))
    run.spend(Metric.WAIT, wait_s, ("crunch", 6), count=1)
    print_report(Summary(run.profile), text := io.StringIO())
    assert re.findall(r"~\d* \w+", text.getvalue()) == marked
