"""No command destroys a file that it was not told to, or shows source to more users than could read it."""

import json
import os
import shutil
import stat
import subprocess

import pytest

from heatline.profiles import storage
from support.running import COMMAND, assert_refused

HOT = "for i in range(5_000_000): i & 3"


def profiles(folder):
    found = (folder / ".heatline").rglob("*.heatline")
    return {path.relative_to(folder / ".heatline").as_posix(): storage.load(path) for path in found}


@pytest.mark.parametrize("broken", ["def (:", "import json, no_such_module", "import sys; sys.exit('usage: …')"])
def test_a_run_that_fails_before_its_work_replaces_nothing(heatline, broken):
    heatline.call("run", "-q", heatline.write(HOT))
    good = profiles(heatline.folder)["program.heatline"]
    done = heatline.call("run", heatline.write(broken))
    assert done.returncode == 1
    assert "Saved as .heatline/failed/program.heatline" in done.stderr and "earlier profile was kept" in done.stderr
    assert profiles(heatline.folder)["program.heatline"] == good
    assert json.loads(heatline.call("report", "--json").stdout)["exit_code"] == 0


def test_nor_does_one_that_is_saved_at_intervals_while_it_imports(heatline):
    heatline.call("run", "-q", heatline.write(HOT))
    good = profiles(heatline.folder)["program.heatline"]
    heatline.write("import time; time.sleep(0.6)", "library/site-packages/slow.py")
    heatline.environment["PYTHONPATH"] = str(heatline.folder / "library/site-packages")
    heatline.call("run", "-q", "--profile-interval", "0.1", heatline.write("import slow, no_such_module"))
    assert profiles(heatline.folder)["program.heatline"] == good


def test_a_run_that_fails_after_its_work_or_after_another_failure_is_the_latest(heatline):
    for source in ("def (:", "import no_such_module", "pass", f"{HOT}\nimport no_such_module"):
        heatline.call("run", "-q", heatline.write(source))
        ((name, profile),) = profiles(heatline.folder).items()
        assert (name, *profile.sources.values()) == ("program.heatline", source)


def test_setting_up_its_own_modules_is_no_work_if_an_import_then_fails(heatline):
    heatline.call("run", "-q", heatline.write(HOT))
    heatline.write(HOT, "tables.py")
    heatline.call("run", "-q", heatline.write("import tables\nimport no_such_module"))
    assert profiles(heatline.folder)["program.heatline"].exit_code == 0


def test_waiting_in_a_library_is_work(heatline):
    for statement in ("pass", "import time; time.sleep(0.9); 1 / 0"):
        heatline.call("run", "-q", "-m", "timeit", "-n1", "-r1", statement)
    assert {name: each.exit_code for name, each in profiles(heatline.folder).items()} == {"timeit.heatline": 1}


def test_the_profile_of_a_script_that_is_gone_stays(heatline):
    heatline.call("run", "-q", heatline.write("pass", "a/main.py"))
    shutil.rmtree(heatline.folder / "a")
    heatline.call("run", "-q", heatline.write("pass", "main.py"))
    assert len(profiles(heatline.folder)) == 2


def test_programs_of_one_name_keep_a_profile_each(heatline):
    for name in ("a/main.py", "b/main.py", "c/b/main.py", "main.py"):
        heatline.write("pass", name)
    for program in ("a/main.py", "b/main.py", "c/b/main.py", "-mmain", "./b/main.py", heatline.folder / "a/main.py"):
        assert heatline.call("run", "-q", program).returncode == 0
    assert {name: profile.program for name, profile in profiles(heatline.folder).items()} == {
        "main.heatline": str(heatline.folder / "a/main.py"),
        "b.main.heatline": "./b/main.py",
        "b.main-2.heatline": "c/b/main.py",
        "main-2.heatline": "-m main",
    }


def test_so_do_runs_that_end_together(heatline):
    options = {"cwd": heatline.folder, "env": heatline.environment, "stdin": subprocess.PIPE}
    runs = [
        subprocess.Popen([*COMMAND, "run", "-q", heatline.write("input()", f"{n}/main.py")], **options) for n in "abc"
    ]
    for run in runs:
        run.stdin.write(b"\n")
        run.stdin.close()
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert len(profiles(heatline.folder)) == 3


@pytest.mark.parametrize(("transfer", "is_absolute"), [(shutil.move, True), (shutil.copytree, False)])
def test_a_project_keeps_its_names_in_another_place(heatline, transfer, is_absolute):
    heatline.write("pass", "src/main.py")
    for _ in range(2):
        heatline.call("run", "-q", heatline.folder / "src/main.py" if is_absolute else "src/main.py")
        heatline.folder = transfer(heatline.folder, heatline.folder.with_name(heatline.folder.name + "2"))
    assert list(profiles(heatline.folder)) == ["main.heatline"]


