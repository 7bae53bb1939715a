"""The terminal, the editor and the viewer give one answer to what is hot."""

import re

import pytest

from heatline.profiles import storage
from heatline.profiles.model import Metric
from lsp.harness import FULL_SUPPORT, Editor
from lsp.profiles import ProfileBuilder
from viewer.page_queries import needs_node, ranked_lines

SOURCE = """\
def compute():
    sum(range(10**8))
def sleep():
    time.sleep(6)
async def await_io():
    await reader.read()
"""
HOTTEST_LINES = [6, 4, 2]
HOTTEST_FUNCTIONS = ["await_io", "sleep", "compute"]


@pytest.fixture
def profile(tmp_path):
    """Twenty seconds: 4 of CPU time, 6 of sleep and 10 of await."""
    (script := tmp_path / "program.py").write_text(SOURCE)
    builder = ProfileBuilder(script, SOURCE, wall_s=20).spend(Metric.PYTHON, 4, ("compute", 2))
    builder.spend(Metric.WAIT, 6, ("sleep", 4)).spend(Metric.AWAIT, 10, ("await_io", 6))
    return builder.save(tmp_path / "program.heatline")


@needs_node
async def test_every_front_end_lists_the_same_lines_in_the_same_order(profile, heatline):
    lines, functions = heatline.call("report", profile).stdout.split("\nFindings")[0].split("\nFunctions")
    assert [int(line) for line in re.findall(r"^program\.py:(\d+)", lines, re.MULTILINE)] == HOTTEST_LINES
    assert re.findall(r"^program\.py:.* (\w+)$", functions, re.MULTILINE) == HOTTEST_FUNCTIONS

    editor = Editor()
    await editor.start(profile.parent, FULL_SUPPORT, {"decorations": True})
    try:
        await editor.show(profile)
    finally:
        await editor.close()
    assert [entry.place.line for entry in editor.entries("lines")] == HOTTEST_LINES
    assert [entry.label.split()[0] for entry in editor.entries("lines")] == ["50%", "30%", "20%"]
    assert [entry.label.split()[1] for entry in editor.entries("functions")] == HOTTEST_FUNCTIONS

    assert [line for _, line in ranked_lines(storage.load(profile))] == HOTTEST_LINES
