"""A real server process shows a saved profile."""

import os

import pytest
from lsprotocol import types

from heatline.lsp.messages import Command
from heatline.profiles.model import Metric
from heatline.profiles.paths import real_path
from lsp import typescript
from lsp.harness import FULL_SUPPORT, until
from lsp.profiles import MB, SOURCE, ProfileBuilder, in_main, typical


@pytest.fixture
def profile(script, tmp_path):
    return typical(script).save(tmp_path / "saved.heatline")


def test_the_extension_has_the_servers_message_types():
    assert typescript.TARGET.read_text() == typescript.generate(), "run: python tests/lsp/typescript.py"


async def test_figures_follow_typing_and_an_edited_line_goes_stale(editor, script, profile):
    editor.open(script)
    await editor.show(profile)
    assert (await editor.labels(script))[5] == "60% · 6.0 s Python"
    assert editor.refreshed == [types.WORKSPACE_CODE_LENS_REFRESH]

    editor.edit(script, (0, 0), (0, 0), "# 😀\n\f\n")
    assert (await editor.labels(script))[7] == "60% · 6.0 s Python"
    assert list(await editor.lenses(script)) == [4, 6, 10]
    assert r"60\% of time" in (await editor.hover(script, 7)).value
    assert await editor.hover(script, 0) is None
    assert editor.entries("lines")[0].description == f"{script.name}:8"
    finding, *hints = await editor.diagnostics(script)
    assert (finding.code, finding.range.start.line) == ("elementwise-loop", 6)
    assert [(hint.range.start.line, hint.severity) for hint in hints] == [
        (line, types.DiagnosticSeverity.Hint) for line in (7, 13, 14)
    ]

    editor.edit(script, (7, 28), (7, 28), " + 1")
    assert (await editor.labels(script))[7] == "edited, was 60% · 6.0 s Python"
    assert [line.line for line in editor.heat[script.as_uri()].lines if line.stale] == [7]
    assert editor.heat[script.as_uri()].version == 3
    assert [line for line, lens in (await editor.lenses(script)).items() if "edited" in lens.title] == [4, 6]
    assert "those of the old code" in (await editor.hover(script, 7)).value
    assert [hint.range.start.line for hint in await editor.diagnostics(script)] == [13, 14]

    editor.edit(script, (7, 28), (7, 32), "")
    assert (await editor.labels(script))[7] == "60% · 6.0 s Python"


async def test_options_change_what_is_shown_and_clear_removes_it(editor, script, profile):
    await editor.show(profile)
    editor.open(script)
    editor.configure(metric="peakMemory")
    assert await editor.labels(script) == {9: "100% · 92 MB peak"}

    editor.configure(codeLens=False, hotSpotHints=False, ignoredFindings=["elementwise-loop"])
    editor.configure(metric="nonsense")
    assert (await editor.lenses(script), await editor.diagnostics(script)) == ({}, [])
    assert editor.overview.metric == "peakMemory"
    assert "settings were ignored" in editor.messages[-1]

    await editor.execute(Command.CLEAR)
    assert (await editor.labels(script), await editor.hover(script, 5), editor.overview) == ({}, None, None)


async def test_another_editor_gets_inlay_hints_in_its_own_units(start_editor, script, tmp_path):
    source = SOURCE.replace("item * item", "item  # 😀")
    encodings = types.GeneralClientCapabilities(position_encodings=["utf-8"])
    editor = await start_editor(capabilities=types.ClientCapabilities(general=encodings), decorations=False)
    editor.open(script, source.replace("\n", "\r\n"))
    await editor.show(typical(script, source).save(tmp_path / "emoji.heatline"))

    [hint] = await editor.inlay_hints(script, 0, 7)
    assert (hint.label, hint.position) == ("60% · 6.0 s Python", types.Position(5, len(source.split("\n")[5].encode())))
    hover = await editor.hover(script, 5)
    assert (hover.kind, hover.value.split("\n")[0]) == (
        "plaintext",
        "Heatline: 60% of time (CPU and waiting), 67% of CPU time",
    )
    assert (editor.heat, editor.overview, editor.refreshed) == ({}, None, [])


async def test_the_newest_profile_returns_after_a_restart(start_editor, workspace, script):
    older = ProfileBuilder(script).spend(Metric.WAIT, 10, *in_main(13)).save(workspace / ".heatline" / "z.heatline")
    os.utime(older, (1, 1))
    typical(script).save(workspace / ".heatline" / "a.heatline")
    script.write_text("# edited while the server was down\n" + SOURCE)

    for options, expected in (
        ({}, (6, "60% · 6.0 s Python")),
        ({"restore": str(older)}, (13, "100% · 10.0 s waiting")),
    ):
        editor = await start_editor(**options)
        editor.open(script)
        await until(lambda editor=editor: editor.overview)
        assert expected in (await editor.labels(script)).items()
        assert await editor.inlay_hints(script, 0, 99) == []


async def test_next_hot_line_goes_from_hot_to_cool_and_skips_deleted_lines(editor, script, profile):
    await editor.show(profile)
    editor.open(script)
    editor.edit(script, (11, 0), (12, 0), "")
    line, visited = 0, []
    for _ in range(4):
        await editor.execute(Command.NEXT_HOT_LINE, {"uri": script.as_uri(), "line": line})
        visited.append(line := editor.client.shown_documents[-1].selection.start.line)
    assert visited == [5, 11, 9, 5]

    lens = (await editor.lenses(script))[2]
    await editor.execute(lens.command, *lens.arguments)
    assert editor.client.shown_documents[-1].selection.start == types.Position(5, 8)


async def test_a_closed_file_is_read_for_its_findings_and_places(editor, script, tmp_path):
    script.write_bytes(("# coding: gbk\n# 中文\n" + SOURCE).encode("gbk"))
    await editor.show(typical(script).hold(200 * MB, *in_main(12), growing=True).save(tmp_path / "leak.heatline"))
    found = {each.code: each.range.start.line for each in await editor.diagnostics(script)}
    assert found == {"memory-leak": 13, "elementwise-loop": 6}

    place = {"file": real_path(script), "line": 6}
    assert (await editor.execute(Command.SHOW_PLACE, place))["range"]["start"]["line"] == 7
    script.unlink()
    assert await editor.execute(Command.SHOW_PLACE, place) is None
    assert f"{script.name} was deleted" in editor.messages[-1]

    await editor.execute(Command.CLEAR)
    assert await editor.diagnostics(script) == []


async def test_a_workspace_behind_a_link_keeps_its_spelling(start_editor, workspace, script, profile, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(workspace)
    editor = await start_editor(folder=link, capabilities=FULL_SUPPORT)
    await editor.show(profile)
    assert (await editor.execute(Command.NEXT_HOT_LINE))["uri"] == (link / script.name).as_uri()
    editor.open(link / script.name)
    assert 5 in await editor.labels(link / script.name)


async def test_a_bad_profile_is_named_and_leaves_the_shown_one(editor, script, profile, tmp_path):
    editor.open(script)
    await editor.show(profile)
    (tmp_path / "cut.heatline").write_bytes(profile.read_bytes()[:-20])
    for path, cause in (
        (tmp_path / "cut.heatline", "is truncated"),
        (script, "is not a Heatline profile"),
        (tmp_path / "[a](command:quit)", "there is no profile"),
    ):
        await editor.show(path)
        assert cause in editor.messages[-1]
    assert "](" not in editor.messages[-1]
    await editor.execute(Command.OPEN_PROFILE, 7)
    assert "wrong argument" in editor.messages[-1]
    assert 5 in await editor.labels(script)