@pytest.mark.parametrize(
    ("line", "name"),
    [("run -q --json w.py", "profile.json"), ("w.py --no-browser", "profile.html"), ("view --html", "profile.html")],
)
def test_a_file_that_the_user_did_not_name_is_replaced_only_if_heatline_wrote_it(heatline, line, name):
    heatline.call("run", "-q", heatline.write("pass", "w.py"))
    text = '{"schema": 1}' if name.endswith("json") else "<!doctype html><title>Heatline</title>"
    mine = heatline.write(text, name)
    for _ in range(2):
        assert f"the report goes to {mine.stem}-2" in heatline.call(*line.split()).stderr
    assert mine.read_text() == text
    assert len(list(heatline.folder.glob("profile*"))) == 2


def test_nor_is_one_at_the_default_path_of_the_profile(heatline):
    mine = heatline.write("notes", ".heatline/w.heatline")
    assert "Saved as .heatline/work.w.heatline" in heatline.call("run", heatline.write("pass", "w.py")).stderr
    assert mine.read_text() == "notes"


@pytest.mark.parametrize(
    "line",
    [
        "merge parts -o parts/r0.heatline",
        "merge parts -o link",
        "export parts/r1.heatline --format pprof -o parts/r0.heatline",
        "export parts/r1.heatline --format pprof -o link",
        "export parts/r1.heatline --format speedscope -o copy.json",
        "report parts/r1.heatline --html copy.html",
        "run --json --outfile copy.json -c pass",
    ],
)
def test_a_profile_is_not_destroyed_by_what_is_made_from_one(heatline, line):
    heatline.call("run", "-q", "-o", "parts/r0.heatline", "-c", "sum(range(3_000_000))")
    data, names = (heatline.folder / "parts/r0.heatline").read_bytes(), ["parts/r1.heatline", "copy.json", "copy.html"]
    for name in names:
        (heatline.folder / name).write_bytes(data)
    (heatline.folder / "link").symlink_to("parts/r0.heatline")
    assert_refused(heatline.call(*line.split()), "would")
    assert {(heatline.folder / name).read_bytes() for name in (*names, "link")} == {data}


def test_a_part_that_is_itself_a_merge_is_a_part(heatline):
    for node in "01":
        heatline.call("run", "-q", "-o", f"{node}/r.heatline", "-c", "pass")
        heatline.call("merge", node, "-o", f"nodes/n{node}.heatline")
    assert_refused(heatline.call("merge", "nodes", "-o", "nodes/n0.heatline"), "would be lost")


def test_a_merge_replaces_its_own_earlier_result(heatline):
    heatline.call("run", "-q", "-o", "parts/r0.heatline", "-c", "pass")
    for _ in range(2):
        assert "profiles: 1," in heatline.call("merge", "parts", "-o", "parts/all.heatline").stdout


@pytest.mark.parametrize(
    ("closed", "mode", "expected"),
    [
        ("src/main.py", 0o644, 0o644),
        ("src/main.py", 0o600, 0o600),
        ("src/main.py", 0o640, 0o600),
        ("src/helper.py", 0o600, 0o600),
        ("src", 0o700, 0o600),
    ],
)
def test_files_that_hold_source_are_no_more_readable_than_it_is(heatline, closed, mode, expected):
    heatline.write("sum(range(3_000_000))", "src/helper.py")
    heatline.write("import helper", "src/main.py")
    (heatline.folder / "src").chmod(0o755)
    for path in heatline.folder.glob("src/*"):
        path.chmod(0o644)
    (heatline.folder / closed).chmod(mode)
    heatline.call("run", "-q", "--json", "--html", "-o", "out/a.heatline", "src/main.py", umask=0o022)
    shutil.rmtree(heatline.folder / "src")
    for line in (
        "report out/a.heatline --html out/page.html",
        "diff out/a.heatline out/a.heatline --html out/diff.html",
        "merge out/a.heatline -o out/merged.heatline",
        "export out/a.heatline --format pprof -o out/a.pb.gz",
    ):
        assert heatline.call(*line.split(), umask=0o022).returncode == 0
    written = [*heatline.folder.glob("out/*"), *heatline.folder.glob("profile.*")]
    assert [stat.S_IMODE(path.stat().st_mode) for path in written] == [expected] * 7


def test_a_file_that_the_user_has_closed_stays_closed(heatline):
    heatline.run("pass")
    os.chmod(heatline.output, 0o600)
    heatline.run("pass")
    assert stat.S_IMODE(heatline.output.stat().st_mode) == 0o600
