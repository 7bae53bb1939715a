"""A real server process profiles real programs."""

import asyncio
import os
import subprocess
import sys
import textwrap

import psutil
import pytest
from lsprotocol import types

from heatline.lsp.messages import Command
from heatline.profiles.paths import real_path
from heatline.record.handover import Handover
from heatline.record.options import Program, RunOptions
from lsp.harness import until

BUSY = """\
import time

def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        for _ in range(20): total = [n * n for n in range(1000)]

spin(0.5)
table = b"x" * 50_000_000
"""
ENDLESS = """\
import os, pathlib, time
while time.process_time() < 0.4: sum(range(100_000))
pathlib.Path("pid.tmp").write_text(str(os.getpid())); os.rename("pid.tmp", "pid")
time.sleep(600)
"""


async def start_endless(editor, script):
    """Returns the program's process once it has done its work and only sleeps."""
    script.write_text(ENDLESS)
    editor.open(script)
    await editor.execute(Command.PROFILE, str(script))
    await until((script.parent / "pid").exists)
    return psutil.Process(int((script.parent / "pid").read_text()))


def progress(editor):
    return [report for reports in editor.client.progress_reports.values() for report in reports]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("header", "encoding", "line_end"),
    [("# 😀\n\f\n", "utf-8-sig", "\r\n"), ("# coding: gbk\n# 中文\n", "gbk", "\n")],
    ids=["BOM, CRLF, emoji and form feed", "GBK"],
)
async def test_a_run_puts_figures_on_its_lines(editor, script, run_folders, header, encoding, line_end):
    text = (header + BUSY).replace("\n", line_end)
    script.write_bytes(text.encode(encoding))
    editor.open(script, text)
    await editor.profile(str(script))

    labels = await editor.labels(script)
    assert "Python" in labels[7]
    assert labels[10].endswith("48 MB")
    assert not any(line.stale for line in editor.heat[script.as_uri()].lines)
    assert {4, 6} <= (await editor.lenses(script)).keys()
    assert (progress(editor)[0].cancellable, progress(editor)[-1].kind) == (True, "end")
    assert (script.parent / ".heatline" / f"{script.stem}.heatline").exists()
    assert list(run_folders.iterdir()) == []


async def test_a_prepared_run_passes_input_arguments_and_environment_untouched(editor, workspace):
    (workspace / "sub").mkdir()
    (workspace / "sub" / "msgspec.py").write_text("raise SystemExit('this shadowed a module of the profiler')")
    (workspace / "sub" / "echo.py").write_text(
        "import os, sys\nprint(input(), sys.argv[1:], os.environ['TOKEN'], os.path.basename(os.getcwd()))"
    )
    request = {
        "module": "echo",
        "args": ["--cpu-only", "${file} s3cret", "-o"],
        "cwd": "sub",
        "env": {"TOKEN": "s3cret", "PYTHONPATH": str(workspace / "sub")},
        "python": sys.executable,
    }
    prepared = await editor.execute(Command.PREPARE_RUN, request)
    assert "s3cret" not in str(prepared)

    ran = await asyncio.to_thread(subprocess.run, prepared["command"], input="typed\n", capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("typed ['--cpu-only', '${file} s3cret', '-o'] s3cret sub\n", "")
    await editor.run_end()
    assert editor.overview.headline.startswith("-m echo")
    assert "this run is over" in subprocess.run(prepared["command"], capture_output=True, text=True).stderr


async def test_scope_and_cpu_only_reach_the_profiler(editor, workspace, script):
    (workspace / "helper.py").write_text(BUSY)
    script.write_text("import helper\nhelper.spin(0.3)\n")
    await editor.profile({"script": script.name, "cpuOnly": True, "profileExclude": ["helper.py"]})
    assert {entry.place.file for entry in editor.entries("lines")} == {real_path(script)}
    assert not next(metric for metric in editor.overview.metrics if metric.id == "peakMemory").measured


@pytest.mark.parametrize("how", ["command", "progress"])
async def test_stopping_gives_the_profile_so_far(editor, script, how):
    program = await start_endless(editor, script)
    await until(lambda: editor.overview and editor.overview.live)
    await editor.execute(Command.PROFILE, str(script))
    assert "still being profiled" in editor.messages[-1]

    if how == "command":
        await editor.execute(Command.STOP)
    else:
        [token] = editor.client.progress_reports
        editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token))
    await editor.run_end()
    assert "native" in (await editor.labels(script))[1]
    assert has_ended(program)


