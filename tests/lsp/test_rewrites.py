"""A real server process looks for rewrites with the real optimiser, for an editor that knows only plain LSP."""

import asyncio
import re
import subprocess
import sys
import threading

import pytest
from lsprotocol import types

from heatline.lsp.documents import TextDocument
from heatline.lsp.messages import Command
from heatline.profiles.model import Metric
from heatline.profiles.paths import real_path
from lsp.harness import until
from lsp.profiles import CHECKSUM, ProfileBuilder
from lsp.scripted_model import ScriptedModel

KEY = "sk-secret"
PROGRAM = """\
import os, sys
\f
def known(names, allowed):  # 😀
    found = []
    for name in names:
        if name in allowed:
            found.append(name)
    return found

def rank(values):
    ranks = [sorted(values).index(v) for v in values]
    return ranks

def log(values):
    for value in values:
        open("runs", "a").close()

with open("runs", "a") as runs:
    print(sys.argv[1:], [name for name in os.environ if name.startswith("HEATLINE_API")], file=runs)
size = int(sys.argv[1]) if sys.argv[1:] else 1500
known([f"user{n}" for n in range(size)], [f"user{n}" for n in range(0, 2 * size, 2)])
rank([n * 7919 % 701 for n in range(700)])
log(range(9))
"""
SEARCH, RANK, LOG = 6, 11, 15
FASTER_RANK = "ordered = sorted(values)\nranks = [ordered.index(v) for v in values]"


@pytest.fixture(autouse=True)
def no_model(monkeypatch):
    for name in ("HEATLINE_MODEL", "HEATLINE_ENDPOINT", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def model(monkeypatch, no_model):
    with ScriptedModel() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name, value in (("MODEL", "scripted"), ("ENDPOINT", server.url), ("API_KEY", KEY)):
            monkeypatch.setenv(f"HEATLINE_{name}", value)
        yield server
        server.shutdown()


@pytest.fixture
def begin(start_editor, script, tmp_path):
    """Starts an editor that shows a profile from disk."""

    async def start(**options):
        editor = await start_editor(**options)
        script.write_text(PROGRAM, newline="\r\n")
        editor.open(script, PROGRAM.replace("\n", "\r\n"))
        builder = ProfileBuilder(script, PROGRAM).spend(Metric.PYTHON, 5, ("known", SEARCH))
        builder.spend(Metric.NATIVE, 3, ("rank", RANK)).spend(Metric.SYSTEM, 2, ("log", LOG + 1))
        await editor.show(builder.save(tmp_path / "saved.heatline"))
        return editor

    return start


async def optimize(editor, script, line, *answers, **more):
    editor.answers += answers
    await editor.execute(Command.OPTIMIZE, {"place": {"file": real_path(script), "line": line}, **more})


async def search_ends(editor, count=1):
    def ended():
        reports = [each for token, each in editor.client.progress_reports.items() if token.startswith("optimize")]
        return sum(each[-1].kind == "end" for each in reports if each) == count

    await until(ended)


def edited(text, edit):
    document = TextDocument("file:///a.py", text)
    for each in reversed(edit.document_changes[0].edits):
        assert "\n" not in each.new_text.replace("\r\n", "")
        document.apply(types.TextDocumentContentChangePartial(each.range, each.new_text))
    return document.text


def runs(script):
    file = script.with_name("runs")
    return file.read_text().splitlines() if file.exists() else []


async def test_from_a_profile_to_a_rewrite_to_the_next_profile(editor, script, run_folders):
    script.write_text(PROGRAM)
    editor.open(script)
    await editor.profile({"script": str(script), "args": ["5000"], "python": sys.executable})
    editor.edit(script, (0, 0), (0, 0), "# new\n")
    command = (await editor.actions(script, SEARCH))["Optimise: look for a checked rewrite"].command
    await editor.execute(command.command, *command.arguments)
    assert "unsaved changes" in editor.messages[-1]

    script.write_text(text := "# new\n" + PROGRAM)
    editor.answers.append("Run")
    await editor.execute(command.command, *command.arguments)
    await until(lambda: len(editor.questions) == 2)
    assert f"{script.name}' 5000" in editor.questions[0]
    assert re.search(r"× faster \(the whole run [\d.]+×\), same results on", editor.questions[1])
    diff = TextDocument(editor.client.shown_documents[-1].uri, "").file
    with open(diff, encoding="utf-8") as file:
        assert "\n-        if name in allowed:\n" in file.read()

    editor.answers.append("Apply")
    await until(lambda: len(editor.questions) == 3)
    [edit] = editor.edits
    assert edit.document_changes[0].text_document.version == 2
    for each in reversed(edit.document_changes[0].edits):
        start, end = ((place.line, place.character) for place in (each.range.start, each.range.end))
        editor.edit(script, start, end, each.new_text)
        document = TextDocument("file:///a.py", text)
        document.apply(types.TextDocumentContentChangePartial(each.range, each.new_text))
        text = document.text
    assert "set(allowed)" in text

    editor.answers.append("Profile Again")
    await until(lambda: len(editor.questions) == 4)
    assert "save it first" in editor.questions[3]
    script.write_text(text)
    editor.answers.append("Profile Again")
    await until(lambda: len(editor.runs) == 6)
    assert runs(script) == ["['5000'] []"] * 3
    assert "list-search" not in [each.code for each in await editor.diagnostics(script)]
    assert list(run_folders.iterdir()) == []


async def test_nothing_runs_without_consent_and_always_is_asked_once(begin, script):
    editor = await begin()
    await optimize(editor, script, SEARCH, "Cancel")
    await search_ends(editor)
    assert (runs(script), editor.messages) == ([], [])

    other = {"script": script.name, "args": ["1200"]}
    await optimize(editor, script, SEARCH, "Always for This Script", "Discard", run=other)
    await until(lambda: len(editor.questions) == 3)
    await optimize(editor, script, SEARCH, "Apply", None)
    await until(lambda: editor.edits)
    assert sum("Run your program" in each for each in editor.questions) == 2
    assert runs(script) == ["['1200'] []", "[] []"]
    rewritten = edited(PROGRAM, editor.edits[0])
    assert rewritten.startswith("import os, sys\n\f\ndef known(names, allowed):  # 😀\n")
    assert rewritten.endswith(PROGRAM[PROGRAM.index("    return found") :])


async def test_a_search_is_cancelled_while_a_question_is_open(begin, script, run_folders):
    editor = await begin()
    await optimize(editor, script, SEARCH)
    await until(lambda: editor.questions)
    await optimize(editor, script, SEARCH)
    assert "still being looked for" in editor.client.messages.pop().message

    [token] = editor.client.progress_reports
    editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token))
    await search_ends(editor)
    editor.answers.append("Run")
    await until(lambda: not editor.answers)
    await editor.close()
    assert (runs(script), editor.messages, list(run_folders.iterdir())) == ([], [], [])


