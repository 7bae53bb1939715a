"""The benchmark's intervals are as wide as its noise."""

import importlib

import pytest

from support.running import REPOSITORY


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    results = importlib.import_module("harness.results").Results(tmp_path / "results.jsonl", "side-by-side")
    for workload in range(60):
        results.add("plain", f"quiet {workload}", 1.01)
    results.add("plain", "noisy", 1.06)
    for workload in ("quiet 0", "noisy", "without a floor"):
        results.add("Heatline", workload, 1.04)
    return results


@pytest.mark.parametrize("workload", ["quiet 0", "without a floor"])
def test_a_difference_beyond_the_noise_is_resolved(results, workload):
    estimate = results.estimate("Heatline", [workload])
    assert (estimate.value, estimate.is_resolved) == (1.04, True)
    assert estimate.margin == pytest.approx(0.01, abs=0.001)


def test_quiet_workloads_do_not_hide_the_noise_of_another(results):
    estimate = results.estimate("Heatline", ["noisy"])
    assert (estimate.value, estimate.is_resolved) == (1.04, False)
    assert estimate.margin == pytest.approx(0.06, abs=0.005)
