"""Earlier runs are kept within bounds, and compared with the shown one."""

import os
import zlib

import pytest

from heatline.analysis import history
from heatline.analysis.document import open_in_workspace
from heatline.analysis.history import History, past_runs
from heatline.errors import HeatlineError
from heatline.lsp.messages import Command, RunRequest
from heatline.profiles.model import Metric
from heatline.record import identity
from lsp.profiles import SOURCE, ProfileBuilder, in_main, typical


def run_at(second, builder, path, kept_by, request=None):
    builder.profile.started_at = second
    os.utime(builder.save(path), (second, second))
    kept_by.keep(path, request)
    return path, open_in_workspace(path)


def test_the_history_is_bounded_and_spares_other_files(script, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "MOST_RUNS", 12)
    own = typical(script).save(tmp_path / "history" / "a.baseline.heatline")
    for second in range(1, 16):
        run_at(second, typical(script), tmp_path / "a.heatline", History())
    assert [run.saved_at for run in past_runs([tmp_path])] == list(range(15, 5, -1))

    for second in range(20, 25):
        run_at(second, typical(script), tmp_path / "b.x.heatline", History())
    assert [run.name for run in past_runs([tmp_path])] == ["b.x"] * 5 + ["a"] * 7

    monkeypatch.setattr(history, "MOST_BYTES", 1)
    run_at(30, typical(script), tmp_path / "a.heatline", History())
    assert [run.saved_at for run in past_runs([tmp_path])] == [30, 24]
    assert own.exists()


def test_the_previous_run_is_of_the_same_program_and_comes_with_its_repeats(script, tmp_path):
    kept, path, plain = History(), tmp_path / "a.heatline", RunRequest(script="a.py")
    with pytest.raises(HeatlineError, match="no earlier run"):
        kept.before(*run_at(1, typical(script), path, kept, RunRequest(script="a.py", args=["--small"])))
    run_at(2, typical(script), path, kept, plain)
    run_at(3, typical(script), path, kept, plain)
    run_at(4, typical(tmp_path / "elsewhere" / script.name), path, kept, plain)
    run_at(5, typical(script), path, kept, plain)
    with open(past_runs([tmp_path])[0][0], "r+b") as damaged:
        damaged.truncate(30)

    latest = run_at(6, typical(script, "# edited\n" + SOURCE), path, kept, plain)
    assert [run.profile.started_at for run in kept.before(*latest)] == [2, 3]
    assert [run.profile.started_at for run in History().before(*latest)] == [3], "unknown arguments are no repeat"


async def test_a_comparison_shows_real_changes_inline_across_edits(editor, script, workspace):
    path = workspace / ".heatline" / "one.heatline"
    run_at(1, typical(script), path, History())
    script.write_text(source := SOURCE.replace("    crunch(table)\n", "    crunch(table)\n    # new\n"))
    later = ProfileBuilder(script, source).spend(Metric.PYTHON, 0.05, ("<module>", 16), ("main", 11), ("crunch", 6))
    later.spend(Metric.NATIVE, 7.5, ("<module>", 16), ("main", 13)).spend(
        Metric.WAIT, 1.1, ("<module>", 16), ("main", 14)
    )
    run_at(2, later.hold(92 << 20, *in_main(10)).spend(Metric.NATIVE, 0.4, *in_main(10)), path, History())
    editor.open(script)
    await editor.show(path)
    plain = await editor.execute(Command.VIEWER_DATA)

    assert await editor.execute(Command.COMPARE)
    assert await editor.trends(script) == {5: "▼ CPU time -6.0 s (120× less)", 12: "▲ CPU time +5.0 s (3.0×)"}
    assert "2 lines changed" in editor.messages[-1]
    assert [entry.place.line for entry in editor.entries("changes")[1:]] == [6, 13]
    assert "▼" in (await editor.lenses(script))[2].title
    assert "within noise" in (await editor.hover(script, 13)).value
    assert await editor.execute(Command.VIEWER_DATA) != plain

    editor.edit(script, (12, 4), (12, 4), "x")
    assert list(await editor.trends(script)) == [5]
    await editor.execute(Command.END_COMPARISON)
    assert (await editor.trends(script), editor.overview.compared) == ({}, False)

    latest, oldest = await editor.execute(Command.PAST_RUNS)
    assert (latest["isShown"], oldest["isShown"]) == (True, False)
    assert await editor.execute(Command.COMPARE, latest["path"])
    assert "No real change" in editor.messages[-1]
    await editor.show(oldest["path"])
    assert await editor.execute(Command.COMPARE) is None
    assert "no earlier run" in editor.messages[-1]


