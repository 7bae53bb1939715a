"""Messages lead with the cause, name what the editor has, and come with a button for the remedy."""

import ast
import json
import re
import sys

import pytest

from heatline.errors import HeatlineError, Notice
from heatline.lsp import wording
from heatline.lsp.messages import Command
from lsp.profiles import typical
from support.pages import unpack
from support.running import REPOSITORY

PACKAGE = REPOSITORY / "server" / "heatline"
MANIFEST = json.loads((REPOSITORY / "extension" / "package.json").read_text())["contributes"]
IN_A_NOTIFICATION = 52  # characters, while it is collapsed


def strings_in(*folders):
    files = (file for folder in folders for file in (PACKAGE / folder).rglob("*.py") if file.name != "wording.py")
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text())))
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def test_every_remedy_is_for_a_real_code_and_names_real_commands_and_settings():
    assert set(wording._REMEDIES) <= strings_in(".")
    registered = (REPOSITORY / "extension" / "src" / "extension.ts").read_text()
    for text, buttons in wording._REMEDIES.values():
        settings = [*re.findall(r"heatline\.\w+", text), *(each.argument for each in buttons if each.argument)]
        assert set(settings) <= MANIFEST["configuration"]["properties"].keys()
        assert all(f'"{each.command}"' in registered for each in buttons if each.command.startswith("heatline."))


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (
            HeatlineError("no-interpreter", "there is no Python at a", "give --python the path of one"),
            "there is no Python at a; choose another interpreter",
        ),
        (HeatlineError("cannot-write", "cannot write a", "choose another file with -o"), "cannot write a"),
        (
            HeatlineError("x", "it failed", "free some space; `heatline report a` recovers it"),
            "it failed; free some space",
        ),
        (HeatlineError("x", "a --b.py is gone", "run `pip --python p install a`"), None),
    ],
)
def test_advice_for_the_terminal_is_left_out(error, expected):
    assert wording.of_error(error).text == (expected or str(error))


def test_leaving_that_advice_out_breaks_no_sentence_of_the_core():
    for text in strings_in("advice", "traces", "profiles", "record", "rewrite", "compare"):
        shorter = wording.without_terminal_advice(text)
        assert shorter.count("(") - shorter.count(")") == text.count("(") - text.count(")"), text


async def test_the_panel_has_no_advice_for_the_terminal(editor, script, tmp_path):
    builder = typical(script)
    builder.profile.warn(Notice("no-gpu-memory", "GPU memory was not measured. `--gpu --memory` measures it."))
    await editor.show(builder.save(tmp_path / "a.heatline"))
    assert unpack((await editor.execute(Command.VIEWER_DATA))["data"])["warnings"] == ["GPU memory was not measured."]


def test_a_notice_names_the_setting_in_place_of_the_flag():
    note = wording.of_notice(Notice("no-gpu-memory", "GPU memory was not measured. `--gpu --memory` measures it."))
    assert note.text == "GPU memory was not measured. Turn off the setting heatline.cpuOnly."
    assert [each.argument for each in note.buttons] == ["heatline.cpuOnly"]


@pytest.mark.parametrize(
    ("source", "more", "cause", "buttons"),
    [
        ("import json\njson.loads('{')", {}, "JSONDecodeError in a.py, line 2", ["Go to Line", "Show Output"]),
        ("x = 1\ndef f(:", {}, "SyntaxError in a.py, line 2", ["Go to Line", "Show Output"]),
        ("assert 1 > 2", {}, "AssertionError in a.py, line 1", ["Go to Line", "Show Output"]),
        ("", {"script": None, "module": "pytset"}, "This Python has no module pytset to run", ["Choose Interpreter"]),
        ("", {"python": "env/python"}, "There is no Python interpreter at env/python", ["Choose Interpreter"]),
        ("", {"script": "b.py"}, "There is no script at b.py", ["Profile…"]),
        ("", {"cwd": "data"}, "The working directory data does not exist", ["Open Setting"]),
        ("import nmupy", {}, "ModuleNotFoundError (nmupy) in a.py, line 1", ["Go to Line", "Choose Interpreter"]),
        (
            "",
            {"pythonArgs": ["-Werror", "-uI"]},
            "The interpreter's option -uI keeps the recorder",
            ["Open launch.json"],
        ),
        ("", {"startPaused": True}, "Recording was paused", []),
    ],
)
async def test_a_run_that_goes_wrong_names_its_cause_first(start_editor, workspace, source, more, cause, buttons):
    editor = await start_editor(buttons=True)
    (workspace / "a.py").write_text(source)
    await editor.execute(Command.PROFILE, {"script": "a.py", "python": sys.executable, **more})
    if not more.keys() & {"cwd", "pythonArgs"}:
        await editor.run_end()
    alert = editor.alerts[-1]
    assert alert.text.startswith(cause) and len(cause) <= IN_A_NOTIFICATION
    assert [each.title for each in alert.buttons if each != wording.SHOW_NOTES] == buttons
    said = " ".join([alert.text, *(each.label for each in (editor.entries("notes") if editor.overview else ()))])
    assert not re.search(r"--[a-z]|`heatline |more work|uncaught", said) and not editor.messages
