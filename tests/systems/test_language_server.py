"""The language server knows a file however the editor spells it."""

import asyncio
import sys
from pathlib import Path
from urllib.parse import quote

import pytest

from heatline.lsp.messages import Command
from heatline.profiles.paths import real_path
from lsp.harness import FULL_SUPPORT, PATIENCE_S, Editor
from lsp.samples import MODEL, kineto_trace

pytestmark = pytest.mark.skipif(sys.platform == "linux", reason="tests/lsp covers it, and a file has one spelling")

PROGRAM = "import time\r\n\r\nwhile time.thread_time() < 0.4: sum(range(10_000))\r\n"


class AsInVsCode:
    """It writes a drive's letter in lower case, and escapes the colon after it."""

    def __init__(self, path):
        self.name, self._rest = path.name, path.as_posix()[len(path.drive) :]
        self._drive = path.drive.lower()

    def __str__(self):
        return str(Path(self._drive + self._rest))

    def as_uri(self):
        return "file://" + quote((self._drive and "/") + self._drive + self._rest)


@pytest.fixture
async def editor():
    yield (editor := Editor())
    await editor.close()


async def test_a_trace_is_analysed_while_the_server_waits_for_input(editor, tmp_path):
    """It is the first task that loads NumPy."""
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "trace.json").write_text(kineto_trace("model.py"))
    await editor.start(AsInVsCode(tmp_path), FULL_SUPPORT, {"decorations": True})
    assert await asyncio.wait_for(editor.execute(Command.ANALYZE_TRACE, "trace.json"), PATIENCE_S)
    script, place = AsInVsCode(tmp_path / "model.py"), {"file": real_path(tmp_path / "model.py"), "line": 4}
    assert (await editor.execute(Command.LOCATE, place))["uri"] == script.as_uri()
    editor.open(script, MODEL)
    assert sorted(await editor.lenses(script)) == [2, 8]


async def test_a_run_is_shown_on_the_editors_own_document(editor, tmp_path, monkeypatch):
    monkeypatch.setenv("HEATLINE_TMPDIR", str(tmp_path))
    (folder := tmp_path / "My 项目 #1").mkdir()
    (folder / "Main Job.py").write_bytes(PROGRAM.encode())
    workspace, script = AsInVsCode(folder), AsInVsCode(folder / "Main Job.py")
    await editor.start(workspace, FULL_SUPPORT, {"decorations": True})
    editor.open(script, PROGRAM)
    await editor.profile({"script": str(script), "root": str(workspace), "python": sys.executable})
    assert 2 in await editor.labels(script), editor.messages
    (hottest, *_) = editor.entries("lines")
    assert hottest.description == "Main Job.py:3"
    place = {"file": hottest.place.file, "line": hottest.place.line}
    assert (await editor.execute(Command.LOCATE, place))["uri"] == script.as_uri()
    assert [run["isShown"] for run in await editor.execute(Command.PAST_RUNS)] == [True]
