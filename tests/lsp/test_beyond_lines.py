"""The editor shows the cost that the user's lines do not."""

from pathlib import Path

import msgspec
import pytest

from heatline.lsp.messages import Command
from heatline.profiles import storage
from heatline.profiles.paths import real_path
from support.frameworks import SITE, partly_recorded, served, slow_start
from support.invented import Invented


@pytest.fixture
def show(editor, workspace):
    async def show(invent, **options):
        profile = invent(root=real_path(workspace), **options).profile
        for file, text in profile.sources.items():
            Path(file).write_text(text)
        storage.save(profile, saved := workspace / "run.heatline")
        editor.open(script := workspace / "app.py")
        await editor.show(saved)
        return script

    return show


async def test_an_empty_heatmap_is_explained_and_the_libraries_are_listed(editor, show):
    await show(served)
    assert "libraries, above all to encode in web.encoders (7.0 s). So your own lines" in editor.messages[-1]
    functions = editor.entries("libraries")
    assert [each.label for each in functions] == ["7.0 s  encode", "1.0 s  iterencode", "300 MB  fetch_all"]
    assert functions[0].place.file == f"{SITE}/web/encoders.py"
    assert [each.label for each in editor.entries("packages")] == ["7.0 s  web", "1.0 s  json", "300 MB  orm"]


async def test_the_hover_of_a_launcher_names_what_its_time_went_to(editor, show):
    script = await show(served, under_launcher=True)
    assert r"encode \(web\.encoders\)" in (await editor.hover(script, 2)).value
    assert editor.messages == []


async def test_imports_are_listed_and_their_lines_name_the_modules(editor, show):
    script = await show(slow_start)
    first = editor.entries("imports")[0]
    assert (first.label, first.description) == ("5.5 s  frames", "app.py:1 · arrays 3.0 s, frames 2.0 s")
    assert r"frames · arrays 3\.0 s" in (await editor.hover(script, 0)).value


async def test_the_kernels_totals_and_resident_size_are_listed(editor, show):
    script = await show(partly_recorded)
    totals = {each.label: each.description for each in editor.entries("totals")}
    assert (totals["CPU time by the kernel"], totals["Peak resident"]) == ("9.0 s", "309 MB")
    assert editor.entries("unattributed")[0].label.startswith("6.0 s CPU")
    parts = [(each.label, each.description) for each in editor.entries("resident")]
    assert (parts[0], parts[-1]) == (("Shared and mapped files", "200 MB"), ("Allocated but never touched", "500 MB"))
    labels = await editor.labels(script)
    assert (labels[1], labels[2]) == ("500 MB peak · 0 B resident", "200 MB resident")
    assert "Resident growth" in (await editor.hover(script, 2)).value


async def test_a_librarys_function_is_found_although_only_the_lines_that_ran_were_kept(editor, workspace):
    (library := workspace / "site-packages" / "web.py").parent.mkdir()
    library.write_text("def encode():\n    work()\n")
    run = Invented({"app.py": "import web"}, root=real_path(workspace)).spend([(library.as_posix(), "encode", 2)], 5)
    run.profile.excerpts = {library.as_posix(): {2: "    work()"}}
    storage.save(run.profile, saved := workspace / "run.heatline")
    await editor.show(saved)
    location = await editor.execute(Command.LOCATE, msgspec.to_builtins(editor.entries("libraries")[0].place))
    assert (location["uri"], location["range"]["start"]["line"]) == (library.as_uri(), 0)
