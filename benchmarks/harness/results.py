"""Measured ratios, kept in a file so that a long benchmark can be interrupted, and what can be concluded from them."""

import collections
import json
import random
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness import tools

_RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    margin: float  # half of the 95% confidence interval

    @property
    def is_resolved(self) -> bool:
        return abs(self.value - 1) > self.margin


class Results:
    def __init__(self, path: Path, method: str) -> None:
        self._path, self._method = path, method
        self._ratios: dict[tuple[str, str], list[float | None]] = collections.defaultdict(list)
        for line in path.read_text().splitlines() if path.exists() else ():
            measured_by, tool, workload, ratio = json.loads(line)
            if measured_by == method:
                self._ratios[tool, workload].append(ratio)

    def add(self, tool: str, workload: str, ratio: float | None) -> None:
        """None stands for a run that failed."""
        self._ratios[tool, workload].append(ratio)
        with self._path.open("a") as file:
            print(json.dumps([self._method, tool, workload, ratio]), file=file)

    def rounds(self, tool: str, workload: str) -> int:
        return len(self._ratios[tool, workload])

    def ratios(self, tool: str, workload: str) -> list[float]:
        return [ratio for ratio in self._ratios[tool, workload] if ratio is not None]

    def estimate(self, tool: str, workloads: Sequence[str]) -> Estimate | None:
        """The median, over these workloads, of each one's median.

        A few rounds say little about their own spread, so the margin comes from runs of plain against plain: it is how
        far the same estimate moves when each round is disturbed by one of those. Some workloads are far noisier than
        the rest, so it is the wider of two: with the runs of all workloads, and with each workload's own.
        """
        cells = {workload: ratios for workload in workloads if (ratios := self.ratios(tool, workload))}
        if not cells:
            return None
        value = statistics.median(map(statistics.median, cells.values()))
        plain = {name: self.ratios(kind, name) for kind, name in self._ratios if kind == tools.PLAIN}
        # Either of two plain runs could have been the first.
        noise = {name: [each for ratio in own for each in (ratio, 1 / ratio)] for name, own in plain.items() if own}
        if not (pooled := [ratio for own in noise.values() for ratio in own]):
            return Estimate(value, float("nan"))
        with_pooled = [(ratios, pooled) for ratios in cells.values()]
        with_own = [(ratios, noise.get(name, pooled)) for name, ratios in cells.items()]
        return Estimate(value, max(_margin(value, with_pooled), _margin(value, with_own)))


def _margin(value: float, cells: Sequence[tuple[list[float], list[float]]]) -> float:
    """Each cell is its rounds, and the noise that may disturb them."""
    draw, median = random.Random(0).choices, statistics.median
    moved = (
        median(median(rounds) * median(draw(noise, k=len(rounds))) for rounds, noise in cells)
        for _ in range(_RESAMPLES)
    )
    return statistics.quantiles((abs(each - value) for each in moved), n=20)[-1]