async def test_cancelling_interrupts_the_program_and_lets_it_clean_up(begin, script, run_folders):
    editor = await begin()
    script.with_name("slow.py").write_text(
        "import pathlib, time\n"
        "try:\n    pathlib.Path('lock').touch()\n    time.sleep(60)\n"
        "finally:\n    time.sleep(5)\n    pathlib.Path('lock').unlink()\n"
    )
    await optimize(editor, script, SEARCH, "Run", run={"script": "slow.py"})
    await until(script.with_name("lock").exists)
    editor.answers.append("Keep Waiting")
    [token] = editor.client.progress_reports
    editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token))
    await search_ends(editor)
    await editor.run_end()
    assert (script.with_name("lock").exists(), editor.messages, list(run_folders.iterdir())) == (False, [], [])


async def test_a_models_rewrite_is_proposed_and_refused_once_the_text_has_changed(model, begin, script):
    editor = await begin(reviews=True)
    model.answers += ["ranks = list(range(len(values)))", FASTER_RANK]
    redirecting = {"script": script.name, "env": {"OPENAI_BASE_URL": "not a URL", "HEATLINE_ENDPOINT": "not a URL"}}
    await optimize(editor, script, RANK, "Run", "Run", "Run", askModel=True, run=redirecting)
    [proposal] = await until(lambda: editor.proposals)
    assert "ordered.index" in editor.questions[2]
    assert (proposal.checked, proposal.old_text) == (True, PROGRAM)
    assert "ordered" in proposal.new_text.split("\n")[proposal.first_line]
    assert proposal.evidence[-1].startswith("Tried before: ")
    assert (model.keys, runs(script)) == ([KEY, KEY], ["[] []"])

    editor.edit(script, (0, 0), (0, 0), " ")
    assert await editor.execute(Command.APPLY_REWRITE, proposal.id) is None
    assert ("has changed" in editor.messages[-1], editor.edits) == (True, [])
    editor.edit(script, (0, 0), (0, 1), "")
    assert await editor.execute(Command.APPLY_REWRITE, proposal.id) is True
    assert edited(PROGRAM, editor.edits[0]) == proposal.new_text