async def start_slow_to_stop(editor, script, seconds):
    saving = f"time.sleep({seconds}); pathlib.Path('checkpoint').write_text('whole')"
    worker = f"import subprocess; subprocess.Popen(['sleep', '{seconds}'], start_new_session=True)\n"
    script.write_text(f"{worker}try:\n{textwrap.indent(ENDLESS, '    ')}finally:\n    {saving}\n")
    await editor.execute(Command.PROFILE, str(script))
    await until(script.with_name("pid").exists)
    return psutil.Process(int(script.with_name("pid").read_text()))


async def test_stop_lets_the_program_save_for_as_long_as_it_needs(editor, script):
    await start_slow_to_stop(editor, script, 6)
    await editor.execute(Command.STOP)
    assert script.with_name("checkpoint").read_text() == "whole"
    assert [run.stopping for run in editor.runs] == [False, True, False]
    assert "may be saving its work" in editor.questions[0]
    editor.answers.append("Kill It")  # too late
    await until(lambda: not editor.answers)
    await editor.lenses(script)
    assert "was interrupted" in editor.messages[-1]


@pytest.mark.parametrize("how", ["command", "answer"])
async def test_killing_is_the_users_choice_and_is_reported_as_that(editor, script, how):
    program = await start_slow_to_stop(editor, script, 600)
    (worker,) = program.children()
    editor.answers += ["Kill It"] * (how == "answer")
    await editor.execute(Command.KILL if how == "command" else Command.STOP)
    assert has_ended(program) and await until(lambda: has_ended(worker))
    assert "You killed the program" in editor.messages[-1]
    assert "memory" not in editor.messages[-1]


async def test_runs_that_fail_at_once_replace_nothing_and_are_no_baseline(editor, workspace, script):
    editor.open(script)
    script.write_text(BUSY)
    await editor.profile(str(script))
    good = (workspace / ".heatline" / f"{script.stem}.heatline").read_bytes()
    for broken in ("def (:\n", "import no_such_module\n"):
        script.write_text(broken)
        await editor.profile(str(script))
        assert "earlier profile is kept" in editor.messages[-1]
    assert "ModuleNotFoundError" in editor.messages[-1]
    assert (workspace / ".heatline" / f"{script.stem}.heatline").read_bytes() == good
    assert editor.entries("lines")
    assert [path.read_bytes() for path in workspace.glob(".heatline/history/*")] == [good]


async def test_a_first_run_that_fails_at_once_stays_out_of_the_history(editor, workspace, script):
    for source in ("import no_such_module\n", BUSY):
        script.write_text(source)
        await editor.profile(str(script))
    await editor.execute(Command.COMPARE, None)
    assert "no earlier run" in editor.messages[-1]


async def test_scripts_of_one_name_keep_a_profile_each(editor, workspace):
    for folder in ("a", "b", "a"):
        (workspace / folder).mkdir(exist_ok=True)
        (workspace / folder / "main.py").write_text("sum(range(3_000_000))\n")
        await editor.profile(str(workspace / folder / "main.py"))
        assert {entry.place.file for entry in editor.entries("lines")} == {real_path(workspace / folder / "main.py")}
    assert sorted(path.name for path in workspace.glob(".heatline/*.heatline")) == ["b.main.heatline", "main.heatline"]


async def test_a_server_that_leaves_stops_its_program(editor, script):
    program = await start_endless(editor, script)
    await editor.close()
    assert await until(lambda: has_ended(program))


async def test_the_profile_is_recovered_if_profiler_and_program_are_killed(editor, script, run_folders):
    program = await start_endless(editor, script)
    await until(lambda: any(report.kind == "report" for report in progress(editor)))
    owner = program.parent()
    owner.suspend()
    await until(lambda: owner.status() == psutil.STATUS_STOPPED)
    program.kill()
    await until(lambda: has_ended(program))
    owner.kill()
    await editor.run_end()
    assert "native" in (await editor.labels(script))[1]
    assert list(run_folders.iterdir()) == []


