"""Whole runs with the native recorder, in what each system does in its own way."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from heatline.record.process.processes import is_alive
from heatline.record.runfolder import RunFolder
from support.running import COMMAND, IS_WINDOWS, MB, assert_refused, eventually
from support.systems import KILL_SELF, windows_only

pytestmark = [pytest.mark.long] if sys.platform == "linux" else []  # other tests cover it there

HELPERS = """
import json, os, subprocess, sys, time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(range(20_000))
"""
CPU_KINDS = "python_s", "native_s", "system_s", "unsplit_s"
BASE_PYTHON = getattr(sys, "_base_executable", sys.executable)


def assert_native(report):
    assert "portable" not in report["warning_codes"], report["warnings"]
    assert not {"python-not-followed", "not-python", "bad-journal"} & set(report["warning_codes"]), report["warnings"]
    if sys.platform != "linux":
        assert not [text for text in report["warnings"] if any(word in text for word in ("/proc", "SIGURG", "seccomp"))]


def line_of(script, label):
    return next(n for n, text in enumerate(script.read_text("utf-8").split("\n"), 1) if text.endswith(f"# @{label}"))


def row_of(report, script, label):
    return next((row for row in report["lines"] if row["line"] == line_of(script, label)), {"total_s": 0})


def owned_folder(heatline):
    (folder,) = map(RunFolder, heatline.temporary.iterdir())
    return folder


@pytest.fixture(params=["base", "virtual"])
def installed(request, heatline):
    """On Windows, the python.exe of a virtual environment is a launcher."""
    heatline.python = BASE_PYTHON
    if request.param == "virtual":
        prefix = heatline.folder.parent / "my énv"
        subprocess.run([BASE_PYTHON, "-m", "venv", "--without-pip", prefix], check=True)
        heatline.python = str(prefix / ("Scripts/python.exe" if IS_WINDOWS else "bin/python"))
    return heatline


def test_children_are_followed_and_the_totals_add_up(installed):
    run = installed.run(f"""{HELPERS}
import multiprocessing
def in_pool(seconds): spin(seconds)
def in_child(): spin(0.4)
if sys.argv[1:] == ["child"]:
    in_child()
    print(os.getpid(), time.process_time())
elif __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(2) as pool: pool.map(in_pool, [0.3, 0.3])
    pid, child_s = subprocess.check_output([sys.executable, __file__, "child"]).split()
    print(json.dumps([os.getpid(), int(pid), time.process_time() + float(child_s) + 0.6]))
""")
    own_pid, child_pid, least_s = run.truth
    assert_native(run.report)
    assert run.function("in_pool")["total_s"] == pytest.approx(0.6, abs=0.15)
    assert run.function("in_child")["total_s"] == pytest.approx(0.4, abs=0.1)
    assert {each["pid"]: each["parent_pid"] for each in run.report["processes"]}[child_pid] == own_pid
    assert not [row for row in run.report["unattributed"] if row["code"] == "not-followed"]
    total_s = run.report["kernel"]["cpu_s"]
    assert (total_s is None) == ("no-cpu-total" in run.report["warning_codes"])
    if total_s is not None:
        rows = [*run.report["lines"], *run.report["packages"], *run.report["unattributed"]]
        assert total_s >= least_s - 0.05
        assert sum(row[kind] or 0 for row in rows for kind in CPU_KINDS) == pytest.approx(total_s, rel=0.02)
    assert not list(installed.temporary.iterdir())


def test_an_error_of_the_program_is_told_and_not_that_of_a_child(installed):
    run = installed.run(f"{HELPERS}\nsubprocess.run([sys.executable, '-c', '1 / 0'])\n[][0]")
    assert run.status == 1
    assert "uncaught IndexError" in run.warnings


def test_resident_size_over_time(heatline):
    run = heatline.run(f"""{HELPERS}
