"""What holds for all findings: order, silencing, missing source and missing figures."""

import re

import pytest

from advice.programs import assert_findings
from heatline import advice
from heatline.profiles.model import Metric
from heatline.profiles.summary import Summary
from lsp.profiles import MB, SOURCE, ProfileBuilder, in_main, typical
from support.running import REPOSITORY


def found(builder, **options):
    return [(each.rule, each.line) for each in advice.find(Summary(builder.profile), **options)]


def test_the_costliest_comes_first(tmp_path):
    builder = typical(tmp_path / "a.py").copy(15_000 * MB, *in_main(12))
    assert found(builder) == [("elementwise-loop", 5), ("heavy-copying", 12)]
    builder.spend(Metric.NATIVE, 5, *in_main(12)).copy(15_000 * MB, *in_main(12))
    assert found(builder) == [("heavy-copying", 12), ("elementwise-loop", 5)]


@pytest.mark.parametrize(
    ("comment", "silenced"),
    [
        ("# heatline: ignore", True),
        ("# noqa  #heatline:ignore[list-search, elementwise-loop] since it is clearer", True),
        ("# heatline: ignore[list-search]", False),
        ("# heatline: ignored", False),
    ],
)
@pytest.mark.parametrize("line", ["in items:", "item * item"])
def test_a_comment_silences(tmp_path, line, comment, silenced):
    builder = typical(tmp_path / "a.py", SOURCE.replace(line, f"{line}  {comment}"))
    assert found(builder) == ([] if silenced else [("elementwise-loop", 5)])
    assert found(builder, keep_silenced=True) == [("elementwise-loop", 5)]


def test_a_comment_reaches_no_other_line():
    lines = ["a", "b  # heatline: ignore[list-search]", "c"]
    assert [advice.is_silenced(lines, number, number) for number in (1, 2, 3)] == [False, True, False]


@pytest.mark.parametrize("tail", ["def (:", "\0", "(" * 500, None], ids=["syntax", "NUL", "nesting", "no source"])
def test_source_that_cannot_be_parsed_leaves_the_findings_that_need_none(tmp_path, tail):
    builder = typical(tmp_path / "a.py").copy(15_000 * MB, *in_main(12)).hold(200 * MB, *in_main(13), growing=True)
    builder.profile.sources = {builder.file: SOURCE + tail} if tail else {}
    assert found(builder) == [("memory-leak", 13), ("heavy-copying", 12)]


def test_few_samples_or_waiting_give_no_finding(tmp_path):
    assert found(ProfileBuilder(tmp_path / "a.py", wall_s=1).spend(Metric.PYTHON, 1, ("crunch", 6), count=9)) == []
    waiting = ProfileBuilder(tmp_path / "a.py").spend(Metric.PYTHON, 2, ("crunch", 6))
    assert found(waiting) == [("elementwise-loop", 5)]
    assert found(waiting.spend(Metric.WAIT, 8, ("crunch", 6))) == []


@pytest.mark.parametrize(
    ("python_share", "object_mb_per_s", "tiny"),
    [(0.11, 39, True), (0.02, 233, True), (0.2, 0, True), (0.08, 21, False), (0, 44, False), (0.14, 0, False)],
)
def test_the_traces_of_tiny_operations_add_up(tmp_path, python_share, object_mb_per_s, tiny):
    source = "import numpy as np\nfor point in points:\n    np.linalg.norm(point)\n"
    line = ("<module>", 3)
    builder = ProfileBuilder(tmp_path / "a.py", source, wall_s=1).spend(Metric.PYTHON, python_share, line)
    builder.spend(Metric.NATIVE, 1 - python_share, line, ("norm", "/site-packages/numpy/linalg.py"))
    assert found(builder.allocate(object_mb_per_s * MB, line)) == ([("tiny-operations", 2)] if tiny else [])


def test_without_memory_figures(heatline):
    program = "y = list(range(1000))\nfor _ in range(9000):\n    y = [v + 1 for v in y]  # expect: elementwise-loop"
    assert_findings(heatline, program, "--cpu-only")


def test_the_manual_has_a_section_for_each_code():
    manual = (REPOSITORY / "docs/findings.md").read_text()
    assert sorted(re.findall(r"^### (\S+)$", manual, re.MULTILINE)) == sorted(advice.CODES)