async def test_a_repeated_answer_needs_no_consent_and_a_double_click_applies_once(model, begin, script):
    editor = await begin(reviews=True)
    model.answers += ["ranks = list(range(len(values)))"] * 3 + [FASTER_RANK]
    await optimize(editor, script, RANK, "Run", "Run", "Run", askModel=True)
    [proposal] = await until(lambda: editor.proposals)
    assert (len(editor.questions), sum(each.startswith("Tried before") for each in proposal.evidence)) == (3, 1)

    assert await asyncio.gather(*(editor.execute(Command.APPLY_REWRITE, proposal.id) for _ in range(2))) == [True] * 2
    editor.edit(script, (0, 0), (999, 0), proposal.new_text)
    assert await editor.execute(Command.APPLY_REWRITE, proposal.id) is True
    assert (len(editor.edits), editor.messages) == (1, [])


async def test_an_unchecked_suggestion_is_labelled_and_never_applied(model, begin, script):
    editor = await begin(reviews=True)
    model.answers.append('open("runs", "a").close()')
    await optimize(editor, script, LOG, "Run", "Run", askModel=True)
    [proposal] = await until(lambda: editor.proposals)
    assert (proposal.checked, "unchecked" in proposal.headline.lower(), bool(proposal.evidence)) == (False, True, True)
    assert await editor.execute(Command.APPLY_REWRITE, proposal.id) is None
    assert ("never applied" in editor.messages[-1], editor.edits) == (True, [])


async def test_a_wrong_key_is_named_but_not_shown(model, begin, script):
    editor = await begin()
    await optimize(editor, script, RANK, "Run", askModel=True)
    [message] = await until(lambda: editor.messages)
    assert "key" in message and KEY not in message


async def test_source_goes_to_a_remote_host_only_after_a_question_of_its_own(monkeypatch, model, begin, script):
    # Ollama would pass this request on. The scripted model would see it, and it stays on this machine.
    monkeypatch.setenv("HEATLINE_MODEL", "scripted:cloud")
    editor = await begin()
    await optimize(editor, script, RANK, "Cancel", askModel=True)
    await search_ends(editor)
    assert "Send this code to ollama.com?" in editor.questions[-1]
    assert model.keys == []


async def test_the_user_is_told_why_there_is_no_rewrite(begin, script):
    editor = await begin()
    await optimize(editor, script, RANK, askModel=True)
    assert "no model is named; set HEATLINE_MODEL" in editor.client.messages.pop().message
    await optimize(editor, script, RANK, run={"script": "gone.py"})
    assert "there is no script" in editor.client.messages.pop().message
    await optimize(editor, script, LOG, "Run")
    [message] = await until(lambda: editor.messages)
    assert re.search(r"no checked rewrite was found\. [A-Z`].*\. No model is named", message)


async def test_the_short_form_is_a_further_choice(begin, script):
    editor = await begin()
    switches = "Show Short Form", "Show Guarded Form", "Show Short Form"
    await optimize(editor, script, SEARCH, "Run", *switches, "Apply Short Form", None)
    [edit] = await until(lambda: editor.edits)
    assert ["It assumes: " in each for each in editor.questions[1:5]] == [False, True, False, True]
    assert "(the whole run " in editor.questions[1]
    assert "set(allowed)" in (text := edited(PROGRAM, edit)) and "type(" not in text


async def test_a_reviewing_editor_gets_both_forms_and_applies_either(begin, script):
    editor = await begin(reviews=True)
    await optimize(editor, script, SEARCH, "Run")
    [guarded] = await until(lambda: editor.proposals)
    assert len(guarded.short.new_text) < len(guarded.new_text)
    for form in (guarded.short, guarded):
        assert await editor.execute(Command.APPLY_REWRITE, form.id) is True
        assert edited(PROGRAM, editor.edits[-1]) == form.new_text


@pytest.mark.long
async def test_numba_is_tried_on_request_and_its_rewrite_applied_once_it_is_installed(
    start_editor, script, tmp_path, monkeypatch
):
    monkeypatch.setattr("lsp.harness.PATIENCE_S", 300)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    python, editor = str(tmp_path / "bare/bin/python"), await start_editor(reviews=True)
    script.write_text(CHECKSUM)
    editor.open(script)
    await editor.profile({"script": str(script), "python": python})
    [lens] = (await editor.lenses(script, Command.OPTIMIZE)).values()
    editor.answers += ["Run", "Try with Numba", "Run"]
    await editor.execute(lens.command, *lens.arguments)
    [proposal] = await until(lambda: editor.proposals)
    assert f"pip --python {python} install numba" in editor.questions[1]
    assert "needs Numba" in proposal.headline and any("to compile" in each for each in proposal.evidence)
    assert await editor.execute(Command.APPLY_REWRITE, proposal.id) is None
    assert ("would not start without Numba" in editor.messages[-1], editor.edits) == (True, [])

    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", "numba"], check=True)
    assert await editor.execute(Command.APPLY_REWRITE, proposal.id) is True
