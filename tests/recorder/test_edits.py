"""A profile holds the text that ran, whatever is done to the files meanwhile."""

import os
import threading
import time

import pytest

from heatline.profiles import storage
from heatline.profiles.model import Function
from heatline.record import originals
from heatline.record.journal import versions
from support.running import eventually

pytestmark = pytest.mark.everywhere

MODULE = """\
import time

def work():
    end = time.process_time() + 0.3
    while time.process_time() < end: sum(range(10_000))
"""
SHIFTED = "# one\n# two\n\n" + MODULE
LONGER = MODULE + "    print('done')\n"
PROGRAM = """\
import os, time
{early}
time.sleep(0.5)
open("ready", "w").close()
while not os.path.exists("go"): time.sleep(0.02)
import helper
helper.work()
"""


def profile_with(heatline, change, *, is_imported_early=True):
    helper = heatline.write(MODULE, "helper.py")
    heatline.environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with heatline.start(heatline.write(PROGRAM.format(early="import helper" if is_imported_early else ""))) as run:
        eventually((heatline.folder / "ready").exists, "the program is ready")
        change(helper)
        (heatline.folder / "go").touch()
        run.communicate()
    profile = storage.load(heatline.output)
    return profile.sources.get(helper.as_posix()), profile.warning_codes


@pytest.mark.parametrize("edited", [SHIFTED, LONGER], ids=["lines added above", "a line added below"])
@pytest.mark.parametrize("is_imported_early", [True, False], ids=["edited after its import", "before"])
def test_a_module_that_is_edited_before_its_first_call_keeps_the_text_that_ran(heatline, edited, is_imported_early):
    text, codes = profile_with(heatline, lambda file: file.write_text(edited), is_imported_early=is_imported_early)
    assert text == (MODULE if is_imported_early else edited)
    assert ("source-changed" in codes) == (edited == LONGER), "only a choice that the samples leave open is a doubt"


def test_so_does_one_that_is_deleted(heatline):
    text, codes = profile_with(heatline, os.unlink)
    assert (text, "source-missing" in codes) == (MODULE, False)


def test_a_text_that_did_not_run_is_not_kept(heatline):
    run = heatline.run(f"""
        import pathlib
        helper = pathlib.Path("helper.py")
        helper.write_text({MODULE!r})
        from helper import work
        helper.write_text({SHIFTED!r})
        work()
    """)
    kept = storage.load(heatline.output).sources.get((heatline.folder / "helper.py").as_posix())
    assert kept in (None, MODULE) and "changed during the run" in run.warnings


@pytest.mark.parametrize(
    ("name", "first_line", "line", "expected"),
    [
        ("Box.open", 3, 5, True),
        ("open", 3, 5, True),
        ("Box.open.<locals>.<genexpr>", 5, 5, True),
        ("<module>", 1, 7, True),
        ("Box.open", 4, 5, False),
        ("Box.close", 3, 5, False),
        ("Box.open", 3, 7, False),
        ("<module>", 1, 6, False),
        ("<module>", 1, 70, False),
    ],
)
def test_a_version_fits_the_functions_and_lines_that_were_sampled(name, first_line, line, expected):
    text = "class Box:\n\n    @staticmethod\n    def open():\n        return sum(n for n in ())\n# note\nBox.open()\n"
    assert versions.fits(text, [(Function(name, "box.py", first_line), line)]) is expected


def test_only_the_projects_own_files_of_before_the_start_are_read(tmp_path):
    for name in ("a.py", "late.py", "pkg/b.py", "env/pyvenv.cfg", "env/c.py", ".git/d.py", "data.csv", "pkg/in/z.py"):
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(name)
    os.utime(tmp_path / "late.py", (time.time() + 60, time.time() + 60))
    found, root = {}, tmp_path.resolve().as_posix()
    originals.read_in_background([root], time.time(), found, threading.Event())
    eventually(lambda: f"{root}/pkg/in/z.py" in found, "the innermost folder is read")
    assert sorted(each.text for each in found.values()) == ["a.py", "pkg/b.py", "pkg/in/z.py"]
