"""The whole model path against a real model. It runs only if HEATLINE_TEST_ENDPOINT names a local server."""

import os
import subprocess
import sys

import pytest

from heatline.rewrite.interface import apply_edits
from heatline.rewrite.llm.endpoint import Endpoint

URL = os.environ.get("HEATLINE_TEST_ENDPOINT")
PROGRAM = """\
import numpy as np

def f(x):
    {}

for x in (np.random.default_rng(0).random(300_000), np.arange(7.0), [2, 3], np.array([])):
    print(np.round(f(x), 6))
"""


@pytest.mark.skipif(not URL, reason="HEATLINE_TEST_ENDPOINT is not set")
@pytest.mark.parametrize(
    "body",
    [
        "total = 0.0\n    for v in x:\n        total += v * v  # @hot\n    return total",
        "out = np.zeros(len(x))\n    for i in range(len(x)):\n        out[i] = x[i] * 2 + 1  # @hot\n    return out",
        "return np.array([v if v > 0.5 else 0.0 for v in x])  # @hot",
        "return np.array([x[i + 1] - x[i] for i in range(len(x) - 1)])  # @hot",
    ],
    ids=["squares", "map", "conditional", "differences"],
)
def test_whatever_is_accepted_prints_the_same(optimise, heatline, body):
    endpoint = Endpoint(os.environ.get("HEATLINE_MODEL", "local"), URL)
    outcome = optimise(PROGRAM.format(body), endpoint=endpoint, use_rules=False)
    print(*(f"refused: {refusal.reason}" for refusal in outcome.refusals), sep="\n")
    assert outcome.rewrite or len(outcome.refusals) == 4
    if rewrite := outcome.rewrite:
        texts = rewrite.old_text, apply_edits(rewrite.old_text, rewrite.edits)
        print(f"accepted: {rewrite.headline}\n{texts[1]}")
        old, new = (subprocess.check_output([sys.executable, heatline.write(text)]) for text in texts)
        assert rewrite.checked and old == new
