"""Whatever happens to the run's owner, every command finds the run."""

import json
import stat
import subprocess
import sys

import psutil
import pytest

from support.running import COMMAND, assert_refused, cpu, eventually

HOT = "for i in range(5_000_000): i & 3"
WAITING = f"import os, sys\n{HOT}\nprint(os.getpid(), flush=True); sys.stdin.read()\n"

# The real command, in which the first call of the named function raises. Without a name, it lists the functions.
FAILING_OWNER = """
import os, sys
from heatline import cli
from heatline.record.session import Session

wanted, log = sys.argv.pop(1), open(sys.argv.pop(1), "w", buffering=1)
seen = set()

def fail_at_step(frame, event, _):
    name = f"{frame.f_globals['__name__']}:{frame.f_code.co_qualname}"
    if event == "call" and name.startswith(("heatline.record.", "heatline.profiles.")) and "<" not in name:
        if name == wanted:
            print(name, file=log)
            raise RuntimeError("injected")
        if not wanted and name not in seen:
            seen.add(name)
            print(name, file=log)

def follow(*arguments, original=Session._follow):
    sys.setprofile(fail_at_step)
    return original(*arguments)

def give(*_):
    sys.setprofile(None)

from heatline.cli.run_reports import Reports
Session._follow, Reports.give = follow, give
sys.exit(cli.main())
"""


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def kill_a_run(heatline, *options):
    command = [*COMMAND, "run", "-q", *options, heatline.write(WAITING)]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=heatline.folder, env=heatline.environment, **pipes) as owner:
        program = psutil.Process(int(owner.stdout.readline()))
        owner.kill()
    eventually(lambda: has_ended(program), "the program's end")


def test_the_journals_stay_for_as_long_as_the_program_writes_them(recorder):
    with recorder.start(recorder.write(WAITING), stdin=subprocess.PIPE) as owner:
        program = psutil.Process(int(owner.stdout.readline()))
        (folder,) = recorder.temporary.glob("heatline-run-*")
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert [stat.S_IMODE(path.stat().st_mode) for path in folder.glob("*.journal")] == [0o600]
        owner.kill()
        owner.wait()
        assert "was stopped before" in recorder.report()["warnings"][0]
        assert folder.exists()
    eventually(lambda: has_ended(program), "the program's end")
    report = recorder.report()
    assert report["exit_code"] is None
    assert max(map(cpu, report["lines"])) > 0.05
    assert not folder.exists()
    assert recorder.report() == report


@pytest.mark.parametrize(
    ("line", "sign"),
    [
        ("report", "was stopped before"),
        ("report .heatline/program.heatline", "was stopped before"),
        ("export .heatline/program.heatline --format collapsed -o -", "program.py:2"),
        ("diff earlier.heatline .heatline/program.heatline --json", "i & 3"),
        ("diff earlier.heatline .heatline --json", "i & 3"),
        ("merge .heatline -o merged.heatline", "was stopped before"),
    ],
)
def test_every_command_takes_the_killed_run_and_not_the_one_before(heatline, line, sign):
    heatline.call("run", "-q", heatline.write("sum(range(3_000_000))"))
    (heatline.folder / "earlier.heatline").write_bytes((heatline.folder / ".heatline/program.heatline").read_bytes())
    kill_a_run(heatline)
    done = heatline.call(*line.split())
    assert done.returncode == 0, done.stderr
    assert sign in " ".join((done.stdout + done.stderr).split())
    assert list(heatline.temporary.iterdir()) == []


def test_a_killed_first_run_is_found_but_is_not_newer_than_a_later_one(heatline):
    kill_a_run(heatline)
    heatline.call("run", "-q", "-o", ".heatline/later.heatline", heatline.write("pass", "later.py"))
    assert json.loads(heatline.call("report", "--json").stdout)["program"].endswith("later.py")
    assert (heatline.folder / ".heatline/program.heatline").exists()


def test_a_run_that_fails_at_once_does_not_bury_a_killed_one(heatline):
    kill_a_run(heatline)
    heatline.call("run", "-q", heatline.write("def (:"))
    assert max(json.loads(heatline.call("report", "--json").stdout)["lines"], key=cpu)["text"] == HOT