async def test_a_program_that_outlives_its_profiler_is_reported(editor, script):
    program = await start_endless(editor, script)
    await until(lambda: any(report.kind == "report" for report in progress(editor)))
    program.parent().kill()
    try:
        await editor.run_end()
    finally:
        program.kill()
    assert "is still running" in editor.messages[-1]


async def test_a_command_that_never_starts_ends_the_run(editor, script, run_folders):
    prepared = await editor.execute(Command.PREPARE_RUN, {"script": str(script)})
    await editor.execute(Command.RUN_EXITED, prepared["runId"])
    await editor.run_end()
    assert "did not start" in editor.messages.pop()

    await editor.execute(Command.PREPARE_RUN, {"script": str(script)})
    await editor.execute(Command.STOP)
    assert (editor.runs[-1].running, len(editor.messages)) == (False, 1)
    assert list(run_folders.iterdir()) == []


async def test_bad_input_gets_a_message_that_names_the_cause(editor, workspace, script):
    (workspace / "broken.py").write_text("def (:\n")
    (workspace / "raises.py").write_text("{}['key']\n")
    for request, cause in (
        ({"script": "missing.py"}, "missing.py"),
        ({"script": "broken.py"}, "SyntaxError"),
        ({"script": "raises.py"}, "KeyError"),
        ({"script": script.name, "python": "/bin/true"}, "/bin/true"),
        ({"script": script.name, "cwd": "nowhere"}, "nowhere does not exist"),
        ({}, "either a script or a module"),
    ):
        editor.client.messages.clear()
        await editor.profile(request)
        assert cause in editor.messages[-1]
    assert "KeyError" in (workspace / ".heatline" / "raises.out").read_text()
    assert (workspace / ".heatline" / "raises.out").stat().st_mode & 0o077 == 0


async def test_an_unwritable_output_is_named(editor, workspace, script):
    (workspace / ".heatline").write_text("")
    prepared = await editor.execute(Command.PREPARE_RUN, {"script": str(script)})
    subprocess.run(prepared["command"], capture_output=True)
    await editor.run_end()
    assert "cannot write the profile" in editor.messages[-1]


async def test_the_largest_variables_are_in_hovers_and_in_the_overview(editor, script):
    script.write_text("import sys\ntable = bytes(30 << 20)\n")
    editor.open(script)
    await editor.profile({"script": str(script), "variables": True})
    editor.edit(script, (0, 0), (0, 0), "\n")
    assert "| table | &emsp;30&nbsp;MB | &emsp;bytes |" in (await editor.hover(script, 2)).value
    largest = editor.entries("variables")[0]
    assert (largest.label, largest.description) == ("30 MB  table", f"bytes · {script.name}:3")


async def test_a_run_gets_the_interpreters_options_and_loses_the_variables_that_are_taken_away(
    start_editor, script, monkeypatch
):
    monkeypatch.setenv("UNWANTED", "inherited")
    script.write_text("import os, sys\nprint(__debug__, sys._xoptions, sys.argv[1:], os.environ.get('UNWANTED'))")
    editor = await start_editor()
    await editor.profile(
        {"script": script.name, "pythonArgs": ["-O", "-X", "a=b"], "args": ["-O"], "env": {"UNWANTED": None}}
    )
    assert "False {'a': 'b'} ['-O'] None" in (script.parent / ".heatline" / f"{script.stem}.out").read_text()


def test_conda_for_windows_has_its_interpreter_in_the_prefix_and_needs_its_libraries_on_path(tmp_path):
    (tmp_path / "conda-meta").mkdir()
    (python := tmp_path / "python.exe").touch()
    options = RunOptions(program=Program("script", "a.py"), python=str(python))
    folders = Handover(options, str(tmp_path), {"PATH": "inherited"}).program_environment()["PATH"].split(os.pathsep)
    assert (folders[0], folders[-1]) == (str(tmp_path), "inherited")
    assert {str(tmp_path / "Library" / "bin"), str(tmp_path / "Scripts")} < set(folders)