time.sleep(0.5)
data = b"x" * (150 << 20)  # @grows
time.sleep(1)
del data
time.sleep(1)
""")
    assert_native(run.report)
    assert run["grows"]["resident_bytes"] == pytest.approx(150 * MB, rel=0.1)
    assert 150 * MB < run.report["kernel"]["peak_resident_bytes"] < 230 * MB
    sizes = run.report["resident_timeline"]
    assert sizes[len(sizes) // 10] < 80 * MB < 150 * MB < max(sizes)
    assert sizes[-3] < 80 * MB


def test_the_clocks_of_the_owner_and_the_recorder_agree(heatline):
    run = heatline.run(f"""{HELPERS}
time.sleep(1)
subprocess.run([sys.executable, "-c", "import time; time.sleep(0.3)"])
time.sleep(1)
""")
    first, child = run.report["processes"]
    assert 0 < first["started_s"] < child["started_s"] - 1
    assert child["started_s"] + 0.25 < child["ended_s"] < first["ended_s"] - 0.9
    assert first["ended_s"] <= run.report["wall_s"]


@pytest.mark.parametrize("spelling", ["as it is", pytest.param("otherwise", marks=windows_only)])
def test_paths_with_spaces_and_other_letters(heatline, spelling):
    temporary = heatline.folder.parent / "témp 临时"
    temporary.mkdir()
    heatline.environment["HEATLINE_TMPDIR"] = str(temporary)
    module = heatline.write("def build(): return bytearray(20 << 20)  # @built", "Mön Projet/Païent 模块/Part.py")
    source = f"""{HELPERS}
folder = os.path.join(os.path.dirname(__file__), "Païent 模块")
sys.path.append(folder.lower() if {spelling == "otherwise"} else folder)
import Part
kept = Part.build()
spin(0.3)  # @spun
"""
    script = heatline.write(source, "Mön Projet/My 程序.py")
    given = "MÖN PROJET\\.\\MY 程序.PY" if spelling == "otherwise" else script
    assert heatline.start(given).communicate() == ("", "")
    report = json.loads(subprocess.check_output([*COMMAND, "report", heatline.output, "--json"]))
    assert_native(report)
    assert {row["file"] for row in report["lines"]} == {script.as_posix(), module.as_posix()}
    assert row_of(report, script, "spun")["total_s"] == pytest.approx(0.3, abs=0.1)
    assert max(row["alloc_bytes"] for row in report["lines"] if row["file"] == module.as_posix()) >= 20 * MB
    assert subprocess.run([*COMMAND, "report", heatline.output], capture_output=True).returncode == 0
    assert not list(temporary.iterdir())


def test_a_scope_is_given_with_the_systems_own_separator(heatline):
    module = heatline.write("def work(): return sum(range(5_000_000))", "package/part.py")
    run = heatline.run("import package.part; package.part.work()", "--profile-only", os.path.join("package", "part"))
    assert {row["file"] for row in run.report["lines"]} == {module.as_posix()}


def test_variables_retainers_and_marks(heatline):
    run = heatline.run(
        f"""{HELPERS}
cache = []
@profile
def leak():
    for _ in range(60):
        cache.append(bytearray(1 << 20))  # @leaks
        spin(0.03)
