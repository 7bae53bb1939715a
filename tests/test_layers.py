"""The import contracts catch what they are there for, and the agent needs only the standard library."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import cloudpickle
import pytest

import heatline
from heatline.agent.probe import PICKLER_PACKAGE
from support.running import REPOSITORY

PLANTED = [
    ("agent.recorder", "yaml"),
    ("agent.recorder", "openai"),
    ("agent.marks", "numpy"),
    ("agent.marks", "heatline.errors"),
    ("agent.probe.timing", "rich"),
    ("agent.probe.timing", "openai"),
    ("agent.journal.reader", "msgspec"),
    ("agent.sizes", "heatline.present.units"),
    ("exchange.export", "lsprotocol"),
    ("cli.gpus", "heatline.lsp.hover"),
    ("api.blocks", "heatline.cli.run"),
    ("profiles.summary", "rich"),
    ("profiles.summary", "pygls"),
    ("record.journal.collect", "rich"),
    ("advice.search", "openai"),
    ("analysis.ranking", "heatline.lsp.messages"),
    ("lsp.runner", "heatline.record.journal.collect"),
    ("profiles.rows", "heatline"),
    ("present.units", "heatline.profiles.model"),
    ("report.terminal", "a_package_that_nobody_listed"),
]


def test_each_planted_import_and_a_package_outside_the_layers_are_caught(tmp_path):
    package = tmp_path / "heatline"
    shutil.copytree(Path(heatline.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "web"))
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "COLUMNS": "200"}

    def lint():
        return subprocess.run(command, cwd=REPOSITORY, env=environment, capture_output=True, text=True)

    assert (clean := lint()).returncode == 0, clean.stdout
    for module, imported in PLANTED:
        path = package.joinpath(*module.split(".")).with_suffix(".py")
        path.write_text(f"{path.read_text()}\n\ndef planted():\n    import {imported}\n")
    (package / "stray.py").touch()

    done = lint()
    assert done.returncode == 1
    assert [pair for pair in PLANTED if "heatline.{} -> {}".format(*pair) not in done.stdout] == []
    assert "heatline.stray" in done.stdout


IMPORT_ALL = """
import importlib, pkgutil, sys
before = set(sys.modules)
import copied
names = [each.name for each in pkgutil.walk_packages(copied.__path__, "copied.")]
for name in names:
    if not name.endswith("sitecustomize"):  # importing it starts a recording
        importlib.import_module(name)
unlisted = ("_missing_stdlib_info", "_sysconfigdata")  # of the standard library, but written when Python is built
loaded = {name.partition(".")[0] for name in sys.modules.keys() - before if not name.startswith(unlisted)}
print(len(names), *loaded - sys.stdlib_module_names)
"""


@pytest.mark.smoke
def test_the_agent_imports_alone_and_under_any_name(tmp_path, python):
    shutil.copytree(Path(heatline.__file__).with_name("agent"), tmp_path / "copied")
    shutil.copytree(cloudpickle.__path__[0], tmp_path / PICKLER_PACKAGE)  # the probe is shipped with it
    done = subprocess.run([python, "-S", "-E", "-c", IMPORT_ALL], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    count, *packages = done.stdout.split()
    assert int(count) > 30
    assert set(packages) == {"copied", PICKLER_PACKAGE}
