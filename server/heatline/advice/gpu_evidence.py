"""What the rules on GPU work share."""

from collections.abc import Callable

from heatline.advice.evidence import Evidence
from heatline.profiles.model import Function
from heatline.profiles.pools import starts_worker
from heatline.profiles.rows import Figures
from heatline.source.syntax import Span

REPEATED = 20
"""A statement that did something this often is in a loop, wherever that loop is written."""


def elapsed_s(figures: Figures) -> float:
    return figures.cpu_s - (figures.inferred_s or 0) + (figures.wait_s or 0) + (figures.gil_wait_s or 0)


def host_s(figures: Figures) -> float:
    """The time in which the code was not waiting for the device."""
    return max(elapsed_s(figures) - (figures.gpu_sync_s or 0), 0)


def device_share(figures: Figures) -> float:
    """The device's time for the code's work, over its own."""
    return min((figures.gpu_s or 0) / (elapsed_s(figures) or 1e-9), 1)


def with_calls(evidence: Evidence, span: Span, without: Callable[[Function], bool] = lambda function: False) -> Figures:
    """A forked worker, such as a data loader's, has the line that started it on its stack, but runs beside it."""
    return evidence.inclusive(span, lambda function: starts_worker(function) or without(function))
