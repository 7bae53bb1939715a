import os
import sys

import pytest

from heatline.rewrite.interface import Launch, Spot, Supervisor
from heatline.rewrite.optimizer import optimize
from rewrite.endpoint import ScriptedEndpoint
from rewrite.harness import running


@pytest.fixture(autouse=True)
def without_blas_threads(monkeypatch):
    """They spin when NumPy is imported, which is a third of the CPU time of the many short processes here."""
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def endpoint():
    with ScriptedEndpoint() as running:
        yield running


@pytest.fixture
def optimise(heatline, monkeypatch):
    """Optimises the line marked `# @hot`, without profiling first, and gives the one outcome."""
    monkeypatch.setattr("tempfile.tempdir", str(heatline.temporary))
    monkeypatch.setenv("HEATLINE_TMPDIR", str(heatline.temporary))

    def run(source, supervisor=None, *, arguments=None, python=sys.executable, **options):
        script = heatline.write(source)
        (line,) = (n for n, text in enumerate(script.read_text().split("\n"), 1) if text.endswith("# @hot"))
        launch = Launch(python, arguments or (str(script),), str(heatline.folder), dict(os.environ))
        (outcome,) = optimize(
            [Spot(str(script), line, {})], launch, running(launch), supervisor or Supervisor(), **options
        )
        return outcome

    return run
