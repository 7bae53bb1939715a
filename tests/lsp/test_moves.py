"""Figures follow a file that is closed, changed on disk, renamed or deleted."""

import time

import pytest
from lsprotocol import types

from heatline.analysis.document import open_in_workspace
from heatline.analysis.renames import find_renames
from heatline.lsp.messages import Command, Rename
from heatline.profiles.paths import real_path
from lsp.harness import until
from lsp.profiles import SOURCE, typical


@pytest.fixture
def profile(script, workspace):
    (workspace / "twin.py").write_text(SOURCE)  # it was there before the run, and so is never taken for the script
    builder = typical(script)
    builder.profile.started_at = time.time()
    time.sleep(0.05)  # file systems keep coarse times
    return builder.save(workspace / ".heatline" / "one.heatline")


def hottest(editor):
    return editor.entries("lines")[0].description


def close(editor, file):
    editor.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(file.as_uri())))


def report_change(editor, file):
    event = types.FileEvent(file.as_uri(), types.FileChangeType.Changed)
    editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))


@pytest.mark.parametrize("is_saved", [True, False])
async def test_a_closed_file_has_the_numbers_that_it_has_on_disk(editor, script, profile, is_saved):
    editor.open(script)
    await editor.show(profile)
    editor.edit(script, (0, 0), (0, 0), "# one\n# two\n")
    await until(lambda: hottest(editor) == f"{script.name}:8")
    if is_saved:
        script.write_text("# one\n# two\n" + SOURCE)
    close(editor, script)
    await editor.lenses(script)
    assert hottest(editor) == f"{script.name}:{8 if is_saved else 6}"

    script.write_text("\n" * 5 + SOURCE.replace("item * item", "item * item + 1"))
    report_change(editor, script)
    await until(lambda: hottest(editor) == f"{script.name}:11 (edited)")


@pytest.mark.parametrize("hint", [report_change, lambda editor, file: editor.open(file)], ids=["watched", "opened"])
async def test_figures_follow_a_renamed_file(editor, script, profile, workspace, hint):
    await editor.show(profile)
    assert await editor.execute(Command.COMPARE, str(profile))
    for name in ("other name.py", "pkg/moved.py", script.name):
        (moved := workspace / name).parent.mkdir(exist_ok=True)
        script = script.rename(moved)
        hint(editor, moved)
        await until(lambda moved=moved: hottest(editor) == f"{moved.name}:6")
        editor.open(moved)
        assert (await editor.labels(moved))[5] == "60% · 6.0 s Python"
        place = editor.entries("lines")[0].place
        assert (await editor.execute(Command.LOCATE, {"file": place.file, "line": place.line}))["uri"] == moved.as_uri()
        assert editor.overview.compared
        close(editor, moved)


async def test_the_rows_of_a_deleted_file_say_so_until_it_is_back(editor, script, profile):
    await editor.show(profile)
    script.unlink()
    report_change(editor, script)
    await until(lambda: hottest(editor) == f"{script.name}:6 (file deleted)")
    assert editor.entries("notes")[0].label == f"File deleted: {script.name}"
    script.write_text(SOURCE)
    report_change(editor, script)
    await until(lambda: hottest(editor) == f"{script.name}:6")


@pytest.mark.parametrize("is_shown_first", [True, False])
async def test_figures_go_back_from_a_copy_to_a_file_that_returns(editor, script, profile, workspace, is_shown_first):
    if is_shown_first:
        await editor.show(profile)
    script.rename(copy := workspace / "backup.py")
    report_change(editor, script) if is_shown_first else await editor.show(profile)
    await until(lambda: hottest(editor) == "backup.py:6")
    assert editor.overview.renames == [Rename(real_path(script), real_path(copy))]
    script.write_text(SOURCE)
    report_change(editor, script)
    await until(lambda: hottest(editor) == f"{script.name}:6")
    assert not editor.overview.renames


def test_a_profile_that_is_opened_later_finds_a_moved_folder_and_an_edited_file(workspace, tmp_path):
    (script := workspace / "old" / "a.py").parent.mkdir()
    script.write_text(SOURCE)
    builder = typical(script)
    builder.profile.sources[real_path(kept := workspace / "kept.py")] = "x = 1\n"
    kept.write_text("x = 1\n")
    builder.profile.started_at = time.time()
    saved = builder.save(tmp_path / "a.heatline")
    time.sleep(0.05)

    def files():
        return {function.file for function in open_in_workspace(saved, [workspace]).functions}

    script = script.parent.rename(workspace / "new") / "a.py"
    assert files() == {real_path(script)}
    (script := script.rename(workspace / "b.py")).write_text(SOURCE + "print('done')\n")
    assert files() == {real_path(script)}
    script.write_text("import time\nprint('another program')\n")
    assert files() == {builder.file}


def test_every_file_of_a_large_package_is_found_after_a_move(workspace, script):
    profile, root = typical(script).profile, workspace.resolve()
    (root / "new").mkdir()
    for number in range(700):
        (root / f"new/m{number}.py").write_text(f"value = {number}\n")
    profile.sources |= {real_path(root / f"old/m{number}.py"): f"value = {number}\n" for number in range(0, 700, 2)}
    profile.started_at = 0
    renames = find_renames(profile, [workspace])
    assert len(renames) == 350 and all(new == old.replace("/old/", "/new/") for old, new in renames.items())
