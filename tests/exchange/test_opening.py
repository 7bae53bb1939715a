"""Files that the real tools wrote on another machine; see `recorded/README.md`."""

import json
import shutil
from pathlib import Path

import pytest

from heatline.errors import HeatlineError
from heatline.exchange.opening import open_profile
from heatline.profiles.summary import Summary
from support.running import MB

RECORDED = Path(__file__).with_name("recorded")
TOOLS = ["scalene", "py-spy", "pyinstrument"]


@pytest.fixture
def project(tmp_path):
    shutil.copyfile(RECORDED / "program.py.txt", tmp_path / "program.py")
    for tool in TOOLS:
        shutil.copyfile(RECORDED / f"{tool}.json", tmp_path / f"{tool}.json")
    return tmp_path.resolve()


def rows(path):
    return {row.line: row for row in Summary(open_profile(path)).lines}


def test_scalenes_shares_become_seconds_on_the_local_file(project):
    written = json.loads((project / "scalene.json").read_text())
    (code,) = written["files"].values()
    found = rows(project / "scalene.json")
    for line in (each for each in code["lines"] if each["n_sys_percent"]):
        shares = [line[name] / 100 for name in ("n_cpu_percent_python", "n_cpu_percent_c", "n_sys_percent")]
        row = found[line["lineno"]]
        assert [row.python_s, row.native_s, row.wait_s] == pytest.approx(
            [s * written["elapsed_time_sec"] for s in shares]
        )
    assert (found[8].file, found[8].text[-24:]) == (str(project / "program.py"), "f number < rounds else 0")
    assert found[13].peak_bytes == pytest.approx(64 * MB, rel=0.01)
    assert found[18].total_s == pytest.approx(found[7].cpu_s + found[8].cpu_s)
    assert (found[8].system_s, found[8].gpu_s, found[13].leak_bytes) == (None, None, None)


def test_scalene_brings_its_own_source(project):
    (project / "program.py").write_text("edited since\n")
    assert open_profile(project / "scalene.json").sources == {
        "/home/user/project/program.py": (RECORDED / "program.py.txt").read_text()
    }


def test_py_spy_has_lines_but_no_kind_of_time(project):
    found = rows(project / "py-spy.json")
    assert {line: row.unsplit_s for line, row in found.items() if row.cpu_s} == {7: 0.22, 8: 1.52, 13: 0.17}
    assert (found[8].file, found[8].python_s, found[8].alloc_bytes) == (str(project / "program.py"), None, None)


def test_pyinstrument_has_functions(project):
    functions = Summary(open_profile(project / "pyinstrument.json")).functions
    assert [(row.name, row.line, round(row.total_s, 3)) for row in functions] == [
        ("<module>", 1, 3.746),
        ("Grid.fill", 5, 3.006),
        ("hold", 12, 0.723),
    ]


@pytest.mark.parametrize(
    ("tool", "started_at", "elapsed_s"),
    [("scalene", 1798210601.749737, 4.931972503662109), ("py-spy", 0, None), ("pyinstrument", 0, 3.747401237487793)],
)
def test_a_date_and_an_elapsed_time_come_only_from_what_the_file_says(project, tool, started_at, elapsed_s):
    profile = open_profile(project / f"{tool}.json")
    assert (profile.started_at, profile.elapsed_s) == (started_at, pytest.approx(elapsed_s))


def test_an_older_scalene_file_has_no_date(project):
    path = project / "scalene.json"
    path.write_text(path.read_text().replace("start_time_absolute", "unknown"))
    assert open_profile(path).started_at == 0


def test_reports_say_that_the_elapsed_time_was_not_measured(project, heatline):
    assert "Elapsed    not measured" in heatline.call("report", project / "py-spy.json").stdout
    report = json.loads(heatline.call("report", project / "py-spy.json", "--json").stdout)
    assert (report["wall_s"], report["processes"][0]["ended_s"], report["cpu_s"]) == (None, None, pytest.approx(1.92))


@pytest.mark.parametrize("tool", TOOLS[1:])
def test_figures_are_not_put_on_a_file_that_no_longer_fits(project, tool):
    (project / "program.py").write_text("\n" * 40 + (RECORDED / "program.py.txt").read_text())
    profile = open_profile(project / f"{tool}.json")
    assert profile.sources == {}
    assert "No source that fits" in profile.warnings[-1]


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_went_through_windows_gives_the_same(project, tool, encoding):
    path = project / f"{tool}.json"
    expected = rows(path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding=encoding, newline="\r\n")
    assert rows(path) == expected


def test_a_whole_number_may_have_a_point(project):
    path = project / "py-spy.json"
    expected = rows(path)
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=float)))
    assert rows(path) == expected


@pytest.mark.parametrize(
    ("tool", "damage", "words"),
    [
        ("scalene", lambda text: text[:-100], "damaged or truncated"),
        ("scalene", lambda text: "{}", "too short"),
        ("scalene", lambda text: text.replace('"elapsed_time_sec":', '"elapsed_time_sec":-'), "damaged"),
        ("py-spy", lambda text: text.replace("[[1,0]", "[[1,99]"), "names no frame"),
        ("py-spy", lambda text: text.replace('"seconds"', '"bytes"'), "unit 'bytes'"),
        ("py-spy", lambda text: '{"profiles":' + "[" * 100_000, "nested too deeply"),
        ("pyinstrument", lambda text: text.replace('"O"', '"C"'), "not the innermost"),
        ("pyinstrument", lambda text: '{"name": "a package"}', "not a Heatline profile"),
    ],
)
def test_a_damaged_file_is_refused_with_the_reason(project, tool, damage, words):
    path = project / f"{tool}.json"
    path.write_text(damage(path.read_text()))
    with pytest.raises(HeatlineError, match=words):
        open_profile(path)
