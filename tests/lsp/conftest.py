import pytest

from lsp.harness import FULL_SUPPORT, Editor
from lsp.profiles import SOURCE


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "my 项目"
    folder.mkdir()
    return folder


@pytest.fixture
def script(workspace):
    file = workspace / "程序 one.py"
    file.write_text(SOURCE)
    return file


@pytest.fixture
def run_folders(tmp_path, monkeypatch):
    """Where the servers of this test keep their run folders."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("HEATLINE_TMPDIR", str(folder))
    return folder


@pytest.fixture
async def start_editor(workspace, run_folders, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    editors = []

    async def start(*, folder=workspace, capabilities=FULL_SUPPORT, **options):
        editors.append(Editor())
        await editors[-1].start(folder, capabilities, {"decorations": True} | options)
        return editors[-1]

    yield start
    for editor in editors:
        await editor.close()


@pytest.fixture
async def editor(start_editor):
    return await start_editor()
