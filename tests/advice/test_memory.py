"""Findings on memory, in real runs."""

import pytest

from advice.programs import assert_findings
from support.running import MB

MERGE = """
    import numpy as np, pandas as pd
    def summarise(rows, keys):
        left = pd.DataFrame({"key": np.arange(rows) % keys, "a": 1.0})
        right = pd.DataFrame({"key": np.arange(rows) % keys, "b": 2.0})
        joined = left.merge(right, on="key")MARK
        joined["c"] = joined.a
        return joined.groupby("key").c.sum()
    small = pd.DataFrame({"key": [1] * 50})
    small.merge(small, on="key").groupby("key").size()
"""


def test_a_many_to_many_merge_before_a_groupby(heatline):
    program = MERGE.replace("MARK", "  # expect: huge-temporary") + "    summarise(20_000, 100)"
    [finding] = assert_findings(heatline, program)
    assert "keys repeat on both sides" in finding["problem"]
    assert finding["cost"]["bytes"] > 90 * MB


def test_a_one_to_one_merge_is_no_temporary(heatline):
    run = heatline.run(MERGE.replace("MARK", "  # @merge") + "    summarise(2_000_000, 2_000_000)")
    assert "huge-temporary" not in [each["rule"] for each in run.report["findings"]]


@pytest.mark.parametrize(
    "statements",
    [
        "nearest = (x[:, None] - x).min(axis=1)  # expect: huge-temporary",
        "gaps = x[:, None] - x; print(gaps.min(), gaps)",
        "table = np.ones(9_000_000)\nprint((table * 2).sum())",
    ],
    ids=["reduced at once", "wanted whole", "no larger than its input"],
)
def test_a_broadcast_that_is_only_reduced(heatline, statements):
    assert_findings(heatline, f"import numpy as np\nx = np.ones(3000)\n(x[:9, None] - x).min()\n{statements}")


def test_a_leak(heatline):
    [finding] = assert_findings(
        heatline,
        """
        import time
        kept, table = [], bytes(20_000_000)
        for step in range(600):
            kept.append(bytes(60_000))  # expect: memory-leak
            scratch = bytes(60_000)
            time.sleep(0.002)
        """,
    )
    assert finding["cost"]["bytes"] == pytest.approx(36_000_000, rel=0.3)


def test_joining_text_is_no_merge(heatline):
    run = heatline.run('print(len("".join(["a", "b"]) * 50_000_000))')
    assert [each["rule"] for each in run.report["findings"] if "merge" not in each["problem"]] == ["huge-temporary"]
