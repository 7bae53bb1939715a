"""Scalene's command lines with the name swapped, and options that are kept in a file."""

import json
import os
import re
import subprocess

import msgspec
import pytest

from heatline import cli
from heatline.errors import HeatlineError
from heatline.record import handover
from heatline.record.options import Program, RunOptions
from support.running import COMMAND, TIMEOUT_S, assert_refused

PROGRAM = """
    import sys, time
    print(sys.argv[1:])
    for i in range(6_000_000): i & 3
    for i in range(600_000): i & 7
    time.sleep(0.1)
"""


@pytest.fixture
def call(heatline):
    heatline.write(PROGRAM, "prog.py")

    def call(line):
        done = heatline.call(*line.split())
        assert done.returncode == 0, done.stderr
        return done

    return call


def read(heatline, name):
    return (heatline.folder / name).read_text()


def test_the_old_style_opens_a_page(heatline, call):
    heatline.environment["BROWSER"] = "sh -c 'echo %s >opened'"
    assert call("prog.py --- --cpu x").stdout == "['--cpu', 'x']\n"
    assert read(heatline, "profile.html").lower().startswith("<!doctype html>")
    assert read(heatline, "opened").strip() == (heatline.folder / "profile.html").as_uri()


def test_the_old_style_with_flags_on_both_sides_of_the_script(heatline, call):
    done = call("--cpu --use-virtual-time --cpu-sampling-rate 0.04 prog.py --outfile out.json --- a")
    assert done.stdout == "['a']\n"
    totals = json.loads(read(heatline, "out.json"))["totals"]
    assert totals["alloc_bytes"] is totals["wait_s"] is None
    assert 1 <= totals["samples"]["cpu"] <= (totals["python_s"] + totals["native_s"] + totals["system_s"]) / 0.04 + 3


def test_the_text_report_obeys_the_threshold_and_the_width(heatline, call):
    done = call("--cli --reduced-profile --cpu-percent-threshold 45 --column-width 70 --outfile r.txt prog.py")
    lines = read(heatline, "r.txt").splitlines()
    assert max(map(len, lines)) <= 70
    assert re.findall(r"^prog\.py:(\d+)", "\n".join(lines), re.MULTILINE) == ["3"]
    assert done.stderr == "Wrote r.txt\n"


def test_the_new_style_runs_and_then_views(heatline, call):
    done = call("run --memory --stacks --pid 5 --disable-jit -q prog.py --- --- b")
    assert done.stdout == "['---', 'b']\n"
    assert re.findall(r"heatline: (\S+) has no meaning here: ", done.stderr) == ["--disable-jit", "--pid"]
    assert "i & 3" in call("view --cli -r").stdout
    call("view --standalone .heatline/prog.heatline")
    assert (heatline.folder / "profile.html").exists()


def test_a_separator_further_on_is_the_programs(call):
    assert call("run -q prog.py a --- b").stdout == "['a', '---', 'b']\n"


@pytest.fixture
def parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: cli._parse(line.split())


@pytest.mark.parametrize(
    ("line", "target", "arguments"),
    [
        ("prog.py in.csv --json -o x --root y --profile-only lib", "prog.py", "in.csv -o x --root y"),
        ("prog.py a --json --- --cli", "prog.py", "a --cli"),
        ("--json --- -m pytest --cli", "pytest", "--cli"),
        ("run --json --- prog.py --cli", "prog.py", "--cli"),
    ],
)
def test_scalenes_flags_are_taken_where_scalene_takes_them(parse, line, target, arguments):
    options = parse(line)
    assert (options.reports.json, options.reports.cli) == (True, False)
    assert (options.run.program.target, options.run.program.arguments) == (target, tuple(arguments.split()))


def test_view_without_a_file_takes_the_latest_run(parse, tmp_path):
    assert parse("view").file is None
    (tmp_path / ".heatline").mkdir()
    (tmp_path / ".heatline/prog.heatline").touch()
    for line in ("view", "view --no-browser --port 80", "view --cli --profile-all", "view --json", "report"):
        assert parse(line).file.name == "prog.heatline"
    assert parse("--viewer").file is None