leak()
""",
        "--variables",
        "--retainers",
    )
    assert_native(run.report)
    assert run["leaks"]["leak_bytes"] > 40 * MB
    assert "marked with @profile" in run.report["scope"]
    assert "cache" in json.dumps(run.report["variables"])
    assert "program.cache" in json.dumps(run.report["findings"])


def test_a_killed_program_loses_nothing(installed):
    run = installed.run(f"{HELPERS}\nkept = bytearray(30 << 20)  # @kept\nspin(0.4)  # @spun\n{KILL_SELF}")
    assert run.status == 137
    assert run["spun"]["total_s"] == pytest.approx(0.4, abs=0.12)
    assert run["kept"]["peak_bytes"] == pytest.approx(30 * MB, rel=0.05)
    assert not list(installed.temporary.iterdir())


@windows_only
def test_a_crash_keeps_its_status_and_is_named(heatline):
    source = "import ctypes; ctypes.windll.kernel32.TerminateProcess(ctypes.c_void_p(-1), 0xC0000005)"
    run = heatline.run(source)
    assert run.status == 0xC0000005
    assert "crashed with an access violation" in run.warnings


def test_the_program_outlives_a_killed_owner_and_its_run_is_recovered(heatline):
    script = heatline.write(f"{HELPERS}\nprint(os.getpid(), flush=True)\ninput()\nspin(0.3)  # @later\nprint('done')")
    started = heatline.start(script, stdin=subprocess.PIPE)
    program, folder = psutil.Process(int(started.stdout.readline())), owned_folder(heatline)
    psutil.Process(folder.read_status().owner_pid).kill()
    eventually(lambda: not folder.has_owner(), "the owner was gone")
    assert started.communicate("\n") == ("done\n", "")
    family = [program.pid, json.loads((folder.path / "plan.json").read_bytes())["pid"]]
    eventually(lambda: not any(map(is_alive, family)), "the program ended")
    report = heatline.report()
    assert "recovered" in report["warning_codes"]
    assert row_of(report, script, "later")["total_s"] == pytest.approx(0.3, abs=0.1)
    assert not folder.path.exists()


def test_a_daemon_lives_on_and_a_later_run_removes_its_journal(heatline):
    daemon = heatline.write(
        """
        import os, time
        open("has-started", "w").close()
        while not os.path.exists("may-end"): time.sleep(0.05)
        open("has-ended", "w").close()
    """,
        "daemon.py",
    )
    try:
        run = heatline.run(f"""{HELPERS}
streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
print(subprocess.Popen([sys.executable, {str(daemon)!r}], **streams).pid)
while not os.path.exists("has-started"): time.sleep(0.05)
""")
    finally:
        (heatline.folder / "may-end").touch()
    eventually((heatline.folder / "has-ended").exists, "the daemon went on")
    eventually(lambda: not is_alive(run.truth), "the daemon ended")
    heatline.run("pass")
    assert not list(heatline.temporary.iterdir())


@windows_only
def test_a_child_may_leave_the_job(heatline):
    heatline.python = BASE_PYTHON
    heatline.assert_unchanged("""
        import subprocess, sys
        subprocess.run([sys.executable, "-c", "print('left')"], creationflags=subprocess.CREATE_BREAKAWAY_FROM_JOB)
    """)


def test_pause_and_resume(heatline):
    script = heatline.write(f"""{HELPERS}
def turn(): print(os.getpid(), flush=True), input()
turn()
spin(0.3), bytearray(40 << 20)  # @paused
turn()
spin(0.3)  # @resumed
""")
    owner = heatline.start(script, stdin=subprocess.PIPE)
    for command in ("pause", "resume"):
        assert heatline.call(command, owner.stdout.readline().strip()).returncode == 0
        print(file=owner.stdin, flush=True)
    assert owner.communicate() == ("", "")
    report = heatline.report()
    assert_native(report)
    assert row_of(report, script, "paused")["total_s"] < 0.05
    assert not row_of(report, script, "paused").get("alloc_bytes")
    assert row_of(report, script, "resumed")["total_s"] == pytest.approx(0.3, abs=0.1)
    assert 0.3 < report["paused_s"] < report["wall_s"] - 0.3


@pytest.mark.parametrize("action", ["stop", "kill"])
def test_a_front_end_ends_a_run(heatline, action):
    script = heatline.write(f"""{HELPERS}
