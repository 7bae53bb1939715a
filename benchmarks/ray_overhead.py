"""How much `heatline run --ray` slows a job of 100 ms tasks, on a cluster that has only loopback.

Usage: ray_overhead.py [--pairs 7] [--tasks 200]. It needs two idle cores.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from harness.timing import measure

HERE = Path(__file__).resolve().parent
ISOLATED = HERE.parent / "tests/support/isolated.py"
TARGET = 1.05


def run(prefix: list[str], tasks: int, rounds: int) -> dict[str, float]:
    job = HERE / "workloads/ray_tasks.py", str(tasks), str(rounds)
    cost = measure(sys.executable, ISOLATED, sys.executable, *prefix, *job)
    times: dict[str, float] = json.loads(cost.output.splitlines()[-1])
    return times | {"fixed_s": cost.elapsed_s - times["elapsed_s"]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=7)
    parser.add_argument("--tasks", type=int, default=200)
    options = parser.parse_args()
    rounds = 1_000_000
    for _ in range(2):  # a task's time grows faster than its rounds
        rounds = round(rounds * 0.1 / (run([], 40, rounds)["cpu_s"] / 40))
    plain: list[dict[str, float]] = []
    recorded: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as folder:
        sides = [(plain, []), (recorded, ["-m", "heatline", "run", "-q", "--ray", "-o", f"{folder}/job.heatline"])]
        for _ in range(options.pairs):
            for runs, prefix in sides:
                runs.append(run(prefix, options.tasks, rounds))
            sides.reverse()  # so that a drift in the machine's speed favours neither

    print(f"A task takes {statistics.median(each['cpu_s'] for each in plain) / options.tasks * 1000:.0f} ms")
    medians = {}
    for key, title in (("elapsed_s", "Elapsed time of the tasks"), ("cpu_s", "CPU time of driver and workers")):
        ratios = [after[key] / before[key] for before, after in zip(plain, recorded, strict=True)]
        medians[key] = statistics.median(ratios)
        print(f"{title}: {medians[key]:.3f} times (from {min(ratios):.3f} to {max(ratios):.3f})")
    fixed_s = [statistics.median(each["fixed_s"] for each in runs) for runs in (plain, recorded)]
    print(f"Starting and ending, with the cluster: {fixed_s[0]:.1f} s plainly, {fixed_s[1]:.1f} s recorded")
    return int(medians["elapsed_s"] > TARGET)


if __name__ == "__main__":
    sys.exit(main())
