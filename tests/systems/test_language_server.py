"""The language server knows a file however the editor spells it."""

import sys
from pathlib import Path
from urllib.parse import quote

import pytest

from heatline.lsp.messages import Command
from lsp.harness import FULL_SUPPORT, Editor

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


@pytest.mark.skipif(sys.platform == "linux", reason="tests/lsp covers it, and there a file has one spelling")
async def test_a_run_is_shown_on_the_editors_own_document(tmp_path, monkeypatch):
    monkeypatch.setenv("HEATLINE_TMPDIR", str(tmp_path))
    (folder := tmp_path / "My 项目 #1").mkdir()
    (folder / "Main Job.py").write_bytes(PROGRAM.encode())
    workspace, script = AsInVsCode(folder), AsInVsCode(folder / "Main Job.py")
    editor = Editor()
    await editor.start(workspace, FULL_SUPPORT, {"decorations": True})
    try:
        editor.open(script, PROGRAM)
        await editor.profile({"script": str(script), "root": str(workspace), "python": sys.executable})
        assert 2 in await editor.labels(script), editor.messages
        (hottest, *_) = editor.entries("lines")
        assert hottest.description == "Main Job.py:3"
        place = {"file": hottest.place.file, "line": hottest.place.line}
        assert (await editor.execute(Command.LOCATE, place))["uri"] == script.as_uri()
        assert [run["isShown"] for run in await editor.execute(Command.PAST_RUNS)] == [True]
    finally:
        await editor.close()
