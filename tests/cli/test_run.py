"""`heatline run`: what it passes through, and what it says to bad input."""

import os
import pty
import signal
import subprocess
import sys
import zlib

import pytest

from support.running import COMMAND, assert_refused, cpu, eventually

HOT = "for i in range(4_000_000): i & 3"


def test_input_output_arguments_and_status_pass_through(heatline):
    script = heatline.write("import sys; print(sys.argv[1:], input()); print('oops', file=sys.stderr); sys.exit(5)")
    arguments = ["--", "-o", "--help", "--pro", "", "two words", "-m", "数据"]
    done = heatline.call("run", "-q", script, *arguments, input="typed\n")
    assert (done.returncode, done.stdout, done.stderr) == (5, f"{arguments} typed\n", "oops\n")


def test_the_default_profile_is_in_a_folder_that_git_ignores(heatline):
    done = heatline.call("run", heatline.write("import os; print(os.listdir())", "job.py").name)
    assert done.stdout == "['job.py']\n"
    assert "Saved as .heatline/job.heatline" in done.stderr
    assert (heatline.folder / ".heatline/.gitignore").read_text() == "*\n"


def test_a_module(heatline):
    path = heatline.write(f"import sys; print(__name__, sys.argv[1:])\n{HOT}", "package/tool.py")
    done = heatline.call("run", "-q", "-o", heatline.output, "-m", "package.tool", "-q")
    assert done.stdout == "__main__ ['-q']\n"
    hottest = max(heatline.report()["lines"], key=cpu)
    assert (hottest["file"], hottest["line"]) == (str(path), 2)


def test_code_on_the_command_line(heatline):
    code = f"def work():\n    {HOT}\nwork()\nexec('def other():\\n\\n\\n\\n\\n {HOT}'); other()"
    heatline.call("run", "-q", "-o", heatline.output, "-c", code)
    hot = {(row["file"], row["line"]) for row in heatline.report()["lines"] if cpu(row) > 0.03}
    assert hot == {("<command>", 2), ("<command>", 4)}


def test_the_active_environment_is_the_default_interpreter(heatline):
    environment = heatline.folder / "env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    heatline.environment["VIRTUAL_ENV"] = str(environment)
    assert heatline.call("run", "-q", "-c", "import sys; print(sys.prefix)").stdout == f"{environment}\n"


def test_ctrl_c_in_a_terminal_reaches_the_program_once_and_gives_the_profile_so_far(heatline):
    script = heatline.write(f"""
        import time
        {HOT}
        try:
            open("ready", "w").close()
            time.sleep(60)
        finally:
            time.sleep(0.5)
            open("cleaned up", "w").close()
    """)
    keyboard, terminal = pty.openpty()
    with heatline.start(script, preexec_fn=lambda: os.login_tty(terminal)) as owner:
        eventually((heatline.folder / "ready").exists, "the program's start")
        os.write(keyboard, b"\x03")
        assert owner.wait(60) == -signal.SIGINT
    os.close(keyboard)
    os.close(terminal)
    assert (heatline.folder / "cleaned up").exists()
    report = heatline.report()
    assert "interrupted" in report["warnings"][0]
    assert max(report["lines"], key=cpu)["line"] == 2


def test_no_argument_environment_variable_or_error_message_reaches_the_profile(heatline):
    heatline.environment["API_TOKEN"] = "hunter2-env"
    source = f"import os, sys\n{HOT}\nraise ValueError(os.environ['API_TOKEN'] + sys.argv[1])"
    run = heatline.run(source, arguments=["--key=hunter2-argument"])
    assert f"uncaught ValueError in {run.script}, line 3" in run.warnings
    assert b"hunter2" not in zlib.decompress(heatline.output.read_bytes()[12:])


def test_a_syntax_error_is_pythons_own_and_the_report_names_it(heatline):
    run = heatline.assert_unchanged("x = 1\ndef broken(:\n")
    assert run.status == 1
    assert f"SyntaxError in {run.script}, line 2" in run.warnings


def test_a_program_too_short_to_measure_says_so(heatline):
    assert "too soon to measure" in heatline.run("pass").warnings


