"""Earlier runs are kept within bounds, and compared with the shown one."""

import os

import pytest

from heatline.analysis import history
from heatline.analysis.document import open_in_workspace
from heatline.analysis.history import History, past_runs
from heatline.errors import HeatlineError
from heatline.lsp.messages import Command, RunRequest
from heatline.profiles.model import Metric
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
    assert [saved_at for _, _, saved_at in past_runs([tmp_path])] == list(range(15, 5, -1))

    for second in range(20, 25):
        run_at(second, typical(script), tmp_path / "b.x.heatline", History())
    assert [name for _, name, _ in past_runs([tmp_path])] == ["b.x"] * 5 + ["a"] * 7

    monkeypatch.setattr(history, "MOST_BYTES", 1)
    run_at(30, typical(script), tmp_path / "a.heatline", History())
    assert [saved_at for _, _, saved_at in past_runs([tmp_path])] == [30, 24]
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
    assert await editor.execute(Command.COMPARE, latest["path"])
    assert "No real change" in editor.messages[-1]
    await editor.show(oldest["path"])
    assert await editor.execute(Command.COMPARE) is None
    assert "no earlier run" in editor.messages[-1]
