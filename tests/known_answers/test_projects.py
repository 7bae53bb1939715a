"""After `heatline optimize main.py`, a project's files must be as they are after one plain run.

If main.py starts with `# rewrite`, a checked rewrite must be offered too.
"""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys

import pytest

from known_answers.catalogue import programs
from support.running import COMMAND

pytestmark = pytest.mark.everywhere

QUICK = ("charged_once",)
TIMEOUT_S = 600


def content(path):
    if path.is_dir():
        return "a folder"
    if path.suffix == ".db":
        with contextlib.closing(sqlite3.connect(path)) as database:
            return list(database.iterdump())
    return path.read_bytes()


def run_in_copy(heatline, project, name, command):
    """Returns what the command printed, and the project's files after it."""
    folder = shutil.copytree(project, heatline.folder / name)
    options = {"cwd": folder, "env": heatline.environment, "input": "ada\n", "timeout": TIMEOUT_S}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"the {name} run failed: {done.stderr}"
    paths = (path.relative_to(folder) for path in folder.rglob("*"))
    kept = (path for path in paths if not {".heatline", "__pycache__"} & set(path.parts))
    return done.stdout, {path.as_posix(): content(folder / path) for path in kept}


def assert_unharmed(heatline, project, command=COMMAND):
    _, expected = run_in_copy(heatline, project, "plain", [heatline.python, "main.py"])
    optimize = [*command, "optimize", "--no-llm", "--json", "--python", heatline.python, "main.py"]
    printed, files = run_in_copy(heatline, project, "optimize", optimize)
    differing = sorted(name for name in {*expected, *files} if expected.get(name) != files.get(name))
    assert not differing, f"these differ: {differing}"
    if (project / "main.py").read_text().startswith("# rewrite"):
        assert any(region["rewrite"] for region in json.loads(printed)["regions"]), f"no rewrite: {printed}"


@pytest.mark.parametrize("project", programs("projects/*", QUICK))
def test_a_project_comes_to_no_harm(heatline, project):
    assert_unharmed(heatline, project)


MAIN = """# rewrite
import sqlite3
with sqlite3.connect("jobs.db") as database:
    database.execute("create table if not exists charge(amount)")
    database.execute("insert into charge values (100)")
"""


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("run(); run()", "these differ: .'jobs.db'."),
        ("pass", "these differ: .'jobs.db'."),
        ("run(); os.mkdir('job.lock')", "these differ: .'job.lock'."),
        ("run(); open('main.py', 'a').write('#')", "these differ: .'main.py'."),
        ("run(); print(json.dumps({'regions': [{'rewrite': None}]}))", "no rewrite"),
        ("run(); exit(2)", "the optimize run failed"),
    ],
)
def test_the_check_refuses_a_faulty_optimiser(heatline, code, complaint):
    project = heatline.write(MAIN, "project/main.py").parent
    start = "import json, os, runpy\ndef run(): runpy.run_path('main.py')\n"
    with pytest.raises(AssertionError, match=complaint):
        assert_unharmed(heatline, project, [sys.executable, "-c", start + code])