@pytest.mark.parametrize(
    ("line", "reports", "profile"),
    [
        ("run --json -o a.json", {"json": "a.json"}, None),
        ("--web -o a.html", {"html": "a.html"}, None),
        ("--cli -o a.txt", {"cli": "a.txt"}, None),
        ("-q -o a.json", {"json": "a.json"}, None),
        ("run -o a.json", {}, "a.json"),
        ("run --json -o a.heatline", {"json": None}, "a.heatline"),
    ],
)
def test_the_short_outfile_names_a_report_that_it_fits(parse, line, reports, profile):
    options = parse(f"{line} prog.py")
    assert {form: path and path.name for form, path in options.reports.files().items()} == reports
    assert options.run.output == profile


def test_a_dash_is_standard_output(heatline):
    done = heatline.call("--json", "--outfile", "-", "-c", "pass")
    assert json.loads(done.stdout)["exit_code"] == 0
    assert not (heatline.folder / "-").exists()


def test_a_closed_pipe_costs_neither_the_files_nor_the_exit_status(heatline):
    heatline.write("raise SystemExit(7)", "prog.py")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        options = {"cwd": heatline.folder, "env": heatline.environment, "timeout": TIMEOUT_S}
        assert subprocess.call([*COMMAND, "--json", "--html", "prog.py"], stderr=pipe, **options) == 7
        assert subprocess.call([*COMMAND, "report"], stdout=pipe, **options) == 141
    assert json.loads(read(heatline, "profile.json"))["exit_code"] == 7
    assert read(heatline, "profile.html")


def test_the_outfile_goes_to_the_form_that_it_fits(parse):
    files = parse("--json --html --outfile page.html prog.py").reports.files()
    assert {form: path and path.name for form, path in files.items()} == {"json": None, "html": "page.html"}


@pytest.mark.parametrize("heading", ["[tool.heatline]", '[tool."Heatline"]', "[ tool . heatline ]"])
def test_a_flag_takes_back_what_the_settings_say_against_it(parse, tmp_path, heading):
    settings = "memory = true\ngpu = true\nweb = true\nprofile-only = ['a']"
    (tmp_path / "pyproject.toml").write_text(f"{heading}\n{settings}")
    kept, changed = parse("run p.py"), parse("run --cpu-only --no-gpu --json --profile-only b p.py")
    facts = [(each.run.cpu_only, each.run.no_gpu, each.reports.web, each.run.profile_only) for each in (kept, changed)]
    assert facts == [(False, False, True, ("a",)), (True, True, False, ("b",))]


def test_settings_are_read_leniently(parse, tmp_path):
    lines = ["CPU_Only = true", "profile-only = 'a, b'", "profile-exclude = 2024", "trace-after = '2'", "off = true"]
    (tmp_path / "pyproject.toml").write_text("\n".join(["[tool.heatline]", "program-path = 'src'", *lines]))
    run = parse("run --on p.py").run
    assert (run.cpu_only, run.profile_only, run.profile_exclude) == (True, ("a", "b"), ("2024",))
    assert (run.trace_after, run.root, run.off) == (2, str(tmp_path / "src"), False)


def test_a_setting_may_be_false_or_a_list_of_one(parse, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.heatline]\nprofile-interval = false\nroot = ['src']")
    run = parse("run p.py").run
    assert (run.profile_interval, run.root) == (None, str(tmp_path / "src"))


def test_a_front_ends_options_count_over_the_projects(parse, tmp_path, monkeypatch):
    monkeypatch.setenv("PWD", "/")
    (tmp_path / "pyproject.toml").write_text("[tool.heatline]\nmemory = true\nmarks = true\nweb = true")
    program = Program("script", "p.py", ("---", "secret"))
    given = handover.Handover(RunOptions(program=program, cpu_only=True), str(tmp_path))
    (tmp_path / handover.FILE).write_bytes(msgspec.json.encode(given))
    parsed = parse("run --run-folder .")
    assert parsed.run == RunOptions(program=program, cpu_only=True, no_gpu=False, marks=True)
    assert (parsed.reports.files(), (tmp_path / handover.FILE).exists(), os.environ["PWD"]) == (
        {},
        False,
        str(tmp_path),
    )