async def test_a_run_is_compared_with_the_last_that_had_its_arguments(start_editor, script, workspace):
    script.write_text("import sys, time\ntime.sleep(0.2)\nassert sys.argv[1] != 'bad'\n")
    editor = await start_editor()

    async def profile(argument, **more):
        editor.runs.clear()
        await editor.profile({"script": script.name, "args": [argument], **more})

    await profile("hunter2")
    for argument, more in (("bad", {}), ("hunter2", {"pythonArgs": ["-O"]}), ("hunter2", {"workload": "large"})):
        await profile(argument, **more)
        assert await editor.execute(Command.COMPARE) is None
        assert "with the same arguments" in editor.messages[-1]
    rows = await editor.execute(Command.PAST_RUNS)
    assert [row["arguments"] for row in rows] == ["hunter2", "-O hunter2", "bad", "hunter2"]
    assert [row["outcome"].split(" · ")[1] for row in rows[2:]] == [
        f"AssertionError in {script.name}, line 3",
        "finished",
    ]
    assert await editor.execute(Command.COMPARE, rows[2]["path"])
    assert any("different arguments" in note.label for note in editor.entries("notes"))

    await editor.close()
    editor = await start_editor()
    await profile("hunter2")
    assert await editor.execute(Command.COMPARE)
    assert not any("different arguments" in note.label for note in editor.entries("notes"))
    rows = await editor.execute(Command.PAST_RUNS)
    assert [row["arguments"][:10] for row in rows] == ["hunter2", *["(arguments"] * 3, "hunter2"]
    for file in (workspace / ".heatline").rglob("*.heatline"):
        assert b"hunter2" not in zlib.decompress(file.read_bytes()[12:])


async def test_the_previous_run_ended_alike_and_may_have_had_another_name(editor, script):
    script.write_text("import os, time\ntime.sleep(0.2)\nassert not os.environ.get('FAIL')\ntime.sleep(0.2)\n")
    await editor.profile({"script": script.name})
    editor.runs.clear()
    await editor.profile({"script": script.name, "env": {"FAIL": "1"}})
    assert await editor.execute(Command.COMPARE)
    assert "The run after failed an assertion" in editor.messages[-1][:50]

    editor.runs.clear()
    await editor.profile({"script": script.rename(script.with_name("renamed.py")).name})
    assert await editor.execute(Command.COMPARE)
    assert "assertion" not in editor.messages[-1]


def test_each_set_of_arguments_keeps_its_own_runs(script, tmp_path):
    for second, arguments_id in enumerate(["rare", *["often"] * 12], 1):
        builder = typical(script)
        builder.profile.arguments_id = arguments_id
        run_at(second, builder, tmp_path / "a.heatline", History())
    assert [run.heading.arguments_id for run in past_runs([tmp_path])] == ["often"] * 10 + ["rare"]


def test_the_id_of_arguments_cannot_be_worked_out_without_the_users_key(tmp_path, monkeypatch):
    ids = []
    for user in ("one", "two"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / user))
        assert identity.arguments_id(["a"]) is None
        ids.append(identity.new_arguments_id(["a", "b"]))
        assert identity.arguments_id(["a", "b"]) == ids[-1] != identity.arguments_id(["a b"])
    assert ids[0] != ids[1]
    assert (tmp_path / "two" / "heatline" / "arguments.key").stat().st_mode & 0o077 == 0
