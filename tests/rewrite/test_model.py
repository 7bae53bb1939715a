"""The conversation with a model: what it is told, what it may run, and how the endpoint can fail."""

import json

import pytest

from heatline.rewrite.interface import Cancelled, Consent, Supervisor, apply_edits
from heatline.rewrite.llm.endpoint import Endpoint
from rewrite.endpoint import KEY, code, completion

PROGRAM = """
    import os
    import numpy as np
    def f(x, factor):
        return np.array([v * factor for v in x])  # @hot
    f(np.full(100_000, 4000 + 321.5), 9000 + 876)
"""
RIGHT = code("return x * factor")


def test_reasons_go_back_to_the_model_and_no_data_does(optimise, endpoint):
    answers = (
        completion("I would use NumPy for this."),
        completion("```python\nreturn x", "length"),
        code("return x + factor"),
        RIGHT,
    )
    outcome = optimise(PROGRAM, **endpoint.answering(*answers))
    prose, cut_off, wrong = (refusal.reason for refusal in outcome.refusals)
    assert "prose" in prose and "cut off" in cut_off and "other values" in wrong
    assert outcome.rewrite.checked and outcome.rewrite.origin == "model"
    sent = json.dumps(endpoint.requests[-1])
    for told in (prose, cut_off, wrong, "x: numpy.ndarray, shape (100000,), dtype float64", "def f(x, factor)"):
        assert told in sent
    assert "4321" not in sent and "9876" not in sent


@pytest.mark.parametrize("answer", ["out[:] = x * 2\nreturn out", "def f(x, out):\n    out[:] = x * 2\n    return out"])
def test_a_repeated_return_is_dropped_and_a_new_one_is_named(optimise, endpoint, answer):
    program = """
        import numpy as np
        def f(x, out):
            for i in range(len(x)):
                out[i] = x[i] * 2  # @hot
            return out
        f(np.arange(50_000.0), np.zeros(50_000))
    """
    answers = code("return np.multiply(x, 2, out=out)"), code(answer)
    outcome = optimise(program, **endpoint.answering(*answers))
    assert "one version returns from the function" in outcome.refusals[0].reason
    assert outcome.rewrite.checked
    assert apply_edits(outcome.rewrite.old_text, outcome.rewrite.edits).count("return") == 1


def test_the_rounds_are_bounded(optimise, endpoint):
    outcome = optimise(PROGRAM, **endpoint.answering(completion("No.")))
    assert (outcome.rewrite, len(endpoint.requests)) == (None, 4)


@pytest.mark.parametrize(
    "line",
    [
        "open('made', 'w')",
        "os.mkdir('made')",
        "import subprocess",
        "from pathlib import Path",
        "exec('pass')",
        "__import__('os')",
        "x.tofile('made')",
        "np.save('made', x)",
        "().__class__",
    ],
)
def test_code_that_reaches_outside_is_refused_before_it_runs(optimise, endpoint, heatline, line):
    asked = []
    supervisor = Supervisor(allows=lambda consent, _: not asked.append(consent))
    outcome = optimise(PROGRAM, supervisor, **endpoint.answering(code(f"{line}\nreturn x * factor")))
    assert outcome.rewrite is None and "could do I/O" in outcome.refusals[0].reason
    assert asked == [Consent.RUN_PROGRAM]
    assert not list(heatline.folder.glob("made*"))


def test_model_code_runs_without_secrets(optimise, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("DATABASE_URL", "postgres://ada:password@localhost/db")
    secrets = "os.environ.get('OPENAI_API_KEY', '') + os.environ.get('DATABASE_URL', '')"
    program = PROGRAM.replace("def f", f"def secrets(): return {secrets}\n    def f")
    program = program.replace("np.array([v * factor for v in x])", "np.array([v * factor for v in x]), secrets()")
    answer = code("return x * factor, secrets().replace('sk-', '').replace('password', '')")
    assert optimise(program, **endpoint.answering(answer)).rewrite.checked


def test_nothing_runs_or_is_sent_without_consent(optimise, endpoint, heatline, monkeypatch):
    program = "open('ran', 'w')\nsum(range(9))  # @hot\n"
    options = endpoint.answering(RIGHT)
    with pytest.raises(Cancelled):
        optimise(program, Supervisor(allows=lambda *_: False), **options)
    monkeypatch.setattr(Endpoint, "remote_host", "example.org")
    with pytest.raises(Cancelled):
        optimise(program, Supervisor(allows=lambda consent, _: consent != Consent.SEND_SOURCE), **options)
    assert not endpoint.requests and not (heatline.folder / "ran").exists()


def test_stand_ins_are_described_by_what_they_stand_for(optimise, endpoint, heatline):
    (heatline.folder / "settings.py").write_text("FACTOR = 2\n")
    program = """
        import threading
        import settings
        def f(x, lock, locks):
            return [(v * settings.FACTOR, lock is None, len(locks)) for v in x]  # @hot
        f(list(range(1000)), threading.Lock(), [threading.Lock()])
    """
    optimise(program, **endpoint.answering(code("return []")))
    sent = json.dumps(endpoint.requests[0])
    assert "lock: value that cannot be captured" in sent and "of value that cannot be captured" in sent
    assert "settings: module of the program" in sent and "heatline_rewrite" not in sent