def test_settings_that_would_be_ignored_or_misread(parse, tmp_path):
    (tmp_path / "a.yaml").write_text("memory: no", encoding="utf-16")
    (tmp_path / "b.yaml").write_text("output: 2024-13-45")
    assert parse("run -c a.yaml p.py").run.cpu_only
    with pytest.raises(HeatlineError, match="not valid YAML"):
        parse("run -c b.yaml p.py")
    with pytest.raises(HeatlineError, match=r"cannot read missing\.yaml"):
        parse("run -c missing.yaml p.py")
    (tmp_path / "pyproject.toml").write_text("[tool.heatline]\nquiet = true", encoding="utf-16")
    with pytest.raises(HeatlineError, match="in UTF-8"):
        parse("run p.py")
    (tmp_path / "pyproject.toml").write_text("[tool.heatline]\nconfig = 'a.yaml'")
    with pytest.raises(HeatlineError, match="only for the command line"):
        parse("run p.py")


def test_a_report_never_replaces_other_work(heatline, call):
    assert_refused(heatline.call("--json", "--outfile", "prog.py", "prog.py"), "prog.py exists")
    assert_refused(heatline.call("--html", "--outfile", ".", "prog.py"), "is a folder")
    assert_refused(heatline.call("view", "--cli"), "no profile in .heatline")
    assert_refused(heatline.call("--cpu-sampling-rate", "0", "prog.py"), "not from 0.001")


def test_the_command_line_counts_over_yaml_and_that_over_pyproject(heatline, call):
    project = '\ufeff[tool.heatline]\r\ncpu-only = true\r\noutput = "kept.heatline"\r\nprofile_exclude = ["zzz"]\r\n'
    (heatline.folder / "pyproject.toml").write_bytes(project.encode())
    heatline.write("output: from-yaml.heatline\nasync: false\non: true", "scalene.yaml")
    heatline.write("", "jobs/empty.py")

    def report_of(line, name):
        call(line)
        return json.loads(call(f"report --json {name}").stdout)

    report = report_of("run jobs/empty.py", "kept.heatline")
    assert (report["totals"]["alloc_bytes"], "zzz" in report["scope"]) == (None, True)
    totals = report_of("run -c scalene.yaml --memory jobs/empty.py", "from-yaml.heatline")["totals"]
    assert totals["alloc_bytes"] is not None
    assert totals["await_s"] is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[tool.heatline]\nfast = true", "--fast"),
        ("[tool.heatline]\nprofile-interval = -1", "above 0"),
        ("[tool.heatline]\nroot = {a = 1}", "root in"),
        ("[tool.heatline]\nrecorder = 'fast'", "recorder in"),
        ("[tool.heatline]\nprogram = 'other.py'", "--program"),
        ("[tool.heatline\n", "not valid TOML"),
    ],
)
def test_bad_settings_name_their_file(heatline, text, words):
    heatline.write(text, "pyproject.toml")
    assert_refused(heatline.call("run", "-c", "print('ran')"), "pyproject.toml", words)


def test_a_broken_pyproject_without_settings_is_left_alone(heatline):
    heatline.write("[broken", "pyproject.toml")
    assert heatline.run("print('ran')").stdout == "ran\n"


@pytest.mark.parametrize(("threshold", "listed"), [(0, {"2", "3"}), (20, {"3"})])
def test_the_malloc_threshold_hides_lines_that_allocate_seldom(heatline, threshold, listed):
    heatline.write("import time\nonce = bytes(40 << 20)\noften = [bytes(1 << 20) for _ in range(40)]\n", "prog.py")
    heatline.write(read(heatline, "prog.py") + "while time.process_time() < 1.5: pass\n", "prog.py")
    done = heatline.call("run", "--malloc-threshold", threshold, "--cpu-percent-threshold", 4, "prog.py")
    assert set(re.findall(r"^prog\.py:(\d+)", done.stderr, re.MULTILINE)) == {*listed, "4"}
