"""Programs that must print the same and end the same way with Heatline as without it, and leave a profile."""

import os
import shutil
import signal
import subprocess

import pytest

from known_answers.catalogue import programs
from support.running import IS_WINDOWS, REPOSITORY
from support.systems import linux_only, needs_posix, windows_only

pytestmark = pytest.mark.everywhere

ARGUMENTS = ["--help", "-o", "two words", "", "数据"]
QUICK = ("aligned_blocks", "identity", "killed", "own_timers", "raises", "spawn_pool")
NEEDS = {
    "aligned_blocks": linux_only,
    **dict.fromkeys(("blocking_calls", "fork_while_allocating", "own_timers", "quiet_fork"), needs_posix),
    **dict.fromkeys(("windows_heap", "windows_libraries", "windows_waits"), windows_only),
}
AWKWARD_NEEDS = {
    **dict.fromkeys(("own_address_limit", "own_seccomp", "realtime_signal_to_group", "small_altstack"), linux_only),
    **dict.fromkeys(("signal_at_fork", "traced_fork"), needs_posix),
}


def observe(heatline, command):
    """The command gets a session of its own, as some programs signal their whole process group."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = heatline.environment | {"PYTHONIOENCODING": "utf-8"}  # or Windows could not print the arguments
    options = {"cwd": heatline.folder, "env": environment, "start_new_session": True}
    with subprocess.Popen(command, **options, **pipes) as process:
        try:
            stdout, stderr = process.communicate(b"typed line\n", timeout=60)
        except subprocess.TimeoutExpired:
            if IS_WINDOWS:
                subprocess.run(["taskkill", "/t", "/f", "/pid", str(process.pid)], capture_output=True)
            else:
                os.killpg(process.pid, signal.SIGKILL)
            raise
    status = 128 - process.returncode if process.returncode < 0 else process.returncode
    return {"status": status, "stdout": stdout, "stderr": stderr}


def assert_unchanged(heatline, program, wrapper=()):
    # The script's folder is not the current one, so that a mix-up of the two shows.
    (heatline.folder / "scripts").mkdir()
    script = shutil.copy(program, heatline.folder / "scripts" / program.name)
    plain = observe(heatline, [heatline.python, script, *ARGUMENTS])
    assert (b"Traceback" in plain["stderr"]) == (program.stem == "raises"), plain["stderr"].decode()
    profiled = observe(heatline, [*wrapper, *heatline.run_command(script, *ARGUMENTS)])
    assert profiled == plain, "the program behaved differently"
    rows = [row for row in heatline.report()["lines"] if row["file"] == script.as_posix()]
    if plain["status"] > 128:
        assert any(row["python_s"] or row["native_s"] for row in rows), "the time before it was killed is lost"


@pytest.mark.parametrize("program", programs("unchanged/*.py", QUICK, **NEEDS))
def test_a_program_is_unchanged(recorder, program):
    assert_unchanged(recorder, program)


@pytest.mark.long
@pytest.mark.parametrize("program", programs("awkward/*.py", **AWKWARD_NEEDS))
def test_an_awkward_program_is_unchanged(recorder, version, with_gil, program):
    if version not in ((3, 12), (3, 14)):
        pytest.skip("they are written for Python 3.12 and 3.14")
    if program.name.startswith("py314_") and version != (3, 14):
        pytest.skip("it needs Python 3.14")
    if program.stem == "signal_at_fork" and version == (3, 14):
        pytest.skip("Python 3.14 lets the handler's exception escape the `try` by chance, in a plain run too")
    assert_unchanged(recorder, program)


@pytest.mark.parametrize(
    ("afterwards", "complaint"),
    [
        ("echo more", "behaved differently"),
        ("echo more >&2", "behaved differently"),
        ("status=0", "behaved differently"),
        ('rm "$OUTPUT"', "no profile"),
        ('cp "$ANOTHER" "$OUTPUT"', "is lost"),
    ],
)
@needs_posix
def test_the_check_refuses_a_faulty_profiler(heatline, tmp_path, afterwards, complaint):
    program = tmp_path / "killed.py"
    program.write_text("import os\nsum(range(5_000_000))\nos.kill(os.getpid(), 9)\n")
    another = REPOSITORY / "tests/cli/stored/format-1.heatline"
    heatline.environment |= {"OUTPUT": str(heatline.output), "ANOTHER": str(another)}
    # The shell's own remark about a killed child must not count as the program's errors.
    script = f'exec 3>&2 2>/dev/null; (exec "$@" 2>&3 3>&-); status=$?; exec 2>&3; {afterwards}; exit $status'
    with pytest.raises(AssertionError, match=complaint):
        assert_unchanged(heatline, program, wrapper=["sh", "-c", script, "sh"])