spin(0.3)  # @spun
open("has-spun", "w").close()
time.sleep(100)
""")
    front_end = f"""
        import asyncio, pathlib, sys
        from heatline.record.background import BackgroundRun
        from heatline.record.options import Program, RunOptions
        options = RunOptions(program=Program("script", {str(script)!r}), python=sys.executable)
        run = BackgroundRun(options, pathlib.Path.cwd(), {{}})
        run.start_without_terminal()
        asyncio.run(run.wait(lambda status: pathlib.Path("has-spun").exists() and run.{action}()))
        run.profile_path.replace({str(heatline.output)!r})
    """
    done = heatline.run_plainly(heatline.write(front_end, "front_end.py"))
    assert done.returncode == 0, done.stderr
    report = heatline.report()
    assert_native(report)
    assert {"stop": "program-interrupted", "kill": "program-killed"}[action] in report["warning_codes"]
    assert row_of(report, script, "spun")["total_s"] == pytest.approx(0.3, abs=0.1)
    assert not list(heatline.temporary.iterdir())


def test_blocks_one_after_another_and_nested(heatline):
    script = heatline.write(f"""{HELPERS}
import heatline
with heatline.profile(quiet=True) as outer:
    spin(0.2)  # @outer
    with heatline.profile(quiet=True) as inner:
        kept = b"x" * (200 << 20)  # @inner
with heatline.profile(quiet=True) as later:
    spin(0.3)  # @later
with heatline.profile(quiet=True) as with_child:
    subprocess.run([sys.executable, "-c", "import time\\nwhile time.process_time() < 0.3: pass"])
print(json.dumps([each.as_dict() for each in (outer, inner, later, with_child)]))
""")
    done = heatline.run_plainly(script)
    assert done.stderr == ""
    outer, inner, later, with_child = json.loads(done.stdout)
    for report in (outer, inner, later):
        assert_native(report)
    assert row_of(outer, script, "outer")["total_s"] == pytest.approx(0.2, abs=0.1)
    assert row_of(inner, script, "outer")["total_s"] < 0.05  # its last sample may come late
    assert row_of(inner, script, "inner")["peak_bytes"] == pytest.approx(200 * MB, rel=0.02)
    assert inner["kernel"]["peak_resident_bytes"] > 200 * MB
    assert row_of(later, script, "later")["total_s"] == pytest.approx(0.3, abs=0.1)
    assert later["kernel"]["cpu_s"] == pytest.approx(0.3, abs=0.15)
    if IS_WINDOWS:
        assert with_child["kernel"]["cpu_s"] is None
        assert "no-cpu-total" in with_child["warning_codes"]
    else:
        assert with_child["kernel"]["cpu_s"] > 0.29
    assert not list(heatline.temporary.iterdir())


def test_a_cell_in_a_real_kernel(heatline):
    manager = pytest.importorskip("jupyter_client").KernelManager(ip="127.0.0.1")
    manager.connection_file = str(heatline.folder / "kernel.json")
    manager.start_kernel(cwd=heatline.folder, env=heatline.environment)
    client, shown = manager.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        cell = f"%%heatline -o {heatline.output.as_posix()}\nkept = bytearray(30 << 20)\nspin(0.3)"
        for code in ("%load_ext heatline", HELPERS, cell):
            reply = client.execute_interactive(code, timeout=120, output_hook=shown.append)
            assert reply["content"]["status"] == "ok", shown
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    report = heatline.report()
    assert_native(report)
    rows = {row["text"].strip(): row for row in report["lines"]}
    assert rows["kept = bytearray(30 << 20)"]["peak_bytes"] == pytest.approx(30 * MB, rel=0.05)
    assert rows["spin(0.3)"]["total_s"] == pytest.approx(0.3, abs=0.1)


def test_a_closed_pipe_ends_a_report_quietly(heatline):
    heatline.run("pass")
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "report", heatline.output], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.stderr == b""


@windows_only
@pytest.mark.parametrize(
    ("output", "reason"), [("what?.heatline", "cannot have"), ("B:/out/x.heatline", "no drive B:")]
)
def test_an_output_that_windows_cannot_write_is_refused_before_the_run(heatline, output, reason):
    assert_refused(heatline.call("run", "-o", output, "-c", "print('it ran')"), "cannot write", reason)
