"""The programs that are timed. Each takes a number of rounds as its last argument."""

import json

from harness import timing, tools
from harness.bench import Bench

_TREES = (f"async_tree_{kind}" for kind in ("none", "io", "cpu_io_mixed", "memoization"))
_PAPER = (*_TREES, "docutils", "fannkuch", "mdp", "pprint", "raytrace", "sympy")

HEADLINE = {
    **{name: ["paper_program.py", name] for name in _PAPER},
    "pandas": ["pandas_groupby.py"],
    "pytorch": ["torch_training.py"],
    "64_threads": ["workers.py", "threads"],
    "16_processes": ["workers.py", "pool"],
}
EXTRA = {
    "scikit-learn": ["sklearn_fit.py"],
    **{name: ["crowded.py", name] for name in ("idle_threads", "waiting_tasks", "deep_stack")},
}
ALL = HEADLINE | EXTRA

_LEAST_TIMED_S = 1.5


def lasting(bench: Bench, name: str, seconds: float, core: int) -> list[str]:
    """The program, with as many rounds as take about that much CPU time. The cost of a round is measured once."""
    record = bench.folder / f"pace-{name}.json"
    if not record.exists():
        record.write_text(json.dumps(_pace(bench, name, core)))
    start_s, round_s = json.loads(record.read_text())
    return [*ALL[name], str(max(round((seconds - start_s) / round_s), 1))]


def _pace(bench: Bench, name: str, core: int) -> tuple[float, float]:
    """The CPU time of the start, and of a round. On more than one core, idle threads would add their spinning."""

    def cpu_s(rounds: int) -> float:
        return timing.alone(bench, tools.PLAIN, [*ALL[name], str(rounds)], core=core).cpu_s

    start_s, rounds = min(cpu_s(0), cpu_s(0)), 1  # the first fills the file cache
    while (work_s := cpu_s(rounds) - start_s) < _LEAST_TIMED_S:
        rounds *= 3
    return start_s, work_s / rounds