def test_a_run_that_is_killed_in_its_imports_replaces_nothing(heatline):
    heatline.call("run", "-q", heatline.write(HOT))
    killing = "import os, time; time.sleep(0.5); os.kill(os.getppid(), 9); os.kill(os.getpid(), 9)"
    heatline.environment["PYTHONPATH"] = str(heatline.write(killing, "library/site-packages/slow.py").parent)
    heatline.call("run", "-q", heatline.write("import slow"))
    done = heatline.call("report", "--json")
    assert json.loads(done.stdout)["exit_code"] == 0
    assert "killed before it did any work" in done.stderr


def test_a_job_that_is_given_our_folder_and_deletes_it_is_told_so(heatline):
    run = heatline.run("import shutil, tempfile; shutil.rmtree(tempfile.gettempdir())")
    assert "was deleted while the program ran" in run.warnings
    assert "never started" not in run.warnings


def test_a_file_that_came_after_the_killed_run_is_left_alone(heatline):
    kill_a_run(heatline, "-o", "out.dat")
    mine = heatline.write("my own", "out.dat")
    assert_refused(heatline.call("report", mine), "not a Heatline profile")
    assert mine.read_text() == "my own"


@pytest.mark.parametrize("is_set", [True, False])
def test_a_job_may_empty_its_temporary_folder(heatline, is_set):
    del heatline.environment["HEATLINE_TMPDIR"]
    if not is_set:
        del heatline.environment["TMPDIR"]
    run = heatline.run(f"""
        import os, shutil, subprocess, sys, tempfile
        assert not os.environ["PYTHONPATH"].startswith(os.path.join(tempfile.gettempdir(), ""))
        if "TMPDIR" in os.environ:
            assert os.listdir(tempfile.gettempdir()) == []
            shutil.rmtree(tempfile.gettempdir())
        subprocess.run([sys.executable, "-c", "pass"])
        {HOT}  # @work
    """)
    assert (run.status, len(run.report["processes"]), run.warnings) == (0, 2, "")
    assert cpu(run["work"]) > 0.05


def run_failing_at(heatline, step):
    """Returns the command's result, and the steps that it logged."""
    script, log = heatline.write(f"{HOT}\nopen('ended', 'w')\nraise SystemExit(3)"), heatline.folder / "steps"
    for stale in (*heatline.folder.glob(".heatline/*.heatline"), heatline.folder / "ended"):
        stale.unlink(missing_ok=True)
    command = [sys.executable, "-c", FAILING_OWNER, step, log, "run", "-q", script]
    done = subprocess.run(command, cwd=heatline.folder, env=heatline.environment, capture_output=True, text=True)
    return done, log.read_text().split()


def assert_recoverable(heatline, step):
    done, failed = run_failing_at(heatline, step)
    assert (heatline.folder / "ended").exists(), step
    has_profile = (heatline.folder / ".heatline/program.heatline").exists()
    if not has_profile:
        assert_refused(done, "injected", "the journals are kept")
    shown = heatline.call("report", "--json")
    assert shown.returncode == 0, (step, shown.stderr)
    assert cpu(max(json.loads(shown.stdout)["lines"], key=cpu)) > 0.03, step
    return bool(failed)


@pytest.mark.parametrize(
    "step",
    [
        "heatline.record.process.descriptors:leave_to_program",
        "heatline.record.polling:Poller.__init__",
        "heatline.record.process.child:Child._pass_on_signals",
        "heatline.record.process.monitor:ProcessMonitor.poll",
        "heatline.record.journal.collect:collect",
        "heatline.record.plugins:PluginSet.amend",
        "heatline.record.destination:path_for",
        "heatline.profiles.files:write_atomically",
    ],
)
def test_an_error_at_a_main_step_of_the_owner_loses_nothing(heatline, step):
    assert assert_recoverable(heatline, step)


@pytest.mark.long
def test_an_error_in_any_function_that_the_owner_calls_loses_nothing(heatline):
    _, steps = run_failing_at(heatline, "")
    assert len(steps) > 80
    # Which periodic tasks come due depends on how long the program takes.
    assert sum(assert_recoverable(heatline, step) for step in steps) > 0.9 * len(steps)


def test_the_journals_stay_if_the_profile_can_be_saved_nowhere(heatline):
    limit = "import os, resource; resource.prlimit(os.getppid(), resource.RLIMIT_FSIZE, (100, 100))"
    done = heatline.call("run", "-q", heatline.write(f"{HOT}\n{limit}"))
    assert_refused(done, "File too large", "the journals are kept")
    assert max(json.loads(heatline.call("report", "--json").stdout)["lines"], key=cpu)["text"] == HOT