@pytest.mark.parametrize(
    ("start", "newline", "encoding"),
    [
        ("# 数据 🐍", "\r\n", "utf-8"),
        ("# 数据 🐍", "\n", "utf-8-sig"),
        ("# 数据 🐍", "\r", "utf-8"),
        ("# -*- coding: gbk -*-", "\r\n", "gbk"),
        ("\f# a\fb\x1c\u2028", "\n", "utf-8"),
    ],
)
def test_files_as_people_save_them(heatline, start, newline, encoding):
    script = heatline.folder / "我的 项目 🐍" / "脚本 1.py"
    script.parent.mkdir()
    script.write_bytes(newline.join([start, "\f", "def 计算():", f"    {HOT}  # 热点", "计算()", ""]).encode(encoding))
    run = heatline.run(script)
    hottest = max(run.report["lines"], key=cpu)
    assert (hottest["file"], hottest["line"], hottest["text"]) == (str(script), 4, f"    {HOT}  # 热点")
    assert run.function("计算")["line"] == 3


def test_a_path_that_is_not_utf_8(heatline):
    script = heatline.folder / os.fsdecode(b"\xca\xfd.py")
    script.write_text(HOT)
    assert cpu(max(heatline.run(script).report["lines"], key=cpu)) > 0.03


def test_the_profile_holds_the_text_that_ran_not_a_later_edit(heatline):
    run = heatline.run(f"{HOT}\nopen(__file__, 'w').write('edited')")
    assert max(run.report["lines"], key=cpu)["text"] == HOT


def test_bad_programs_and_options(heatline):
    assert_refused(heatline.call("run", "missing.py"), "no script at missing.py")
    assert_refused(heatline.call("run", "."), "without a __main__.py")
    assert_refused(heatline.call("run", "-q"), "no program")
    assert_refused(heatline.call("run", "-m"), "module name")
    assert_refused(heatline.call("run", "--fast", "x.py"), "--fast")
    assert_refused(heatline.call("run", "--root", "nowhere", "-c", ""), "no folder at nowhere")
    assert_refused(heatline.call(), "COMMAND")
    assert list(heatline.folder.iterdir()) == list(heatline.temporary.iterdir()) == []


def fake_interpreter(heatline, body):
    path = heatline.write(f"#!/bin/sh\n{body}\n", "python")
    path.chmod(0o755)
    return path


def test_bad_interpreters(heatline):
    def run_with(python):
        return heatline.call("run", "--python", python, "-c", "print('ran')")

    assert_refused(run_with("/no/python"), "no Python interpreter at /no/python")
    assert_refused(run_with(fake_interpreter(heatline, "echo broken >&2")), "not a working Python", "broken")
    pretend = f'exec {sys.executable} -c "import sys; sys.version_info = (3, 7); $3"'
    assert_refused(run_with(fake_interpreter(heatline, pretend)), "Python 3.7, which is too old", "3.8 or later")


def test_an_interpreter_that_skips_the_recorder_gets_an_explained_empty_profile(heatline):
    heatline.python = str(fake_interpreter(heatline, f'exec {sys.executable} -I "$@"'))
    run = heatline.run("print('ran')")
    assert (run.stdout, run.report["lines"], run.report["cpu_s"]) == ("ran\n", [], None)
    assert "-I, -E or -S" in run.warnings


def test_bad_outputs_are_refused_before_the_program_runs(heatline):
    script = heatline.write("print('ran')")
    assert_refused(heatline.call("run", "-o", "/proc/out.heatline", script), "cannot write the profile to /proc/out")
    assert_refused(heatline.call("run", "-o", heatline.folder, script), "it is a folder")
    assert_refused(heatline.call("run", "-o", script / "out.heatline", script), "is not a folder")
    assert_refused(heatline.call("run", "-o", script, script), "not a Heatline profile")
    assert script.read_text() == "print('ran')"


def test_a_profile_that_cannot_be_saved_after_the_run_is_rescued(heatline):
    done = heatline.call("run", "-q", "-o", "gone/out.heatline", "-c", "open('gone', 'w')")
    assert_refused(done, "cannot write the profile", "it was saved as")
    (heatline.output,) = heatline.temporary.glob("heatline-rescued-*/out.heatline")
    assert heatline.report()["exit_code"] == 0


def test_a_run_inside_a_run(heatline):
    inner = [*COMMAND, "run", "-q", "-o", "inner.heatline", "-c", HOT]
    assert heatline.run(f"import subprocess; subprocess.run({inner}, check=True)").status == 0
    heatline.output = heatline.folder / "inner.heatline"
    assert max(map(cpu, heatline.report()["lines"])) > 0.03


def test_doctor(heatline):
    healthy = heatline.call("doctor")
    assert healthy.returncode == 0
    assert [line.split()[0] for line in healthy.stdout.splitlines() if "trial run" in line] == ["ok"] * 5
    sick = heatline.call("doctor", "--python", fake_interpreter(heatline, "exit 1"))
    assert sick.returncode == 1
    assert sick.stdout.splitlines()[-1].split()[:2] == ["broken", "Interpreter"]
