"""What the rules on GPU work share."""

from collections.abc import Callable
from dataclasses import dataclass

from heatline.advice.evidence import Evidence
from heatline.profiles.model import Function, Metric
from heatline.profiles.rows import Figures
from heatline.source.syntax import Span

REPEATED = 20
"""A statement that did something this often is in a loop, wherever that loop is written."""


@dataclass(frozen=True)
class Stretch:
    """Some code with all that it calls."""

    figures: Figures

    @property
    def elapsed_s(self) -> float:
        figures = self.figures
        return figures.cpu_s - (figures.inferred_s or 0) + (figures.wait_s or 0) + (figures.gil_wait_s or 0)

    @property
    def host_s(self) -> float:
        """The time in which it was not waiting for the device."""
        return max(self.elapsed_s - (self.figures.gpu_sync_s or 0), 0)

    @property
    def device_share(self) -> float:
        """The device's time for its work, over its own."""
        return min((self.figures.gpu_s or 0) / (self.elapsed_s or 1e-9), 1)


def was_timed(evidence: Evidence) -> bool:
    return Metric.GPU in evidence.summary.measured


def stretch(evidence: Evidence, span: Span, without: Callable[[Function], bool] = lambda function: False) -> Stretch:
    """A forked worker, such as a data loader's, has the line that started it on its stack, but runs beside it."""

    def is_left_out(function: Function) -> bool:
        starts_worker = function.name.endswith("_bootstrap") and function.file.endswith("/multiprocessing/process.py")
        return starts_worker or without(function)

    return Stretch(evidence.inclusive(span, is_left_out))
